package explain

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/utils/ptr"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/catalogue"
	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/cluster/words"
	"github.com/pastgrace/pastgrace/internal/values"
)

var attachmentsQuery = cluster.Query{Kind: cluster.Attachments}

// attachmentRules mirror the external attacher.
type attachmentRules struct{}

func (attachmentRules) covers(kind cluster.Kind) bool { return kind.Is(cluster.Attachments) }

func (attachmentRules) waitsOn(c objectCase, finalizer evidence.Finalizer) []Cause {
	attachment := cluster.As[storagev1.VolumeAttachment](c.object)
	if attachment == nil || attachment.Status.DetachError == nil {
		return nil
	}
	cause, failure := c.heldByOwner(finalizer)[0], attachment.Status.DetachError
	if cause.Owner.down() || cause.Owner.State == "" {
		return []Cause{cause}
	}
	name, node := ptr.Deref(attachment.Spec.Source.PersistentVolumeName, ""), attachment.Spec.NodeName
	params := api.StepParams{catalogue.Node: node, catalogue.Subject: name}
	if volume := c.volumeNamed(name); volume != nil && volume.Spec.CSI != nil {
		params[catalogue.Subject] = words.Defuse(volume.Spec.CSI.VolumeHandle)
	}
	driver := api.Culprit{Kind: api.CulpritDriver, Name: attachment.Spec.Attacher}
	edges := []api.Edge{reported(c.object.End(), driver.End(), "Its detachError, "+c.Clock.Relative(failure.Time.Time)+", says so")}
	if owner := cause.Owner; owner.found() {
		edges = append(edges, seen(driver.End(), owner.Workload.End(), "Its likely controller, "+owner.Workload.Located()+", "+owner.detail))
	}
	return []Cause{{
		Reason: api.VolumeDetachFailed, Culprit: driver, Owner: Owner{State: OwnerFailing, Workload: cause.Owner.Workload},
		Summary: fmt.Sprintf("Driver %s fails to detach the volume from node %s: %s", driver.Name, node, words.Quote(failure.Message)),
		Edges:   append(edges, c.nodeEdges(node)...), Repair: Repair{Reason: api.VolumeDetachFailed, Culprit: driver, Node: node},
		Steps: append([]api.Step{c.step(catalogue.MendDetach, params)}, c.removal(catalogue.ForgetAttachment, finalizer)...),
	}}
}

// nodeEdges tells of a node only if it is gone or silent.
func (c objectCase) nodeEdges(name string) []api.Edge {
	c.read(c.nodeNeeds(name)...)
	if node := c.node(name); node.silence() != "" {
		return []api.Edge{seen(c.object.End(), node.end(), node.silence())}
	}
	return nil
}

func (attachmentRules) atStake(c objectCase) string {
	if attachment := cluster.As[storagev1.VolumeAttachment](c.object); attachment != nil && attachment.Status.Attached {
		return "Removing the attachment's finalizer detaches nothing: a volume that is still attached to " + attachment.Spec.NodeName +
			" stays so, and Kubernetes forgets it"
	}
	return ""
}

func (q *Inquiry) indexAttachments() map[string][]cluster.Object {
	byVolume := map[string][]cluster.Object{}
	for _, object := range q.Objects(cluster.Attachments, "") {
		name := ptr.Deref(values.OrZero(cluster.As[storagev1.VolumeAttachment](object)).Spec.Source.PersistentVolumeName, "")
		byVolume[name] = append(byVolume[name], object)
	}
	return byVolume
}

// attachedBy gives a volume's causes. The attach-detach controller deletes an attachment once the node has let go.
func (c objectCase) attachedBy(attachments []cluster.Object) []Cause {
	var causes []Cause
	for _, object := range attachments {
		name := cluster.As[storagev1.VolumeAttachment](object).Spec.NodeName
		attached := "The volume is still attached to node " + name
		if object.Deleting() {
			causes = append(causes, waitFor(api.VolumeInUse, attached, c.follow(object)))
			continue
		}
		cause := Cause{
			Reason: api.VolumeInUse, Culprit: api.Culprit{Kind: api.CulpritNode, Name: name},
			Summary: attached + ", and nobody has asked to detach it",
			Edges:   append([]api.Edge{seen(c.object.End(), object.End(), "Attached by "+object.Reference())}, c.nodeEdges(name)...),
			Steps:   []api.Step{c.step(catalogue.FindMount, api.StepParams{catalogue.Node: name})},
		}
		handle := "^" + values.OrZero(cluster.As[corev1.PersistentVolume](c.object).Spec.CSI).VolumeHandle
		inUse := values.OrZero(c.node(name).object).Status.VolumesInUse
		if slices.ContainsFunc(inUse, func(v corev1.UniqueVolumeName) bool { return strings.HasSuffix(string(v), handle) }) {
			cause.Summary = attached + ", whose kubelet reports it as still mounted"
		}
		causes = append(causes, cause)
	}
	return causes
}
