package lab

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// SuspendAgent takes the agent off the node, and waits until its pod is deleted.
func (l *Lab) SuspendAgent(ctx context.Context) error {
	if err := l.selectNode(ctx, `"true"`); err != nil {
		return err
	}
	return l.awaitAgents(ctx, 0)
}

// ResumeAgent starts a new agent, which knows nothing of what went before, and waits until it is ready.
func (l *Lab) ResumeAgent(ctx context.Context) error {
	if err := l.selectNode(ctx, "null"); err != nil {
		return err
	}
	return l.awaitAgents(ctx, 1)
}

// selectNode sets or removes a node selector that the node does not match.
func (l *Lab) selectNode(ctx context.Context, value string) error {
	patch := fmt.Appendf(nil, `{"spec": {"template": {"spec": {"nodeSelector": {"pastgrace.test/suspended": %s}}}}}`, value)
	return l.Core.RESTClient().Patch(types.MergePatchType).
		AbsPath("/apis/apps/v1/namespaces", AgentNamespace, "daemonsets/pastgrace").Body(patch).Do(ctx).Error()
}

func (l *Lab) awaitAgents(ctx context.Context, count int) error {
	ready := func(c v1.PodCondition) bool { return c.Type == v1.PodReady && c.Status == v1.ConditionTrue }
	return Eventually(ctx, 5*time.Minute, func() error {
		pods, err := l.Core.Pods(AgentNamespace).List(ctx, metav1.ListOptions{})
		switch {
		case err != nil:
			return err
		case len(pods.Items) != count:
			return fmt.Errorf("there are %d agents, want %d", len(pods.Items), count)
		case count > 0 && !slices.ContainsFunc(pods.Items[0].Status.Conditions, ready):
			return errors.New("the agent is not ready")
		}
		return nil
	})
}
