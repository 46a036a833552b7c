package live

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"

	"github.com/pastgrace/pastgrace/internal/cluster"
)

// groupTimeout is short, since the group is known to fail and may hang.
const groupTimeout = 5 * time.Second

// discover asks what the namespace controller and the garbage collector ask. It bypasses kubectl's cache, which would hide
// a failure.
func (s *Session) discover(ctx context.Context) error {
	lists, err := s.client.discovery.ServerPreferredResourcesWithContext(ctx)
	failed, partial := discovery.GroupDiscoveryFailedErrorGroups(err)
	if err != nil && !partial {
		return err
	}
	put := func(name string, group cluster.APIGroup) {
		group.Name = name
		s.locked(func() { s.Put(cluster.NewObject(cluster.Discovery, &group)) })
	}
	for _, list := range lists {
		if resources := deletable(list); len(resources) > 0 {
			put(list.GroupVersion, cluster.APIGroup{Resources: resources})
		}
	}
	inParallel(s, "Asking the failing API groups", slices.Collect(maps.Keys(failed)), func(gv schema.GroupVersion) {
		group := cluster.APIGroup{Err: failed[gv], Forbidden: outcomeOf(failed[gv], "") == cluster.Forbidden}
		if !group.Forbidden {
			group.Err = cmp.Or(s.askGroup(ctx, gv), group.Err)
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
func (s *Session) askGroup(ctx context.Context, gv schema.GroupVersion) error {
	ctx, cancel := context.WithTimeout(ctx, groupTimeout)
	defer cancel()
	_, err := s.client.discovery.ServerResourcesForGroupVersionWithContext(ctx, gv.String())
	return err
}
