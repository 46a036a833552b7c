package diagnosis

import "slices"

// Reason names a cause. It starts with its blocker, so that one column of
// `kubectl get events` gives the answer.
type Reason string

// The reasons; the catalogue below explains each.
const (
	KubeletDown                   Reason = "KubeletDown"
	KubeletCrashLooping           Reason = "KubeletCrashLooping"
	KubeletUnresponsive           Reason = "KubeletUnresponsive"
	KubeletDisconnected           Reason = "KubeletDisconnected"
	KubeletNotActing              Reason = "KubeletNotActing"
	KubeletBusyStarting           Reason = "KubeletBusyStarting"
	KubeletOriginalGraceRunning   Reason = "KubeletOriginalGraceRunning"
	KubeletDeviceReleaseBlocked   Reason = "KubeletDeviceReleaseBlocked"
	KubeletVolumeTeardownBlocked  Reason = "KubeletVolumeTeardownBlocked"
	KubeletCgroupRemovalBlocked   Reason = "KubeletCgroupRemovalBlocked"
	KubeletUnreachable            Reason = "KubeletUnreachable"
	RuntimeDown                   Reason = "RuntimeDown"
	RuntimeUnresponsive           Reason = "RuntimeUnresponsive"
	RuntimeShimUnresponsive       Reason = "RuntimeShimUnresponsive"
	RuntimeStaleState             Reason = "RuntimeStaleState"
	RuntimeProcessUnkillable      Reason = "RuntimeProcessUnkillable"
	RuntimeCgroupFrozen           Reason = "RuntimeCgroupFrozen"
	RuntimeKillRefused            Reason = "RuntimeKillRefused"
	RuntimeRootfsBusy             Reason = "RuntimeRootfsBusy"
	RuntimeNetworkTeardownBlocked Reason = "RuntimeNetworkTeardownBlocked"
	APIServerUnreachable          Reason = "APIServerUnreachable"
	APIServerRejectedStatus       Reason = "APIServerRejectedStatus"
	APIServerRejectedDelete       Reason = "APIServerRejectedDelete"
	APIServerFinalizerPending     Reason = "APIServerFinalizerPending"
	APIServerDeleteIncomplete     Reason = "APIServerDeleteIncomplete"
	APIServerDiscoveryFailed      Reason = "APIServerDiscoveryFailed"
	NamespaceWaitingForPods       Reason = "NamespaceWaitingForPods"
	ContainersOutlivePod          Reason = "ContainersOutlivePod"
	WithinGracePeriod             Reason = "WithinGracePeriod"
	Progressing                   Reason = "Progressing"
	Undetermined                  Reason = "Undetermined"
)

// Entry is all that is known of a reason before any evidence is in.
type Entry struct {
	Reason  Reason
	Blocker Blocker
	// PluginOnly marks reasons that only the view from outside can give.
	PluginOnly bool
	Meaning    string
	// Confirm checks the finding by hand; Remedy frees the pod. Their commands
	// hold Params, which a rule fills in.
	Confirm []Step
	Remedy  []Step
}

// Catalogue lists every reason.
func Catalogue() []Entry { return slices.Clone(catalogue) }

// Lookup finds a reason's entry. A newer agent may write one that is not there.
func Lookup(r Reason) (Entry, bool) {
	i := slices.IndexFunc(catalogue, func(e Entry) bool { return e.Reason == r })
	if i < 0 {
		return Entry{Reason: r, Blocker: BlockerUnknown}, false
	}
	return catalogue[i], true
}

// Blocker returns the component that the reason accuses.
func (r Reason) Blocker() Blocker {
	entry, _ := Lookup(r)
	return entry.Blocker
}

func onNode(action, command string) Step { return Step{OnNode, action, command} }

func withKubectl(action, command string) Step { return Step{OnWorkstation, action, command} }

var (
	readKubeletLog = onNode("Read the kubelet's log", "journalctl -u <kubelet-unit> -n 100 --no-pager")
	readRuntimeLog = onNode("Read the runtime's log", "journalctl -u <runtime-unit> -n 100 --no-pager")
	readPodLog     = onNode("Read what the kubelet logged about the pod", "journalctl -u <kubelet-unit> --since -15min --no-pager | grep -F -e <uid> -e <pod>")
	showProcess    = onNode("See the process's threads and where they wait", "ps -L -o pid,tid,stat,wchan:32,comm -p <pid>")
	listContainers = onNode("List the pod's containers", "crictl -r <cri-endpoint> ps -a --label io.kubernetes.pod.uid=<uid>")
	restartKubelet = onNode("Restart the kubelet; containers keep running", "systemctl restart <kubelet-unit>")
	restartRuntime = onNode("Restart the runtime; containers keep running", "systemctl restart <runtime-unit>")
	resumeProcess  = onNode("Resume the stopped process", "kill -CONT <stopped-pid>")
	endHolder      = onNode("End the process that holds it, or make it let go", "kill <holder-pid>")
	releaseThread  = onNode("Release what the thread waits for, such as an NFS server, a FUSE daemon or a frozen filesystem", "cat /proc/<blocked-tid>/stack")
	endOCIRuntime  = onNode("Find out why the OCI runtime hangs; ending the call makes the kubelet try again", "kill -KILL <holder-pid>")
	showLease      = withKubectl("See when the kubelet last renewed its Lease", "kubectl -n kube-node-lease get lease <node> -o jsonpath='{.spec.renewTime}'")
	showPod        = withKubectl("See the pod as the API server has it", "kubectl -n <namespace> get pod <pod> -o yaml")

	admissionRemedies = []Step{
		withKubectl("Exempt the group system:nodes from the policy", "kubectl edit validatingadmissionpolicy <policy>"),
		withKubectl("Bring the webhook back, or exempt the group system:nodes from it",
			"kubectl get validatingwebhookconfigurations,mutatingwebhookconfigurations -o custom-columns='NAME:.metadata.name,WEBHOOKS:.webhooks[*].name' | grep -F <webhook>"),
		withKubectl("Mend what the quoted error names; the kubelet retries every 10 seconds", ""),
	}
)

var catalogue = []Entry{
	{
		Reason: KubeletDown, Blocker: BlockerKubelet,
		Meaning: "The kubelet's unit is stopped or failed, or it has no process. Nothing tears pods down, and their containers run on.",
		Confirm: []Step{onNode("See the unit's state", "systemctl status <kubelet-unit>"), readKubeletLog},
		Remedy:  []Step{onNode("Start the kubelet", "systemctl start <kubelet-unit>")},
	},
	{
		Reason: KubeletCrashLooping, Blocker: BlockerKubelet,
		Meaning: "The kubelet exits soon after each start. The finding quotes its last error.",
		Confirm: []Step{onNode("Watch the restarts climb", "systemctl show -p NRestarts -p SubState <kubelet-unit>"), readKubeletLog},
		Remedy:  []Step{onNode("Mend the flag or setting that the error names", "systemctl cat <kubelet-unit>")},
	},
	{
		Reason: KubeletUnresponsive, Blocker: BlockerKubelet,
		Meaning: "The kubelet's process exists, but it is stopped, frozen, blocked in the kernel or starved. Its unit still reads active.",
		Confirm: []Step{showProcess, showLease},
		Remedy: []Step{
			resumeProcess,
			onNode("Lift a limit or a freeze on its unit, or else restart it", "systemctl show -p CPUQuotaPerSecUSec -p MemoryHigh -p FreezerState <kubelet-unit>"),
			restartKubelet,
		},
	},
	{
		Reason: KubeletDisconnected, Blocker: BlockerKubelet,
		Meaning: "The kubelet runs, but cannot reach or sign in to an API server that the agent reaches from the same node.",
		Confirm: []Step{showLease},
		Remedy:  []Step{onNode("Find the kubelet's connection error, and mend its route, firewall rule or certificate", readKubeletLog.Command)},
	},
	{
		Reason: KubeletNotActing, Blocker: BlockerKubelet,
		Meaning: "The kubelet is healthy and connected, and so is the runtime, yet it does not begin or finish this pod's teardown.",
		Confirm: []Step{readPodLog, listContainers},
		Remedy:  []Step{restartKubelet},
	},
	{
		Reason: KubeletBusyStarting, Blocker: BlockerKubelet,
		Meaning: "The pod's worker is still in a postStart hook or an image pull, and takes up the delete only when that returns.",
		Confirm: []Step{listContainers, showPod},
		Remedy: []Step{
			onNode("Stop the container whose hook hangs", "crictl -r <cri-endpoint> stop <container-id>"),
			onNode("Wait for the start to end, or restart the kubelet to abandon it", restartKubelet.Command),
		},
	},
	{
		Reason: KubeletOriginalGraceRunning, Blocker: BlockerKubelet,
		Meaning: "The pod was deleted again with a shorter grace period. That moves deletionTimestamp, but does not interrupt the stop under way.",
		Confirm: []Step{showPod, listContainers},
		Remedy:  []Step{onNode("Wait for the first grace period to end, or kill the container now", "crictl -r <cri-endpoint> stop --timeout 0 <container-id>")},
	},
	{
		Reason: KubeletDeviceReleaseBlocked, Blocker: BlockerKubelet,
		Meaning: "The pod's containers are gone, but a dynamic resource allocation driver has not released its claims.",
		Confirm: []Step{readPodLog},
		Remedy:  []Step{withKubectl("Bring the driver's node plugin back on this node", "kubectl get pods -A -o wide --field-selector spec.nodeName=<node>")},
	},
	{
		Reason: KubeletVolumeTeardownBlocked, Blocker: BlockerKubelet,
		Meaning: "The kubelet cannot unmount or remove one of the pod's volumes. It retries for ever, at most two minutes apart, and writes no Event.",
		Confirm: []Step{onNode("List the pod's mounts without touching them", "grep -F <uid> /proc/1/mountinfo"), readPodLog},
		Remedy: []Step{
			endHolder,
			withKubectl("Bring the CSI driver's node plugin back on this node", "kubectl get csinode <node> -o yaml | grep -F <driver>"),
			onNode("Look for immutable (i) or append-only (a) files, and clear the flag with chattr", "lsattr -Ra <volume-path>"),
			onNode("Mend what the kubelet's error names; it retries within two minutes", ""),
		},
	},
	{
		Reason: KubeletCgroupRemovalBlocked, Blocker: BlockerKubelet,
		Meaning: "Containers and volumes are gone, but something that the kubelet cannot kill is left in the pod's cgroup.",
		Confirm: []Step{onNode("List what is in the cgroup", "find <cgroup> -name cgroup.procs -exec cat {} +"), showProcess},
		Remedy:  []Step{releaseThread, endHolder},
	},
	{
		Reason: KubeletUnreachable, Blocker: BlockerKubelet, PluginOnly: true,
		Meaning: "The node is silent or gone, and no agent speaks for it. The machine may be off, or cut off and still running the pod.",
		Confirm: []Step{withKubectl("See the node's conditions", "kubectl describe node <node>"), showLease},
		Remedy: []Step{
			onNode("If the machine is up, bring back its network and its kubelet", "systemctl status kubelet"),
			withKubectl("Otherwise, and only once the machine is powered off or fenced, let pod garbage collection remove its pods",
				"kubectl taint node <node> node.kubernetes.io/out-of-service=nodeshutdown:NoExecute"),
		},
	},
	{
		Reason: RuntimeDown, Blocker: BlockerRuntime,
		Meaning: "The container runtime's unit is stopped, failed or looping, or its socket refuses connections. Containers run on without it.",
		Confirm: []Step{onNode("See the unit's state", "systemctl status <runtime-unit>"), readRuntimeLog},
		Remedy:  []Step{onNode("Start the runtime, after mending what its error names if it has one", restartRuntime.Command)},
	},
	{
		Reason: RuntimeUnresponsive, Blocker: BlockerRuntime,
		Meaning: "The runtime's socket accepts connections, but calls time out or fail. The node can stay Ready for minutes.",
		Confirm: []Step{onNode("Call the runtime", "crictl -r <cri-endpoint> --timeout 5s ps"), showProcess, readRuntimeLog},
		Remedy:  []Step{resumeProcess, releaseThread, restartRuntime},
	},
	{
		Reason: RuntimeShimUnresponsive, Blocker: BlockerRuntime,
		Meaning: "The runtime's daemon answers, but this pod's shim or conmon does not, so its containers are neither signalled nor reaped.",
		Confirm: []Step{showProcess, listContainers},
		Remedy: []Step{
			resumeProcess,
			endOCIRuntime,
			onNode("Kill the shim; the runtime then cleans up its containers", "kill -KILL <pid>"),
		},
	},
	{
		Reason: RuntimeStaleState, Blocker: BlockerRuntime,
		Meaning: "The runtime says that a container runs, but no thread is left in its cgroup.",
		Confirm: []Step{listContainers, readRuntimeLog},
		Remedy:  []Step{restartRuntime},
	},
	{
		Reason: RuntimeProcessUnkillable, Blocker: BlockerRuntime,
		Meaning: "SIGKILL is pending on a thread that is blocked in the kernel, usually on storage. When it wakes it may complete a write before it dies. Or a process that entered the container from outside has not left it.",
		Confirm: []Step{showProcess},
		Remedy: []Step{
			releaseThread,
			resumeProcess,
			onNode("End the parent that does not reap its child", "kill -KILL <holder-pid>"),
			withKubectl("If it cannot be released, cordon the node, then reboot it", "kubectl cordon <node>"),
		},
	},
	{
		Reason: RuntimeCgroupFrozen, Blocker: BlockerRuntime,
		Meaning: "A cgroup v1 freezer holds the pod's processes, so they cannot act on SIGKILL. A frozen v2 cgroup blocks nothing.",
		Confirm: []Step{onNode("Read the freezer's state", "cat <freezer>")},
		Remedy:  []Step{onNode("Thaw the cgroup", "echo THAWED > <freezer>")},
	},
	{
		Reason: RuntimeKillRefused, Blocker: BlockerRuntime,
		Meaning: "The OCI runtime fails to deliver the signal: it hangs, or it is denied, often by AppArmor or SELinux. The container runs on.",
		Confirm: []Step{readPodLog, onNode("Look for a security module's denial", "journalctl -k --since -15min --no-pager | grep -i denied")},
		Remedy: []Step{
			endOCIRuntime,
			onNode("Mend what the quoted error names, or kill the process yourself", "kill -KILL <pid>"),
		},
	},
	{
		Reason: RuntimeRootfsBusy, Blocker: BlockerRuntime,
		Meaning: "The container has exited, but a process outside it holds its root filesystem, so the runtime cannot unmount it and still says running.",
		Confirm: []Step{onNode("See what the process holds", "find /proc/<holder-pid>/cwd /proc/<holder-pid>/root /proc/<holder-pid>/exe /proc/<holder-pid>/fd -type l -printf '%p %l\\n'")},
		Remedy:  []Step{endHolder, onNode("Look for what is mounted inside it, or has a file of it mapped; the runtime retries by itself", "timeout 10 grep -sF <container-id> /proc/1/mountinfo /proc/[0-9]*/maps")},
	},
	{
		Reason: RuntimeNetworkTeardownBlocked, Blocker: BlockerRuntime,
		Meaning: "CNI DEL, or the removal of the network namespace, fails or hangs. The named plugin may only be passing on another component's error.",
		Confirm: []Step{onNode("List the pod's sandboxes", "crictl -r <cri-endpoint> pods --label io.kubernetes.pod.uid=<uid>"), readRuntimeLog},
		Remedy: []Step{
			onNode("Find out what the plugin waits for; ending it makes the kubelet try again", "kill <holder-pid>"),
			withKubectl("Mend the CNI plugin, or its agent on this node; the kubelet retries by itself", "kubectl get pods -A -o wide --field-selector spec.nodeName=<node>"),
		},
	},
	{
		Reason: APIServerUnreachable, Blocker: BlockerAPIServer,
		Meaning: "Neither the agent nor the kubelet gets through to the API server. Until one does, this shows only in the agent's log and metrics.",
		Confirm: []Step{readKubeletLog},
		Remedy:  []Step{onNode("Mend the node's path to the API server; the teardown then finishes by itself", "curl -k --max-time 5 <api-server>/livez")},
	},
	{
		Reason: APIServerRejectedStatus, Blocker: BlockerAPIServer,
		Meaning: "The API server refuses the kubelet's status write, so the pod never reaches a terminal phase and still looks Running.",
		Confirm: []Step{readPodLog},
		Remedy:  admissionRemedies,
	},
	{
		Reason: APIServerRejectedDelete, Blocker: BlockerAPIServer,
		Meaning: "The API server refuses the kubelet's final delete, or the deletion of a namespace's content.",
		Confirm: []Step{readPodLog},
		Remedy:  admissionRemedies,
	},
	{
		Reason: APIServerFinalizerPending, Blocker: BlockerAPIServer,
		Meaning: "Only finalizers hold the pod, or an object in the namespace. The controller that owns each has yet to remove it.",
		Confirm: []Step{showPod},
		Remedy: []Step{
			withKubectl("Bring back the controller that owns the finalizer, or let it finish", "kubectl -n <namespace> get pod <pod> -o jsonpath='{.metadata.finalizers}'"),
			withKubectl("If its owner is gone for good, remove the finalizer; whatever cleanup it guards is skipped", "kubectl -n <namespace> patch pod <pod> --type=json -p <finalizer-patch>"),
		},
	},
	{
		Reason: APIServerDeleteIncomplete, Blocker: BlockerAPIServer,
		Meaning: "Grace is 0 and there is no finalizer, yet the object is still stored. Any write would remove it, so the agent reports it by Event only.",
		Confirm: []Step{showPod},
		Remedy:  []Step{withKubectl("Once nothing of the pod runs on its node, delete it again", "kubectl -n <namespace> delete pod <pod> --grace-period=0 --force")},
	},
	{
		Reason: APIServerDiscoveryFailed, Blocker: BlockerAPIServer, PluginOnly: true,
		Meaning: "An API group or resource cannot be listed, so the namespace controller cannot prove that the namespace is empty. An APIService can read Available all the same.",
		Confirm: []Step{withKubectl("Ask discovery itself", "kubectl api-resources --namespaced")},
		Remedy:  []Step{withKubectl("Bring the backend back, or delete its APIService if it was uninstalled", "kubectl get apiservices")},
	},
	{
		Reason: NamespaceWaitingForPods, Blocker: BlockerUnknown, PluginOnly: true,
		Meaning: "Pods remain in the namespace. Each has a finding of its own, and the namespace takes their blocker.",
		Confirm: []Step{withKubectl("List the pods", "kubectl -n <namespace> get pods -o wide")},
		Remedy:  []Step{withKubectl("Free each pod", "kubectl pastgrace -n <namespace>")},
	},
	{
		Reason: ContainersOutlivePod, Blocker: BlockerKubelet,
		Meaning: "The pod's object is gone, usually by a force delete, and its containers still run. A replacement pod may be running beside them.",
		Confirm: []Step{listContainers},
		Remedy:  []Step{onNode("Kill the container", "crictl -r <cri-endpoint> stop --timeout 0 <container-id>")},
	},
	{
		Reason: WithinGracePeriod, Blocker: BlockerNone,
		Meaning: "The pod's containers are using the grace period that they were given. Never written to the cluster.",
	},
	{
		Reason: Progressing, Blocker: BlockerNone,
		Meaning: "The teardown has moved lately, or waits its turn on a busy node. Never written to the cluster.",
	},
	{
		Reason: Undetermined, Blocker: BlockerUnknown,
		Meaning: "The deletion is stuck, and the evidence does not say behind whom. The finding gives the stage, what was seen and what was not.",
		Confirm: []Step{listContainers, readRuntimeLog, onNode("Save the evidence for a bug report", "pastgrace check --save evidence.json")},
		Remedy:  []Step{readPodLog},
	},
}
