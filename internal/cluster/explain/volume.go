package explain

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/catalogue"
	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/cluster/words"
	"github.com/pastgrace/pastgrace/internal/values"
)

// The finalizers of a PersistentVolume.
const (
	volumeProtection = "kubernetes.io/pv-protection"
	// These two keep it until the storage behind it has been deleted, for an in-tree plugin and for a CSI driver.
	inTreeDeletion = "kubernetes.io/pv-controller"
	csiDeletion    = "external-provisioner.volume.kubernetes.io/finalizer"
	// attacherPrefix is followed by the driver's name.
	attacherPrefix = "external-attacher/"
)

// volumeRules mirror the PV protection controller and the CSI sidecars.
type volumeRules struct{}

func (volumeRules) covers(kind cluster.Kind) bool { return kind.Is(cluster.Volumes) }

func (volumeRules) waitsOn(c objectCase, finalizer evidence.Finalizer) []Cause {
	volume := cluster.As[corev1.PersistentVolume](c.object)
	attacher := strings.HasPrefix(finalizer.Name, attacherPrefix)
	switch {
	case volume == nil:
		return nil
	case !attacher && finalizer.Name != volumeProtection && finalizer.Name != inTreeDeletion && finalizer.Name != csiDeletion:
		return nil
	case volume.Status.Phase == corev1.VolumeBound && volume.Spec.ClaimRef != nil:
		// While it is bound, an attachment is only a consequence.
		return c.boundTo(volume, finalizer)
	case finalizer.Name == volumeProtection:
		return []Cause{c.managerStalls(finalizer, "the volume is not bound")}
	}
	// The provisioner also waits for the attachments.
	if !c.read(attachmentsQuery) {
		return notReadYet()
	}
	return c.attachedBy(c.attachments()[volume.Name])
}

func (c objectCase) boundTo(volume *corev1.PersistentVolume, finalizer evidence.Finalizer) []Cause {
	reference := volume.Spec.ClaimRef
	query := cluster.Query{Kind: cluster.Claims, Namespace: reference.Namespace, Name: reference.Name}
	if !c.read(query) {
		return notReadYet()
	}
	claim, exists := c.Object(cluster.Claims, reference.Namespace, reference.Name)
	bound := fmt.Sprintf("The volume is bound to claim %s/%s", reference.Namespace, reference.Name)
	switch {
	case c.Outcome(query) == cluster.Absent, exists && reference.UID != "" && claim.UID != reference.UID:
		return []Cause{c.managerStalls(finalizer, "the volume reads Bound though its claim is gone")}
	case !exists:
		return []Cause{c.unreadable(bound+", which could not be read", cluster.Claims)}
	case claim.Deleting():
		return []Cause{waitFor(api.VolumeInUse, bound, c.follow(claim))}
	}
	cause := Cause{
		Reason: api.VolumeInUse, Culprit: objectCulprit(claim), On: claim, Summary: bound + ", which nobody has deleted",
		Edges: []api.Edge{seen(c.object.End(), claim.End())},
		Steps: append(c.objectCase(claim).protectData(volume), c.objectCase(claim).step(catalogue.DeleteClaim, nil)),
	}
	c.read(cluster.Query{Kind: cluster.Pods, Namespace: claim.Namespace})
	if users := c.claimUsers()[objectKey{namespace: claim.Namespace, name: claim.Name}]; len(users) > 0 {
		cause.Edges = append(cause.Edges, seen(claim.End(), users[0].End(), "The claim is used by "+references(users)))
	}
	return []Cause{cause}
}

func (volumeRules) atStake(c objectCase) string {
	return dataAtStake(cluster.As[corev1.PersistentVolume](c.object))
}

func volumeQuery(name string) cluster.Query { return cluster.Query{Kind: cluster.Volumes, Name: name} }

// volumeNamed returns nil for a volume that was not seen.
func (q *Inquiry) volumeNamed(name string) *corev1.PersistentVolume {
	if name != "" {
		q.read(volumeQuery(name))
	}
	return cluster.Get[corev1.PersistentVolume](q.Snapshot, cluster.Volumes, "", name)
}

func dataAtStake(volume *corev1.PersistentVolume) string {
	if volume == nil {
		return ""
	}
	name := "Volume " + volume.Name
	if size, known := volume.Spec.Capacity[corev1.ResourceStorage]; known {
		name += " (" + size.String() + ")"
	}
	switch policy := volume.Spec.PersistentVolumeReclaimPolicy; {
	case policy != corev1.PersistentVolumeReclaimDelete && policy != corev1.PersistentVolumeReclaimRecycle:
		return ""
	case volume.Status.Phase == corev1.VolumeBound:
		return fmt.Sprintf("%s has the reclaim policy %s: its data can be destroyed as soon as its claim goes", name, policy)
	default:
		return fmt.Sprintf("%s has the reclaim policy %s: removing its finalizers leaves behind whatever still exists of %s",
			name, policy, storageOf(volume))
	}
}

func storageOf(volume *corev1.PersistentVolume) string {
	if csi := volume.Spec.CSI; csi != nil {
		return words.Defuse(csi.VolumeHandle) + " at " + csi.Driver
	}
	return "its storage"
}

// protectData goes before any step that would let a claim be deleted. volume is nil if it was not seen.
func (c objectCase) protectData(volume *corev1.PersistentVolume) []api.Step {
	if dataAtStake(volume) == "" {
		return []api.Step{c.step(catalogue.ConfirmClaim, nil)}
	}
	return []api.Step{c.step(catalogue.RetainVolume, api.StepParams{catalogue.Volume: volume.Name})}
}

// driverBehind names the CSI driver whose sidecar owns a finalizer, if one does.
func (c objectCase) driverBehind(finalizer evidence.Finalizer) string {
	if finalizer.Name != csiDeletion && !strings.HasPrefix(finalizer.Name, attacherPrefix) {
		return ""
	}
	if attachment := cluster.As[storagev1.VolumeAttachment](c.object); attachment != nil {
		return attachment.Spec.Attacher
	}
	return values.OrZero(values.OrZero(cluster.As[corev1.PersistentVolume](c.object)).Spec.CSI).Driver
}
