package drain_test

import (
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/triage"
	. "github.com/pastgrace/pastgrace/test/scene"
)

func TestBudgetsThatBlockADrain(t *testing.T) {
	var budget *policyv1.PodDisruptionBudget
	draining := func(s *Scene) {
		s.Node.Spec.Unschedulable = true
		s.Pod.DeletionTimestamp = nil
		s.Pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}
		budget = &policyv1.PodDisruptionBudget{
			ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "budget"},
			Spec:       policyv1.PodDisruptionBudgetSpec{Selector: &metav1.LabelSelector{}},
			Status:     policyv1.PodDisruptionBudgetStatus{CurrentHealthy: 2, DesiredHealthy: 2},
		}
		s.Add(cluster.Budgets, budget)
	}
	alwaysAllow := func(*Scene) { budget.Spec.UnhealthyPodEvictionPolicy = new(policyv1.AlwaysAllow) }
	mirror := func(s *Scene) { s.Pod.Annotations = map[string]string{corev1.MirrorPodAnnotationKey: ""} }
	unready := func(s *Scene) { s.Pod.Status.Conditions = nil }
	short := func(*Scene) { budget.Status.CurrentHealthy = 1 }
	for name, test := range map[string]struct {
		changes []Change
		want    int
	}{
		"no disruption allowed": {nil, 1},
		"one allowed":           {[]Change{func(*Scene) { budget.Status.DisruptionsAllowed = 1 }}, 0},
		"not cordoned":          {[]Change{func(s *Scene) { s.Node.Spec.Unschedulable = false }}, 0},
		"another namespace":     {[]Change{func(*Scene) { budget.Namespace = "other" }}, 0},
		"no selector":           {[]Change{func(*Scene) { budget.Spec.Selector = nil }}, 0},
		"already evicted":       {[]Change{OverdueBy(0)}, 0},
		"finished":              {[]Change{Completed}, 0},
		"mirror pod":            {[]Change{mirror}, 0},
		"DaemonSet's pod":       {[]Change{ControlledBy("DaemonSet", "logs"), With(cluster.DaemonSets, &appsv1.DaemonSet{ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "logs"}})}, 0},
		"unready, budget met":   {[]Change{unready}, 0},
		"unready, budget short": {[]Change{unready, short}, 1},
		"unready, AlwaysAllow":  {[]Change{unready, short, alwaysAllow}, 0},
	} {
		result := New(append([]Change{Pod("p"), draining}, test.changes...)...).Answer(t, triage.Scope{Node: "node"}).Drain
		if len(result.Budgets) != test.want {
			t.Errorf("%s: want %d budgets, got %+v", name, test.want, result.Budgets)
		}
	}
}
