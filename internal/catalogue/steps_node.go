package catalogue

import (
	"fmt"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
)

// signal builds a command that signals a process only if it still has its start time: a step may be pasted hours later,
// when the PID is another's. The command's name is cut off first, since it may hold spaces.
func signal(name string, pid api.StepParam) string {
	return fmt.Sprintf(`[ "$(sed 's/.*) //' /proc/<%[2]s>/stat | cut -d' ' -f20)" = <%[3]s> ] && kill -%[1]s <%[2]s>`, name, pid, StartOf(pid))
}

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
	resumeProcess = onNode("resume-process", "Resume the stopped process", signal("CONT", StoppedPID))
	endHolder     = onNode("end-holder",
		"End the process that holds it, or make it let go",
		signal("TERM", HolderPID))
	endSurvivor = onNode("end-survivor",
		"End the process that outlives the pod before the object goes, or a replacement may run beside it",
		signal("TERM", Survivor))
	releaseThread = onNode("release-thread",
		"See in its kernel stack what the thread waits for, and release that",
		"cat /proc/<blocked-tid>/stack")
	endOCIRuntime = onNode("end-oci-runtime",
		"Find out why the OCI runtime hangs; ending the call makes the kubelet try again",
		signal("KILL", HolderPID))
	showKubeletUnit     = onNode("show-kubelet-unit", "See the unit's state", "systemctl status <kubelet-unit>")
	startKubelet        = onNode("start-kubelet", "Start the kubelet", "systemctl start <kubelet-unit>").or(restartSupervisor)
	showKubeletRestarts = onNode("show-kubelet-restarts",
		"Watch the restarts climb",
		"systemctl show -p NRestarts -p SubState <kubelet-unit>")
	showKubeletSettings = onNode("show-kubelet-settings",
		"Mend the flag or setting that the error names",
		"systemctl cat <kubelet-unit>")
	showKubeletLimits = onNode("show-kubelet-limits",
		"Lift a limit or a freeze on its unit, or else restart it",
		"systemctl show -p CPUQuotaPerSecUSec -p MemoryHigh -p FreezerState <kubelet-unit>")
	mendKubeletConnection = onNode("mend-kubelet-connection",
		"Find the kubelet's connection error, and mend its route, firewall rule or certificate",
		readKubeletLog.Command).or(mendConnectionFromFile)
	stopHookContainer = onNode("stop-hook-container",
		"Stop the container whose hook hangs",
		"crictl -r <cri-endpoint> stop <container-id>")
	abandonStart = onNode("abandon-start",
		"Wait for the start to end, or restart the kubelet to abandon it",
		restartKubelet.Command).or(abandonStartOnServer)
	cutGraceShort = onNode("cut-grace-short",
		"Wait for the first grace period to end, or kill the container now",
		"crictl -r <cri-endpoint> stop --timeout 0 <container-id>")
	listMounts = onNode("list-mounts",
		"List the pod's mounts without touching them",
		"grep -F <uid> /proc/1/mountinfo")
	listFileAttributes = onNode("list-file-attributes",
		"Look for immutable (i) or append-only (a) files, and clear the flag with chattr",
		"lsattr -Ra <volume-path>")
	mendVolumeError = onNode("mend-volume-error",
		"Mend what the kubelet's error names; it retries within two minutes",
		"").given(ErrorSeen)
	listCgroup = onNode("list-cgroup",
		"List what is in the cgroup",
		"find <cgroup> -name cgroup.procs -exec cat {} +")
	showRuntimeUnit = onNode("show-runtime-unit", "See the unit's state", "systemctl status <runtime-unit>")
	startRuntime    = onNode("start-runtime",
		"Start the runtime, after mending what its error names if it has one",
		restartRuntime.Command)
	callRuntime = onNode("call-runtime", "Call the runtime", "crictl -r <cri-endpoint> --timeout 5s ps")
	killShim    = onNode("kill-shim",
		"Kill the shim; the runtime then cleans up its containers",
		signal("KILL", PID))
	killParent = onNode("kill-parent",
		"End the parent that does not reap its child",
		signal("KILL", HolderPID))
	readFreezer = onNode("read-freezer", "Read the freezer's state", "cat <freezer>")
	thawCgroup  = onNode("thaw-cgroup", "Thaw the cgroup", "echo THAWED > <freezer>")
	findDenial  = onNode("find-denial",
		"Look for a security module's denial",
		"journalctl -k --since -15min --no-pager | grep -i denied")
	killProcess = onNode("kill-process",
		"Mend what the quoted error names, or kill the process yourself",
		signal("KILL", PID))
	listOpenFiles = onNode("list-open-files",
		"See what the process holds",
		"find /proc/<holder-pid>/cwd /proc/<holder-pid>/root /proc/<holder-pid>/exe /proc/<holder-pid>/fd -type l -printf '%p %l\\n'")
	findRootfsHolder = onNode("find-rootfs-holder",
		"Look for what is mounted inside it, or has a file of it mapped; the runtime retries by itself",
		"timeout 10 grep -sF <container-id> /proc/1/mountinfo /proc/[0-9]*/maps")
	listSandboxes = onNode("list-sandboxes",
		"List the pod's sandboxes",
		"crictl -r <cri-endpoint> pods --label io.kubernetes.pod.uid=<uid>")
	endCNIPlugin = onNode("end-cni-plugin",
		"Find out what the plugin waits for; ending it makes the kubelet try again",
		signal("TERM", HolderPID))
	reachAPIServer = onNode("reach-api-server",
		"Mend the node's path to the API server; the teardown then finishes by itself",
		"curl -k --max-time 5 <api-server>/livez")
	killContainer = onNode("kill-container",
		"Kill the container",
		"crictl -r <cri-endpoint> stop --timeout 0 <container-id>")
	saveEvidence = onNode("save-evidence",
		"For a bug report, save the evidence with pastgrace check --save, in the agent's pod or from a copy of the program",
		"")
)

// These stand in for the steps above on a node without crictl.
var (
	listPodProcesses = onNode("list-pod-processes", "List the pod's processes", listProcesses)
	killHookProcess  = onNode("kill-hook-process",
		"Kill the first process of the container whose hook hangs",
		signal("KILL", ContainerPID))
	killWithinGrace = onNode("kill-within-grace",
		"Wait for the first grace period to end, or kill the container's first process now",
		signal("KILL", ContainerPID))
	killFirstProcess = onNode("kill-first-process",
		"Kill the container's first process",
		signal("KILL", ContainerPID))
)

// These remove what a pod has left, once its object is gone.
var (
	endLeftoverProcess = onNode("end-leftover-process",
		"End the process that has outlived the pod; a replacement may be running beside it",
		signal("TERM", Survivor))
	stopSandbox = onNode("stop-sandbox",
		"If the kubelet does not, stop the sandbox, which frees its IP",
		"crictl -r <cri-endpoint> stopp <sandbox-id>")
	detachMount = onNode("detach-mount",
		"Only if nothing else frees it, detach the mount; what has it open can still write, and so can the kernel's cache",
		"umount --lazy --no-canonicalize <leftover-mount>")
)
