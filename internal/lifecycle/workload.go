package lifecycle

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
)

// WorkloadOf returns the owner that a person knows, or zero for a bare pod. The Deployment controller names a
// ReplicaSet after the Deployment and the template's hash, which the pod carries as a label, so no further read is needed.
func WorkloadOf(pod *metav1.ObjectMeta) api.Workload {
	owner := metav1.GetControllerOfNoCopy(pod)
	if owner == nil {
		return api.Workload{}
	}
	hash := pod.Labels["pod-template-hash"]
	if name, hashed := strings.CutSuffix(owner.Name, "-"+hash); owner.Kind == "ReplicaSet" && hash != "" && hashed {
		return api.Workload{Kind: "Deployment", Name: name}
	}
	return api.Workload{Kind: api.Kind(owner.Kind), Name: owner.Name}
}

// ClaimOf returns the claim behind one of a pod's volumes, or nothing. The ephemeral volume controller names its
// claims after the pod and the volume.
func ClaimOf(pod string, volume corev1.Volume) string {
	switch {
	case volume.PersistentVolumeClaim != nil:
		return volume.PersistentVolumeClaim.ClaimName
	case volume.Ephemeral != nil:
		return pod + "-" + volume.Name
	}
	return ""
}

// ClaimsOf lists a pod's claims, each once.
func ClaimsOf(pod *corev1.Pod) []string {
	var claims []string
	for _, volume := range pod.Spec.Volumes {
		if claim := ClaimOf(pod.Name, volume); claim != "" && !slices.Contains(claims, claim) {
			claims = append(claims, claim)
		}
	}
	return claims
}
