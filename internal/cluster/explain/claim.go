package explain

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/catalogue"
	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/values"
)

const claimProtection = "kubernetes.io/pvc-protection"

// claimRules mirror the PVC protection controller.
type claimRules struct{}

func (claimRules) covers(kind cluster.Kind) bool { return kind.Is(cluster.Claims) }

func (claimRules) waitsOn(c objectCase, finalizer evidence.Finalizer) []Cause {
	if finalizer.Name != claimProtection {
		return nil
	}
	pods := cluster.Query{Kind: cluster.Pods, Namespace: c.object.Namespace}
	if !c.read(pods) {
		return notReadYet()
	}
	users := c.claimUsers()[objectKey{namespace: c.object.Namespace, name: c.object.Name}]
	var causes []Cause
	if deleting := values.Filter(users, cluster.Object.Deleting); len(deleting) > 0 {
		causes = append(causes, waitFor(api.VolumeInUse, "The claim waits for "+references(deleting), c.follow(deleting...)))
	}
	staying := values.Filter(users, func(pod cluster.Object) bool { return !pod.Deleting() })
	for _, group := range groupBy(staying, func(pod cluster.Object) bool { return terminal(cluster.As[corev1.Pod](pod)) }) {
		causes = append(causes, c.usedBy(group))
	}
	switch {
	case len(causes) > 0:
		return causes
	case !c.seenAll(pods):
		return []Cause{c.unreadable("The claim waits for the pods that use it, which could not be read", cluster.Pods)}
	}
	return []Cause{c.managerStalls(finalizer, "no scheduled pod uses the claim")}
}

// usedBy is for pods that nobody has deleted, of which either all have finished or none.
func (c objectCase) usedBy(pods []cluster.Object) Cause {
	first, pod := c.objectCase(pods[0]), cluster.As[corev1.Pod](pods[0])
	cause := Cause{Reason: api.VolumeInUse, Culprit: objectCulprit(first.object), On: first.object, Steps: c.protectData(c.boundVolume())}
	for _, user := range pods[:min(len(pods), objectsNamed)] {
		pod := cluster.As[corev1.Pod](user)
		fact := fmt.Sprintf("%s is %s on node %s", user.Reference(), pod.Status.Phase, pod.Spec.NodeName)
		if owner := controllerOf(user); owner != "" {
			fact += ", and belongs to " + owner
		}
		cause.Edges = append(cause.Edges, seen(c.object.End(), user.End(), fact))
		if terminal(pod) {
			cause.Steps = append(cause.Steps, c.objectCase(user).step(catalogue.DeleteFinishedPod, nil))
		}
	}
	if terminal(pod) {
		cause.Summary = "The claim is still named by " + references(pods) + ". A pod that has finished counts until it is deleted"
		return cause
	}
	cause.Summary = "The claim is in use by " + references(pods) + ", which nobody has deleted"
	subject := cmp.Or(controllerOf(first.object), first.object.Reference())
	cause.Steps = append(cause.Steps, first.step(catalogue.StopUsingClaim, api.StepParams{catalogue.Subject: subject}))
	return cause
}

// indexClaimUsers follows podUsesPVC: a pod counts once it has a node, whatever its phase.
func (q *Inquiry) indexClaimUsers() map[objectKey][]cluster.Object {
	users := map[objectKey][]cluster.Object{}
	for _, object := range q.Objects(cluster.Pods, "") {
		pod := cluster.As[corev1.Pod](object)
		if pod == nil || pod.Spec.NodeName == "" {
			continue
		}
		var claims []string
		for _, volume := range pod.Spec.Volumes {
			if volume.PersistentVolumeClaim != nil {
				claims = append(claims, volume.PersistentVolumeClaim.ClaimName)
			}
			if volume.Ephemeral == nil {
				continue
			}
			// An ephemeral volume's claim goes with its pod, so it must not wait for the pod's last moment.
			shutDown := object.Deleting() && ptr.Deref(pod.DeletionGracePeriodSeconds, -1) == 0
			claim, _ := q.Object(cluster.Claims, pod.Namespace, pod.Name+"-"+volume.Name)
			if !shutDown && metav1.IsControlledBy(&metav1.ObjectMeta{OwnerReferences: claim.Owners}, pod) {
				claims = append(claims, claim.Name)
			}
		}
		for _, name := range slices.Compact(slices.Sorted(slices.Values(claims))) {
			key := objectKey{namespace: pod.Namespace, name: name}
			users[key] = append(users[key], object)
		}
	}
	return users
}

func (c objectCase) boundVolume() *corev1.PersistentVolume {
	return c.volumeNamed(values.OrZero(cluster.As[corev1.PersistentVolumeClaim](c.object)).Spec.VolumeName)
}

func (claimRules) atStake(c objectCase) string {
	name := values.OrZero(cluster.As[corev1.PersistentVolumeClaim](c.object)).Spec.VolumeName
	if volume := c.boundVolume(); volume != nil {
		return dataAtStake(volume)
	}
	if name != "" && c.Outcome(volumeQuery(name)) != cluster.Absent {
		return "Volume " + name + " could not be read. If its reclaim policy is Delete, its data goes with the claim"
	}
	return ""
}
