package live

import (
	"context"
	"strings"

	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/text"
)

// NameKind is a set of names that a shell can complete.
type NameKind struct {
	kind                    cluster.Kind
	terminating, namespaced bool
}

// The sets of names. Pods are those of the cluster's OwnNamespace.
var (
	Nodes                 = NameKind{kind: cluster.Nodes}
	Namespaces            = NameKind{kind: cluster.Namespaces}
	TerminatingNamespaces = NameKind{kind: cluster.Namespaces, terminating: true}
	TerminatingPods       = NameKind{kind: cluster.Pods, terminating: true, namespaced: true}
)

// Names lists the names of a kind that begin with prefix.
func (c Cluster) Names(ctx context.Context, set NameKind, prefix string) ([]string, error) {
	client, err := newClient(c.Config)
	if err != nil {
		return nil, err
	}
	query := cluster.Query{Kind: set.kind.Metadata()}
	if set.namespaced {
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

// resources asks discovery alone. What it gives despite a failing group is enough for a shell.
func (c Cluster) resources(ctx context.Context) ([]cluster.Resource, error) {
	client, err := newClient(c.Config)
	if err != nil {
		return nil, err
	}
	lists, err := client.discovery.ServerPreferredResourcesWithContext(ctx)
	if len(lists) == 0 {
		return nil, err
	}
	var resources []cluster.Resource
	for _, list := range lists {
		resources = append(resources, deletable(list)...)
	}
	return resources, nil
}

// Types lists the resource types that begin with prefix.
func (c Cluster) Types(ctx context.Context, prefix string) ([]string, error) {
	resources, err := c.resources(ctx)
	var types []string
	for _, resource := range resources {
		if name := resource.GroupResource().String(); strings.HasPrefix(name, prefix) {
			types = append(types, text.Clean(name))
		}
	}
	return types, err
}

// Terminating lists the objects of a type that are being deleted and whose names begin with prefix.
func (c Cluster) Terminating(ctx context.Context, typeName, prefix string) ([]string, error) {
	resources, err := c.resources(ctx)
	resource, offered := cluster.Resolve(typeName, resources)
	if !offered {
		return nil, err
	}
	return c.Names(ctx, NameKind{kind: resource.Kind, terminating: true, namespaced: resource.Namespaced}, prefix)
}
