package graph_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/cluster/graph"
	"github.com/pastgrace/pastgrace/internal/triage"
	. "github.com/pastgrace/pastgrace/test/scene"
)

func TestPodsAreGroupedByRootCause(t *testing.T) {
	changes := []Change{Unreachable}
	for i := range 199 {
		changes = append(changes, Pod(fmt.Sprint("behind-", i)))
	}
	changes = append(changes,
		Pod("explained"), Condition(api.KubeletDown, api.Unsafe, 0),
		Pod("held-a"), Completed, GraceZero, Finalizer, OnNode("a"),
		Pod("held-b"), GraceZero, Finalizer, OnNode("b"),
		Pod("unclear-a"), OnNode("a"),
		Pod("unclear-b"), OnNode("b"),
		Pod("patient"), OverdueBy(-time.Hour))
	answer := New(changes...).Answer(t, triage.Scope{})

	var got []string
	for _, root := range graph.RootCauses(answer.Nodes) {
		got = append(got, fmt.Sprint(len(root.Blocked), " ", root.Reason, " ", root.Riskiest().ForceDelete))
	}
	want := []string{"200 KubeletDown unsafe", "2 APIServerFinalizerPending unsafe", "1 Undetermined unsafe", "1 Undetermined unsafe"}
	if diff := cmp.Diff(want, got); diff != "" || answer.Omitted != 1 {
		t.Errorf("omitted: %d; root causes (-want +got):\n%s", answer.Omitted, diff)
	}
}

func TestReportedPodsAreGroupedByCulprit(t *testing.T) {
	type stuck struct {
		node   string
		reason api.Reason
		kind   api.CulpritKind
		name   string
	}
	const volumes = api.KubeletVolumeTeardownBlocked
	onServer := stuck{"a", volumes, api.CulpritServer, "filer"}
	for name, test := range map[string]struct {
		pods []stuck
		want int
	}{
		"a server and a process": {[]stuck{onServer, {"a", volumes, api.CulpritProcess, "backup"}}, 2},
		"two servers":            {[]stuck{onServer, {"a", volumes, api.CulpritServer, "archive"}}, 2},
		"one server, anywhere":   {[]stuck{onServer, {"b", api.RuntimeProcessUnkillable, api.CulpritServer, "filer"}}, 1},
		"on each node":           {[]stuck{{"a", volumes, api.CulpritProcess, "sh"}, {"b", volumes, api.CulpritProcess, "sh"}}, 2},
		"each pod's own volume":  {[]stuck{{"a", volumes, api.CulpritVolume, "x"}, {"a", volumes, api.CulpritVolume, "y"}}, 1},
	} {
		s := New()
		for i, pod := range test.pods {
			if Pod(fmt.Sprint("p", i))(s); s.Node.Name != pod.node {
				Together(OnNode(pod.node), ReportOf(pod.node))(s)
			}
			finding := AgentFinding(s.Pod.Name, pod.reason, Checks())
			s.Pod.Spec.NodeName, finding.Node, finding.Culprit = pod.node, pod.node, api.Culprit{Kind: pod.kind, Name: pod.name}
			s.Report.Status.Findings = append(s.Report.Status.Findings, finding)
		}
		if got := len(graph.RootCauses(s.Answer(t, triage.Scope{}).Nodes)); got != test.want {
			t.Errorf("%s: got %d root causes, want %d", name, got, test.want)
		}
	}
}
