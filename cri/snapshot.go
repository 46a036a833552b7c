package cri

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"
	runtimeapi "k8s.io/cri-api/pkg/apis/runtime/v1"

	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/text"
)

const (
	podUIDLabel      = "io.kubernetes.pod.uid"
	sourceAnnotation = "kubernetes.io/config.source"
)

// Query says what Snapshot should return.
type Query struct {
	// Socket is a path that this process can dial.
	Socket string
	// Keep chooses among the runtime's pods. Nil keeps all.
	Keep func(types.UID, evidence.RuntimePod) bool
	// Patience is how long the lists may take, if not the usual few seconds.
	Patience time.Duration
	// Earlier spares asking again for what cannot change.
	Earlier map[types.UID]evidence.RuntimePod
}

// Snapshot lists the runtime's pods, and returns the PID behind its socket
// where that could be had. A runtime that is down or hung is an answer; an
// error means that the agent could not read.
func Snapshot(ctx context.Context, query Query) (*evidence.Runtime, evidence.PID, error) {
	conn, err := connect(ctx, query.Socket)
	if err != nil {
		return failed(0, err)
	}
	defer conn.close()
	timeout := cmp.Or(query.Patience, callTimeout)
	runtime, err := conn.list(ctx, timeout)
	if err != nil {
		return failed(conn.peer, err)
	}
	if query.Keep != nil {
		maps.DeleteFunc(runtime.Pods, func(uid types.UID, pod evidence.RuntimePod) bool { return !query.Keep(uid, pod) })
	}
	conn.addDetails(ctx, timeout, runtime.Pods, query.Earlier)
	return runtime, conn.peer, nil
}

func failed(peer evidence.PID, err error) (*evidence.Runtime, evidence.PID, error) {
	answer := answerTo(err)
	if answer == "" {
		return nil, peer, err
	}
	return &evidence.Runtime{Answer: answer, Error: text.Excerpt(err.Error())}, peer, nil
}

func (c *connection) list(ctx context.Context, timeout time.Duration) (*evidence.Runtime, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	version, err := c.Version(ctx, &runtimeapi.VersionRequest{})
	if err != nil {
		return nil, err
	}
	pods := map[types.UID]evidence.RuntimePod{}
	owners, err := c.listSandboxes(ctx, pods)
	if err == nil {
		err = c.listContainers(ctx, pods, owners)
	}
	return &evidence.Runtime{Answer: evidence.Answered, Name: evidence.RuntimeName(text.Excerpt(version.GetRuntimeName())), Pods: pods}, err
}

func (c *connection) listSandboxes(ctx context.Context, pods map[types.UID]evidence.RuntimePod) (owners map[string]types.UID, err error) {
	reply, err := c.ListPodSandbox(ctx, &runtimeapi.ListPodSandboxRequest{})
	sandboxes := reply.GetItems()
	// Runtimes list in no fixed order, and a culprit must not change with it.
	slices.SortFunc(sandboxes, func(a, b *runtimeapi.PodSandbox) int { return cmp.Compare(a.GetId(), b.GetId()) })
	owners = make(map[string]types.UID, len(sandboxes))
	for _, sandbox := range sandboxes {
		uid := types.UID(cmp.Or(sandbox.GetLabels()[podUIDLabel], sandbox.GetMetadata().GetUid()))
		pod := pods[uid]
		pod.Namespace, pod.Name = sandbox.GetMetadata().GetNamespace(), sandbox.GetMetadata().GetName()
		pod.FromAPI = sandbox.GetAnnotations()[sourceAnnotation] == "api"
		pod.Sandboxes = append(pod.Sandboxes, evidence.Sandbox{
			ID:      evidence.ContainerID(sandbox.GetId()),
			Ready:   sandbox.GetState() == runtimeapi.PodSandboxState_SANDBOX_READY,
			Handler: sandbox.GetRuntimeHandler(),
		})
		pods[uid], owners[sandbox.GetId()] = pod, uid
	}
	return owners, err
}

func (c *connection) listContainers(ctx context.Context, pods map[types.UID]evidence.RuntimePod, owners map[string]types.UID) error {
	reply, err := c.ListContainers(ctx, &runtimeapi.ListContainersRequest{})
	containers := reply.GetContainers()
	slices.SortFunc(containers, func(a, b *runtimeapi.Container) int {
		return cmp.Or(cmp.Compare(a.GetMetadata().GetName(), b.GetMetadata().GetName()), cmp.Compare(a.GetId(), b.GetId()))
	})
	for _, container := range containers {
		uid := cmp.Or(types.UID(container.GetLabels()[podUIDLabel]), owners[container.GetPodSandboxId()])
		state := container.GetState()
		pod := pods[uid]
		pod.Containers = append(pod.Containers, evidence.Container{
			ID:      evidence.ContainerID(container.GetId()),
			Name:    container.GetMetadata().GetName(),
			Running: state != runtimeapi.ContainerState_CONTAINER_EXITED && state != runtimeapi.ContainerState_CONTAINER_CREATED,
			Created: nanos(container.GetCreatedAt()),
		})
		pods[uid] = pod
	}
	return err
}

func nanos(sinceEpoch int64) time.Time {
	if sinceEpoch <= 0 {
		return time.Time{}
	}
	return time.Unix(0, sinceEpoch)
}
