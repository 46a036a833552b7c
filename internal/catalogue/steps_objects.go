package catalogue

import (
	"strings"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
)

// The placeholders of the steps for objects of any kind.
const (
	// Controller is a workload as kubectl takes it, and ControllerNamespace its namespace.
	Controller          api.StepParam = "controller"
	ControllerNamespace api.StepParam = "controller-namespace"
	Selector            api.StepParam = "selector"
	Lease               api.StepParam = "lease"
	Volume              api.StepParam = "volume"
	// Subject is whatever else a step's action names.
	Subject api.StepParam = "subject"
	Patch   api.StepParam = "patch"
	User    api.StepParam = "user"
	// Finalizer is the one to remove, and Override the flag with which the user vouches for that.
	Finalizer api.StepParam = "finalizer"
	Override  api.StepParam = "override"
)

// ClusterScoped returns the step for an object that has no namespace.
func (t Template) ClusterScoped() Template {
	t.Command, t.Raw = strings.Replace(t.Command, " -n <namespace>", "", 1), strings.Replace(t.Raw, " -n <namespace>", "", 1)
	return t
}

// release is a step that removes a finalizer. Its command only prints the plan, which says how to apply it.
func release(id api.StepID, action string) Template {
	t := withKubectl(id, action, "kubectl pastgrace release <object> -n <namespace> --finalizer <finalizer> <override>")
	t.Raw = "kubectl -n <namespace> patch <object> --type=json -p <finalizer-patch>"
	return t
}

const (
	claimDeleted     = "the claim is deleted and, unless its volume's reclaim policy is Retain, so is the data"
	finalizerSkipped = "its cleanup is skipped, and garbage collection deletes what the object owns, which can include volumes"

	deleteObject      = "kubectl -n <namespace> delete <object> --wait=false"
	readControllerLog = "kubectl -n <controller-namespace> logs <controller> --all-pods --all-containers --ignore-errors --tail=200"
	listControllers   = "kubectl get deployments,statefulsets,daemonsets -A"
)

// The steps for a finalizer's owner.
var (
	ReinstallOwner = withKubectl("reinstall-owner",
		"Look for the controller for <subject>, which may run under another name or outside the cluster. If it was removed, "+
			"install it again; it then finishes its cleanup",
		listControllers)
	FindOwner = withKubectl("find-owner",
		"Find the controller for <subject>: restore it if it is gone, or read its log", listControllers)
	ScaleOwnerUp = withKubectl("scale-owner-up",
		"Scale <controller> up again; it then finishes its cleanup",
		"kubectl -n <controller-namespace> scale <controller> --replicas=1")
	ReadCrashLog = withKubectl("read-crash-log", "See why <controller> crashes, and fix that", readControllerLog+" --previous")
	FixOwnerPods = withKubectl("mend-owner-pods",
		"See why <controller> has no ready pod, and fix that",
		"kubectl -n <controller-namespace> describe pods -l <selector>")
	DescribeOwner     = withKubectl("describe-owner", FixOwnerPods.Action, "kubectl -n <controller-namespace> describe <controller>")
	FixLeaderElection = withKubectl("mend-leader-election",
		"See in its log why <controller> does not take its Lease <lease>; restart it if it hangs", readControllerLog)
	ReadOwnerLog  = withKubectl("read-owner-log", "See in its log what keeps <controller> from finishing, and fix that", readControllerLog)
	FixOwnerError = withKubectl("mend-owner-error", "Read the object's conditions and Events, and remove the cause of the quoted error; the controller then retries by itself", showObject)
	DecideOnWait  = withKubectl("decide-on-wait",
		"Decide whether this delete was intended. If so, remove or finish what the controller names, taking care of any data in it. If not, "+
			"delete nothing more: a delete cannot be undone, so follow the controller's own recovery guide. Leave the finalizer",
		showObject)
	Retry = withKubectl("retry",
		"Wait for the controller to retry, or annotate the object to trigger a reconcile, and watch with -w",
		`kubectl -n <namespace> annotate <object> --overwrite pastgrace.github.io/retry="$(date +%s)"`)
	Reconcile        = withKubectl("reconcile", "If the controller has missed the delete, annotate the object to trigger a reconcile", Retry.Command)
	RestoreOwnerRole = withKubectl("restore-owner-role", "Restore the roles and bindings of <controller>, as by applying its manifests again",
		"kubectl -n <namespace> auth can-i update <resource> --as <user>")
	FindExternalOwner = withKubectl("find-external-owner",
		"Read the object's Events, and the log of the controller for <subject>, which may be at your provider. If it ran in the cluster and "+
			"was removed, install it again",
		showObject)
	DecideOnReferrer = withKubectl("decide-on-referrer",
		"Decide whether the delete of <subject> was intended. If so, fix, change or delete what names it, starting with <object>, and take "+
			"care of any data in it. If not, change nothing: it keeps working until then. Leave the finalizer",
		showObject)
	CheckBackend = withKubectl("check-backend",
		"Check that <backend> exists and has ready pods: if not, webhook <webhook> keeps every finalizer from being removed", RestoreBackend.Command)
	RestoreControllerManager = withKubectl("restore-controller-manager", "Restore kube-controller-manager", showManager)
	ReadManagerLog           = withKubectl("read-manager-log", "If it stays, search kube-controller-manager's log for its name", "")
	RemoveAfterCleanup       = release("remove-after-cleanup",
		"Only once you have done its cleanup by hand, or seen that none is left to do, remove the finalizer").
		risking(finalizerSkipped)
)

// The steps for what an object waits for.
var (
	ExplainObject = withKubectl("explain-object", "Follow it to its root cause", "kubectl pastgrace -n <namespace> <object>")
	AskWithRights = withKubectl("look-live", "Ask the live cluster, as someone who may list <subject>", ExplainObject.Command)
	TryDelete     = withKubectl("try-delete",
		"Ask the API server whether it would delete <object>; this is a dry run", "kubectl -n <namespace> delete <object> --dry-run=server")
	DeleteDependent = withKubectl("delete-dependent", "If it is meant to be deleted, delete <object> yourself", deleteObject).
			risking("it is deleted with what it owns, and with any data behind it")
	ShowOwners = withKubectl("show-owners", "Check whether another owner of <object> still exists. If so, Kubernetes keeps it: do not delete it",
		"kubectl -n <namespace> get <object> -o jsonpath={.metadata.ownerReferences}")
	ShowCycle    = withKubectl("show-cycle", "Check the owner references of <object>, which close the cycle", ShowOwners.Command)
	DeleteAgain  = withKubectl("delete-object-again", "Delete it again", deleteObject)
	UnblockOwner = withKubectl("unblock-owner",
		"Break the cycle: let the owner be deleted without waiting for <object>",
		"kubectl -n <namespace> patch <object> --type=json -p <patch>").risking("the owner is deleted before its dependent")
	BreakCycle = withKubectl("break-cycle", "Break the cycle: change one of the objects so that it no longer refers to the next", showObject)

	RetainVolume = withKubectl("retain-volume",
		"To keep the data, first set the volume's reclaim policy to Retain",
		`kubectl patch pv <volume> -p '{"spec":{"persistentVolumeReclaimPolicy":"Retain"}}'`)
	ConfirmClaim = withKubectl("confirm-claim",
		"Confirm that <object> is meant to be deleted, and that its data is backed up or not needed", showObject)
	DeleteFinishedPod = withKubectl("delete-finished-pod", "Delete the finished pod", deleteObject).
				risking("its logs are deleted, and then " + claimDeleted)
	StopUsingClaim = withKubectl("stop-using-claim",
		"If the claim should be deleted, stop <subject> or remove the volume from it. A new pod cannot start with a claim that is being deleted",
		showObject).risking(claimDeleted)
	DeleteClaim = withKubectl("delete-claim",
		"Only if the volume should be deleted, delete its claim. Until then it keeps working", deleteObject).risking(claimDeleted)
	FixDetach = withKubectl("mend-detach",
		"See in the storage system whether volume <subject> exists and is attached to <node>. If it is, detach it there once the node no longer uses it", showObject)
	ForgetAttachment = release("forget-attachment",
		"Only if the storage system shows it detached or gone, remove the attachment's finalizer").
		risking("a volume that is still attached can be attached to a second node, and be corrupted")
	FindMount = withKubectl("find-mount",
		"Find the pod that has the volume mounted on <node>; it is detached only once the kubelet has unmounted it",
		"kubectl pastgrace --node <node>")
	FindVolumeMounts = onNode("find-volume-mounts",
		"See where volume <volume> is still mounted. It is detached once the kubelet has unmounted it, so do not detach it by hand",
		"grep -F <volume> /proc/1/mounts")
	CheckDetachController = withKubectl("check-detach-controller",
		"Check that kube-controller-manager has a leader, and search its log for the volume's name", showManager)

	WaitForDeviceUser = withKubectl("wait-for-device-user",
		"Let <object> finish, or ask its owner to stop it. Leave the finalizer: the pod still uses the device", showObject)
	ExplainRemoteDrain = withKubectl("explain-remote-drain",
		"See what blocks the drain, with the kubeconfig of the cluster that the node is in", "kubectl pastgrace drain <node>")
	ReleaseProtected = withKubectl("release-protected", "Delete or change what it protects, if that is intended. Leave the finalizer", showObject)
	ReleaseVolume    = withKubectl("release-volume",
		"See why the volume is in this phase, and clean up its storage by hand if it should be deleted", showObject)
	FinishHook = withKubectl("finish-hook", "See what <subject> waits for; it removes its hook when it is done", showObject)
)
