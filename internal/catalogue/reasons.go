package catalogue

import api "github.com/pastgrace/pastgrace/api/v1alpha1"

var admissionRemedies = []Template{endSurvivor, readDenyingPolicy, exemptFromPolicy, restoreWebhook, mendRefusal}

var entries = []Entry{
	{
		Reason: api.KubeletDown, Blocker: api.BlockerKubelet, Reach: WholeKubelet, Accuses: true,
		Meaning: "The kubelet's unit is stopped or failed, or it has no process. Nothing tears pods down, and their containers run on.",
		Confirm: []Template{showKubeletUnit, readKubeletLog},
		Remedy:  []Template{startKubelet},
	},
	{
		Reason: api.KubeletCrashLooping, Blocker: api.BlockerKubelet, Reach: WholeKubelet, Accuses: true,
		Meaning: "The kubelet exits soon after each start. The finding quotes its last error.",
		Confirm: []Template{showKubeletRestarts, readKubeletLog},
		Remedy:  []Template{showKubeletSettings},
	},
	{
		Reason: api.KubeletUnresponsive, Blocker: api.BlockerKubelet, Reach: WholeKubelet, Accuses: true, Vague: true,
		Meaning: "The kubelet's process exists, but it is stopped, frozen, blocked in the kernel or starved. Its unit still reads active.",
		Confirm: []Template{showProcess, showLease},
		Remedy:  []Template{resumeProcess, showKubeletLimits, restartKubelet},
	},
	{
		Reason: api.KubeletDisconnected, Blocker: api.BlockerKubelet, Reach: WholeKubelet, Accuses: true,
		Meaning: "The kubelet runs, but cannot reach or sign in to an API server that the agent reaches from the same node.",
		Confirm: []Template{showLease},
		Remedy:  []Template{mendKubeletConnection},
	},
	{
		Reason: api.KubeletNotActing, Blocker: api.BlockerKubelet, Accuses: true, Vague: true,
		Meaning: "The kubelet is healthy and connected, and so is the runtime, yet it does not begin or finish this pod's teardown.",
		Confirm: []Template{readPodLog, listContainers, listPodProcesses},
		Remedy:  []Template{restartKubelet},
	},
	{
		Reason: api.KubeletBusyStarting, Blocker: api.BlockerKubelet,
		Meaning: "The pod's worker is still in a postStart hook or an image pull, and takes up the delete only when that returns.",
		Confirm: []Template{listContainers, listPodProcesses, showPod},
		Remedy:  []Template{stopHookContainer, killHookProcess, abandonStart},
	},
	{
		Reason: api.KubeletOriginalGraceRunning, Blocker: api.BlockerKubelet,
		Meaning: "The pod was deleted again with a shorter grace period. That moves deletionTimestamp, but does not interrupt the " +
			"stop under way.",
		Confirm: []Template{showPod, listContainers, listPodProcesses},
		Remedy:  []Template{cutGraceShort, killWithinGrace},
	},
	{
		Reason: api.KubeletDeviceReleaseBlocked, Blocker: api.BlockerKubelet,
		Meaning: "The pod's containers are gone, but a dynamic resource allocation driver has not released its claims.",
		Confirm: []Template{readPodLog},
		Remedy:  []Template{restoreDRADriver},
	},
	{
		Reason: api.KubeletVolumeTeardownBlocked, Blocker: api.BlockerKubelet,
		Meaning: "The kubelet cannot unmount or remove one of the pod's volumes. It retries for ever, at most two minutes apart, " +
			"and writes no Event.",
		Confirm: []Template{listMounts, readPodLog},
		Remedy:  []Template{endHolder, restoreCSIDriver, listFileAttributes, mendVolumeError},
	},
	{
		Reason: api.KubeletCgroupRemovalBlocked, Blocker: api.BlockerKubelet,
		Meaning: "Containers and volumes are gone, but something that the kubelet cannot kill is left in the pod's cgroup.",
		Confirm: []Template{listCgroup, showProcess},
		Remedy:  []Template{releaseThread, endHolder},
	},
	{
		Reason: api.KubeletUnreachable, Blocker: api.BlockerKubelet, PluginOnly: true, Reach: WholeKubelet, Accuses: true,
		Meaning: "The node is silent or gone, and no agent speaks for it. The machine may be off, or cut off and still running the pod.",
		Confirm: []Template{describeNode, showLease},
		Remedy:  []Template{RestoreNode, TaintOutOfService, DeleteFencedPod},
	},
	{
		Reason: api.RuntimeDown, Blocker: api.BlockerRuntime, Accuses: true, RuntimeAway: true,
		Meaning: "The container runtime's unit is stopped, failed or looping, or its socket refuses connections. Containers run on " +
			"without it.",
		Confirm: []Template{showRuntimeUnit, readRuntimeLog},
		Remedy:  []Template{startRuntime},
	},
	{
		Reason: api.RuntimeUnresponsive, Blocker: api.BlockerRuntime, Accuses: true, RuntimeAway: true, Vague: true,
		Meaning: "The runtime's socket accepts connections, but calls time out or fail. The node can stay Ready for minutes.",
		Confirm: []Template{callRuntime, showProcess, readRuntimeLog},
		Remedy:  []Template{resumeProcess, releaseThread, restartRuntime},
	},
	{
		Reason: api.RuntimeShimUnresponsive, Blocker: api.BlockerRuntime, Vague: true,
		Meaning: "The runtime's daemon answers, but this pod's shim does not, so its containers are neither signalled " +
			"nor reaped.",
		Confirm: []Template{showProcess, listContainers, listPodProcesses},
		Remedy:  []Template{resumeProcess, endOCIRuntime, killShim},
	},
	{
		Reason: api.RuntimeStaleState, Blocker: api.BlockerRuntime, Vague: true,
		Meaning: "The runtime says that a container runs, but no thread is left in its cgroup.",
		Confirm: []Template{listContainers, listPodProcesses, readRuntimeLog},
		Remedy:  []Template{restartRuntime},
	},
	{
		Reason: api.RuntimeProcessUnkillable, Blocker: api.BlockerRuntime, StopFailed: true,
		Meaning: "SIGKILL is pending on a thread that is blocked in the kernel, usually on storage. When it wakes it may complete " +
			"a write before it dies. Or a process that entered the container from outside has not left it.",
		Confirm: []Template{showProcess},
		Remedy:  []Template{releaseThread, resumeProcess, killParent, cordonNode},
	},
	{
		Reason: api.RuntimeCgroupFrozen, Blocker: api.BlockerRuntime,
		Meaning: "A cgroup v1 freezer holds the pod's processes, so they cannot act on SIGKILL. A frozen v2 cgroup blocks nothing.",
		Confirm: []Template{readFreezer},
		Remedy:  []Template{thawCgroup},
	},
	{
		Reason: api.RuntimeKillRefused, Blocker: api.BlockerRuntime, StopFailed: true,
		Meaning: "The OCI runtime fails to deliver the signal: it hangs, or it is denied, often by AppArmor or SELinux. The " +
			"container runs on.",
		Confirm: []Template{readPodLog, findDenial},
		Remedy:  []Template{endOCIRuntime, killProcess},
	},
	{
		Reason: api.RuntimeRootfsBusy, Blocker: api.BlockerRuntime, StopFailed: true,
		Meaning: "The container has exited, but a process outside it holds its root filesystem, so the runtime cannot unmount it " +
			"and still says running.",
		Confirm: []Template{listOpenFiles},
		Remedy:  []Template{endHolder, findRootfsHolder},
	},
	{
		Reason: api.RuntimeNetworkTeardownBlocked, Blocker: api.BlockerRuntime, StopFailed: true,
		Meaning: "CNI DEL, or the removal of the network namespace, fails or hangs. The named plugin may only be passing on " +
			"another component's error.",
		Confirm: []Template{listSandboxes, readRuntimeLog},
		Remedy:  []Template{endCNIPlugin, restoreCNI},
	},
	{
		Reason: api.APIServerUnreachable, Blocker: api.BlockerAPIServer, Accuses: true,
		Meaning: "Neither the agent nor the kubelet gets through to the API server. Until one does, this shows only in the agent's " +
			"log and metrics.",
		Confirm: []Template{readKubeletLog},
		Remedy:  []Template{reachAPIServer},
	},
	{
		Reason: api.APIServerRejectedStatus, Blocker: api.BlockerAPIServer, Reach: SameCulprit,
		Meaning: "The API server refuses the kubelet's status write, so the pod never reaches a terminal phase and still looks Running.",
		Confirm: []Template{readPodLog},
		Remedy:  admissionRemedies,
	},
	{
		Reason: api.APIServerRejectedDelete, Blocker: api.BlockerAPIServer, Reach: SameCulprit,
		Meaning: "The API server refuses the kubelet's final delete, or the deletion of a namespace's content.",
		Confirm: []Template{readPodLog},
		Remedy:  admissionRemedies,
	},
	{
		Reason: api.APIServerFinalizerPending, Blocker: api.BlockerAPIServer, Reach: SameCulprit,
		Meaning: "Only finalizers hold the object, or one in the namespace. The controller that owns each has yet to remove it. " +
			"The plugin says which workload that likely is, and whether it was not found, or is down, failing or waiting on purpose.",
		Confirm: []Template{showPod},
		Remedy:  []Template{endSurvivor, restoreFinalizerOwner, removeFinalizer},
	},
	{
		Reason: api.APIServerDeleteIncomplete, Blocker: api.BlockerAPIServer, Reach: SameCulprit,
		Meaning: "Grace is 0 and there is no finalizer, yet the object is still stored. Any write would remove it, so the agent " +
			"reports it by Event only.",
		Confirm: []Template{showPod},
		Remedy:  []Template{endSurvivor, deleteAgain},
	},
	{
		Reason: api.APIServerDiscoveryFailed, Blocker: api.BlockerAPIServer, PluginOnly: true,
		Meaning: "An API group or resource cannot be listed, so the namespace controller cannot prove that the namespace is empty. " +
			"An APIService can read Available all the same.",
		Confirm: []Template{askDiscovery},
		Remedy:  []Template{restoreAPIService},
	},
	{
		Reason: api.NamespaceWaitingForPods, Blocker: api.BlockerUnknown, PluginOnly: true,
		Meaning: "Pods remain in the namespace. Each has a finding of its own, and the namespace takes their blocker.",
		Confirm: []Template{listPods},
		Remedy:  []Template{explainPods},
	},
	{
		Reason: api.WaitingForDependents, Blocker: api.BlockerAPIServer, PluginOnly: true,
		Meaning: "The object stays until others have gone: the dependents of a foreground deletion, the instances of a " +
			"CustomResourceDefinition, or a Machine's Node. Its finalizer then goes by itself.",
		Confirm: []Template{ExplainObject},
		Remedy:  []Template{TryDelete, DeleteDependent},
	},
	{
		Reason: api.WaitingForDrain, Blocker: api.BlockerAPIServer, PluginOnly: true,
		Meaning: "A Node or a Machine stays until its pods have left and its hooks are done, and one of them has not.",
		Confirm: []Template{ExplainObject},
		Remedy:  []Template{FixBudgetPods, FinishHook, UnprotectPod},
	},
	{
		Reason: api.VolumeInUse, Blocker: api.BlockerAPIServer, PluginOnly: true,
		Meaning: "A claim stays while a scheduled pod names it, even one that has finished. A volume stays while it is bound or attached.",
		Confirm: []Template{ExplainObject},
		Remedy:  []Template{RetainVolume, DeleteFinishedPod, StopUsingClaim, DeleteClaim},
	},
	{
		Reason: api.VolumeDetachFailed, Blocker: api.BlockerAPIServer, PluginOnly: true,
		Meaning: "The CSI driver fails to detach a volume from a node, so the VolumeAttachment stays, and the volume behind it.",
		Confirm: []Template{ExplainObject},
		Remedy:  []Template{FixDetach, ForgetAttachment},
	},
	{
		Reason: api.DeletionCycle, Blocker: api.BlockerAPIServer, PluginOnly: true,
		Meaning: "Objects wait for one another, so none can go first.",
		Confirm: []Template{ExplainObject},
		Remedy:  []Template{ShowCycle, UnblockOwner, BreakCycle},
	},
	{
		Reason: api.ContainersOutlivePod, Blocker: api.BlockerKubelet, ObjectGone: true,
		Meaning: "The pod's object is gone, usually by a force delete, and its containers still run. A replacement pod may be " +
			"running beside them.",
		Confirm: []Template{listContainers, listPodProcesses},
		Remedy:  []Template{killContainer, killFirstProcess},
	},
	{
		Reason: api.ResourcesOutlivePod, Blocker: api.BlockerKubelet, ObjectGone: true,
		Meaning: "The pod's object is gone, usually by a force delete, and a process, a writer, a sandbox, a mount, a folder or a device " +
			"is left on the node. Where the agent sees what holds that, the remedy for it comes first.",
		Confirm: []Template{listMounts, readPodLog},
		Remedy:  []Template{stopSandbox, detachMount},
	},
	{
		Reason: api.WithinGracePeriod, Blocker: api.BlockerNone,
		Meaning: "The pod's containers are using the grace period that they were given. Never written to the cluster.",
	},
	{
		Reason: api.Progressing, Blocker: api.BlockerNone,
		Meaning: "The teardown has moved lately, or waits its turn on a busy node. Never written to the cluster.",
	},
	{
		Reason: api.Undetermined, Blocker: api.BlockerUnknown, Vague: true,
		Meaning: "The deletion is stuck, and the evidence does not say behind whom. The finding gives the stage, what was seen and " +
			"what was not.",
		Confirm: []Template{listContainers, listPodProcesses, readRuntimeLog, saveEvidence},
		Remedy:  []Template{readPodLog},
	},
}
