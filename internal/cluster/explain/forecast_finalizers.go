package explain

import (
	"fmt"

	batchv1 "k8s.io/api/batch/v1"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/catalogue"
	"github.com/pastgrace/pastgrace/internal/cluster"
)

// ownerlessFinalizers is for the pods that will stay once evicted, since nobody takes their finalizers off.
func (c drainCase) ownerlessFinalizers() []Obstacle {
	var obstacles []Obstacle
	for _, pod := range c.toEvict() {
		object, _ := c.Object(cluster.Pods, pod.Namespace, pod.Name)
		for _, finalizer := range object.Finalizers {
			if finalizer.Name == batchv1.JobTrackingFinalizer {
				continue // its owner is kube-controller-manager
			}
			owner, _ := c.ownerOf(ownerQuestion{finalizer.Name, finalizer.Manager, cluster.Pods.Metadata(), ""})
			summary := fmt.Sprintf("Finalizer %s keeps an evicted pod, and %s", finalizer.Name, owner.detail)
			if owner.found() {
				summary = fmt.Sprintf("Finalizer %s keeps an evicted pod, and its likely owner, %s, %s",
					finalizer.Name, owner.Workload.Located(), owner.detail)
			}
			if absent := owner.State == OwnerNotFound || owner.down(); absent || owner.State == OwnerUnknown {
				o := c.obstacle(pod, FinalizerWithoutOwner, summary, catalogue.RestorePodFinalizerOwner.Step(c.params(pod)))
				obstacles = append(obstacles, o.by(api.CulpritFinalizer, finalizer.Name).riskIf(!absent))
			}
		}
	}
	return obstacles
}
