package triage

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestBudgetsThatHoldADrain(t *testing.T) {
	draining := func(s *scene) {
		s.Nodes["node"].Object.Spec.Unschedulable = true
		s.pod.DeletionTimestamp = nil
		s.pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}
		s.Budgets = []*policyv1.PodDisruptionBudget{{
			ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "budget"},
			Spec:       policyv1.PodDisruptionBudgetSpec{Selector: &metav1.LabelSelector{}},
			Status:     policyv1.PodDisruptionBudgetStatus{CurrentHealthy: 2, DesiredHealthy: 2},
		}}
	}
	unready := func(s *scene) { s.pod.Status.Conditions = nil }
	short := func(s *scene) { s.Budgets[0].Status.CurrentHealthy = 1 }
	for name, test := range map[string]struct {
		changes []change
		want    int
	}{
		"no disruption allowed": {nil, 1},
		"one allowed":           {[]change{func(s *scene) { s.Budgets[0].Status.DisruptionsAllowed = 1 }}, 0},
		"not cordoned":          {[]change{nodeReady(corev1.ConditionTrue)}, 0},
		"another namespace":     {[]change{func(s *scene) { s.Budgets[0].Namespace = "other" }}, 0},
		"no selector":           {[]change{func(s *scene) { s.Budgets[0].Spec.Selector = nil }}, 0},
		"already evicted":       {[]change{overdueBy(0)}, 0},
		"finished":              {[]change{completed}, 0},
		"mirror pod":            {[]change{func(s *scene) { s.pod.Annotations = map[string]string{corev1.MirrorPodAnnotationKey: ""} }}, 0},
		"DaemonSet's pod": {[]change{func(s *scene) {
			s.pod.OwnerReferences = []metav1.OwnerReference{{Kind: "DaemonSet", Controller: new(true)}}
		}}, 0},
		"unready, budget met":   {[]change{unready}, 0},
		"unready, budget short": {[]change{unready, short}, 1},
		"unready, AlwaysAllow":  {[]change{unready, short, func(s *scene) { s.Budgets[0].Spec.UnhealthyPodEvictionPolicy = new(policyv1.AlwaysAllow) }}, 0},
	} {
		drain := newScene(append([]change{pod("p"), draining}, test.changes...)...).judge(t, Scope{Node: "node"}).Drain
		if len(drain.Budgets) != test.want {
			t.Errorf("%s: want %d budgets, got %+v", name, test.want, drain.Budgets)
		}
	}
}
