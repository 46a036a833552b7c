package explain

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pastgrace/pastgrace/internal/cluster"
)

func TestBudgetsThatHoldADrain(t *testing.T) {
	var budget *policyv1.PodDisruptionBudget
	draining := func(s *scene) {
		s.node.Spec.Unschedulable = true
		s.pod.DeletionTimestamp = nil
		s.pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}
		budget = &policyv1.PodDisruptionBudget{
			ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "budget"},
			Spec:       policyv1.PodDisruptionBudgetSpec{Selector: &metav1.LabelSelector{}},
			Status:     policyv1.PodDisruptionBudgetStatus{CurrentHealthy: 2, DesiredHealthy: 2},
		}
		s.add(cluster.Budgets, budget)
	}
	alwaysAllow := func(*scene) { budget.Spec.UnhealthyPodEvictionPolicy = new(policyv1.AlwaysAllow) }
	mirror := func(s *scene) { s.pod.Annotations = map[string]string{corev1.MirrorPodAnnotationKey: ""} }
	unready := func(s *scene) { s.pod.Status.Conditions = nil }
	short := func(*scene) { budget.Status.CurrentHealthy = 1 }
	for name, test := range map[string]struct {
		changes []change
		want    int
	}{
		"no disruption allowed": {nil, 1},
		"one allowed":           {[]change{func(*scene) { budget.Status.DisruptionsAllowed = 1 }}, 0},
		"not cordoned":          {[]change{func(s *scene) { s.node.Spec.Unschedulable = false }}, 0},
		"another namespace":     {[]change{func(*scene) { budget.Namespace = "other" }}, 0},
		"no selector":           {[]change{func(*scene) { budget.Spec.Selector = nil }}, 0},
		"already evicted":       {[]change{overdueBy(0)}, 0},
		"finished":              {[]change{completed}, 0},
		"mirror pod":            {[]change{mirror}, 0},
		"DaemonSet's pod": {[]change{func(s *scene) {
			s.pod.OwnerReferences = []metav1.OwnerReference{{Kind: "DaemonSet", Controller: new(true)}}
		}}, 0},
		"unready, budget met":   {[]change{unready}, 0},
		"unready, budget short": {[]change{unready, short}, 1},
		"unready, AlwaysAllow":  {[]change{unready, short, alwaysAllow}, 0},
	} {
		drain := newScene(append([]change{pod("p"), draining}, test.changes...)...).explain(t, cluster.Scope{Node: "node"}).Drain
		if len(drain.Causes) != test.want {
			t.Errorf("%s: want %d budgets, got %+v", name, test.want, drain.Causes)
		}
	}
}
