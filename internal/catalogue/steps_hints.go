package catalogue

import (
	"slices"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
)

// The steps for what the API reports of a pod, where no agent report is available.
var (
	RestoreCNI       = restoreCNI
	RestoreCSIDriver = restoreCSIDriver
	FindStaleCNI     = onNode("find-stale-cni",
		"If the plugin was uninstalled, its configuration may have stayed: move that away, so that the runtime uses the next",
		"ls -l /etc/cni/net.d")
	CheckNFSServer = onNode("check-nfs-server",
		"See whether NFS server <subject> answers, and restore it if not", "rpcinfo -T tcp <subject> nfs")
)

var (
	checkWindowsServices = onNode("check-windows-services",
		"In PowerShell, see whether the kubelet and the container runtime run", "Get-Service kubelet, containerd")
	listWindowsContainers = onNode("list-windows-containers",
		"In PowerShell, see which of the pod's containers are left", "crictl ps -a --label io.kubernetes.pod.uid=<uid>")
)

// ForWindows replaces the steps that need a Linux node. A step keeps its advice where that holds on any system.
func ForWindows(steps []api.Step, params api.StepParams) []api.Step {
	var fitting []api.Step
	for _, step := range steps {
		switch step.ID {
		case InstallAgent.ID, ListMounts.ID, FindStaleCNI.ID:
			continue
		case RestoreNode.ID:
			step.Command = checkWindowsServices.Command
		case CheckRuntime.ID, ReadPodLog.ID:
			step = checkWindowsServices.Step(params)
		case SeeWhatRuns.ID, FindStart.ID, CheckNothingRuns.ID, KeepFinalizersUntilClean.ID:
			listing := listWindowsContainers.Step(params)
			step.Command, step.Params = listing.Command, listing.Params
		default:
			if step.Where == api.OnNode {
				step.Command, step.Params = "", nil
			}
		}
		if !slices.ContainsFunc(fitting, func(s api.Step) bool { return s.ID == step.ID }) || step.Where != api.OnNode {
			fitting = append(fitting, step)
		}
	}
	return fitting
}
