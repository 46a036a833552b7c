package catalogue

import api "github.com/pastgrace/pastgrace/api/v1alpha1"

// The placeholders of the steps for a drain.
const (
	Budget         api.StepParam = "budget"
	BudgetSelector api.StepParam = "budget-selector"
	Annotation     api.StepParam = "annotation"
)

const (
	editBudget     = "kubectl -n <namespace> edit pdb <budget>"
	listBudgetPods = "kubectl -n <namespace> get pods -o wide -l <budget-selector>"
)

// The steps that clear a drain's way.
var (
	SeparateBudgets = withKubectl("separate-budgets",
		"Narrow the selectors, or delete a budget, until only one selects each pod",
		"kubectl -n <namespace> get pdb -o custom-columns=NAME:.metadata.name,SELECTOR:.spec.selector")
	RelaxBudget    = withKubectl("relax-budget", "Relax the budget so that it allows one disruption", editBudget)
	AddReplica     = withKubectl("add-replica", "Add a replica on another node, or relax the budget", editBudget)
	MendBudgetPods = withKubectl("mend-budget-pods",
		"Mend the budget's pods that are not ready, or wait if they are starting", listBudgetPods)
	EvictUnhealthy    = withKubectl("evict-unhealthy", "Or let pods that are not ready be evicted whatever the budget", evictUnhealthy)
	ShowBudget        = withKubectl("show-budget", "Mend what the budget's condition names", "kubectl -n <namespace> describe pdb <budget>")
	CheckBudgetStatus = withKubectl("check-budget-status",
		"The disruption controller runs in kube-controller-manager: check that it has a leader",
		showManager)
	PlaceReplacements = withKubectl("place-replacements", "Add a node on which they can run, or relax the budget", editBudget)

	ForceBarePods = withKubectl("force-bare-pods",
		"Move them yourself, or drain with --force, after which nothing creates them again",
		showPod.Command)
	DropEmptyDirs = withKubectl("drop-empty-dirs", "If that data may be lost, drain with --delete-emptydir-data", showPod.Command)
	IgnoreDaemons = withKubectl("ignore-daemons", "Drain with --ignore-daemonsets, which leaves them running", "")
	UnprotectPod  = withKubectl("unprotect-pod",
		"Let the pod finish or, once its owner agrees, take the annotation off",
		"kubectl -n <namespace> annotate pod <pod> <annotation>")
	UnprotectNode = withKubectl("unprotect-node",
		"If the node may go, take the annotation off", "kubectl annotate node <node> <annotation>")
	MarkSafeToEvict = withKubectl("mark-safe-to-evict",
		"If the pod may be moved, say so, best in its template",
		"kubectl -n <namespace> annotate pod <pod> cluster-autoscaler.kubernetes.io/safe-to-evict=true")
	AllowForGrace = withKubectl("allow-for-grace",
		"Give the drain more time, or cut the grace short with its --grace-period if the pod can bear that",
		"")
	SpreadBackend = withKubectl("spread-backend",
		"Run another replica behind <backend> on a different node first",
		"kubectl -n <backend-namespace> get pods -o wide")
	ReadPolicy = withKubectl("read-policy",
		"See whether the policy admits evictions, and deletes by the group system:nodes",
		"kubectl get validatingadmissionpolicy <policy> -o yaml")
	DrainDriverLast = withKubectl("drain-driver-last",
		"Run the driver's node plugin as a DaemonSet, or leave it out of a first drain with --pod-selector",
		"")
	RestorePodFinalizerOwner = withKubectl("restore-pod-finalizer-owner",
		"Bring back the finalizer's owner before the drain or, if it is gone for good, take the finalizer off the pod and its template",
		restoreFinalizerOwner.Command)
	ExplainPod = withKubectl("explain-pod", "See the whole finding", "kubectl pastgrace -n <namespace> pod <pod>")
)

const evictUnhealthy = `kubectl -n <namespace> patch pdb <budget> --type=merge -p '{"spec":{"unhealthyPodEvictionPolicy":"AlwaysAllow"}}'`
