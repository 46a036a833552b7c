//go:build integration

package plugin

import (
	"net/http"
	"strings"
	"testing"

	"github.com/pastgrace/pastgrace/test/controlplane"
	"github.com/pastgrace/pastgrace/test/simnode"
)

// TestDoctorFollowsAnInstallation has the real DaemonSet controller and Pod Security admission act on the shipped manifest.
func TestDoctorFollowsAnInstallation(t *testing.T) {
	t.Parallel()
	c := cluster.Another(t, controlplane.Options{ControllerManager: true, Scheduler: true})
	u, node := admin(t, c), c.NewNode(t)
	onCall := withRole(t, c, "on-call", "pastgrace-triage")
	onCall.expect("doctor", 1, "AgentNotScheduled: 1 node", "nodeSelector", "!Could not be read")

	u.kubectl("label", "namespace", "pastgrace", "--overwrite", "pod-security.kubernetes.io/enforce=baseline")
	u.kubectl("label", "node", node.Name, "kubernetes.io/os=linux")
	onCall.await("doctor", "Pod Security admission refused")
	// The step, as it is printed.
	for line := range strings.Lines(onCall.try("doctor").stdout) {
		if command, isStep := strings.CutPrefix(strings.TrimSpace(line), "kubectl "); isStep {
			u.kubectl(strings.Fields(command)...)
		}
	}
	onCall.await("doctor", "The scheduler has not placed")

	u.kubectl("patch", "node", node.Name, "--subresource=status", "-p", `{"status":{"allocatable":{"cpu":"2","memory":"1Gi","pods":"9"}}}`)
	onCall.await("doctor", "has not started")
	pod := u.kubectl("-n", "pastgrace", "get", "pods", "-l", "app.kubernetes.io/name=pastgrace", "-o", "name")
	kubeletSays := func(status string) {
		u.kubectl("-n", "pastgrace", "patch", strings.TrimSpace(pod), "--subresource=status", "--type=merge",
			"-p", `{"status":{"containerStatuses":[{"name":"agent","image":"pastgrace",`+status+`}]}}`)
	}
	kubeletSays(`"state":{"waiting":{"reason":"ImagePullBackOff"}}`)
	onCall.expect("doctor", 1, "AgentImageMissing")
	kubeletSays(`"ready":true,"state":{"running":{}}`)
	onCall.expect("doctor", 1, "AgentNotReporting", "apiServer.host")
	onCall.expect("-A", 0, "No pod or namespace is stuck", "No working agent: 1 node ("+node.Name+")")

	agent := startAgent(t, c, node)
	onCall.expect("doctor --fresh", 0, "No agent has a fault (1 node checked)")
	onCall.expect("-A", 0, "!working agent")

	node.Proxy.Inject(simnode.Refuse(http.StatusBadGateway))
	onCall.expect("doctor --fresh --fresh-timeout 3s", 1, "AgentNotAnswering", "apiServer.host")
	agent.Kill()

	u.kubectl("delete", "crd", "nodereports.pastgrace.github.io")
	onCall.await("doctor", "ReportsNotServed")
	onCall.expect("-A", 0, "No pod or namespace is stuck", "!nodereports")
}

func TestDoctorNamesAFailingSource(t *testing.T) {
	t.Parallel()
	c := cluster.Another(t, controlplane.Options{})
	u, node := admin(t, c), c.NewNode(t)
	startAgent(t, c, node, "--cri-endpoint", "unix:///run/absent.sock")
	u.expect("doctor --fresh", 1, "AgentSourceFailing: 1 node", "source cri", "--cri-endpoint")
}
