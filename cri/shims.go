package cri

import (
	"context"
	"encoding/json"
	"sync"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	runtimeapi "k8s.io/cri-api/pkg/apis/runtime/v1"

	"github.com/pastgrace/pastgrace/evidence"
)

// shimTimeout is longer than the 4 s that containerd itself waits for a shim.
const shimTimeout = 5 * time.Second

// ProbeShims sets ShimSilent on each sandbox whose shim does not answer. Lists
// come from the daemon's memory; containerd's verbose status is the one
// read-only call that goes through the shim.
func ProbeShims(ctx context.Context, socket string, sandboxes []*evidence.Sandbox) {
	conn, err := connect(ctx, socket)
	if err != nil {
		return // the next snapshot will say why
	}
	defer conn.close()
	// A call that has not returned at once gives up its turn, so that unresponsive shims keep no other from being asked.
	const turn = 100 * time.Millisecond
	var calls sync.WaitGroup
	turns := make(chan struct{}, parallelCalls)
	for _, sandbox := range sandboxes {
		turns <- struct{}{}
		yield := sync.OnceFunc(func() { <-turns })
		time.AfterFunc(turn, yield)
		calls.Go(func() {
			defer yield()
			sandbox.ShimSilent = conn.shimSilent(ctx, sandbox.ID)
		})
	}
	calls.Wait()
}

func (c *connection) shimSilent(ctx context.Context, id evidence.ContainerID) bool {
	call, cancel := context.WithTimeout(ctx, shimTimeout)
	defer cancel()
	reply, err := c.PodSandboxStatus(call, &runtimeapi.PodSandboxStatusRequest{PodSandboxId: string(id), Verbose: true})
	if err != nil {
		return status.Code(err) == codes.DeadlineExceeded && ctx.Err() == nil
	}
	// The reply holds the pod's annotations and spec. One field is read, and nothing kept.
	var info struct {
		ProcessStatus string `json:"processStatus"`
	}
	return json.Unmarshal([]byte(reply.GetInfo()["info"]), &info) == nil && info.ProcessStatus == "unknown"
}
