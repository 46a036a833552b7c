package collect

import (
	"context"
	"maps"
	"slices"

	"github.com/pastgrace/pastgrace/cri"
	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/values"
)

// shims calls through the shims of the pods that ask for it. Only containerd has a read-only call that does.
func (r *readers) shims(ctx context.Context, s State) (Apply, error) {
	runtime := values.OrZero(s.Runtime)
	if runtime.Name != evidence.Containerd {
		return nil, nil
	}
	runtime.Pods = maps.Clone(runtime.Pods)
	var sandboxes []*evidence.Sandbox
	for _, pod := range s.overduePods() {
		held, listed := runtime.Pods[pod.UID]
		if !listed || !s.Overdue[pod.UID].Shim {
			continue
		}
		held.Sandboxes = slices.Clone(held.Sandboxes)
		runtime.Pods[pod.UID] = held
		for i, sandbox := range held.Sandboxes {
			if sandbox.Ready {
				sandboxes = append(sandboxes, &held.Sandboxes[i])
			}
		}
	}
	if len(sandboxes) == 0 {
		return nil, nil
	}
	socket, err := r.host.Socket(ctx, s.Discovery.CRIEndpoint)
	if err != nil {
		return nil, err
	}
	cri.ProbeShims(ctx, socket, sandboxes)
	return func(s *State) { s.Runtime = &runtime }, nil
}
