package probe

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/cluster/reports"
	"github.com/pastgrace/pastgrace/internal/values"
)

// Needed keeps the nodes whose agent has not answered a refresh, and on which a probe could run.
func Needed(r cluster.Reader, nodes []string) []string {
	return values.Filter(nodes, func(name string) bool {
		node := reports.NodeOf(r, name)
		return !node.Refresh.Answered() && !node.Unreachable() && values.OrZero(node.Object).Labels[corev1.LabelOSStable] != string(corev1.Windows)
	})
}
