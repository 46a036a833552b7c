package triage_test

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/cluster/drain"
	"github.com/pastgrace/pastgrace/internal/triage"
	. "github.com/pastgrace/pastgrace/test/scene"
)

func TestStalledDrains(t *testing.T) {
	tainted := func(key string, age time.Duration) Change {
		return func(s *Scene) {
			s.Node.Spec.Unschedulable = key == corev1.TaintNodeUnschedulable
			s.Node.Spec.Taints = []corev1.Taint{{Key: key, TimeAdded: new(Ago(age))}}
		}
	}
	cordoned := tainted(corev1.TaintNodeUnschedulable, time.Hour)
	protected := Together(Serving("db"), func(s *Scene) {
		s.Pod.Labels = map[string]string{"app": "db"}
		s.Add(cluster.Budgets, &policyv1.PodDisruptionBudget{
			ObjectMeta: metav1.ObjectMeta{Namespace: s.Pod.Namespace, Name: "db"},
			Spec:       policyv1.PodDisruptionBudgetSpec{Selector: metav1.SetAsLabelSelector(s.Pod.Labels)},
			Status:     policyv1.PodDisruptionBudgetStatus{CurrentHealthy: 1, DesiredHealthy: 1, ExpectedPods: 1},
		})
	})
	evicted := func(s *Scene) {
		s.Pod.Status.Conditions = append(s.Pod.Status.Conditions, corev1.PodCondition{Type: corev1.DisruptionTarget, Reason: "EvictionByEvictionAPI"})
	}
	for name, test := range map[string]struct {
		changes []Change
		want    drain.Reason
	}{
		"only a protected pod is left":          {[]Change{cordoned, protected}, drain.BudgetAllowsNone},
		"the same, for five minutes":            {[]Change{tainted(corev1.TaintNodeUnschedulable, 5*time.Minute), protected}, ""},
		"merely cordoned":                       {[]Change{cordoned, Serving("web")}, ""},
		"merely cordoned, with a budget":        {[]Change{cordoned, protected, Serving("web"), func(s *Scene) { s.Pod.Labels = nil }}, ""},
		"merely cordoned, with a stuck pod":     {[]Change{cordoned, Pod("old"), OverdueBy(time.Hour), Serving("web")}, ""},
		"drained":                               {[]Change{cordoned}, ""},
		"an evicted pod is stuck":               {[]Change{cordoned, Pod("old"), OverdueBy(time.Hour), evicted}, "Undetermined"},
		"Karpenter, for a cause that is hidden": {[]Change{tainted("karpenter.sh/disrupted", time.Hour), Serving("web")}, drain.DrainStalled},
	} {
		got := Must(t, New(test.changes...), func(r cluster.Reader) (reason drain.Reason, _ error) {
			if stalled, _ := triage.StalledDrains(r); len(stalled) > 0 {
				reason = stalled[0].Obstacle.Reason
			}
			return reason, nil
		})
		if got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}
