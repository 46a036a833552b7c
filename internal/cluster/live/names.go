package live

import (
	"context"
	"strings"

	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/text"
)

// NameKind is a set of names that a shell can complete.
type NameKind struct {
	kind        cluster.Kind
	terminating bool
}

// The sets of names. Pods are those of the cluster's OwnNamespace.
var (
	Nodes                 = NameKind{kind: cluster.Nodes}
	Namespaces            = NameKind{kind: cluster.Namespaces}
	TerminatingNamespaces = NameKind{kind: cluster.Namespaces, terminating: true}
	TerminatingPods       = NameKind{kind: cluster.Pods, terminating: true}
)

// Names lists the names of a kind that begin with prefix.
func (c Cluster) Names(ctx context.Context, set NameKind, prefix string) ([]string, error) {
	client, err := newClient(c.Config)
	if err != nil {
		return nil, err
	}
	query := cluster.Query{Kind: set.kind.Metadata()}
	if set.kind == cluster.Pods {
		query.Namespace = c.OwnNamespace
	}
	var names []string
	err = client.read(ctx, query, func(object cluster.Object) {
		if strings.HasPrefix(object.Name, prefix) && (!set.terminating || object.Deleting()) {
			names = append(names, text.Clean(object.Name))
		}
	})
	return names, err
}
