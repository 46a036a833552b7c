package drain

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/text"
)

// budgetManager is a controller that maintains a PodDisruptionBudget. It would undo an edit, and the budget may protect data.
type budgetManager struct {
	name string
	// object is where its state can be read, as kubectl takes it.
	object  string
	grounds string
	// runsPods is set if it also decides how many pods there are.
	runsPods bool
}

// appliedByPeople matches the tools with which people apply manifests of their own.
var appliedByPeople = regexp.MustCompile(`(?i)^(kubectl.*|oc|k9s|helm|tiller|kustomize|terraform.*|hashicorp|pulumi.*|before-first-apply)$`)

// manager returns nil for a budget that only people seem to write. A wrong guess costs no more than the offer to edit it.
func (b *budget) manager(pod Pod) *budgetManager {
	if len(b.OwnerReferences) > 0 {
		owner := referenceTo(b.OwnerReferences[0])
		return &budgetManager{owner, owner, "It belongs to " + owner, isCustom(b.OwnerReferences[0])}
	}
	if controller := pod.Object.Controller(); controller != nil && isCustom(*controller) {
		owner := referenceTo(*controller)
		return &budgetManager{"the operator of " + owner, owner, "It is probably managed by the operator that runs the pod for " + owner, true}
	}
	for _, key := range slices.Sorted(maps.Keys(b.Labels)) {
		if value := b.Labels[key]; strings.HasSuffix(key, "managed-by") && !appliedByPeople.MatchString(value) {
			return &budgetManager{value, "pdb/" + b.Name, fmt.Sprintf("It is labelled %s=%s", key, value), false}
		}
	}
	for _, entry := range b.ManagedFields {
		if entry.Subresource == "" && !appliedByPeople.MatchString(entry.Manager) {
			return &budgetManager{text.Quote(entry.Manager), "pdb/" + b.Name, "It is written by " + text.Quote(entry.Manager), false}
		}
	}
	return nil
}

func referenceTo(reference metav1.OwnerReference) string {
	return cluster.Object{Kind: cluster.KindOfOwner(reference), Name: reference.Name}.Reference()
}

// isCustom relies on the groups of Kubernetes' own workloads being the only ones without a dot.
func isCustom(reference metav1.OwnerReference) bool {
	return strings.Contains(cluster.KindOfOwner(reference).Group, ".")
}
