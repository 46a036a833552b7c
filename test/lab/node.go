package lab

import (
	"context"
	"errors"
	"slices"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// AwaitSpareCPU waits, for half a minute at most, until the node has caught up with its work.
// A CPU on which a thread waits for dead storage is spare too, although the kernel counts it as iowait.
func (l *Lab) AwaitSpareCPU(ctx context.Context) error {
	return l.Run(ctx, `
		spare() { read -r _ _ _ _ idle iowait _ </proc/stat; now=$((idle + iowait)); }
		spare
		while before=$now; sleep 1; spare; ((now - before < 25 && SECONDS < 30)); do :; done`)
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
