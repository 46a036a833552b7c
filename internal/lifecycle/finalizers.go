package lifecycle

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/value"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/evidence"
)

var builtInFinalizers = map[string]string{
	"batch.kubernetes.io/job-tracking":            "the Job controller in kube-controller-manager",
	"foregroundDeletion":                          "the garbage collector, which waits for the object's dependents",
	"orphan":                                      "the garbage collector, which is releasing the object's dependents",
	"kubernetes":                                  "the namespace controller in kube-controller-manager",
	"kubernetes.io/pvc-protection":                "kube-controller-manager, which waits for the pods that use the PersistentVolumeClaim",
	"kubernetes.io/pv-protection":                 "kube-controller-manager, which waits for the volume's PersistentVolumeClaim",
	"service.kubernetes.io/load-balancer-cleanup": "the cloud controller manager",
	"resource.kubernetes.io/delete-protection":    "the ResourceClaim controller in kube-controller-manager",
	"customresourcecleanup.apiextensions.k8s.io":  "the API server, which waits for the CRD's custom resources",
}

// FinalizersOf lists an object's finalizers, each with the field manager that added it.
func FinalizersOf(object *metav1.ObjectMeta) []evidence.Finalizer {
	var finalizers []evidence.Finalizer
	for _, name := range object.Finalizers {
		finalizer := evidence.Finalizer{Name: name}
		if owners := ManagersOf(object, fieldpath.MakePathOrDie("metadata", "finalizers", value.NewValueInterface(name))); len(owners) > 0 {
			finalizer.Manager = owners[0].Manager
		}
		finalizers = append(finalizers, finalizer)
	}
	return finalizers
}

// BuiltInOwner describes the owner of one of Kubernetes' own finalizers, and is empty for any other.
func BuiltInOwner(finalizer string) string { return builtInFinalizers[finalizer] }

// FinalizerOwner describes who probably removes the finalizer.
func FinalizerOwner(f evidence.Finalizer) string {
	if owner, ok := builtInFinalizers[f.Name]; ok {
		return owner
	}
	owner := "the controller that added it"
	if domain, _, ok := strings.Cut(f.Name, "/"); ok {
		owner = "the controller for " + domain
	}
	if f.Manager != "" {
		owner += " (added by " + f.Manager + ")"
	}
	return owner
}

// RemovalPatch returns the JSON patch that removes one finalizer. Its test operation fails if the list has changed, so it
// cannot remove the wrong one.
func RemovalPatch(finalizers []evidence.Finalizer, name string) string {
	path := fmt.Sprint("/metadata/finalizers/", slices.IndexFunc(finalizers, func(f evidence.Finalizer) bool { return f.Name == name }))
	quoted, _ := json.Marshal(name) // a string always encodes
	return fmt.Sprintf(`[{"op":"test","path":%q,"value":%s},{"op":"remove","path":%[1]q}]`, path, quoted)
}

// MayRemoveFinalizer reports whether to offer removing a pod's finalizer. With a grace period of 0 that removes the object,
// so it needs the same checks as a force delete.
func MayRemoveFinalizer(safety api.Safety) bool { return safety.Verdict(false) == api.Safe }
