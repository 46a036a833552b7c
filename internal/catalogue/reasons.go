package catalogue

import api "github.com/pastgrace/pastgrace/api/v1alpha1"

var admissionRemedies = []Template{endSurvivor, firstOf(readDenyingPolicy, restoreWebhook, findRejection), exemptFromPolicy}

var entries = []Entry{
	{
		Reason: api.KubeletDown, Blocker: api.BlockerKubelet, Reach: WholeKubelet, Accuses: true, CuredByReboot: true,
		Meaning: "The kubelet's unit is stopped or failed, or it has no process. No pod is torn down, and containers keep running.",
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
		Reason: api.KubeletUnresponsive, Blocker: api.BlockerKubelet, Reach: WholeKubelet, Accuses: true, Vague: true, CuredByReboot: true,
		Meaning: "The kubelet's process exists, but it is stopped, frozen, blocked in the kernel or starved. Its unit still shows as active.",
		Confirm: []Template{showProcess, showLease},
		Remedy:  []Template{resumeProcess, showKubeletLimits, restartKubelet},
	},
	{
		Reason: api.KubeletDisconnected, Blocker: api.BlockerKubelet, Reach: WholeKubelet, Accuses: true,
		Meaning: "The kubelet runs, but cannot reach or authenticate to the API server. The agent reaches it from the same node.",
		Confirm: []Template{showLease},
		Remedy:  []Template{fixKubeletConnection},
	},
	{
		Reason: api.KubeletNotActing, Blocker: api.BlockerKubelet, Accuses: true, Vague: true, CuredByReboot: true,
		Meaning: "The kubelet and the runtime are healthy and connected, but the kubelet does not start or finish this pod's teardown.",
		Confirm: []Template{readPodLog, listContainers, listPodProcesses},
		Remedy:  []Template{restartKubelet},
	},
	{
		Reason: api.KubeletBusyStarting, Blocker: api.BlockerKubelet,
		Meaning: "The pod's worker is still in a postStart hook or an image pull, and handles the delete only when that returns.",
		Confirm: []Template{listContainers, listPodProcesses, showPod},
		Remedy:  []Template{stopHookContainer, terminateFirstProcess, killHookProcess, abandonStart},
	},
	{
		Reason: api.KubeletOriginalGraceRunning, Blocker: api.BlockerKubelet,
		Meaning: "The pod was deleted again with a shorter grace period. That moves deletionTimestamp, but does not interrupt the " +
			"stop that is in progress.",
		Confirm: []Template{showPod, listContainers, listPodProcesses},
		Remedy:  []Template{awaitGrace, cutGraceShort, killWithinGrace},
	},
	{
		Reason: api.KubeletDeviceReleaseBlocked, Blocker: api.BlockerKubelet,
		Meaning: "The pod's containers are gone, but a dynamic resource allocation driver has not released its claims.",
		Confirm: []Template{readPodLog},
		Remedy:  []Template{restoreDRADriver},
	},
	{
		Reason: api.KubeletVolumeTeardownBlocked, Blocker: api.BlockerKubelet,
		Meaning: "The kubelet cannot unmount or remove one of the pod's volumes. It retries forever, at most two minutes apart, " +
			"and writes no Event.",
		Confirm: []Template{listMounts, readPodLog},
		Remedy: []Template{
			endHolder, deleteHolder, releaseThread, restoreCSIDriver.or(inspectCSIDriver), listFileAttributes,
		},
	},
	{
		Reason: api.KubeletCgroupRemovalBlocked, Blocker: api.BlockerKubelet,
		Meaning: "Containers and volumes are gone, but something that the kubelet cannot kill is left in the pod's cgroup.",
		Confirm: []Template{listCgroup, showProcess},
		Remedy:  []Template{releaseThread, endHolder},
	},
	{
		Reason: api.KubeletUnreachable, Blocker: api.BlockerKubelet, PluginOnly: true, Reach: WholeKubelet, Accuses: true,
		Meaning: "The node is unreachable or gone, and no agent report is available for it. The machine may be off, or cut off and still running the pod.",
		Confirm: []Template{describeNode, showLease},
		Remedy:  []Template{RestoreNode, TaintOutOfService, DeleteFencedPod},
	},
	{
		Reason: api.RuntimeDown, Blocker: api.BlockerRuntime, Accuses: true, RuntimeAway: true, CuredByReboot: true,
		Meaning: "The container runtime's unit is stopped, failed or crash-looping, or its socket refuses connections. " +
			"Containers keep running without it.",
		Confirm: []Template{showRuntimeUnit, readRuntimeLog},
		Remedy:  []Template{startRuntime},
	},
	{
		Reason: api.RuntimeUnresponsive, Blocker: api.BlockerRuntime, Accuses: true, RuntimeAway: true, Vague: true, CuredByReboot: true,
		Meaning: "The runtime's socket accepts connections, but calls time out or fail. The node can stay Ready for minutes.",
		Confirm: []Template{callRuntime, showProcess, readRuntimeLog},
		Remedy:  []Template{resumeProcess, releaseThread, restartRuntime},
	},
	{
		Reason: api.RuntimeShimUnresponsive, Blocker: api.BlockerRuntime, Vague: true, CuredByReboot: true,
		Meaning: "The runtime's daemon responds, but this pod's shim does not, so its containers are neither signalled " +
			"nor reaped.",
		Confirm: []Template{listContainers, listPodProcesses},
		Remedy:  []Template{resumeProcess, endOCIRuntime, inspectShim, killShim},
	},
	{
		Reason: api.RuntimeStaleState, Blocker: api.BlockerRuntime, Vague: true, CuredByReboot: true,
		Meaning: "The runtime reports a container as running, but its cgroup is empty.",
		Confirm: []Template{listContainers, listPodProcesses, readRuntimeLog},
		Remedy:  []Template{restartRuntime},
	},
	{
		Reason: api.RuntimeOverloaded, Blocker: api.BlockerRuntime,
		Meaning: "The runtime has a backlog of pods to stop, and is working through it or is short of CPU. This pod shows no fault " +
			"of its own, and has been queued for ten times --stuck-after.",
		Confirm: []Template{readRuntimeLog},
		Remedy:  []Template{awaitBacklog, showRuntimeLimits, findLoad},
	},
	{
		Reason: api.RuntimeProcessUnkillable, Blocker: api.BlockerRuntime, StopFailed: true,
		Meaning: "SIGKILL is pending on a thread that is blocked in the kernel, usually on storage. When it wakes it may complete " +
			"a write before it dies. Or a process that entered the container from outside has not left it.",
		Confirm: []Template{showProcess},
		Remedy:  []Template{releaseThread, resumeProcess, inspectParent, killParent, cordonNode, rebootNode},
	},
	{
		Reason: api.RuntimeCgroupFrozen, Blocker: api.BlockerRuntime, CuredByReboot: true,
		Meaning: "The pod's cgroup v1 freezer is frozen, so its processes cannot handle SIGKILL. A frozen v2 cgroup blocks nothing.",
		Confirm: []Template{listPodProcesses},
		Remedy:  []Template{readFreezer, thawCgroup},
	},
	{
		Reason: api.RuntimeKillRefused, Blocker: api.BlockerRuntime, StopFailed: true,
		Meaning: "The OCI runtime fails to deliver the signal: it hangs, or it is denied, often by AppArmor or SELinux. The " +
			"container keeps running.",
		Confirm: []Template{readPodLog, findDenial},
		Remedy:  []Template{endOCIRuntime, terminateProcess, killProcess},
	},
	{
		Reason: api.RuntimeRootfsBusy, Blocker: api.BlockerRuntime, StopFailed: true,
		Meaning: "The container has exited, but a process outside it holds its root filesystem, so the runtime cannot unmount it " +
			"and still reports it as running.",
		Confirm: []Template{listOpenFiles},
		Remedy:  []Template{endHolder, deleteHolder, findRootfsHolder},
	},
	{
		Reason: api.RuntimeNetworkTeardownBlocked, Blocker: api.BlockerRuntime, StopFailed: true,
		Meaning: "CNI DEL, or the removal of the network namespace, fails or hangs. The named plugin may only be passing on " +
			"another component's error.",
		Confirm: []Template{listSandboxes, readRuntimeLog},
		Remedy:  []Template{resumeProcess, inspectCNIPlugin, restoreCNI, endCNIPlugin},
	},
	{
		Reason: api.APIServerUnreachable, Blocker: api.BlockerAPIServer, Accuses: true,
		Meaning: "Neither the agent nor the kubelet can reach the API server. Until one does, this shows only in the agent's " +
			"log and metrics.",
		Confirm: []Template{readKubeletLog},
		Remedy:  []Template{reachAPIServer},
	},
	{
		Reason: api.APIServerRejectedStatus, Blocker: api.BlockerAPIServer, Reach: SameCulprit,
		Meaning: "The API server rejects the kubelet's status update, so the pod never reaches a terminal phase and still looks Running.",
		Confirm: []Template{readPodLog},
		Remedy:  admissionRemedies,
	},
	{
		Reason: api.APIServerRejectedDelete, Blocker: api.BlockerAPIServer, Reach: SameCulprit,
		Meaning: "The API server rejects the kubelet's final delete, or the deletion of a namespace's content.",
		Confirm: []Template{readPodLog},
		Remedy:  admissionRemedies,
	},
	{
		Reason: api.APIServerFinalizerPending, Blocker: api.BlockerAPIServer, Reach: SameCulprit,
		Meaning: "Only finalizers keep the object, or one in the namespace. The controller that owns each has yet to remove it. " +
			"The plugin says which workload that likely is, and whether it was not found, or is down, failing or waiting on purpose.",
		Confirm: []Template{showPod},
		Remedy:  []Template{endSurvivor, restoreFinalizerOwner, removeFinalizer},
	},
	{
		Reason: api.APIServerDeleteIncomplete, Blocker: api.BlockerAPIServer, Reach: SameCulprit,
		Meaning: "The grace period is 0 and there is no finalizer, but the object still exists. Any write would remove it, so " +
			"the agent reports it by Event only.",
		Confirm: []Template{showPod},
		Remedy:  []Template{endSurvivor, confirmNothingRuns, firstOf(forceDeleteUnverified, deleteAgain)},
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
		Reason: api.VolumeStillAttached, Blocker: api.BlockerKubelet, PluginOnly: true,
		Meaning: "A pod waits for a volume that is attached to another node, usually with a Multi-Attach error. The pod that used it " +
			"there is gone, but that node's kubelet has not reported the volume as unmounted.",
		Confirm: []Template{describeNode},
		Remedy:  []Template{FindVolumeMounts, FindMount},
	},
	{
		Reason: api.DeletionCycle, Blocker: api.BlockerAPIServer, PluginOnly: true,
		Meaning: "Objects wait for one another, so none can go first.",
		Confirm: []Template{ExplainObject},
		Remedy:  []Template{ShowCycle, UnblockOwner, BreakCycle},
	},
	{
		Reason: api.ContainersOutlivePod, Blocker: api.BlockerKubelet, ObjectGone: true,
		Meaning: "The pod was removed from the API, usually by a force delete, and its containers are still running. A replacement pod may be " +
			"running beside them.",
		Confirm: []Template{listContainers, listPodProcesses},
		Remedy:  []Template{stopContainer, terminateFirstProcess, killContainer, killFirstProcess},
	},
	{
		Reason: api.ResourcesOutlivePod, Blocker: api.BlockerKubelet, ObjectGone: true,
		Meaning: "The pod was removed from the API, usually by a force delete, and a process, a writer, a sandbox, a mount, a directory " +
			"or a device is left on the node. If the agent sees what blocks its removal, the fix for that comes first.",
		Confirm: []Template{listMounts, readPodLog},
		Remedy:  []Template{stopSandbox, findMountUsers, detachMount},
	},
	{
		Reason: api.WithinGracePeriod, Blocker: api.BlockerNone,
		Meaning: "The pod's containers are using the grace period that they were given. Never written to the cluster.",
	},
	{
		Reason: api.Progressing, Blocker: api.BlockerNone,
		Meaning: "The teardown has made progress recently, or is queued on a busy node. Never written to the cluster.",
	},
	{
		Reason: api.Undetermined, Blocker: api.BlockerUnknown, Vague: true,
		Meaning: "The deletion is stuck, and the evidence does not show what blocks it. The finding gives the stage, the " +
			"evidence, and the sources that could not be read.",
		Confirm: []Template{listContainers, listPodProcesses, readRuntimeLog, saveEvidence},
		Remedy:  []Template{readPodLog},
	},
}
