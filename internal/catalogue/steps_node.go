package catalogue

const unsavedWork = "the process cannot shut down cleanly, so its unsaved data is lost"

// The steps for a root shell on the node. None goes through the kubelet, which may be what is broken.
var (
	readKubeletLog = onNode("read-kubelet-log",
		"Read the kubelet's log",
		"journalctl -u <kubelet-unit> -n 100 --no-pager").or(readKubeletFile)
	readRuntimeLog = onNode("read-runtime-log",
		"Read the runtime's log",
		"journalctl -u <runtime-unit> -n 100 --no-pager").or(readRuntimeFile)
	readPodLog = onNode("read-pod-log",
		"Read what the kubelet logged about the pod",
		"journalctl -u <kubelet-unit> --since -15min --no-pager | grep -F -e <uid> -e <pod>").or(searchKubeletFile)
	showProcess = onNode("show-process",
		"See the process's threads and where they wait",
		"ps -L -o pid,tid,stat,wchan:32,comm -p <pid>")
	listContainers = onNode("list-containers",
		"List the pod's containers",
		"crictl -r <cri-endpoint> ps -a --label io.kubernetes.pod.uid=<uid>")
	restartKubelet = onNode("restart-kubelet",
		"Restart the kubelet; containers keep running",
		"systemctl restart <kubelet-unit>").or(restartServer("kubelet", KubeletServer))
	restartRuntime = onNode("restart-runtime",
		"Restart the runtime; containers keep running",
		"systemctl restart <runtime-unit>").or(restartServer("runtime", RuntimeServer))
	resumeProcess = signalling("resume-process", "Resume the stopped process", "CONT", StoppedPID)
	releaseThread = onNode("release-thread",
		"See in its kernel stack what the thread waits for, and fix that",
		"cat /proc/<blocked-tid>/stack")
	endOCIRuntime       = signalling("end-oci-runtime", "Kill the hung OCI runtime call; the kubelet then retries", "KILL", HolderPID)
	showKubeletUnit     = onNode("show-kubelet-unit", "See the unit's state", "systemctl status <kubelet-unit>")
	startKubelet        = onNode("start-kubelet", "Start the kubelet", "systemctl start <kubelet-unit>").or(restartSupervisor)
	showKubeletRestarts = onNode("show-kubelet-restarts",
		"Check how often it has restarted",
		"systemctl show -p NRestarts -p SubState <kubelet-unit>")
	showKubeletSettings = onNode("show-kubelet-settings",
		"Fix the kubelet flag or setting that the error mentions",
		"systemctl cat <kubelet-unit>")
	showKubeletLimits = onNode("show-kubelet-limits",
		"Check whether its unit is frozen, or limited in CPU or memory",
		"systemctl show -p CPUQuotaPerSecUSec -p MemoryHigh -p FreezerState <kubelet-unit>")
	fixKubeletConnection = onNode("mend-kubelet-connection",
		"Find the kubelet's connection error, and fix its route, firewall rule or certificate",
		readKubeletLog.Command).or(fixConnectionFromFile)
	stopHookContainer = onNode("stop-hook-container",
		"Stop the container whose hook hangs, with a grace period of 30 seconds",
		"crictl -r <cri-endpoint> stop --timeout 30 <container-id>")
	abandonStart = onNode("abandon-start",
		"Wait for the start to finish, or restart the kubelet to cancel it",
		restartKubelet.Command).or(abandonStartOnServer)
	awaitGrace = onNode("await-grace",
		"Wait for the first grace period to end, or find out why the container does not exit on SIGTERM",
		"crictl -r <cri-endpoint> logs --tail 20 <container-id>").or(awaitGraceWithoutCrictl)
	cutGraceShort = onNode("cut-grace-short",
		"If you cannot wait, kill the container now",
		"crictl -r <cri-endpoint> stop --timeout 0 <container-id>").risking(unsavedWork)
	listMounts = onNode("list-mounts",
		"List the pod's mounts without touching them",
		"grep -F <uid> /proc/1/mountinfo")
	listFileAttributes = onNode("list-file-attributes",
		"Look for immutable (i) or append-only (a) files. Once chattr clears that flag, the kubelet deletes them",
		"lsattr -Ra <volume-path>")
	inspectCSIDriver = withKubectl("inspect-csi-driver",
		"The CSI driver has not finished the unmount. Find its node plugin here, read its log, and restart it if it hangs",
		"kubectl get pods -A -o wide --field-selector spec.nodeName=<node>").given(DriverRuns)
	listCgroup = onNode("list-cgroup",
		"List what is in the cgroup",
		"find <cgroup> -name cgroup.procs -exec cat {} +")
	showRuntimeUnit = onNode("show-runtime-unit", "See the unit's state", "systemctl status <runtime-unit>")
	startRuntime    = onNode("start-runtime",
		"Start the runtime, after fixing the quoted error if there is one",
		restartRuntime.Command)
	callRuntime = onNode("call-runtime", "Call the runtime", "crictl -r <cri-endpoint> --timeout 5s ps")
	killShim    = signalling("kill-shim", "Kill the shim; the runtime then kills its containers and cleans up", "KILL", PID).
			risking(unsavedWork).given(ShimAtFault)
	inspectShim   = onNode("inspect-shim", "See where the shim's threads wait", showProcess.Command).given(ShimAtFault)
	killParent    = signalling("kill-parent", "If it still does not reap its child, kill the parent", "KILL", HolderPID).risking(unsavedWork)
	inspectParent = onNode("inspect-parent",
		"Find out why the parent does not reap its child",
		"ps -ww -o pid,stat,wchan:32,lstart,args -p <holder-pid>")
	readFreezer = onNode("read-freezer",
		"Check that the cgroup was not frozen on purpose, as for a checkpoint or an investigation, before you thaw it",
		"cat <freezer>")
	thawCgroup = onNode("thaw-cgroup", "Thaw the cgroup", "echo THAWED > <freezer>").
			risking("the processes die at once, and a checkpoint of them that is in progress is lost")
	findDenial = onNode("find-denial",
		"Look for a security module's denial",
		"journalctl -k --since -15min --no-pager | grep -i denied")
	terminateProcess = signalling("terminate-process", "Send the container the SIGTERM that the runtime could not", "TERM", PID)
	killProcess      = signalling("kill-process", "If it does not exit, kill it", "KILL", PID).risking(unsavedWork)
	findRootfsHolder = onNode("find-rootfs-holder",
		"Look for what is mounted inside it, or has a file of it mapped; the runtime retries by itself",
		"timeout 10 grep -sF <container-id> /proc/1/mountinfo /proc/[0-9]*/maps")
	listSandboxes = onNode("list-sandboxes",
		"List the pod's sandboxes",
		"crictl -r <cri-endpoint> pods --label io.kubernetes.pod.uid=<uid>")
	inspectCNIPlugin = onNode("inspect-cni-plugin",
		"See where the plugin waits and what it has open. The kubelet retries every two minutes, so killing it is rarely enough",
		"cat /proc/<holder-pid>/stack; ls -l /proc/<holder-pid>/fd")
	endCNIPlugin   = signalling("end-cni-plugin", "Once that is fixed, terminate the plugin so that the kubelet retries", "TERM", HolderPID)
	reachAPIServer = onNode("reach-api-server",
		"Restore the node's connection to the API server; the teardown then finishes by itself",
		"curl -k --max-time 5 <api-server>/livez")
	stopContainer = onNode("stop-container",
		"Stop the container, with a grace period of 30 seconds",
		"crictl -r <cri-endpoint> stop --timeout 30 <container-id>")
	killContainer = onNode("kill-container",
		"If a replacement already uses its volumes, kill the container at once",
		"crictl -r <cri-endpoint> stop --timeout 0 <container-id>").risking(unsavedWork)
	awaitBacklog = withKubectl("await-backlog",
		"Wait, and delete no more pods on this node for now. Do not restart the runtime, which would start over. Watch the count fall",
		"kubectl get pods -A --field-selector spec.nodeName=<node> | grep -c Terminating")
	showRuntimeLimits = onNode("show-runtime-limits",
		"Check whether the runtime's unit is limited in CPU or memory",
		"systemctl show -p CPUQuotaPerSecUSec -p AllowedCPUs -p MemoryHigh <runtime-unit>")
	findLoad = onNode("find-load",
		"Wait, or find the processes that overload the node and stop them",
		"ps -eo pid,stat,pcpu,rss,cgroup:60,comm --sort=-pcpu | head -n 15")
	confirmNothingRuns = onNode("confirm-nothing-runs",
		"A force delete is not known to be safe. Check that nothing of the pod runs or has its volumes mounted",
		`grep -ls "pod$(echo <uid> | tr - .)" /proc/[0-9]*/cgroup; grep -F <uid> /proc/1/mountinfo`).given(NotKnownSafe)
	saveEvidence = onNode("save-evidence",
		"For a bug report, save the evidence with pastgrace check --save, in the agent's pod or with the binary on the node",
		"")
)

// These replace the steps above on a node without crictl.
var (
	listPodProcesses        = onNode("list-pod-processes", "List the pod's processes", listProcesses)
	terminateFirstProcess   = signalling("terminate-first-process", "Send SIGTERM to the container's first process", "TERM", ContainerPID)
	killHookProcess         = signalling("kill-hook-process", "If the hook's container does not exit, kill it", "KILL", ContainerPID).risking(unsavedWork)
	awaitGraceWithoutCrictl = onNode("await-grace-of-process",
		"Wait for the first grace period to end, or find out why its first process does not exit on SIGTERM",
		"ps -L -o pid,tid,stat,wchan:32,comm -p <container-pid>")
	killWithinGrace = signalling("kill-within-grace", "If you cannot wait, kill the container's first process now", "KILL", ContainerPID).
			risking(unsavedWork)
	killFirstProcess = signalling("kill-first-process", "If it does not exit, kill it", "KILL", ContainerPID).risking(unsavedWork)
)

// These remove what a pod has left on the node, once its object is gone.
var (
	stopSandbox = onNode("stop-sandbox",
		"If the kubelet does not, stop the sandbox, which frees its IP",
		"crictl -r <cri-endpoint> stopp <sandbox-id>")
	findMountUsers = onNode("find-mount-users",
		"Find out why the unmount fails. See which processes still have files open in it",
		"find /proc/[0-9]*/cwd /proc/[0-9]*/fd -maxdepth 1 -type l -printf '%p %l\\n' 2>/dev/null | grep -F <leftover-mount>")
	detachMount = onNode("detach-mount",
		"Only if nothing else frees it, detach the mount",
		"umount --lazy --no-canonicalize <leftover-mount>").
		risking("open files and cached data can still be written later, over what a replacement pod has written")
)
