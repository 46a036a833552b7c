package cri

import (
	"context"
	"time"

	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"k8s.io/apimachinery/pkg/types"
	runtimeapi "k8s.io/cri-api/pkg/apis/runtime/v1"

	"github.com/pastgrace/pastgrace/evidence"
)

// addDetails asks for exit times and leftover IPs. A call that fails costs only its own field.
func (c *connection) addDetails(ctx context.Context, timeout time.Duration, pods, earlier map[types.UID]evidence.RuntimePod) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	var calls errgroup.Group
	calls.SetLimit(parallelCalls)
	exits, released := settled(earlier)
	for _, pod := range pods {
		for i := range pod.Containers {
			container := &pod.Containers[i]
			if container.Finished = exits[container.ID]; !container.Running && container.Finished.IsZero() {
				calls.Go(func() error { return c.addExitTime(ctx, container) })
			}
		}
		for i := range pod.Sandboxes {
			if sandbox := &pod.Sandboxes[i]; !sandbox.Ready {
				if released[sandbox.ID] {
					sandbox.HasIP = new(false) // should the call fail
				}
				calls.Go(func() error { return c.addIP(ctx, sandbox) })
			}
		}
	}
	_ = calls.Wait()
}

// settled returns what an earlier snapshot has settled: when containers exited, and which sandboxes have lost their IP.
func settled(pods map[types.UID]evidence.RuntimePod) (exits map[evidence.ContainerID]time.Time, released map[evidence.ContainerID]bool) {
	exits, released = map[evidence.ContainerID]time.Time{}, map[evidence.ContainerID]bool{}
	for _, pod := range pods {
		for _, container := range pod.Containers {
			exits[container.ID] = container.Finished
		}
		for _, sandbox := range pod.Sandboxes {
			released[sandbox.ID] = sandbox.HasIP != nil && !*sandbox.HasIP
		}
	}
	return exits, released
}

func (c *connection) addExitTime(ctx context.Context, container *evidence.Container) error {
	reply, err := c.ContainerStatus(ctx, &runtimeapi.ContainerStatusRequest{ContainerId: string(container.ID)})
	container.Finished = nanos(reply.GetStatus().GetFinishedAt())
	return err
}

func (c *connection) addIP(ctx context.Context, sandbox *evidence.Sandbox) error {
	reply, err := c.PodSandboxStatus(ctx, &runtimeapi.PodSandboxStatusRequest{PodSandboxId: string(sandbox.ID)})
	// The kubelet may have removed the sandbox since it was listed, which it can only once the network is gone.
	if err == nil || status.Code(err) == codes.NotFound {
		sandbox.HasIP = new(reply.GetStatus().GetNetwork().GetIp() != "")
	}
	return err
}
