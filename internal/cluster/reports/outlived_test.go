package reports_test

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/triage"
	. "github.com/pastgrace/pastgrace/test/scene"
)

func TestContainersThatOutliveTheirPod(t *testing.T) {
	outlives := AgentEvent("gone", api.ContainersOutlivePod, api.Safe, time.Minute)
	other := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "other"}}
	for name, test := range map[string]struct {
		changes []Change
		scope   triage.Scope
		want    int
	}{
		"fresh":                     {[]Change{outlives}, triage.Scope{}, 1},
		"on the Node":               {[]Change{outlives, RegardingNode("node", api.NodeEventNamespace)}, triage.Scope{Namespace: "ns"}, 1},
		"asked for by name":         {[]Change{outlives}, triage.Scope{Subjects: triage.OneObject, Type: "pod", Name: "gone"}, 1},
		"stale":                     {[]Change{AgentEvent("gone", api.ContainersOutlivePod, api.Unsafe, time.Hour)}, triage.Scope{}, 0},
		"in another namespace":      {[]Change{outlives, With(cluster.Namespaces, other)}, triage.Scope{Namespace: "other"}, 0},
		"on another node":           {[]Change{outlives, Pod("p"), NotDeleted, OnNode("other")}, triage.Scope{Node: "other"}, 0},
		"with a selector":           {[]Change{outlives}, triage.Scope{Selector: labels.Everything()}, 0},
		"a pod that has since gone": {[]Change{AgentEvent("gone", api.KubeletDown, api.Unsafe, 0)}, triage.Scope{}, 0},
		"a pod that still exists":   {[]Change{outlives, Pod("gone"), NotDeleted}, triage.Scope{}, 0},
		"on no such node":           {[]Change{outlives, NodeGone}, triage.Scope{}, 0},
	} {
		got := New(test.changes...).Answer(t, test.scope).Nodes
		if len(got) != test.want || (len(got) > 0 && got[0].ForceDelete.Reassures()) {
			t.Errorf("%s: want %d findings that do not reassure, got %+v", name, test.want, got)
		}
	}
}

func TestContainersThatHaveStoppedAreNotShown(t *testing.T) {
	warning := AgentEvent("gone", api.ContainersOutlivePod, api.Unsafe, time.Minute)
	stopped := func(age time.Duration) Change {
		return func(s *Scene) {
			AgentEvent("gone", api.ContainersStoppedReason, "", age)(s)
			s.Event.Type = corev1.EventTypeNormal
		}
	}
	onNode := RegardingNode("node", api.NodeEventNamespace)
	reported := ReportOf("node", AgentFinding("gone", api.ContainersOutlivePod, Checks(api.CheckProcesses)))
	for name, test := range map[string]struct {
		changes []Change
		want    int
	}{
		"in the report alone":        {[]Change{reported}, 1},
		"in both":                    {[]Change{reported, warning}, 1},
		"left out of a later report": {[]Change{warning, ReportOf("node")}, 0},
		"left out of a full report":  {[]Change{warning, ReportOf("node"), func(s *Scene) { s.Report.Status.Omitted = 1 }}, 1},
		"left out of an older report": {[]Change{warning, ReportOf("node"),
			func(s *Scene) { s.Report.Status.ObservedAt = Now.Add(-time.Hour) }}, 1},
		"left out by another node":     {[]Change{warning, ReportOf("other")}, 1},
		"closed by an Event":           {[]Change{warning, stopped(0)}, 0},
		"closed, then warned of again": {[]Change{warning, stopped(2 * time.Minute)}, 1},
		"closed only by its tenant":    {[]Change{warning, onNode, warning, stopped(0)}, 1},
		"closed in both places":        {[]Change{warning, onNode, warning, stopped(0), stopped(0), onNode}, 0},
		"closed against the report":    {[]Change{reported, warning, stopped(0)}, 1},
	} {
		if got := New(test.changes...).Answer(t, triage.Scope{}).Nodes; len(got) != test.want {
			t.Errorf("%s: want %d findings, got %+v", name, test.want, got)
		}
	}
}
