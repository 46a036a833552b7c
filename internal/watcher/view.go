package watcher

import (
	"cmp"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/types"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/cluster/fleet"
	"github.com/pastgrace/pastgrace/internal/telemetry"
	"github.com/pastgrace/pastgrace/internal/text"
	"github.com/pastgrace/pastgrace/internal/triage"
	"github.com/pastgrace/pastgrace/internal/values"
)

// view holds the last answer, and logs what changes from one to the next.
type view struct {
	log *slog.Logger

	mu sync.Mutex
	// last is nil on a replica that stands by. It is replaced whole, and never changed.
	last   *status
	leader bool
	// failure is why last is out of date.
	failure error
	// episodes has an entry for each finding in last.
	episodes map[types.UID]*telemetry.Episode
}

func newView(log *slog.Logger) *view { return &view{log: log} }

// state returns the last answer, and whether it is out of date.
func (v *view) state() (last *status, leader, stale bool) {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.last, v.leader, v.failure != nil
}

func (v *view) previous() status {
	last, _, _ := v.state()
	return values.OrZero(last)
}

func (v *view) setLeader(leader bool) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.leader = leader; leader {
		v.log.Info("leading")
	} else if v.last != nil {
		v.failure = cmp.Or(v.failure, errors.New("the Lease was lost"))
	}
}

func (v *view) drop() {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.last, v.failure, v.episodes = nil, nil, nil
}

func (v *view) fail(err error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.failure == nil {
		v.log.Warn("view stale", "error", text.Excerpt(err.Error()))
	}
	v.failure = err
}

func (v *view) replace(next *status) {
	slices.SortFunc(next.Stuck, func(a, b *api.Finding) int { return cmp.Or(a.Since.Compare(b.Since), cmp.Compare(a.UID, b.UID)) })
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.failure != nil {
		v.log.Info("view current")
	}
	last := values.OrZero(v.last)
	v.logFindings(last, next)
	v.logNodes(last, next)
	v.logDrains(last, next)
	for _, gap := range newGaps(next.Unseen, slices.Concat(last.Unseen, next.Unreadable)) {
		v.log.Warn("not watched", "source", gap.Source, "error", gap.Why)
	}
	for _, gap := range newGaps(next.Unreadable, last.Unreadable) {
		v.log.Warn("resource unreadable", "source", gap.Source, "error", gap.Why)
	}
	for _, gap := range newGaps(last.Unreadable, next.Unreadable) {
		v.log.Info("resource no longer unreadable", "source", gap.Source)
	}
	v.last, v.failure = next, nil
}

// newGaps returns the gaps whose source is not among the known ones.
func newGaps(gaps, known []api.Unseen) []api.Unseen {
	return values.Filter(gaps, func(gap api.Unseen) bool {
		return !slices.ContainsFunc(known, func(u api.Unseen) bool { return u.Source == gap.Source })
	})
}

func (v *view) logFindings(last status, next *status) {
	logged, episodes := map[types.UID]telemetry.Fingerprint{}, map[types.UID]*telemetry.Episode{}
	for _, f := range last.Stuck {
		logged[f.UID] = telemetry.FingerprintOf(*f)
		if outcome, left := next.Resolutions[f.UID]; left {
			telemetry.LogResolved(v.log.With("node", f.Node), v.episodes[f.UID].RootCause(next.Clock.Now), outcome, next.Clock.Now.Sub(f.Since))
		}
	}
	for _, f := range next.Stuck {
		if logged[f.UID] != telemetry.FingerprintOf(*f) {
			telemetry.LogFinding(v.log.With("node", f.Node), *f)
		}
		episodes[f.UID] = cmp.Or(v.episodes[f.UID], &telemetry.Episode{})
		episodes[f.UID].Observe(*f, next.Clock.Now)
	}
	v.episodes = episodes
}

func (v *view) logNodes(last status, next *status) {
	reasons := map[string]fleet.Reason{}
	for _, node := range last.WithoutAgent {
		reasons[node.Name] = node.Reason
	}
	for _, node := range next.WithoutAgent {
		if reasons[node.Name] != node.Reason {
			v.log.Warn("agent missing", "node", node.Name, "reason", node.Reason, "summary", node.Summary)
		}
		delete(reasons, node.Name)
	}
	for _, name := range slices.Sorted(maps.Keys(reasons)) {
		v.log.Info("agent no longer missing", "node", name)
	}
}

func (v *view) logDrains(last status, next *status) {
	for _, d := range next.Drains {
		if !slices.ContainsFunc(last.Drains, func(old triage.StalledDrain) bool {
			return old.Node == d.Node && old.Obstacle.Reason == d.Obstacle.Reason
		}) {
			v.log.Warn("drain stalled", "node", d.Node, "by", d.By, "since", d.Since, "obstacle", d.Obstacle)
		}
	}
	for _, old := range last.Drains {
		if !slices.ContainsFunc(next.Drains, func(d triage.StalledDrain) bool { return d.Node == old.Node }) {
			v.log.Info("drain no longer stalled", "node", old.Node)
		}
	}
}
