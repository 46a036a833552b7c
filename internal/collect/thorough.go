package collect

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/types"

	"github.com/pastgrace/pastgrace/cri"
	"github.com/pastgrace/pastgrace/internal/diagnosis"
	"github.com/pastgrace/pastgrace/internal/host"
)

// deepen adds the costly sources to a sample, once for all its overdue pods.
func (c *Collector) deepen(ctx context.Context, s *diagnosis.Sample, overdue map[types.UID]diagnosis.Inquiry) {
	var held map[types.UID]diagnosis.RuntimePod
	if s.Runtime != nil {
		held = s.Runtime.Pods
	}
	pods := slices.DeleteFunc(slices.Clone(s.Pods), func(pod diagnosis.Pod) bool {
		_, ok := overdue[pod.UID]
		return !ok
	})
	var reads sync.WaitGroup
	reads.Go(func() { c.readCluster(ctx, s.API, pods) })
	reads.Go(func() { s.Journal = c.readJournal(ctx, s, held, overdue) })
	if s.Daemons != nil {
		s.Helpers = c.readHelpers(ctx, pods, held, overdue)
	}
	reads.Wait()
	s.Thorough = true
	s.Unseen = c.unseen(s)
}

// probeShims calls through the shims of the pods that nothing else explains.
// It comes last, because a silent shim takes seconds to show. It reports
// whether it asked anything.
func (c *Collector) probeShims(ctx context.Context, s *diagnosis.Sample, overdue map[types.UID]diagnosis.Inquiry) bool {
	if s.Runtime == nil || s.Runtime.Name != diagnosis.Containerd {
		return false
	}
	var sandboxes []*diagnosis.Sandbox
	for uid, inquiry := range overdue {
		for i, sandbox := range s.Runtime.Pods[uid].Sandboxes {
			if inquiry.Shim && sandbox.Ready {
				sandboxes = append(sandboxes, &s.Runtime.Pods[uid].Sandboxes[i])
			}
		}
	}
	if len(sandboxes) == 0 {
		return false
	}
	slices.SortFunc(sandboxes, func(a, b *diagnosis.Sandbox) int { return cmp.Compare(a.ID, b.ID) })
	socket, err := c.host.Socket(ctx, c.discovery.CRIEndpoint)
	if err == nil {
		cri.ProbeShims(ctx, socket, sandboxes)
	}
	return err == nil
}

// Investigate deepens the current sample and returns the report that it then gives.
func (c *Collector) Investigate(ctx context.Context, e *diagnosis.Evidence, overdue map[types.UID]diagnosis.Inquiry) diagnosis.Report {
	c.deepen(ctx, &e.Current, overdue)
	report := diagnosis.Diagnose(*e)
	if c.probeShims(ctx, &e.Current, report.Overdue) {
		report = diagnosis.Diagnose(*e)
	}
	return report
}

func (c *Collector) readCluster(ctx context.Context, api *diagnosis.API, pods []diagnosis.Pod) {
	if api == nil || !api.Reached {
		return
	}
	heartbeat := c.lastFailure(diagnosis.SourceAPIServer)
	c.probe(ctx, diagnosis.SourceAPIServer, func(ctx context.Context) error {
		var nodeErr, eventsErr error
		api.Ready, nodeErr = c.node.Ready(ctx)
		// The kubelet writes no Event about the steps after the terminal phase.
		api.Events, eventsErr = c.events.Read(ctx, slices.DeleteFunc(slices.Clone(pods), func(pod diagnosis.Pod) bool {
			return pod.Standing != diagnosis.Terminating || pod.Terminal()
		}))
		return cmp.Or(heartbeat, nodeErr, eventsErr)
	})
}

func (c *Collector) lastFailure(source diagnosis.Source) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if failure := c.probes[source].Failure; failure != "" {
		return errors.New(failure)
	}
	return nil
}

func (c *Collector) readHelpers(ctx context.Context, pods []diagnosis.Pod, held map[types.UID]diagnosis.RuntimePod, overdue map[types.UID]diagnosis.Inquiry) (helpers map[types.UID]diagnosis.Helpers) {
	query := host.HelperQuery{Pods: map[types.UID]diagnosis.RuntimePod{}, Kubelet: c.discovery.Kubelet, Runtime: c.runtimePID}
	for _, pod := range pods {
		query.Pods[pod.NodeUID()] = held[pod.NodeUID()]
		query.Holders = query.Holders || overdue[pod.UID].Holders
	}
	c.probe(ctx, diagnosis.SourceProcesses, func(ctx context.Context) (err error) {
		helpers, err = c.host.Helpers(ctx, query)
		return err
	})
	return helpers
}
