package watcher

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/cluster/graph"
	"github.com/pastgrace/pastgrace/internal/triage"
	. "github.com/pastgrace/pastgrace/test/scene"
)

func statusOf(t *testing.T, s *Scene, last ...*api.Finding) *status {
	return Must(t, s, func(r cluster.Reader) (*status, error) { return statusSince(r, status{Stuck: last}) })
}

func TestPodsAreLeftToAnAgentThatReportsThem(t *testing.T) {
	for name, test := range map[string]struct {
		changes    []Change
		stuck      int
		resolution api.Outcome
	}{
		"an unreachable node":             {[]Change{Unreachable}, 1, ""},
		"the same, with a recent report":  {[]Change{Unreachable, Reports(api.KubeletDown, Checks(api.CheckProcesses))}, 0, api.OutcomeHandedOver},
		"an agent that has yet to report": {[]Change{ReportOf("node")}, 0, api.OutcomeHandedOver},
		"no agent at all":                 {nil, 1, ""},
		"within its grace period":         {[]Change{Unreachable, OverdueBy(-time.Minute)}, 0, api.OutcomeResumed},
		"gone, from an unreachable node":  {[]Change{Unreachable, NotDeleted}, 0, api.OutcomeForced},
		"gone, from a healthy node":       {[]Change{NotDeleted}, 0, api.OutcomeDeleted},
	} {
		s := New(Offered(cluster.Resource{Kind: cluster.Pods, Namespaced: true}), Pod("p"), Together(test.changes...))
		got := statusOf(t, s, &api.Finding{Kind: api.KindPod, UID: s.Pod.UID, Node: "node"})
		if len(got.Stuck) != test.stuck || got.Resolutions[s.Pod.UID] != test.resolution {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func TestAnObjectOfAFailingAPIGroupIsNotResolved(t *testing.T) {
	last := &api.Finding{APIVersion: Widgets.GroupVersion().String(), Kind: api.Kind(Widgets.Kind), UID: "w"}
	for stuck, s := range []*Scene{New(), New(FailingGroup(false))} {
		if got := statusOf(t, s, last); len(got.Stuck) != stuck || len(got.Resolutions) != 1-stuck {
			t.Errorf("want %d stuck, got %+v", stuck, got)
		}
	}
}

func TestEveryBatchOfPodsIsFollowed(t *testing.T) {
	const pods = 2*batchSize + 1
	s := New(Offered(cluster.Resource{Kind: cluster.Pods, Namespaced: true}))
	for i := range pods {
		Pod(fmt.Sprint("p", i))(s)
	}
	if got := len(statusOf(t, s).Stuck); got != pods {
		t.Errorf("got %d stuck pods, want %d", got, pods)
	}
}

func TestTheWatcherAgreesWithThePlugin(t *testing.T) {
	for seed := range uint64(50) {
		s := Generate(seed)
		shown := s.Answer(t, triage.Scope{Subjects: triage.AllKinds}).Nodes
		for _, got := range statusOf(t, s).Stuck {
			want := shown[slices.IndexFunc(shown, func(n *graph.Node) bool { return n.UID == got.UID })].Finding
			if diff := cmp.Diff(want, *got); diff != "" {
				t.Errorf("seed %d (-plugin +watcher):\n%s", seed, diff)
			}
		}
	}
}
