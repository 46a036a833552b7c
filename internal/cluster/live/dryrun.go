package live

import (
	"context"
	"encoding/json"
	"errors"
	"strings"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/lifecycle"
)

// AllowDryRuns lets rules send server-side dry runs.
func (s *Session) AllowDryRuns() {
	s.DryRunner = func(ctx context.Context, runs []cluster.DryRun) []cluster.DryRunResult {
		results, indexes := make([]cluster.DryRunResult, len(runs)), make([]int, len(runs))
		for i := range indexes {
			indexes[i] = i
		}
		inParallel(s, "Sending dry runs", indexes, func(i int) { results[i] = resultOf(s.client.dryRun(ctx, runs[i])) })
		return results
	}
}

// dryRun sets the dry run on the request and in its body, since webhooks read one and the API server the other.
func (c *client) dryRun(ctx context.Context, run cluster.DryRun) error {
	options := &metav1.DeleteOptions{DryRun: []string{metav1.DryRunAll}, Preconditions: metav1.NewUIDPreconditions(string(run.UID))}
	var request, body = c.rest.Patch(types.JSONPatchType), []byte(run.Patch)
	switch run.Verb {
	case cluster.VerbEvict:
		request = c.rest.Post().SubResource("eviction").SetHeader("Content-Type", runtime.ContentTypeJSON)
		body, _ = json.Marshal(policyv1.Eviction{ // an API type always encodes
			TypeMeta:   metav1.TypeMeta{APIVersion: policyv1.SchemeGroupVersion.String(), Kind: "Eviction"},
			ObjectMeta: metav1.ObjectMeta{Namespace: run.Namespace, Name: run.Name}, DeleteOptions: options,
		})
	case cluster.VerbDelete:
		request = c.rest.Delete().SetHeader("Content-Type", runtime.ContentTypeJSON)
		body, _ = json.Marshal(options)
	}
	// A budget's refusal has a Retry-After, which is not to be waited for.
	request = at(request, cluster.Query{Kind: run.Kind, Namespace: run.Namespace}).Name(run.Name).Param("dryRun", metav1.DryRunAll).MaxRetries(0)
	_, err := asJSON(ctx, request.Body(body))
	return err
}

func resultOf(err error) cluster.DryRunResult {
	if err == nil {
		return cluster.DryRunResult{Outcome: cluster.Admitted}
	}
	result := cluster.DryRunResult{Outcome: cluster.Inconclusive, Message: err.Error()}
	status, isStatus := errors.AsType[*apierrors.StatusError](err)
	switch {
	case len(lifecycle.Refusers(result.Message)) > 0:
		result.Outcome = cluster.Refused
	case apierrors.HasStatusCause(err, policyv1.DisruptionBudgetCause), strings.Contains(result.Message, "more than one PodDisruptionBudget"):
		result.Outcome = cluster.RefusedByBudget
	case apierrors.IsInvalid(err) && isStatus && status.ErrStatus.Details != nil && len(status.ErrStatus.Details.Causes) > 0:
		// A patch whose test fails is invalid too, but has no cause.
		result.Outcome = cluster.Refused
	case apierrors.IsNotFound(err), apierrors.IsConflict(err), apierrors.IsInvalid(err), apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause):
		// The object has changed since it was read.
		result.Outcome = cluster.NotSent
	}
	return result
}
