package lifecycle

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
)

// WorkloadOf returns a pod's top-level owner, or zero for a bare pod. A ReplicaSet is named after its Deployment and the
// template hash, which is a label on the pod, so no API request is needed.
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

// ClaimOf returns the name of the PersistentVolumeClaim for one of a pod's volumes, or "". The ephemeral volume controller
// names its claims after the pod and the volume.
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
