package catalogue

import (
	"fmt"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
)

// signal builds a command that signals a process only if it still has its start time: a step may be pasted hours later,
// when another process has the PID. The command's name is removed first, since it may contain spaces.
func signal(name string, pid api.StepParam) string {
	return fmt.Sprintf(`[ "$(sed 's/.*) //' /proc/<%[2]s>/stat | cut -d' ' -f20)" = <%[3]s> ] && kill -%[1]s <%[2]s>`, name, pid, StartOf(pid))
}

const whyStartTime = ". The start-time check guards against a reused PID"

func signalling(id api.StepID, action, name string, pid api.StepParam) Template {
	return onNode(id, action+whyStartTime, signal(name, pid))
}

func listFilesOf(pid api.StepParam) string {
	return fmt.Sprintf(`find /proc/<%[1]s>/cwd /proc/<%[1]s>/root /proc/<%[1]s>/exe /proc/<%[1]s>/fd -type l -printf '%%p %%l\n'`, pid)
}

// The selector keeps the command from matching a pod of the same name on another node.
const deleteHolderPod = "kubectl -n <holder-namespace> delete pod --field-selector metadata.name=<holder-pod>,spec.nodeName=<node>"

// endHolder is the step for a process that holds a volume, a root filesystem or a lock. Which form applies depends on
// what manages the process: a supervised process is restarted after a signal.
var endHolder = firstOf(
	onNode("inspect-node-service",
		"The holder is one of the node's own services, so do not stop it. See what it has open, and make it close that",
		listFilesOf(NodeServicePID)),
	onNode("stop-holder-unit",
		"Stop the service that holds it, and start it again once the pod is deleted",
		"systemctl stop <holder-unit>"),
	withKubectl("replace-holder-pod", "Delete the pod that holds it; its controller replaces it", deleteHolderPod).given(HolderReplaceable),
	signalling("hang-up-shell", "Ask the user of this shell to leave the directory, or close the shell", "HUP", ShellPID),
	onNode("end-holders", "Terminate both processes that hold it"+whyStartTime, signal("TERM", HolderPID)+"; "+signal("TERM", SecondHolderPID)),
	signalling("end-holder", "Terminate the process that holds it", "TERM", HolderPID),
)

var (
	deleteHolder = withKubectl("delete-holder-pod", "If the process comes back, delete its pod", deleteHolderPod).
			risking("the pod's emptyDir volumes are deleted, and only a controller would create it again").given(HolderIrreplaceable)
	listOpenFiles = onNode("list-open-files", "See what the process holds", listFilesOf(HolderPID))
)

// The steps for what can still write for a pod that the kubelet has finished with.
var (
	inspectSurvivor = onNode("inspect-survivor",
		"Check whether this process belongs to the pod. If it does, terminate it before a replacement starts",
		"ps -ww -o pid,ppid,lstart,cgroup,args -p <suspect-pid>")
	stopSurvivorUnit = onNode("stop-survivor-unit",
		"Stop the service that can write to the pod's volume, or a replacement may write to it at the same time",
		"systemctl stop <survivor-unit>")
	restoreStorageFirst = onNode("restore-storage-first",
		"Fix the storage and let the unmount finish before the pod is deleted, or old data may reach the volume later. See where it waits",
		"cat /proc/<unmounting-tid>/stack")
	endSurvivor = firstOf(inspectSurvivor, stopSurvivorUnit, restoreStorageFirst, signalling("end-survivor",
		"Terminate the pod's leftover process before the pod is deleted, or it may run next to a replacement", "TERM", Survivor))
	endLeftoverProcess = firstOf(inspectSurvivor, stopSurvivorUnit, signalling("end-leftover-process",
		"Terminate the pod's leftover process; a replacement may already be running", "TERM", Survivor))
)

// firstOf is the first of the templates that applies.
func firstOf(templates ...Template) Template {
	chain := templates[0]
	for _, fallback := range templates[1:] {
		chain = fallback.or(chain)
	}
	return chain
}
