// Package collect reads the registered sources and assembles a sample. A source that hangs or is denied loses only its
// own part, and is listed as unseen. Start at sources.go.
package collect

import (
	"context"
	"errors"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/node/diagnosis"
	"github.com/pastgrace/pastgrace/internal/node/host"
	"github.com/pastgrace/pastgrace/internal/node/kube"
	"github.com/pastgrace/pastgrace/internal/node/systemd"
	"github.com/pastgrace/pastgrace/internal/text"
	"github.com/pastgrace/pastgrace/internal/values"
)

// Options says where to look.
type Options struct {
	StuckAfter time.Duration
	HostRoot   string
	// Layout overrides what would be discovered.
	Layout evidence.Layout
	// Only limits the samples to some pods. Nil means all.
	Only func(namespace, name string) bool
}

// Cluster is the API server's side. Where there are no credentials, only Err is set.
type Cluster struct {
	Client *kube.Client
	// Briefing takes the place of Client in a probe.
	Briefing *kube.Briefing
	Pods     *kube.Pods
	// Unwatched says that Pods was listed once, and that no watch keeps it up to date.
	Unwatched bool
	// Err is why the pods could not be listed, for a caller that will not try again.
	Err error
	// AsKubelet says that Client has the kubelet's credentials, and not the agent's.
	AsKubelet bool
}

// Depth says how deeply a source reads, and so what it may cost.
type Depth int

const (
	// Quick sources run no program, search no process table while the kubelet lives, and wait on no shim.
	Quick Depth = iota
	// Thorough sources are read only once a pod is overdue, and once for all such pods.
	Thorough
	// ThroughShims comes last, for the pods that nothing else explains, because an unresponsive shim takes seconds to show.
	ThroughShims
	// OnDelete sources run between samples, for what the kubelet removes within moments.
	OnDelete
	// Survey sources look beneath the pods that are not being deleted, and only on request.
	Survey
)

// State is the sample so far, with what the sources pass on to each other and to the next sample.
type State struct {
	evidence.Sample
	Last evidence.Sample
	// Overdue holds the pods that the deeper sources are asked about.
	Overdue map[types.UID]diagnosis.Inquiry

	Discovery host.Discovery
	// Undiscovered is why no kubelet was found. The view of the host is then probably wrong.
	Undiscovered error
	RuntimePID   evidence.PID
	// departed holds the pods whose object has been removed, until they are seen to have left nothing.
	departed map[types.UID]evidence.Pod
	sighted  mountHistory
	// sectorsWritten holds the block devices' counters, and lastSectorsWritten those of the sample before.
	sectorsWritten, lastSectorsWritten map[evidence.Device]uint64
	// sandboxes holds all that the pods were seen to have. A machine can outlast the runtime's record of its sandbox.
	sandboxes map[types.UID][]evidence.Sandbox
	// followed holds the volumes behind the pods' claims.
	followed     map[types.UID][]evidence.PersistentVolume
	runtimeState runtimeState
	journalState journalState
}

func (s State) nodeUIDs() []types.UID {
	var uids []types.UID
	for _, pod := range s.Pods {
		uids = append(uids, pod.NodeUID())
	}
	return uids
}

func (s State) overduePods() []evidence.Pod {
	return values.Filter(s.Pods, func(pod evidence.Pod) bool {
		_, overdue := s.Overdue[pod.UID]
		return overdue
	})
}

func (s State) inRuntime(pod evidence.Pod) evidence.RuntimePod {
	return values.OrZero(s.Runtime).Pods[pod.NodeUID()]
}

// Collector samples one node. Its methods must be called one at a time.
type Collector struct {
	sources map[Depth][]step
	living  func() []evidence.Pod
	// dropSnapshot makes the next reader of the process table read it again.
	dropSnapshot func()
	// CgroupDriversDiffer reports whether containers were seen to run outside their pods' cgroups.
	CgroupDriversDiffer func() bool
	runner              *runner
	state               State
}

// New returns a collector. It reads nothing yet.
func New(options Options, cluster Cluster) *Collector {
	if options.Only == nil {
		options.Only = func(string, string) bool { return true }
	}
	r := newReaders(options, cluster)
	return &Collector{
		sources: r.register(), living: r.living, dropSnapshot: r.host.DropSnapshot,
		CgroupDriversDiffer: r.host.CgroupDriversDiffer, runner: newRunner(),
	}
}

// read runs the sources of one depth. They share one snapshot of the process table.
func (c *Collector) read(ctx context.Context, depth Depth, s *State) {
	c.dropSnapshot()
	defer c.dropSnapshot()
	c.runner.run(ctx, c.sources[depth], s)
}

// Sample begins a new sample, with the quick sources.
func (c *Collector) Sample(ctx context.Context) evidence.Sample {
	s := &c.state
	s.Last, s.Sample = s.Sample, evidence.Sample{Time: time.Now()}
	s.Undiscovered = errors.New("the search for the kubelet timed out")
	c.read(ctx, Quick, s)
	if len(s.Pods) == 0 {
		s.journalState, s.followed = journalState{}, nil
		c.runner.forget(slices.Concat(c.sources[Thorough], c.sources[ThroughShims]))
	}
	s.Layout, s.NoCrictl, s.Unseen = s.Discovery.Layout, s.Discovery.NoCrictl, c.unseen()
	return s.Sample
}

// Deepen adds the sources of a further depth to the last sample.
func (c *Collector) Deepen(ctx context.Context, depth Depth, overdue map[types.UID]diagnosis.Inquiry) evidence.Sample {
	s := &c.state
	s.Overdue = overdue
	c.read(ctx, depth, s)
	s.Thorough, s.Unseen = true, c.unseen()
	return s.Sample
}

// RecordMounts records the mounts of newly deleted pods before the kubelet removes them.
func (c *Collector) RecordMounts(ctx context.Context) {
	c.runner.run(ctx, c.sources[OnDelete], &c.state)
}

// Discovery returns what was last found out about the node's layout.
func (c *Collector) Discovery() host.Discovery { return c.state.Discovery }

// Probes returns the latest attempt at each source.
func (c *Collector) Probes() []evidence.Probe {
	steps := slices.Concat(c.sources[Quick], c.sources[Thorough], c.sources[ThroughShims])
	var probes []evidence.Probe
	for _, name := range evidence.Sources() {
		result, tried := c.runner.outcome(steps, name)
		if !tried {
			continue
		}
		probe := evidence.Probe{Source: name, Duration: result.took}
		if result.err != nil {
			probe.Failure = text.Excerpt(result.err.Error())
			probe.Absent = errors.Is(result.err, systemd.ErrAbsent)
		}
		probes = append(probes, probe)
	}
	return probes
}

func (c *Collector) unseen() []api.Unseen {
	var unseen []api.Unseen
	for _, probe := range c.Probes() {
		seenToFail := probe.Source == api.SourceCRI && c.state.Runtime.Failing()
		if probe.Failure != "" && !seenToFail {
			unseen = append(unseen, api.Unseen{Source: probe.Source, Why: probe.Failure})
		}
	}
	return unseen
}
