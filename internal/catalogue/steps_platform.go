package catalogue

import (
	"fmt"
	"slices"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
)

// The placeholders of the platform-specific steps.
const (
	KubeletLog api.StepParam = "kubelet-log"
	RuntimeLog api.StepParam = "runtime-log"
	// KubeletServer and RuntimeServer name the daemon's unit where that is also the control plane's.
	KubeletServer api.StepParam = "kubelet-server-unit"
	RuntimeServer api.StepParam = "runtime-server-unit"
	// Supervisor names a unit that is active although its kubelet is not.
	Supervisor api.StepParam = "supervisor-unit"
)

// RunsControlPlane reports whether a restart of a daemon's unit also restarts an API server.
func RunsControlPlane(unit string) bool {
	return slices.Contains([]string{"k3s.service", "k0scontroller.service", "snap.microk8s.daemon-kubelite.service"}, unit)
}

var (
	readKubeletFile   = onNode("read-kubelet-file", "Read the kubelet's log file", "tail -n 100 <kubelet-log>")
	readRuntimeFile   = onNode("read-runtime-file", "Read the runtime's log file", "tail -n 100 <runtime-log>")
	searchKubeletFile = onNode("search-kubelet-file",
		"Search the kubelet's log file for the pod",
		"grep -aF -e <uid> -e <pod> <kubelet-log> | tail -n 100")
	fixConnectionFromFile = onNode("mend-kubelet-connection-from-file",
		"Find the connection error in the kubelet's log file, and fix its route, firewall rule or certificate",
		readKubeletFile.Command)
	restartSupervisor = onNode("restart-supervisor",
		"Restart the unit, which is active without its kubelet; whatever else it runs restarts too",
		"systemctl restart <supervisor-unit>")
	abandonStartOnServer = onNode("abandon-start-on-server",
		"Wait for the start to finish, or cancel it with a restart, which takes this node's control plane down for a while",
		"systemctl restart <kubelet-server-unit>")
)

func restartServer(daemon string, unit api.StepParam) Template {
	return onNode(api.StepID("restart-"+daemon+"-server"),
		fmt.Sprintf("Restart the %s's unit, which takes this node's control plane down for a while; containers keep running", daemon),
		fmt.Sprintf("systemctl restart <%s>", unit))
}
