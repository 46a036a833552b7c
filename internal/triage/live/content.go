package live

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/triage"
)

// groupTimeout is short, since the group is known to fail and may hang.
const groupTimeout = 5 * time.Second

// listing is one resource in one namespace, and what listing it gave.
type listing struct {
	namespace string
	resource  schema.GroupVersionResource
	kind      string
	objects   []triage.Object
	err       error
}

// readContents lists, by metadata only, all that each overdue namespace holds.
func (r *reader) readContents(ctx context.Context) {
	var overdue []string
	for _, namespace := range r.snapshot.Namespaces {
		if deleted := namespace.DeletionTimestamp; deleted != nil && r.scope.Overdue(deleted.Time, r.snapshot.Clock.Now) {
			overdue = append(overdue, namespace.Name)
		}
	}
	if len(overdue) == 0 {
		return
	}
	r.progress("Asking discovery")
	resources := r.discover(ctx)
	for i, namespace := range overdue {
		var listings []*listing
		for _, resource := range resources {
			resource.namespace = namespace
			listings = append(listings, &resource)
		}
		inParallel(r, fmt.Sprintf("namespace %d of %d, resources", i+1, len(overdue)), listings, func(l *listing) { r.readListing(ctx, l) })
		r.snapshot.Contents[namespace] = contentOf(listings)
	}
	r.readBackends(ctx)
}

// discover returns the resources that the namespace controller deletes, at the
// versions it uses. It bypasses kubectl's cache, which would hide a failure.
func (r *reader) discover(ctx context.Context) []listing {
	lists, err := r.client.discovery.ServerPreferredNamespacedResourcesWithContext(ctx)
	failed, partial := discovery.GroupDiscoveryFailedErrorGroups(err)
	if !partial && !r.saw(triage.SourceDiscovery, err) {
		return nil
	}
	r.snapshot.Discovery = &triage.Discovery{Failures: map[schema.GroupVersion]string{}}
	inParallel(r, "failing API groups", slices.Collect(maps.Keys(failed)), func(gv schema.GroupVersion) {
		if denied(failed[gv]) {
			r.saw(triage.SourceDiscovery, failed[gv])
			return
		}
		cause := cmp.Or(r.askGroup(ctx, gv), failed[gv])
		r.update(func(s *triage.Snapshot) { s.Discovery.Failures[gv] = cause.Error() })
	})

	var resources []listing
	for _, group := range discovery.FilteredBy(discovery.SupportsAllVerbs{Verbs: []string{"list", "delete"}}, lists) {
		gv, err := schema.ParseGroupVersion(group.GroupVersion)
		// The second group serves the core group's Events again.
		if !r.saw(triage.SourceDiscovery, err) || gv.Group == "events.k8s.io" {
			continue
		}
		for _, resource := range group.APIResources {
			resources = append(resources, listing{resource: gv.WithResource(resource.Name), kind: resource.Kind})
		}
	}
	slices.SortFunc(resources, func(a, b listing) int { return cmp.Compare(a.resource.String(), b.resource.String()) })
	return resources
}

// askGroup returns a group's own error. Aggregated discovery says only "stale".
func (r *reader) askGroup(ctx context.Context, gv schema.GroupVersion) error {
	ctx, cancel := context.WithTimeout(ctx, groupTimeout)
	defer cancel()
	_, err := r.client.discovery.ServerResourcesForGroupVersionWithContext(ctx, gv.String())
	return err
}

func (r *reader) readListing(ctx context.Context, l *listing) {
	l.err = r.client.listMetadata(ctx, l.resource, l.namespace, func(object *metav1.PartialObjectMetadata) {
		l.objects = append(l.objects, triage.NewObject(l.resource, l.kind, &object.ObjectMeta))
	})
}

// contentOf keeps "looked, and it is broken" apart from "could not look".
func contentOf(listings []*listing) *triage.Content {
	content := &triage.Content{}
	var forbidden []string
	for _, l := range listings {
		content.Objects = append(content.Objects, l.objects...)
		name := l.resource.GroupResource().String()
		switch {
		case l.err == nil, apierrors.IsNotFound(l.err), apierrors.IsMethodNotSupported(l.err):
			// The namespace controller also passes over a resource that is not served.
		case denied(l.err):
			forbidden = append(forbidden, name)
		case broken(l.err):
			content.Failures = append(content.Failures, triage.ListFailure{Resource: l.resource, Error: l.err.Error()})
		default:
			content.Failures = append(content.Failures, triage.ListFailure{Resource: l.resource, Error: l.err.Error(), Inconclusive: true})
			content.Unseen = append(content.Unseen, api.Unseen{Source: api.Source(name), Why: l.err.Error()})
		}
	}
	if len(forbidden) > 0 {
		content.Unseen = append(content.Unseen, api.Unseen{Source: triage.SourceContent, Why: "you may not list " + strings.Join(forbidden, ", ")})
	}
	content.Complete = len(listings) > 0 && len(content.Unseen) == 0
	return content
}

func denied(err error) bool { return apierrors.IsForbidden(err) || apierrors.IsUnauthorized(err) }

// broken is true when the API server itself says that it failed, rather than
// that it is busy.
func broken(err error) bool {
	status, ok := errors.AsType[*apierrors.StatusError](err)
	return ok && status.ErrStatus.Code == http.StatusInternalServerError && !apierrors.IsServerTimeout(err) && !apierrors.IsUnexpectedServerError(err)
}
