package explain

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/cluster/words"
)

// budgetManager is a controller that keeps a PodDisruptionBudget. It would undo an edit, and the budget may protect data.
type budgetManager struct {
	name string
	// object is where its state can be read, as kubectl takes it.
	object  string
	grounds string
	// runsPods is set if it also decides how many pods there are.
	runsPods bool
}

// appliedByPeople matches the tools with which people write manifests of their own.
var appliedByPeople = regexp.MustCompile(`(?i)^(kubectl.*|oc|k9s|helm|tiller|kustomize|terraform.*|hashicorp|pulumi.*|before-first-apply)$`)

// manager returns nil for a budget that only people seem to write. A wrong guess costs no more than the offer to edit it.
func (b disruptionBudget) manager(pod *corev1.Pod) *budgetManager {
	budget := "pdb/" + b.Name
	if len(b.OwnerReferences) > 0 {
		owner := referenceTo(b.OwnerReferences[0])
		return &budgetManager{owner, owner, "It belongs to " + owner, !builtInKind(b.OwnerReferences[0])}
	}
	if controller := metav1.GetControllerOfNoCopy(pod); controller != nil && !builtInKind(*controller) {
		owner := referenceTo(*controller)
		return &budgetManager{"the operator of " + owner, owner, "It is probably managed by the operator that runs the pod for " + owner, true}
	}
	for _, key := range slices.Sorted(maps.Keys(b.Labels)) {
		if value := b.Labels[key]; strings.HasSuffix(key, "managed-by") && !appliedByPeople.MatchString(value) {
			return &budgetManager{value, budget, fmt.Sprintf("It is labelled %s=%s", key, value), false}
		}
	}
	for _, entry := range b.ManagedFields {
		if entry.Subresource == "" && !appliedByPeople.MatchString(entry.Manager) {
			return &budgetManager{words.Quote(entry.Manager), budget, "It is written by " + words.Quote(entry.Manager), false}
		}
	}
	return nil
}

func kindOf(reference metav1.OwnerReference) cluster.Kind {
	return cluster.Kind{GroupVersionKind: schema.FromAPIVersionAndKind(reference.APIVersion, reference.Kind)}
}

func referenceTo(reference metav1.OwnerReference) string {
	return cluster.Object{Kind: kindOf(reference), Name: reference.Name}.Reference()
}

// builtInKind is true of the groups that have Kubernetes' own workloads. Only they may lack a dot.
func builtInKind(reference metav1.OwnerReference) bool {
	return !strings.Contains(kindOf(reference).Group, ".")
}
