package live

import (
	"errors"
	"net/http"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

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
