package rules

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/utils/ptr"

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

var (
	attachmentsByVolume = cluster.IndexOf("volume", "", func(a *storagev1.VolumeAttachment) []string {
		return []string{ptr.Deref(a.Spec.Source.PersistentVolumeName, "")}
	})
	attachmentsByNode = cluster.IndexOf("node", "", func(a *storagev1.VolumeAttachment) []string { return []string{a.Spec.NodeName} })
)

// attachmentRules mirror the CSI external attacher.
func attachmentRules() kindRules {
	return kindRules{kind: cluster.Attachments, waitsFor: detachFailure, atStake: attachmentAtStake}
}

func detachFailure(r cluster.Reader, object cluster.Object, finalizer evidence.Finalizer) []cause.Cause {
	attachment := values.OrZero(cluster.As[storagev1.VolumeAttachment](object))
	failure := attachment.Status.DetachError
	if failure == nil {
		return nil
	}
	attacher := owner.Find(r, object, finalizer)
	if attacher.State.IsDown() {
		return nil
	}
	name, node := ptr.Deref(attachment.Spec.Source.PersistentVolumeName, ""), reports.NodeOf(r, attachment.Spec.NodeName)
	if volume, _ := cluster.Get[corev1.PersistentVolume](r, cluster.Volumes, "", name); volume != nil && volume.Spec.CSI != nil {
		name = text.Defuse(volume.Spec.CSI.VolumeHandle)
	}
	driver := api.Culprit{Kind: api.CulpritDriver, Name: attachment.Spec.Attacher}
	edges := []api.Edge{cause.Reported(object.End(), driver.End(), "Source: its detachError, "+r.Clock().Relative(failure.Time.Time))}
	if attacher.Workload.Exists() {
		edges = append(edges, cause.Seen(driver.End(), attacher.Workload.End(), "The finalizer's "+attacher.Describe()))
	}
	fix := cause.Step(object, catalogue.FixDetach, cause.Subject(name), api.StepParams{catalogue.Node: node.Name})
	return []cause.Cause{{
		Reason: api.VolumeDetachFailed, Culprit: driver, Key: cause.Key{Reason: api.VolumeDetachFailed, Culprit: driver, Node: node.Name},
		Summary: fmt.Sprintf("Driver %s fails to detach the volume from node %s: %s", driver.Name, node.Name, text.Quote(failure.Message)),
		Owner:   cause.Owner{State: cause.OwnerFailing, Workload: attacher.Workload}, Edges: append(edges, unreachableEdge(object, node)...),
		Steps: append([]api.Step{fix}, removal(r, object, catalogue.ForgetAttachment, finalizer)...),
	}}
}

// unreachableEdge mentions a node only if it is gone or unreachable.
func unreachableEdge(from cluster.Object, node *reports.Node) []api.Edge {
	if !node.Unreachable() {
		return nil
	}
	return []api.Edge{cause.Seen(from.End(), node.AsObject().End(), node.DescribeUnreachable())}
}

func attachmentAtStake(_ cluster.Reader, object cluster.Object) string {
	if attachment := cluster.As[storagev1.VolumeAttachment](object); attachment != nil && attachment.Status.Attached {
		return "Removing the attachment's finalizer detaches nothing: a volume that is still attached to " + attachment.Spec.NodeName +
			" stays attached, and Kubernetes forgets it"
	}
	return ""
}
