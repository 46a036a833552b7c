package rules

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/catalogue"
	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/cluster/cause"
	"github.com/pastgrace/pastgrace/internal/cluster/owner"
	"github.com/pastgrace/pastgrace/internal/cluster/reports"
	"github.com/pastgrace/pastgrace/internal/text"
	"github.com/pastgrace/pastgrace/internal/values"
)

const (
	volumeProtection = "kubernetes.io/pv-protection"
	// inTreeDeletion keeps a volume until an in-tree plugin has deleted its storage.
	inTreeDeletion = "kubernetes.io/pv-controller"
)

// volumeRules mirror the PV protection controller and the CSI sidecars.
func volumeRules() kindRules {
	return kindRules{
		kind: cluster.Volumes, waitsFor: volumeWaitsFor, awaits: volumeAwaits,
		protections: map[string]protection{volumeProtection: volumeIsBound, inTreeDeletion: volumeIsBound},
		atStake: func(_ cluster.Reader, volume cluster.Object) string {
			return dataAtStake(cluster.As[corev1.PersistentVolume](volume))
		},
	}
}

func volumeWaitsFor(r cluster.Reader, object cluster.Object, finalizer evidence.Finalizer) []cause.Cause {
	volume := cluster.As[corev1.PersistentVolume](object)
	known := strings.HasPrefix(finalizer.Name, owner.AttacherFinalizerPrefix) ||
		slices.Contains([]string{volumeProtection, inTreeDeletion, owner.ProvisionerFinalizer}, finalizer.Name)
	switch {
	case volume == nil, !known:
		return nil
	case volume.Status.Phase == corev1.VolumeBound && volume.Spec.ClaimRef != nil:
		// While it is bound, an attachment is only a consequence.
		return []cause.Cause{boundTo(r, object, finalizer)}
	case finalizer.Name == volumeProtection:
		return []cause.Cause{controllerStalled(r, object, finalizer, "the volume is not bound")}
	}
	// The provisioner also waits for the attachments.
	attachments, coverage := r.List(cluster.Query{Kind: cluster.Attachments, By: attachmentsByVolume, Key: volume.Name})
	if coverage.Pending() {
		return notReadYet()
	}
	if phase := volume.Status.Phase; len(attachments) == 0 && finalizer.Name == owner.ProvisionerFinalizer && phase != "" && phase != corev1.VolumeReleased {
		// shouldDelete in the external provisioner's library.
		return []cause.Cause{{
			Reason: api.APIServerFinalizerPending, Culprit: cause.Finalizer(finalizer.Name), Key: cause.Key{Reason: api.APIServerFinalizerPending, Object: object.Ref()},
			Summary: fmt.Sprintf("Finalizer %s remains, since the provisioner deletes only a volume that is Released, and this one is %s", finalizer.Name, phase),
			Steps:   append(cause.Steps(object, catalogue.ReleaseVolume), removal(r, object, catalogue.RemoveAfterCleanup, finalizer)...),
		}}
	}
	return values.Map(attachments, func(attachment cluster.Object) cause.Cause { return attachedBy(r, object, attachment) })
}

func boundTo(r cluster.Reader, object cluster.Object, finalizer evidence.Finalizer) cause.Cause {
	volume := cluster.As[corev1.PersistentVolume](object)
	reference := volume.Spec.ClaimRef
	claim, coverage := r.Get(cluster.Claims, reference.Namespace, reference.Name)
	bound := fmt.Sprintf("The volume is bound to claim %s/%s", reference.Namespace, reference.Name)
	switch {
	case coverage.Outcome == cluster.Absent, claim.Exists() && reference.UID != "" && claim.UID != reference.UID:
		return controllerStalled(r, object, finalizer, "the volume is Bound although its claim is gone")
	case !claim.Exists():
		return unreadable(object, bound+", which could not be read", cluster.Claims)
	case claim.Deleting():
		return cause.WaitFor(api.VolumeInUse, bound, claim)
	}
	c := cause.BlockedBy(api.VolumeInUse, claim, bound+", which is not being deleted", protectData(claim, volume), cause.Step(claim, catalogue.DeleteClaim))
	c.Edges = []api.Edge{cause.Seen(object.End(), claim.End())}
	if users, _ := claimUsers(r, claim); len(users) > 0 {
		c.Edges = append(c.Edges, cause.Seen(claim.End(), users[0].End(), "The claim is used by "+cluster.Names(users)))
	}
	return c
}

// attachedBy is a volume's cause. The attach-detach controller deletes an attachment once the node has unmounted it.
func attachedBy(r cluster.Reader, volume, attachment cluster.Object) cause.Cause {
	node := reports.NodeOf(r, cluster.As[storagev1.VolumeAttachment](attachment).Spec.NodeName)
	attached := "The volume is still attached to node " + node.Name
	if attachment.Deleting() {
		return cause.WaitFor(api.VolumeInUse, attached, attachment)
	}
	c := cause.Cause{
		Reason: api.VolumeInUse, Culprit: api.Culprit{Kind: api.CulpritNode, Name: node.Name},
		Summary: attached + ", and no detach has been requested", Steps: cause.Steps(node.AsObject(), catalogue.FindMount),
		Edges: append([]api.Edge{cause.Seen(volume.End(), attachment.End(), "Attached by "+attachment.Reference())}, unreachableEdge(volume, node)...),
	}
	if reportsMounted(node, cluster.As[corev1.PersistentVolume](volume)) {
		c.Summary = attached + ", whose kubelet reports it as still mounted"
	}
	return c
}

func dataAtStake(volume *corev1.PersistentVolume) string {
	policy := values.OrZero(volume).Spec.PersistentVolumeReclaimPolicy
	if policy != corev1.PersistentVolumeReclaimDelete && policy != corev1.PersistentVolumeReclaimRecycle {
		return ""
	}
	name, storage := "Volume "+volume.Name, "its storage"
	if size, known := volume.Spec.Capacity[corev1.ResourceStorage]; known {
		name += " (" + size.String() + ")"
	}
	if volume.Status.Phase == corev1.VolumeBound {
		return fmt.Sprintf("%s has the reclaim policy %s: its data can be destroyed as soon as its claim is deleted", name, policy)
	}
	if csi := volume.Spec.CSI; csi != nil {
		storage = text.Defuse(csi.VolumeHandle) + " at " + csi.Driver
	}
	return fmt.Sprintf("%s has the reclaim policy %s: removing its finalizers leaves behind whatever still exists of %s", name, policy, storage)
}

// protectData comes before any step that would let a claim be deleted. volume is nil if it was not seen.
func protectData(claim cluster.Object, volume *corev1.PersistentVolume) api.Step {
	if dataAtStake(volume) == "" {
		return cause.Step(claim, catalogue.ConfirmClaim)
	}
	return catalogue.RetainVolume.Step(api.StepParams{catalogue.Volume: volume.Name})
}

func volumeIsBound(_ cluster.Reader, object cluster.Object) api.Check {
	switch volume := cluster.As[corev1.PersistentVolume](object); {
	case volume == nil:
		return api.Check{Detail: "The volume's status could not be read"}
	case volume.Status.Phase == corev1.VolumeBound:
		return api.Check{Result: api.Found, Detail: "The volume is still bound to its claim"}
	}
	return nothingProtected
}
