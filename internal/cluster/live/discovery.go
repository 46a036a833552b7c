package live

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"

	"github.com/pastgrace/pastgrace/internal/cluster"
)

// groupTimeout is short, since the group is known to fail and may hang.
const groupTimeout = 5 * time.Second

// discover asks what the namespace controller asks, in ServerPreferredNamespacedResources. It bypasses kubectl's cache,
// which would hide a failure.
func (r *reader) discover(ctx context.Context) error {
	lists, err := r.client.discovery.ServerPreferredNamespacedResourcesWithContext(ctx)
	failed, partial := discovery.GroupDiscoveryFailedErrorGroups(err)
	if err != nil && !partial {
		return err
	}
	put := func(name string, group cluster.APIGroup) {
		group.Name = name
		r.locked(func() { r.snapshot.Put(cluster.NewObject(cluster.Discovery, &group)) })
	}
	for _, list := range discovery.FilteredBy(discovery.SupportsAllVerbs{Verbs: []string{"list", "delete"}}, lists) {
		gv, err := schema.ParseGroupVersion(list.GroupVersion)
		if err != nil {
			return err
		}
		var group cluster.APIGroup
		for _, resource := range list.APIResources {
			group.Kinds = append(group.Kinds, cluster.Kind{GroupVersionKind: gv.WithKind(resource.Kind), Resource: resource.Name})
		}
		// This group serves the core group's Events again.
		if gv.Group != "events.k8s.io" {
			put(list.GroupVersion, group)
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

// askGroup returns a group's own error. Aggregated discovery says only "stale".
func (r *reader) askGroup(ctx context.Context, gv schema.GroupVersion) error {
	ctx, cancel := context.WithTimeout(ctx, groupTimeout)
	defer cancel()
	_, err := r.client.discovery.ServerResourcesForGroupVersionWithContext(ctx, gv.String())
	return err
}
