package faults

import (
	"context"
	"errors"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pastgrace/pastgrace/test/lab"
)

// ConditionType is the pod condition that the agent writes.
const ConditionType v1.PodConditionType = "pastgrace/TerminationBlocked"

// Condition returns the agent's condition on pod, or nil.
func Condition(pod *v1.Pod) *v1.PodCondition {
	for i, condition := range pod.Status.Conditions {
		if condition.Type == ConditionType {
			return &pod.Status.Conditions[i]
		}
	}
	return nil
}

// AwaitCondition waits until the pod says that it is blocked.
func (t *Trial) AwaitCondition(ctx context.Context) (condition *v1.PodCondition, err error) {
	err = lab.Eventually(ctx, patience, func() error {
		pod, err := t.pods().Get(ctx, t.Pod.Name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		if condition = Condition(pod); condition == nil || condition.Status != v1.ConditionTrue {
			return errors.New(t.Pod.Name + " does not say that it is blocked")
		}
		return nil
	})
	return condition, err
}
