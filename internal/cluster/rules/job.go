package rules

import (
	"fmt"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/catalogue"
	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/cluster/cause"
	"github.com/pastgrace/pastgrace/internal/text"
	"github.com/pastgrace/pastgrace/internal/values"
)

// jobOf returns a pod's Job, with the reference to it. Both are nil for a pod that has none.
func jobOf(r cluster.Reader, pod cluster.Object) (*metav1.OwnerReference, *batchv1.Job, cluster.Coverage) {
	reference := pod.Controller()
	if reference == nil || reference.Kind != cluster.Jobs.Kind {
		return nil, nil, cluster.Coverage{Outcome: cluster.Absent}
	}
	job, coverage := cluster.Get[batchv1.Job](r, cluster.Jobs, pod.Namespace, reference.Name)
	if job != nil && job.UID != reference.UID {
		return reference, nil, cluster.Coverage{Outcome: cluster.Absent}
	}
	return reference, job, coverage
}

// jobTracking mirrors the Job controller, which removes its finalizer from a pod once it has counted it, or in syncOrphanPod.
// https://github.com/kubernetes/kubernetes/blob/v1.34.3/pkg/controller/job/job_controller.go
func jobTracking(r cluster.Reader, pod cluster.Object, finalizer evidence.Finalizer) []cause.Cause {
	if finalizer.Name != batchv1.JobTrackingFinalizer {
		return nil
	}
	reference, job, coverage := jobOf(r, pod)
	state := "still exists. The Job controller first has to count the pod in the Job's status"
	switch manager := ptr.Deref(values.OrZero(job).Spec.ManagedBy, batchv1.JobControllerName); {
	case reference == nil:
		return []cause.Cause{controllerStalled(r, pod, finalizer, "the pod has no Job any more, so the Job controller has nothing left to count")}
	case coverage.Outcome == cluster.Absent:
		state = "is gone, so the Job controller has nothing left to count"
	case coverage.Outcome == cluster.PartlySaved:
		state = "seems to be gone: the dump has other Jobs, but not this one"
	case job == nil:
		state = "could not be read"
	case manager != batchv1.JobControllerName:
		return []cause.Cause{{
			Reason: api.APIServerFinalizerPending, Culprit: cause.Finalizer(finalizer.Name), Owner: cause.Owner{State: cause.OwnerRunning},
			Summary: fmt.Sprintf("Finalizer %s remains, and the Job controller leaves Job %s to %s", finalizer.Name, job.Name, text.Quote(manager)),
			Steps:   []api.Step{catalogue.FindOwner.Step(cause.Subject(text.Quote(manager)))},
		}}
	case job.DeletionTimestamp != nil:
		state = "is being deleted"
	}
	return []cause.Cause{controllerStalled(r, pod, finalizer, "its Job "+reference.Name+" "+state)}
}

func jobCountsPod(r cluster.Reader, pod cluster.Object) api.Check {
	finished := func(c batchv1.JobCondition) bool {
		return c.Status == corev1.ConditionTrue && (c.Type == batchv1.JobComplete || c.Type == batchv1.JobFailed)
	}
	switch reference, job, coverage := jobOf(r, pod); {
	case job == nil && coverage.Outcome != cluster.Absent:
		return api.Check{Detail: "Job " + reference.Name + " could not be read"}
	case job != nil && job.DeletionTimestamp == nil && !slices.ContainsFunc(job.Status.Conditions, finished):
		return api.Check{Result: api.Found, Detail: "Job " + job.Name + " has not counted the pod yet, and would run its work again"}
	}
	return nothingProtected
}
