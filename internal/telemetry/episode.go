package telemetry

import (
	"cmp"
	"slices"
	"time"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/catalogue"
)

// Episode follows the findings of one stuck object, to tell its root cause from the symptoms on the way in and out. Once
// a holder is killed, for example, the kubelet still backs off, and the finding names only the volume.
type Episode struct {
	root, latest spell
	// began holds when each of the first few causes was first seen.
	began map[cause]time.Time
}

// causesKept bounds the memory of an episode whose culprit keeps changing.
const causesKept = 16

type cause struct {
	reason  api.Reason
	culprit string
}

func causeOf(f api.Finding) cause { return cause{f.Reason, f.Culprit.Name} }

// spell is the time from a cause's first appearance until another replaced it.
type spell struct {
	api.Finding
	from, until time.Time
}

// Observe takes each blocked finding, in order. A cause that comes back counts from its first appearance, since another,
// such as a stopped kubelet, has only hidden it meanwhile.
func (e *Episode) Observe(f api.Finding, now time.Time) {
	if c := causeOf(f); c != causeOf(e.latest.Finding) {
		e.root, e.latest.from = e.best(now), cmp.Or(e.began[c], now)
		if e.began == nil {
			e.began = map[cause]time.Time{}
		}
		if len(e.began) < causesKept {
			e.began[c] = e.latest.from
		}
	}
	e.latest.Finding = f
}

// RootCause returns the most specific finding, and of several the one that lasted longest. It has the latest verdict.
func (e *Episode) RootCause(now time.Time) api.Finding {
	root := e.best(now).Finding
	root.ForceDelete, root.Safety = e.latest.ForceDelete, e.latest.Safety
	return root
}

func (e *Episode) best(now time.Time) spell {
	latest := e.latest
	latest.until = now
	if e.root.Reason == "" {
		return latest
	}
	return slices.MaxFunc([]spell{e.root, latest}, func(a, b spell) int {
		return cmp.Or(cmp.Compare(specificity(a.Finding), specificity(b.Finding)), cmp.Compare(a.until.Sub(a.from), b.until.Sub(b.from)))
	})
}

func specificity(f api.Finding) int {
	switch {
	case f.Reason == api.Undetermined:
		return 0
	case catalogue.IsPartOfPod(f.Culprit.Kind):
		return 1
	}
	return 2
}
