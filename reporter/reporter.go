// Package reporter publishes an agent's findings, with one file per output: the pod condition, the Event, the NodeReport,
// metrics and the log. The outputs are independent of each other. policy.go decides when to write.
package reporter

import (
	"cmp"
	"context"
	"log/slog"
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/telemetry"
	"github.com/pastgrace/pastgrace/internal/text"
	"github.com/pastgrace/pastgrace/internal/values"
)

// Options connects a Reporter to the cluster.
type Options struct {
	Node string
	// Log receives the log records. Nil means slog.Default.
	Log *slog.Logger
	// API is the client for writes. If it is nil, only the log and metrics are written.
	API rest.Interface
	// Now is the time on the API server's clock. Nil means this machine's.
	Now func() time.Time
	// Reached reports whether the API server is reachable. Nil means always.
	Reached func() bool
	// Cached returns a pod from the watch, and Fetch from the API server. Both
	// return nil for one that is gone. They may be nil if API is.
	Cached func(types.UID) *Pod
	Fetch  func(ctx context.Context, namespace, name string, uid types.UID) (*Pod, error)
	// Settle is how long a new agent needs to reproduce the previous agent's findings.
	Settle time.Duration
	// NodeUID returns the UID of the Node, which owns the NodeReport. No NodeReport is written if it is nil, or before
	// ReportStored has been called.
	NodeUID func(context.Context) (types.UID, error)
	// MissingRights returns the permissions that the agent lacks. It is called after every pass, and may be nil.
	MissingRights func(context.Context) ([]string, error)
	// NodeCondition returns the agent's Node condition as it is stored, or zero. None is written if it is nil.
	NodeCondition func(context.Context) (corev1.NodeCondition, error)
}

// Pod holds the fields of a pod that a write needs.
type Pod struct {
	metav1.ObjectMeta
	// Condition is the agent's own, if the pod has it.
	Condition *corev1.PodCondition
}

// Reporter holds the current findings and keeps each output in sync with them.
type Reporter struct {
	options Options
	metrics *metrics
	// writers are the outputs that have a record for each pod. nodeWriters have one for the node.
	writers, nodeWriters []*writer

	mu sync.Mutex
	// findings holds the pods that are blocked, or were blocked and still exist.
	findings map[types.UID]api.Finding
	// stuckSince is kept when the cause changes, unlike a finding's Since.
	stuckSince map[types.UID]time.Time
	episodes   map[types.UID]*telemetry.Episode
	// withheldSince marks findings that must not be written; see withhold.
	withheldSince map[types.UID]time.Time
	// logged holds each stuck pod's last record in the log.
	logged map[types.UID]api.Finding
	// stopped holds when the containers that outlived a pod were seen to stop, until the Events are written.
	stopped map[types.UID]time.Time
	node    nodeState
}

// New returns a Reporter. It writes to the cluster only while Run runs.
func New(options Options) *Reporter {
	options.Log = cmp.Or(options.Log, slog.Default())
	if options.Now == nil {
		options.Now = time.Now
	}
	r := &Reporter{
		options:       options,
		findings:      map[types.UID]api.Finding{},
		stuckSince:    map[types.UID]time.Time{},
		episodes:      map[types.UID]*telemetry.Episode{},
		withheldSince: map[types.UID]time.Time{},
		logged:        map[types.UID]api.Finding{},
		stopped:       map[types.UID]time.Time{},
	}
	r.metrics = newMetrics(options.Node, r.blocked)
	if options.API != nil {
		r.writers = []*writer{r.newWriter(outputCondition, newConditions(r)), r.newWriter(outputEvent, newEvents(r))}
	}
	if options.API != nil && options.NodeUID != nil {
		r.nodeWriters = append(r.nodeWriters, r.newWriter(outputReport, newNodeReport(r)))
	}
	if options.API != nil && options.NodeCondition != nil {
		r.nodeWriters = append(r.nodeWriters, r.newWriter(outputNodeCondition, &nodeCondition{Reporter: r}))
	}
	return r
}

// Run writes to the cluster until ctx ends.
func (r *Reporter) Run(ctx context.Context) {
	var running sync.WaitGroup
	for _, w := range slices.Concat(r.writers, r.nodeWriters) {
		running.Go(func() { w.run(ctx) })
	}
	running.Wait()
}

// Metrics serves the metrics.
func (r *Reporter) Metrics() http.Handler { return r.metrics.handler() }

// Probed records the result of reading each source.
func (r *Reporter) Probed(probes []evidence.Probe) {
	for _, probe := range probes {
		if r.metrics.recordProbe(probe) {
			r.logProbe(probe)
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.node.probes = probes
}

// Outliving records how many containers outlive their pods.
func (r *Reporter) Outliving(containers int) { r.metrics.outliving.Set(float64(containers)) }

// Report takes a pod's latest finding, blocked or not. One without an ObservedAt counts as observed now. It never
// waits for the cluster, and returns whether the finding has changed.
func (r *Reporter) Report(f api.Finding) bool { return r.report(f, r.apiUnreachable()) }

func (r *Reporter) report(f api.Finding, outage bool) bool {
	before, known := r.finding(f.UID)
	if !known && !f.Blocked() && !r.cached(f.UID).hasBlockedCondition() {
		return false
	}
	changed := !known || telemetry.FingerprintOf(before) != telemetry.FingerprintOf(f)
	f.ObservedAt = cmp.Or(f.ObservedAt, r.options.Now())
	r.mu.Lock()
	if f.Blocked() {
		f.Since = r.stuckTime(f)
		r.episodes[f.UID] = cmp.Or(r.episodes[f.UID], &telemetry.Episode{})
		r.episodes[f.UID].Observe(f, time.Now())
	}
	r.findings[f.UID] = f
	spread := r.withhold(f, outage)
	if changed && f.Blocked() {
		r.logFinding(f)
	}
	r.mu.Unlock()
	if changed && !f.Blocked() {
		r.resolve(f.UID, api.OutcomeResumed)
	}
	if changed || spread > 0 {
		r.enqueue(f.UID, spread)
	}
	return changed
}

// stuckTime returns when the pod first became stuck, whatever the cause was, so that every output shows the same time. The
// caller holds the lock.
func (r *Reporter) stuckTime(f api.Finding) time.Time {
	if _, stuck := r.stuckSince[f.UID]; !stuck {
		r.stuckSince[f.UID] = f.Since
		if earlier := r.node.inherited[f.UID].Since; !earlier.IsZero() && earlier.Before(f.Since) {
			r.stuckSince[f.UID] = earlier
		}
	}
	return r.stuckSince[f.UID]
}

// Blocked reports whether the pod's current finding is that it is blocked.
func (r *Reporter) Blocked(uid types.UID) bool {
	f, known := r.finding(uid)
	return known && f.Blocked()
}

// Removed records that a pod's object is gone. took is how long its deletion lasted, if known. forced means that the kubelet
// had not finished with it.
func (r *Reporter) Removed(uid types.UID, took time.Duration, forced bool) {
	if took > 0 {
		r.metrics.teardowns.Observe(took.Seconds())
	}
	if forced {
		r.forget(uid, api.OutcomeForced)
	} else {
		r.forget(uid, api.OutcomeDeleted)
	}
	r.dropFromReport(uid)
}

// Retain resolves the findings about leftovers of deleted pods, except those for which keep returns true.
func (r *Reporter) Retain(keep func(types.UID) bool) {
	for _, f := range r.blocked() {
		switch {
		case !objectGone(f), keep(f.UID):
		case f.Reason == api.ContainersOutlivePod:
			r.forget(f.UID, api.OutcomeStopped)
		default:
			r.forget(f.UID, api.OutcomeCleared)
		}
	}
}

func (r *Reporter) forget(uid types.UID, how api.Outcome) {
	if _, known := r.finding(uid); !known {
		return
	}
	r.resolve(uid, how)
	r.mu.Lock()
	delete(r.findings, uid)
	delete(r.withheldSince, uid)
	if (how == api.OutcomeStopped || how == api.OutcomeCleared) && len(r.writers) > 0 {
		r.stopped[uid] = r.options.Now()
	}
	r.mu.Unlock()
	r.enqueue(uid, 0)
}

// resolve records that a pod is no longer stuck, if it was.
func (r *Reporter) resolve(uid types.UID, how api.Outcome) {
	r.mu.Lock()
	defer r.mu.Unlock()
	since, stuck := r.stuckSince[uid]
	if !stuck {
		return
	}
	root, now := r.episodes[uid].RootCause(time.Now()), r.options.Now()
	delete(r.stuckSince, uid)
	delete(r.episodes, uid)
	delete(r.logged, uid)
	r.node.remember(api.Resolution{
		Namespace: root.Namespace, Name: root.Name, UID: uid, Workload: root.Workload, Reason: root.Reason, Culprit: root.Culprit,
		Summary: text.Truncate(root.Summary, api.MessageLimit), ForceDelete: root.ForceDelete, Outcome: how, Since: since, ResolvedAt: now,
	})
	telemetry.LogResolved(r.options.Log, root, how, now.Sub(since))
}

// enqueue schedules the pod on each output, at a random time within spread.
func (r *Reporter) enqueue(uid types.UID, spread time.Duration) {
	for _, w := range r.writers {
		w.queue.AddAfter(uid, rand.N(spread+1))
	}
}

func (r *Reporter) cached(uid types.UID) *Pod {
	if r.options.Cached == nil {
		return nil
	}
	return r.options.Cached(uid)
}

func (r *Reporter) finding(uid types.UID) (api.Finding, bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	f, ok := r.findings[uid]
	return f, ok
}

// blocked returns the blocked findings, longest stuck first.
func (r *Reporter) blocked() []api.Finding {
	r.mu.Lock()
	defer r.mu.Unlock()
	findings := values.Filter(slices.Collect(maps.Values(r.findings)), api.Finding.Blocked)
	slices.SortFunc(findings, longestStuckFirst)
	return findings
}

func longestStuckFirst(a, b api.Finding) int {
	return cmp.Or(a.Since.Compare(b.Since), cmp.Compare(a.UID, b.UID))
}
