package diagnosis

import "strings"

var builtInFinalizers = map[string]string{
	"batch.kubernetes.io/job-tracking":            "the Job controller in kube-controller-manager",
	"foregroundDeletion":                          "the garbage collector, which waits for the object's dependents",
	"orphan":                                      "the garbage collector, which is releasing the object's dependents",
	"kubernetes":                                  "the namespace controller in kube-controller-manager",
	"kubernetes.io/pvc-protection":                "kube-controller-manager, which waits for the pods that use the claim",
	"kubernetes.io/pv-protection":                 "kube-controller-manager, which waits for the volume's claim",
	"service.kubernetes.io/load-balancer-cleanup": "the cloud controller manager",
	"resource.kubernetes.io/delete-protection":    "the resource claim controller in kube-controller-manager",
	"customresourcecleanup.apiextensions.k8s.io":  "the API server, which waits for the definition's custom resources",
}

// FinalizerOwner words who probably removes a finalizer. manager is the field
// manager that added it, from managedFields, or empty where that is unknown.
func FinalizerOwner(finalizer, manager string) string {
	if owner, ok := builtInFinalizers[finalizer]; ok {
		return owner
	}
	owner := "the controller that added it"
	if domain, _, ok := strings.Cut(finalizer, "/"); ok {
		owner = "the controller for " + domain
	}
	if manager != "" {
		owner += " (added by " + manager + ")"
	}
	return owner
}
