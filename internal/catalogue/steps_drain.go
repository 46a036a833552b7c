package catalogue

import api "github.com/pastgrace/pastgrace/api/v1alpha1"

// The placeholders of the steps for a drain.
const (
	Budget         api.StepParam = "budget"
	BudgetSelector api.StepParam = "budget-selector"
	Annotation     api.StepParam = "annotation"
	Eviction       api.StepParam = "eviction"
	EvictionPath   api.StepParam = "eviction-path"
)

const (
	podInterrupted = "the pod's work is interrupted, and its local data is deleted"

	editBudget     = "kubectl -n <namespace> edit pdb <budget>"
	listBudgetPods = "kubectl -n <namespace> get pods -o wide -l <budget-selector>"
)

// The steps that clear a drain's way.
var (
	CompareBudgets = withKubectl("compare-budgets", "Compare the selectors of the PodDisruptionBudgets",
		"kubectl -n <namespace> get pdb -o custom-columns=NAME:.metadata.name,SELECTOR:.spec.selector")
	SeparateBudgets = withKubectl("separate-budgets", "Narrow a selector, so that only one budget selects each pod", editBudget).
			risking("a pod that no budget selects can be evicted at any time")
	AskBudgetOwner = withKubectl("ask-budget-owner",
		"Ask the workload's owner whether one of these pods may be unavailable", listBudgetPods)
	AskBudgetManager = withKubectl("ask-budget-manager",
		"Find out why <subject> does not allow the eviction, and resolve it there. Such a budget can protect the only replica of a "+
			"volume, or a database's primary. Do not edit or bypass it",
		showObject)
	RelaxBudget = withKubectl("relax-budget", "If the workload's owner agrees, let the PodDisruptionBudget allow one disruption", editBudget).
			risking("the workload drops below the availability that the budget guarantees")
	AddReplica = withKubectl("add-replica",
		"Add a replica on another node: scale the workload or, if it has an autoscaler, raise its minimum", listBudgetPods)
	RaiseMinReplicas = withKubectl("raise-min-replicas", "Add a replica: raise the minimum of <object>, which sets the number of replicas",
		"kubectl -n <namespace> patch <object> --type=merge -p <patch>")
	FollowProfile    = withKubectl("follow-profile", "<subject>", "kubectl -n <namespace> get <resource>")
	FinishOtherDrain = withKubectl("finish-other-drain", "Finish the drain of node <node>, or uncordon it", "kubectl pastgrace drain <node>")
	FixBudgetPods    = withKubectl("mend-budget-pods",
		"Fix the pods under the PodDisruptionBudget that are not ready, or wait if they are starting", listBudgetPods)
	EvictUnhealthy = withKubectl("evict-unhealthy", "Or let the budget allow the eviction of pods that are not ready", evictUnhealthy).
			risking("a pod that is still recovering is interrupted")
	ShowBudget        = withKubectl("show-budget", "Read the condition of the PodDisruptionBudget, and correct its selector or the pods' controller", "kubectl -n <namespace> describe pdb <budget>")
	CheckBudgetStatus = withKubectl("check-budget-status",
		"The disruption controller runs in kube-controller-manager: check that it has a leader",
		showManager)
	PlaceReplacements = withKubectl("place-replacements", "Add a node on which the replacements can run", listBudgetPods)

	MoveBarePods  = withKubectl("move-bare-pods", "Save these pods' manifests, and create the pods on another node", showPod.Command)
	ForceBarePods = withKubectl("force-bare-pods", "Then drain with --force", "").
			risking("the pods are deleted, and nothing creates them again")
	CheckEmptyDirs = withKubectl("check-empty-dirs", "Check what the pods keep in their emptyDir volumes", showPod.Command)
	DropEmptyDirs  = withKubectl("drop-empty-dirs", "If it is not needed, drain with --delete-emptydir-data", "").
			risking("the data in those volumes is deleted")
	IgnoreDaemons = withKubectl("ignore-daemons", "Drain with --ignore-daemonsets, which leaves them running", "")
	AskPodOwner   = withKubectl("ask-pod-owner", "Let the pod finish, or ask its owner whether it may be evicted", showPod.Command)
	UnprotectPod  = withKubectl("unprotect-pod", "If its owner agrees, remove the annotation",
		"kubectl -n <namespace> annotate pod <pod> <annotation>").risking(podInterrupted)
	AskNodeOwner  = withKubectl("ask-node-owner", "Find out why the node was annotated", describeNode.Command)
	UnprotectNode = withKubectl("unprotect-node", "If the node may be removed, remove the annotation",
		"kubectl annotate node <node> <annotation>").risking("the node is drained and deleted, with its local data")
	MarkSafeToEvict = withKubectl("mark-safe-to-evict", "If its owner agrees, annotate the pod, and also its template",
		"kubectl -n <namespace> annotate pod <pod> --overwrite cluster-autoscaler.kubernetes.io/safe-to-evict=true").risking(podInterrupted)
	AllowForGrace = withKubectl("allow-for-grace", "Give the drain more time than the grace period", "")
	CheckDrainer  = withKubectl("check-drainer",
		"Read the output or the log of whatever drains the node: it shows why each eviction fails. If the node was only cordoned, "+
			"start the drain or uncordon it",
		describeNode.Command)
	TryEviction = withKubectl("try-eviction", "Ask the API server whether it would evict the pod; this is a dry run",
		"echo <eviction> | kubectl create --raw <eviction-path> -f -")
	SpreadBackend = withKubectl("spread-backend",
		"Run another replica behind <backend> on a different node first",
		"kubectl -n <backend-namespace> get pods -o wide")
	ReadPolicy = withKubectl("read-policy",
		"See whether the policy admits evictions, and deletes by the group system:nodes",
		"kubectl get validatingadmissionpolicy <policy> -o yaml")
	DrainDriverLast = withKubectl("drain-driver-last",
		"Run the driver's node plugin as a DaemonSet, or leave it out of a first drain with --pod-selector",
		"")
	ExplainPod = withKubectl("explain-pod", "See the full finding", "kubectl pastgrace -n <namespace> pod <pod>")
)

const evictUnhealthy = `kubectl -n <namespace> patch pdb <budget> --type=merge -p '{"spec":{"unhealthyPodEvictionPolicy":"AlwaysAllow"}}'`
