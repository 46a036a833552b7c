//go:build integration

package triage

import (
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/message"
)

func testNodeBecomesUnreachable(c cluster) {
	silence := c.createLiveNode("dying", 0)
	c.createNamespace("dying")
	c.deletePod(c.runPod("dying", "db-0", "dying"), 30)
	c.deletePod(c.runPod("dying", "db-1", "dying"), 1)
	c.await("-n dying", "db-1", api.Undetermined)

	silence()
	c.expect("kubectl wait node/dying --for=condition=Ready=Unknown --timeout="+patience.String(), 0)
	finding := c.await("-n dying", "db-0", api.KubeletUnreachable)
	if finding.ForceDelete != api.Unsafe || finding.Culprit.Name != "dying" {
		c.Errorf("want unsafe behind node dying, got %+v", finding)
	}
	c.expect(pastgrace+"-n dying", 1, "KubeletUnreachable on node dying, blocking 2 pods", "from the API alone", "fenced", "out-of-service")

	// What the steps say of the two flags is what they do.
	c.expect("kubectl -n dying delete pod db-0 --grace-period=0 --wait=false", 0)
	c.expect("kubectl -n dying get pod db-0 -o jsonpath='grace={.metadata.deletionGracePeriodSeconds}.'", 0, "grace=1.")
	c.follow(finding, "--force")
	c.expect(pastgrace+"pod db-0 -n dying", 2, `pods "db-0" not found`)
	c.follow(finding, "taint")
	c.expect("kubectl -n dying wait pod/db-1 --for=delete --timeout="+patience.String(), 0)
}

func agentMessage(verdict api.Verdict, summary string) string {
	return message.Format(api.Finding{ForceDelete: verdict, Summary: summary, NextSteps: []api.Step{
		{Where: api.OnNode, Action: "Resume the stopped process. The start-time check guards against a reused PID",
			Command: `[ "$(sed 's/.*) //' /proc/4242/stat | cut -d' ' -f20)" = 4711 ] && kill -CONT 4242`},
	}})
}

func testAgentConditions(c cluster) {
	c.createNamespace("agents")
	for _, test := range []struct {
		pod, node  string
		age        time.Duration
		verdict    api.Verdict
		wantReason api.Reason
		wantOrigin api.Origin
	}{
		{"fresh", liveNode, 0, api.Unsafe, api.RuntimeShimUnresponsive, api.OriginAgent},
		{"stale", liveNode, 16 * time.Minute, api.Safe, api.Undetermined, api.OriginAPI},
		{"leaky-on-silent", unreachableNode, 0, api.Leaky, api.KubeletUnreachable, api.OriginAPI},
	} {
		pod := c.runPod("agents", test.pod, test.node)
		c.deletePod(pod, 1)
		written := metav1.NewTime(time.Now().Add(-test.age))
		c.setCondition(pod, corev1.PodCondition{
			Type: api.ConditionType, Status: corev1.ConditionTrue, Reason: string(api.RuntimeShimUnresponsive),
			Message: agentMessage(test.verdict, "The shim (PID 4242) is stopped"), LastProbeTime: written, LastTransitionTime: written,
		})
		got := c.await("-n agents -l app="+test.pod, test.pod, test.wantReason)
		if got.Origin != test.wantOrigin || got.ForceDelete != api.Unsafe {
			c.Errorf("%s: want unsafe from %s, got %+v", test.pod, test.wantOrigin, got)
		}
	}
	c.expect("kubectl pastgrace pod fresh -n agents", 1, "from the node's agent", "The shim (PID 4242) is stopped", "kill -CONT 4242")
	c.expect(pastgrace+"pod stale -n agents -o wide", 1, "from the API alone", "because it is stale")
}

func testAgentEvents(c cluster) {
	c.createNamespace("ghosts")
	c.runPod("ghosts", "db-0", liveNode) // the replacement
	_, err := c.admin.EventsV1().Events(api.NodeEventNamespace).Create(c.Context(), &eventsv1.Event{
		ObjectMeta: metav1.ObjectMeta{Name: "ghost"}, EventTime: metav1.NowMicro(), Type: corev1.EventTypeWarning,
		ReportingController: api.EventController, ReportingInstance: liveNode, Action: "Diagnose",
		Reason: string(api.ContainersOutlivePod), Note: agentMessage(api.Unsafe, "Container app of ghosts/db-0 still runs"),
		Regarding: corev1.ObjectReference{APIVersion: "v1", Kind: "Node", Name: liveNode},
		Related:   &corev1.ObjectReference{APIVersion: "v1", Kind: "Pod", Namespace: "ghosts", Name: "db-0", UID: "the-first-db-0"},
	}, metav1.CreateOptions{})
	check(c, err)

	for _, args := range []string{"-n ghosts", "--node " + liveNode} {
		if got := c.await(args, "db-0", api.ContainersOutlivePod); got.UID != "the-first-db-0" || got.Node != liveNode {
			c.Errorf("%s: want the first pod on %s, got %+v", args, liveNode, got)
		}
	}
	c.expect(pastgrace+"pod db-0 -n ghosts", 1, "is not being deleted", "Container app of ghosts/db-0 still runs")
	c.expect(pastgrace+"-n default", 0, "No pod is stuck in namespace default")
}

func testDrain(c cluster) {
	c.createLiveNode("draining", 0)
	c.createNamespace("drain")
	c.runPod("drain", "quorum", "draining")
	c.runPod("drain", "spare", "draining")
	c.deletePod(c.runPod("drain", "batch", "draining"), 3600)
	c.expect("kubectl -n drain create pdb quorum --selector app=quorum --min-available 1", 0)
	c.expect("kubectl -n drain create pdb spare --selector app=spare --min-available 0", 0)
	c.expect("kubectl -n drain wait pdb --all --for=jsonpath={.status.currentHealthy}=1 --timeout="+patience.String(), 0)

	c.expect(pastgrace+"--node draining", 0, "pod/batch -n drain", "WithinGracePeriod", "is not cordoned")
	c.expect("kubectl cordon draining", 0)
	if got := c.expect(pastgrace+"--node draining", 0, "allows no eviction", "drain/quorum"); strings.Contains(got.stdout, "spare") {
		c.Errorf("a budget that allows an eviction is listed: %s", got)
	}
	c.expect(pastgrace+"--node drainign", 2, `node "drainign" not found`)
}

func testRestrictedUser(c cluster) {
	c.createNamespace("team")
	c.deletePod(c.runPod("team", "web", unreachableNode), 1)
	c.expect("kubectl -n team create role pods --verb list --resource pods", 0)
	c.expect("kubectl -n team create rolebinding pods --role pods --user tenant", 0)
	tenant := c.as("tenant")

	// The Node is out of sight, so its silence must not be claimed.
	if got := tenant.await("-n team", "web", api.Undetermined); got.ForceDelete != api.Unsafe || len(got.Unseen) == 0 {
		c.Errorf("want unsafe with sources unseen, got %+v", got)
	}
	tenant.expect(pastgrace+"-n team", 1, "You may read only this namespace", "Please run: kubectl pastgrace pod/web -n team")
	tenant.expect(pastgrace+"-n team -o wide", 1, "pod/web -n team", "Could not be read", `nodes "silent" is forbidden`, "events is forbidden")
	tenant.expect(pastgrace+"-A -n team -o wide", 1, "pod/web -n team", "only team was read")
	tenant.expect(pastgrace+"namespace team -o wide", 1, "pod/web -n team", `namespaces "team" is forbidden`)
	for _, args := range []string{"-A", "-n default", "-A -n team -l app=absent", "namespace"} {
		if got := tenant.expect(pastgrace+args, 2, "is forbidden"); got.stdout != "" {
			c.Errorf("%s: a refused list printed an answer: %s", args, got)
		}
	}
}

// testRequests reads in the audit log what an overview costs the API server.
func testRequests(c cluster) {
	c.as("audited", "system:masters").expect(pastgrace+"-A", 1, "Stuck: ", "namespace/denied", "APIServerRejectedDelete")
	events, err := c.plane.AuditEvents()
	check(c, err)
	nodeReads := map[string]int{}
	for _, event := range events {
		switch {
		case event.User.Username != "audited":
		case event.Verb != "get" && event.Verb != "list":
			c.Errorf("not a read: %s %s", event.Verb, event.RequestURI)
		case event.Verb == "list" && !strings.Contains(event.RequestURI, "limit="):
			c.Errorf("not paged: %s", event.RequestURI)
		case event.Object.Resource == "nodes":
			nodeReads[event.Object.Name]++
		}
	}
	if nodeReads[unreachableNode] != 1 || nodeReads[liveNode] != 1 {
		c.Errorf("want one read of each node, got %v", nodeReads)
	}
}

// testDumps reads what the real kubectl saves.
func testDumps(c cluster) {
	c.createLiveNode("punctual", 0) // dates the dumps
	for _, format := range []string{"json", "yaml"} {
		c.expect("kubectl get namespaces,nodes,pods,events,leases -A -o "+format+" | "+pastgrace+"-f - -n agents",
			1, "RuntimeShimUnresponsive", "KubeletUnreachable", "Undetermined", "the dump's newest node Lease")
	}
	folder := c.TempDir()
	c.expect(fmt.Sprintf("kubectl cluster-info dump --namespaces agents,kube-system --output-directory %q", folder), 0)
	c.expect(fmt.Sprintf(pastgrace+"-f %q", folder), 1, "RuntimeShimUnresponsive", "ContainersOutlivePod",
		"the dump's newest heartbeat")

	c.expect("kubectl describe pod -n agents | "+pastgrace+"-f -", 2, "standard input", "`kubectl describe`")
	c.expect("kubectl get pods -A | "+pastgrace+"-f -", 2, "standard input", "a table")
	c.expect("kubectl cluster-info dump --namespaces agents | "+pastgrace+"-f -", 1, "RuntimeShimUnresponsive")
}

func testCompletion(c cluster) {
	c.expect("kubectl-pastgrace __complete pod -n agents st", 0, "stale\n")
	c.expect("kubectl-pastgrace __complete namespace den", 0, "denied\n")
	c.expect(`plugin=$(command -v kubectl-pastgrace) && ln -s "$plugin" "${plugin%/*}/kubectl_complete-pastgrace"`, 0)
	c.expect("kubectl __complete pastgrace --node sil", 0, "silent\n")
}
