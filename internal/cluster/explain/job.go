package explain

import (
	"fmt"

	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/catalogue"
	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/cluster/words"
	"github.com/pastgrace/pastgrace/internal/values"
)

// jobPodRules mirror the Job controller, which takes its finalizer off a pod once it has counted it, or in syncOrphanPod.
type jobPodRules struct{}

func (jobPodRules) covers(kind cluster.Kind) bool { return kind.Is(cluster.Pods) }

func (jobPodRules) atStake(objectCase) string { return "" }

func (jobPodRules) waitsOn(c objectCase, finalizer evidence.Finalizer) []Cause {
	if finalizer.Name != batchv1.JobTrackingFinalizer {
		return nil
	}
	owner := metav1.GetControllerOf(&metav1.ObjectMeta{OwnerReferences: c.object.Owners})
	if owner == nil || owner.Kind != cluster.Jobs.Kind {
		return []Cause{c.managerStalls(finalizer, "the pod has no Job any more, so the Job controller has nothing left to count")}
	}
	query := cluster.Query{Kind: cluster.Jobs, Namespace: c.object.Namespace, Name: owner.Name}
	if !c.read(query) {
		return notReadYet()
	}
	job, state := cluster.Get[batchv1.Job](c.Snapshot, cluster.Jobs, query.Namespace, query.Name), "could not be read"
	switch manager := ptr.Deref(values.OrZero(job).Spec.ManagedBy, batchv1.JobControllerName); {
	case c.Outcome(query) == cluster.Absent, job != nil && job.UID != owner.UID:
		state = "is gone, so the Job controller has nothing left to count"
	case job == nil && c.Outcome(query) == cluster.NotSaved && c.Holds(cluster.Jobs, query.Namespace):
		state = "seems gone: the dump holds other Jobs of the namespace, and not this one"
	case job == nil:
	case manager != batchv1.JobControllerName:
		return []Cause{{
			Reason: api.APIServerFinalizerPending, Culprit: finalizerCulprit(finalizer), Owner: Owner{State: OwnerRunning},
			Summary: fmt.Sprintf("Finalizer %s remains, and the Job controller leaves Job %s to %s",
				finalizer.Name, job.Name, words.Quote(manager)),
			Steps: []api.Step{c.step(catalogue.FindOwner, api.StepParams{catalogue.Subject: words.Quote(manager)})},
		}}
	case job.DeletionTimestamp != nil:
		state = "is being deleted"
	default:
		state = "still exists. The Job controller first has to count the pod in the Job's status"
	}
	return []Cause{c.managerStalls(finalizer, "its Job "+owner.Name+" "+state)}
}
