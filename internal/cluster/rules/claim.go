package rules

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/catalogue"
	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/cluster/cause"
	"github.com/pastgrace/pastgrace/internal/lifecycle"
	"github.com/pastgrace/pastgrace/internal/values"
)

const claimProtection = "kubernetes.io/pvc-protection"

// claimRules mirror https://github.com/kubernetes/kubernetes/blob/v1.34.3/pkg/controller/volume/pvcprotection/pvc_protection_controller.go
func claimRules() kindRules {
	return kindRules{kind: cluster.Claims, waitsFor: claimWaitsFor, atStake: claimAtStake, awaits: claimAwaits, protections: map[string]protection{
		claimProtection: func(r cluster.Reader, claim cluster.Object) api.Check {
			users, coverage := claimUsers(r, claim)
			return usedByPods(r, claim, "The pods that use the claim", users, coverage)
		},
	}}
}

// claimUsers follows podUsesPVC: a pod counts once it has a node, whatever its phase.
func claimUsers(r cluster.Reader, claim cluster.Object) ([]cluster.Object, cluster.Coverage) {
	pods, coverage := r.List(cluster.Query{Kind: cluster.Pods, Namespace: claim.Namespace, By: cluster.PodsByClaim, Key: claim.Name})
	return values.Filter(pods, func(object cluster.Object) bool {
		pod := cluster.As[corev1.Pod](object)
		named := slices.ContainsFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return values.OrZero(v.PersistentVolumeClaim).ClaimName == claim.Name })
		// An ephemeral volume's claim is deleted with its pod, so it must not wait for the pod's last moment.
		ephemeral := values.OrZero(claim.Controller()).UID == pod.UID && (!object.Deleting() || !cluster.GraceIsZero(pod))
		return pod.Spec.NodeName != "" && (named || ephemeral)
	}), coverage
}

func claimWaitsFor(r cluster.Reader, claim cluster.Object, finalizer evidence.Finalizer) []cause.Cause {
	if finalizer.Name != claimProtection {
		return nil
	}
	users, coverage := claimUsers(r, claim)
	var causes []cause.Cause
	if deleting := values.Filter(users, cluster.Object.Deleting); len(deleting) > 0 {
		causes = append(causes, cause.WaitFor(api.VolumeInUse, "The claim waits for "+cluster.Names(deleting), deleting...))
	}
	staying := values.Filter(users, func(pod cluster.Object) bool { return !pod.Deleting() })
	for _, pods := range values.GroupBy(staying, func(pod cluster.Object) bool { return cluster.IsTerminal(cluster.As[corev1.Pod](pod)) }) {
		causes = append(causes, usedBy(r, claim, pods))
	}
	switch {
	case len(causes) > 0:
		return causes
	case !coverage.Complete():
		return []cause.Cause{unreadable(claim, "The claim waits for the pods that use it, which could not be read", cluster.Pods)}
	}
	return []cause.Cause{controllerStalled(r, claim, finalizer, "no scheduled pod uses the claim")}
}

// usedBy is for pods that are not being deleted, of which either all have finished or none.
func usedBy(r cluster.Reader, claim cluster.Object, pods []cluster.Object) cause.Cause {
	const podsNamed = 3
	volume, _ := BoundVolume(r, claim)
	c := cause.BlockedBy(api.VolumeInUse, pods[0], "", protectData(claim, volume))
	for _, user := range values.First(pods, podsNamed) {
		pod := cluster.As[corev1.Pod](user)
		fact := fmt.Sprintf("%s is %s on node %s", user.Reference(), pod.Status.Phase, pod.Spec.NodeName)
		if workload := workloadOf(user); workload != "" {
			fact += ", and belongs to " + workload
		}
		if c.Edges = append(c.Edges, cause.Seen(claim.End(), user.End(), fact)); cluster.IsTerminal(pod) {
			c.Steps = append(c.Steps, cause.Step(user, catalogue.DeleteFinishedPod))
		}
	}
	if cluster.IsTerminal(cluster.As[corev1.Pod](pods[0])) {
		c.Summary = "The claim is still named by " + cluster.Names(pods) + ". A pod that has finished counts until it is deleted"
		return c
	}
	c.Summary = "The claim is in use by " + cluster.Names(pods) + ", which is not being deleted"
	c.Steps = append(c.Steps, cause.Step(pods[0], catalogue.StopUsingClaim, cause.Subject(cmp.Or(workloadOf(pods[0]), pods[0].Reference()))))
	return c
}

// workloadOf names what runs a pod, such as "Job nightly", or is empty.
func workloadOf(pod cluster.Object) string {
	workload := lifecycle.WorkloadOf(&cluster.As[corev1.Pod](pod).ObjectMeta)
	return strings.TrimSpace(string(workload.Kind) + " " + workload.Name)
}

// BoundVolume returns a claim's volume. The coverage is Absent if it has none.
func BoundVolume(r cluster.Reader, object cluster.Object) (*corev1.PersistentVolume, cluster.Coverage) {
	claim := cluster.As[corev1.PersistentVolumeClaim](object)
	if claim == nil {
		return nil, cluster.Coverage{Outcome: cluster.Failed}
	}
	return cluster.Get[corev1.PersistentVolume](r, cluster.Volumes, "", claim.Spec.VolumeName)
}

func claimAtStake(r cluster.Reader, claim cluster.Object) string {
	volume, coverage := BoundVolume(r, claim)
	if volume == nil && coverage.Outcome != cluster.Absent {
		return "Its volume could not be read. If the reclaim policy is Delete, the data is deleted with the claim"
	}
	return dataAtStake(volume)
}
