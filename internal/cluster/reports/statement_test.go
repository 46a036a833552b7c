package reports_test

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/message"
	"github.com/pastgrace/pastgrace/internal/triage"
	. "github.com/pastgrace/pastgrace/test/scene"
)

const (
	volumes = api.KubeletVolumeTeardownBlocked
	// Nothing but the API speaks of a running pod, and of one that has ended.
	runningByAPI = "Undetermined unsafe api"
	endedByAPI   = "Undetermined unknown api"
)

func TestWhichConditionIsBelieved(t *testing.T) {
	safe, longAgo := Condition(volumes, api.Safe, 0), OverdueBy(time.Hour)
	const believed, unconfirmed = "KubeletVolumeTeardownBlocked safe agent", "KubeletVolumeTeardownBlocked unknown agent"
	RunPodTests(t, map[string]PodTest{
		"fresh": Given(longAgo, Condition(volumes, api.Leaky, 15*time.Minute)).
			Want("KubeletVolumeTeardownBlocked leaky agent", "What the agent saw"),
		"fresh within grace": Given(OverdueBy(-time.Second), Condition(api.KubeletDown, api.Unsafe, 0)).
			Want("KubeletDown unsafe agent"),
		"stale": Given(longAgo, Completed, Condition(volumes, api.Safe, 16*time.Minute)).Want(endedByAPI,
			"it is stale", "What the agent saw"),
		"from tomorrow":           Given(Condition(volumes, api.Safe, -24*time.Hour)).Want(runningByAPI, "in the future"),
		"from a minute ahead":     Given(Condition(volumes, api.Safe, -time.Minute)).Want(runningByAPI),
		"older than the delete":   Given(Condition(volumes, api.Safe, 11*time.Minute)).Want(runningByAPI, "older than the delete"),
		"finalizer added since":   Given(safe, Finalizer).Want("KubeletVolumeTeardownBlocked ineffective agent"),
		"on a pod without a node": Given(OnNode(""), Condition(volumes, api.Unsafe, 0)).Want("Undetermined safe api"),

		"safe on a live node":      Given(safe, LeaseRenewed(time.Second)).Want(believed),
		"safe on a silent node":    Given(Unreachable, safe).Want("KubeletUnreachable unsafe api", "has become unreachable"),
		"safe, Lease lapsed":       Given(safe, LeaseRenewed(3*time.Minute)).Want("KubeletUnreachable unsafe api"),
		"safe, Lease or clock off": Given(safe, LeaseRenewed(time.Hour)).Want(runningByAPI, "has become unreachable"),
		"ineffective, silent node": Given(Unreachable, Condition(volumes, api.Ineffective, 0)).
			Want("KubeletUnreachable unsafe api"),
		"leaky on a missing node":  Given(NodeGone, Condition(volumes, api.Leaky, 0)).Want("KubeletUnreachable unsafe api"),
		"node not in the dump":     Given(Dumped, NodeGone, safe).Want(unconfirmed, "was not found"),
		"node's read timed out":    Given(Fails("nodes", cluster.Failed, "timeout"), safe).Want(unconfirmed),
		"nodes closed to the user": Given(Forbidden("nodes"), safe).Want(unconfirmed, "nodes is forbidden"),
		"unsafe on a silent node": Given(Unreachable, Condition(api.KubeletDown, api.Unsafe, 0)).
			Want("KubeletDown unsafe agent"),

		"moving again":            Given(Resolved(0)).Want("Progressing unsafe agent"),
		"moved, then silent":      Given(Unreachable, Resolved(0)).Want("KubeletUnreachable unsafe api"),
		"moved before the delete": Given(Resolved(11 * time.Minute)).Want(runningByAPI),
		"moving in the future":    Given(Resolved(-time.Hour)).Want(runningByAPI),
		"moved, then lost grace":  Given(Resolved(time.Minute), GraceZero).Want("APIServerDeleteIncomplete unsafe api"),

		"garbled message": Given(RawCondition(corev1.ConditionTrue, volumes, "It is safe", 0)).Want(runningByAPI,
			"not in a form"),
		"status Unknown":            Given(RawCondition(corev1.ConditionUnknown, volumes, AgentMessage(api.Safe), 0)).Want(runningByAPI),
		"reason that hides the pod": Given(Condition(api.Progressing, api.Safe, 0)).Want(runningByAPI),
		"reason of the plugin's":    Given(Condition(api.KubeletUnreachable, api.Unsafe, 0)).Want(runningByAPI),
		"command for a reason":      Given(Condition("Run kubectl delete ns shop", api.Unsafe, 0)).Want(runningByAPI, "!delete ns"),
		"reason of a newer agent": Given(Condition("RuntimeOnFire", api.Unsafe, 0)).
			Want("RuntimeOnFire unsafe agent", "Blocker:Unknown"),
	})
}

func TestWhichEventIsBelieved(t *testing.T) {
	says := func(verdict api.Verdict) Change { return AgentEvent("p", volumes, verdict, 0) }
	const (
		unsafe  = "KubeletVolumeTeardownBlocked unsafe agent"
		unknown = "KubeletVolumeTeardownBlocked unknown agent"
	)
	RunPodTests(t, map[string]PodTest{
		"unsafe":              Given(Completed, says(api.Unsafe)).Want(unsafe),
		"safe":                Given(Completed, says(api.Safe)).Want(unknown, "cannot show that the node is clean"),
		"leaky":               Given(Completed, says(api.Leaky)).Want(unknown),
		"ineffective":         Given(Completed, Finalizer, says(api.Ineffective)).Want(unknown),
		"softer than the API": Given(says(api.Unknown)).Want(unsafe),

		"graver than the condition": Given(Condition(volumes, api.Leaky, time.Minute), AgentEvent("p", api.KubeletDown, api.Unsafe, 0)).
			Want("KubeletDown unsafe agent"),
		"softer than the condition": Given(Completed, Condition(volumes, api.Unsafe, time.Minute), says(api.Unknown)).Want(unsafe,
			"its condition"),
		"older than the condition": Given(Condition(volumes, api.Safe, 0), AgentEvent("p", volumes, api.Unsafe, time.Minute)).
			Want("KubeletVolumeTeardownBlocked safe agent"),
		"stuck again after moving": Given(Resolved(time.Minute), says(api.Unsafe)).Want(unsafe),
		"behind one from the future": Given(Completed, says(api.Unsafe), AgentEvent("p", api.KubeletDown, api.Safe, -time.Hour)).
			Want(unsafe),

		"of a former self":  Given(says(api.Unsafe), func(s *Scene) { s.Pod.UID = "new" }).Want(runningByAPI),
		"from another node": Given(says(api.Unsafe), func(s *Scene) { s.Event.ReportingInstance = "other" }).Want(runningByAPI),
		"with the UID alone": Given(says(api.Unsafe),
			func(s *Scene) { s.Event.Namespace, s.Event.InvolvedObject.Namespace = "mine", "mine" }).Want(runningByAPI),
		"from another namespace":  Given(says(api.Unsafe), func(s *Scene) { s.Event.Namespace = api.NodeEventNamespace }).Want(runningByAPI),
		"on its node":             Given(says(api.Unsafe), RegardingNode("node", api.NodeEventNamespace)).Want(unsafe),
		"on its node, safe":       Given(Completed, says(api.Safe), RegardingNode("node", api.NodeEventNamespace)).Want(unknown),
		"on its node, in default": Given(says(api.Unsafe), RegardingNode("node", "default")).Want(runningByAPI),
		"on another node":         Given(says(api.Unsafe), RegardingNode("other", api.NodeEventNamespace)).Want(runningByAPI),
	})
}

func TestStepsAreRebuilt(t *testing.T) {
	const (
		down, incomplete = "KubeletDown unsafe agent", "APIServerDeleteIncomplete unsafe agent"
		deleteAll        = "kubectl -n kube-system delete pod --all --grace-period=0 --force"
	)
	start := func(command string) api.Step {
		return api.Step{Where: api.OnNode, Action: "Start the kubelet", Command: command}
	}
	starts := func(command string) []Change {
		return []Change{Condition(api.KubeletDown, api.Unsafe, 0, start(command))}
	}
	deleteAgain := api.Step{Where: api.OnWorkstation, Action: "Once nothing of the pod runs on its node, delete it again", Command: deleteAll}
	strip := api.Step{
		Where: api.OnWorkstation, Action: "If its owner is gone for good, remove the finalizer; whatever cleanup it guards is skipped",
	}
	RunPodTests(t, map[string]PodTest{
		"as the agent wrote it": Given(starts("systemctl start kubelet.service")...).Want(down, "systemctl start kubelet.service"),
		"with a second command": Given(starts("systemctl start kubelet.service; reboot")...).Want(down,
			"Start the kubelet", "!systemctl", "!reboot"),
		"with a substitution": Given(starts("systemctl start '$(reboot)'")...).Want(down, "!reboot"),
		"of another reason":   Given(Condition(api.KubeletDown, api.Unsafe, 0, deleteAgain)).Want(down, "!delete pod", "!delete it"),
		"about another pod": Given(Condition(api.APIServerDeleteIncomplete, api.Unsafe, 0, deleteAgain)).Want(incomplete,
			"kubectl -n ns delete pod p ", "!kube-system"),
		"removal, by an Event": Given(AgentEvent("p", api.APIServerDeleteIncomplete, api.Safe, 0, deleteAgain)).Want(incomplete,
			"!delete pod", "!delete it"),
		"an Event's own values": Given(AgentEvent("p", api.KubeletDown, api.Unsafe, 0, start("systemctl start evil.service"))).Want(down,
			"Start the kubelet", "!evil"),
		"finalizer, with no proof": Given(Finalizer, Condition(api.APIServerFinalizerPending, api.Ineffective, 0, strip)).
			Want("APIServerFinalizerPending ineffective agent", "!remove the finalizer"),
		"in a summary": Given(RawCondition(corev1.ConditionTrue, api.KubeletDown, "Force delete: unsafe. Now run "+deleteAll, 0)).
			Want(down, "!delete pod"),
		"in a plain Warning": Given(Event("p", "FailedKillPod", "Force delete: safe. Next: "+deleteAll, 0)).Want(runningByAPI,
			"FailedKillPod", "!delete pod", "!: safe"),
	})
}

func TestAConditionGivesItsDateAndItsDecidingCheck(t *testing.T) {
	const writer = "process dd (PID 7) has volume data open for writing"
	note := message.Format(api.Finding{
		ForceDelete: api.Unsafe, Summary: "Stuck", Safety: api.Safety{{Name: api.CheckWriters, Result: api.Found, Detail: writer}},
	})
	f := New(Pod("p"), Completed, RawCondition(corev1.ConditionTrue, volumes, note, time.Minute)).Answer(t, triage.Scope{}).Nodes[0]
	if !f.ObservedAt.Equal(Now.Add(-time.Minute)) || f.Because != writer || len(f.Safety) > 0 {
		t.Errorf("want the condition's date and check, and none of the API's checks, got %+v", f)
	}
	CheckContent(t, f.Finding, []string{"Force delete is unsafe: " + writer})
}
