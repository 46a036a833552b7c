package collect

import (
	"context"
	"errors"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/cri"
	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/node/diagnosis"
	"github.com/pastgrace/pastgrace/internal/text"
	"github.com/pastgrace/pastgrace/internal/values"
)

// Survey samples the pods that are not being deleted, or only the suspects among them, for a forecast. It builds on
// the last sample's view of the node, and changes nothing of that.
func (c *Collector) Survey(ctx context.Context, suspects []types.UID) evidence.Sample {
	last := c.state
	s := State{
		Sample:    evidence.Sample{Time: time.Now(), Layout: last.Layout, NoCrictl: last.NoCrictl, API: last.API, Daemons: last.Daemons},
		Discovery: last.Discovery, Undiscovered: last.Undiscovered, RuntimePID: last.RuntimePID, Last: last.Sample,
		Overdue: map[types.UID]diagnosis.Inquiry{},
	}
	for _, pod := range c.living() {
		if suspects != nil && !slices.Contains(suspects, pod.UID) {
			continue
		}
		if suspects == nil { // only a suspect's claims are worth two requests each
			pod.PersistentVolumes = nil
		}
		// Detecting an unresponsive shim takes seconds, so it is probed only once.
		s.Pods, s.Overdue[pod.UID] = append(s.Pods, pod), diagnosis.Inquiry{Holders: true, Shim: suspects == nil}
	}
	if len(s.Pods) == 0 {
		return s.Sample
	}
	c.read(ctx, Survey, &s)
	for _, name := range evidence.Sources() {
		if result, _ := c.runner.outcome(c.sources[Survey], name); result.err != nil {
			s.Unseen = append(s.Unseen, api.Unseen{Source: name, Why: text.Excerpt(result.err.Error())})
		}
	}
	return s.Sample
}

func (r *readers) living() []evidence.Pod {
	if r.cluster.Pods == nil {
		return nil
	}
	return r.cluster.Pods.Living()
}

func (r *readers) livingInRuntime(ctx context.Context, s State) (Apply, error) {
	if !s.Last.Runtime.Answers() {
		return nil, errors.New("the runtime did not respond in the previous scan")
	}
	socket, err := r.host.Socket(ctx, s.Discovery.CRIEndpoint)
	if err != nil {
		return nil, err
	}
	runtime, _, err := cri.Snapshot(ctx, cri.Query{Socket: socket, Keep: func(uid types.UID, _ evidence.RuntimePod) bool {
		_, wanted := s.Overdue[uid]
		return wanted
	}})
	if runtime.Failing() {
		err = errors.New(runtime.Error)
	}
	return func(s *State) { s.Runtime = runtime }, err
}

func (r *readers) heldThreads(ctx context.Context, s State) (Apply, error) {
	cgroups, err := r.host.HeldInCgroups(ctx, s.nodeUIDs())
	return func(s *State) { s.Cgroups = cgroups }, err
}

func (r *readers) network(ctx context.Context, s State) (Apply, error) {
	if !s.Runtime.Answers() {
		return nil, nil // the reader of its lists reports the error
	}
	socket, err := r.host.Socket(ctx, s.Discovery.CRIEndpoint)
	if err != nil {
		return nil, err
	}
	network, err := cri.Network(ctx, socket)
	if err == nil {
		network.Missing, err = r.host.MissingPlugins(ctx, network.Plugins, network.Folders)
	}
	return func(s *State) { s.Network = network }, err
}

// runningShims skips stopped shims, because waiting for their timeout would only waste seconds.
func (r *readers) runningShims(ctx context.Context, s State) (Apply, error) {
	s.Pods = values.Filter(s.Pods, func(pod evidence.Pod) bool {
		return !slices.ContainsFunc(s.Helpers[pod.UID].Shims, func(shim evidence.Shim) bool { return shim.State == evidence.StateStopped })
	})
	return r.shims(ctx, s)
}
