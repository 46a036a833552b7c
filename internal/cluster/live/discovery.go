package live

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"

	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/cluster/words"
)

// groupTimeout is short, since the group is known to fail and may hang.
const groupTimeout = 5 * time.Second

// resolve finds the kind that the scope's type names.
func (r *reader) resolve(ctx context.Context) error {
	query := cluster.Query{Kind: cluster.Discovery}
	if r.answer(ctx, query); r.snapshot.Outcome(query) != cluster.Seen {
		return fmt.Errorf("cannot ask which kinds there are: %w", r.snapshot.Coverage(query).Err)
	}
	var offered []cluster.Resource
	var failing []string
	for _, group := range cluster.List[cluster.APIGroup](r.snapshot, cluster.Discovery, "") {
		if offered = append(offered, group.Resources...); group.Err != nil {
			failing = append(failing, group.Name)
		}
	}
	switch {
	case r.snapshot.Scope.Resolve(offered):
		return nil
	case len(failing) > 0:
		return fmt.Errorf("the server has no resource type %q, unless in %s, whose discovery fails",
			r.snapshot.Scope.Type, words.Some(failing))
	}
	return fmt.Errorf("the server has no resource type %q that can be deleted", r.snapshot.Scope.Type)
}

// discover asks what the namespace controller and the garbage collector ask. It bypasses kubectl's cache, which would hide
// a failure.
func (r *reader) discover(ctx context.Context) error {
	lists, err := r.client.discovery.ServerPreferredResourcesWithContext(ctx)
	failed, partial := discovery.GroupDiscoveryFailedErrorGroups(err)
	if err != nil && !partial {
		return err
	}
	put := func(name string, group cluster.APIGroup) {
		group.Name = name
		r.locked(func() { r.snapshot.Put(cluster.NewObject(cluster.Discovery, &group)) })
	}
	for _, list := range lists {
		if resources := deletable(list); len(resources) > 0 {
			put(list.GroupVersion, cluster.APIGroup{Resources: resources})
		}
	}
	inParallel(r, "Asking the failing API groups", slices.Collect(maps.Keys(failed)), func(gv schema.GroupVersion) {
		group := cluster.APIGroup{Err: failed[gv], Forbidden: outcomeOf(failed[gv], "") == cluster.Forbidden}
		if !group.Forbidden {
			group.Err = cmp.Or(r.askGroup(ctx, gv), group.Err)
		}
		put(gv.String(), group)
	})
	return nil
}

func deletable(list *metav1.APIResourceList) []cluster.Resource {
	gv, err := schema.ParseGroupVersion(list.GroupVersion)
	// This group serves the core group's Events again.
	if err != nil || gv.Group == "events.k8s.io" {
		return nil
	}
	var resources []cluster.Resource
	for _, resource := range list.APIResources {
		if slices.Contains(resource.Verbs, "list") && slices.Contains(resource.Verbs, "delete") {
			resources = append(resources, cluster.Resource{
				Kind:       cluster.Kind{GroupVersionKind: gv.WithKind(resource.Kind), Resource: resource.Name},
				Namespaced: resource.Namespaced, ShortNames: resource.ShortNames,
			})
		}
	}
	return resources
}

// askGroup returns a group's own error. Aggregated discovery says only "stale".
func (r *reader) askGroup(ctx context.Context, gv schema.GroupVersion) error {
	ctx, cancel := context.WithTimeout(ctx, groupTimeout)
	defer cancel()
	_, err := r.client.discovery.ServerResourcesForGroupVersionWithContext(ctx, gv.String())
	return err
}
