package explain

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/message"
)

func TestTheAPIAloneNeverClearsANode(t *testing.T) {
	for name, changes := range map[string][]change{
		"running": nil, "ended": {completed}, "acknowledged": {exited, acknowledged}, "held": {completed, graceZero, finalizer},
	} {
		f := newScene(append([]change{pod("p")}, changes...)...).explain(t, cluster.Scope{}).Pods[0]
		if len(f.Safety) != len(api.CheckNames()) || f.ForceDelete != f.Safety.Verdict(false) || f.ForceDelete.Reassures() {
			t.Errorf("%s: want every check and the verdict that follows from them, got %s from %+v", name, f.ForceDelete, f.Safety)
		}
	}
}

func TestAConditionGivesItsDateAndItsDecidingCheck(t *testing.T) {
	const writer = "process dd (PID 7) has volume data open for writing"
	note := message.Format(api.Finding{
		ForceDelete: api.Unsafe, Summary: "Stuck", Safety: api.Safety{{Name: api.CheckWriters, Result: api.Found, Detail: writer}},
	})
	f := newScene(pod("p"), completed, rawCondition(corev1.ConditionTrue, volumes, note, time.Minute)).explain(t, cluster.Scope{}).Pods[0]
	if !f.ObservedAt.Equal(now.Add(-time.Minute)) || f.Because != writer || len(f.Safety) > 0 {
		t.Errorf("want the condition's date and check, and none of the API's checks, got %+v", f)
	}
	checkWords(t, f.Finding, []string{"Force delete is unsafe: " + writer})
}
