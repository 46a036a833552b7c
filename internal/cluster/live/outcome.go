package live

import (
	"errors"
	"net/http"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/discovery"

	"github.com/pastgrace/pastgrace/internal/cluster"
)

// outcomeOf keeps "looked, and it is missing or broken" apart from "could not look". name is empty for a list.
func outcomeOf(err error, name string) cluster.Outcome {
	status, isStatus := errors.AsType[*apierrors.StatusError](err)
	// client-go makes up a status for an answer that has none, such as a proxy's.
	fromAPIServer := isStatus && !apierrors.IsUnexpectedServerError(err)
	namesObject := fromAPIServer && name != "" && status.ErrStatus.Details != nil && status.ErrStatus.Details.Name == name
	switch {
	case err == nil:
		return cluster.Seen
	case apierrors.IsNotFound(err) && namesObject:
		return cluster.Absent
	case apierrors.IsNotFound(err), apierrors.IsMethodNotSupported(err):
		return cluster.NotServed
	case apierrors.IsForbidden(err), apierrors.IsUnauthorized(err):
		return cluster.Forbidden
	case fromAPIServer && status.ErrStatus.Code == http.StatusInternalServerError && !apierrors.IsServerTimeout(err):
		return cluster.Broken
	}
	return cluster.Failed
}

// confirmNotServed accepts a 404 or 405 as "there are none" only if discovery agrees. A proxy or a broken aggregated API
// answers the same for a resource that has objects.
func (s *Session) confirmNotServed(query cluster.Query, coverage cluster.Coverage) cluster.Coverage {
	if coverage.Outcome != cluster.NotServed {
		return coverage
	}
	lists, err := s.offered()
	failed, partial := discovery.GroupDiscoveryFailedErrorGroups(err)
	offered := slices.ContainsFunc(lists, func(list *metav1.APIResourceList) bool {
		return list.GroupVersion == query.Kind.GroupVersion().String() &&
			slices.ContainsFunc(list.APIResources, func(resource metav1.APIResource) bool { return resource.Name == query.Kind.Resource })
	})
	if offered || len(lists) == 0 || (err != nil && !partial) || failed[query.Kind.GroupVersion()] != nil {
		coverage.Outcome = cluster.Unlistable
	}
	return coverage
}
