package lab

import (
	"context"
	"errors"
	"slices"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// AwaitSpareCPU waits, for half a minute at most, until the node has caught up with its work.
func (l *Lab) AwaitSpareCPU(ctx context.Context) error {
	return l.Run(ctx, `
		read -r _ _ _ _ before _ </proc/stat
		while sleep 1; read -r _ _ _ _ idle _ </proc/stat; ((idle - before < 25 && SECONDS < 30)); do before=$idle; done`)
}

// AwaitNodeReady waits until the Node object says that it is Ready.
func (l *Lab) AwaitNodeReady(ctx context.Context) error {
	return Eventually(ctx, bootTimeout, func() error {
		node, err := l.Core.Nodes().Get(ctx, NodeName, metav1.GetOptions{})
		if err != nil {
			return err
		}
		if !slices.ContainsFunc(node.Status.Conditions, func(condition v1.NodeCondition) bool {
			return condition.Type == v1.NodeReady && condition.Status == v1.ConditionTrue
		}) {
			return errors.New("the node is not Ready")
		}
		return nil
	})
}
