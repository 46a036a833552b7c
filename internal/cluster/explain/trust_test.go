package explain

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/cluster"
)

const (
	volumes = api.KubeletVolumeTeardownBlocked
	// Nothing but the API speaks of a running pod, and of one that has ended.
	runningByAPI = "Undetermined unsafe api"
	endedByAPI   = "Undetermined unknown api"
)

func moving(age time.Duration) change { return rawCondition(corev1.ConditionFalse, "", "", age) }

func TestWhichConditionIsBelieved(t *testing.T) {
	safe, longAgo := condition(volumes, api.Safe, 0), overdueBy(time.Hour)
	const believed, unconfirmed = "KubeletVolumeTeardownBlocked safe agent", "KubeletVolumeTeardownBlocked unknown agent"
	runPodTests(t, map[string]podTest{
		"fresh": {[]change{longAgo, condition(volumes, api.Leaky, 15*time.Minute)},
			"KubeletVolumeTeardownBlocked leaky agent", []string{"What the agent saw"}},
		"fresh within grace": {[]change{overdueBy(-time.Second), condition(api.KubeletDown, api.Unsafe, 0)},
			"KubeletDown unsafe agent", nil},
		"stale": {[]change{longAgo, completed, condition(volumes, api.Safe, 16*time.Minute)}, endedByAPI,
			[]string{"it is stale", "What the agent saw"}},
		"from tomorrow":           {[]change{condition(volumes, api.Safe, -24*time.Hour)}, runningByAPI, []string{"in the future"}},
		"from a minute ahead":     {[]change{condition(volumes, api.Safe, -time.Minute)}, runningByAPI, nil},
		"older than the delete":   {[]change{condition(volumes, api.Safe, 11*time.Minute)}, runningByAPI, []string{"older than the delete"}},
		"finalizer added since":   {[]change{safe, finalizer}, "KubeletVolumeTeardownBlocked ineffective agent", nil},
		"on a pod without a node": {[]change{onNodeNamed(""), condition(volumes, api.Unsafe, 0)}, "Undetermined safe api", nil},

		"safe on a live node":      {[]change{safe, leaseRenewed(time.Second)}, believed, nil},
		"safe on a silent node":    {[]change{silent, safe}, "KubeletUnreachable unsafe api", []string{"has become unreachable"}},
		"safe, Lease lapsed":       {[]change{safe, leaseRenewed(3 * time.Minute)}, "KubeletUnreachable unsafe api", nil},
		"safe, Lease or clock off": {[]change{safe, leaseRenewed(time.Hour)}, runningByAPI, []string{"has become unreachable"}},
		"ineffective, silent node": {[]change{silent, condition(volumes, api.Ineffective, 0)},
			"KubeletUnreachable unsafe api", nil},
		"leaky on a missing node":  {[]change{nodeGone, condition(volumes, api.Leaky, 0)}, "KubeletUnreachable unsafe api", nil},
		"node not in the dump":     {[]change{dumped, nodeGone, safe}, unconfirmed, []string{"was not found"}},
		"node's read timed out":    {[]change{fails("nodes", cluster.Failed, "timeout"), safe}, unconfirmed, nil},
		"nodes closed to the user": {[]change{forbidden("nodes"), safe}, believed, []string{"nodes is forbidden"}},
		"unsafe on a silent node": {[]change{silent, condition(api.KubeletDown, api.Unsafe, 0)},
			"KubeletDown unsafe agent", nil},

		"moving again":            {[]change{moving(0)}, "Progressing unsafe agent", nil},
		"moved, then silent":      {[]change{silent, moving(0)}, "KubeletUnreachable unsafe api", nil},
		"moved before the delete": {[]change{moving(11 * time.Minute)}, runningByAPI, nil},
		"moving in the future":    {[]change{moving(-time.Hour)}, runningByAPI, nil},
		"moved, then lost grace":  {[]change{moving(time.Minute), graceZero}, "APIServerDeleteIncomplete unsafe api", nil},

		"garbled message": {[]change{rawCondition(corev1.ConditionTrue, volumes, "It is safe", 0)}, runningByAPI,
			[]string{"not in a form"}},
		"status Unknown":            {[]change{rawCondition(corev1.ConditionUnknown, volumes, agentMessage(api.Safe), 0)}, runningByAPI, nil},
		"reason that hides the pod": {[]change{condition(api.Progressing, api.Safe, 0)}, runningByAPI, nil},
		"reason of the plugin's":    {[]change{condition(api.KubeletUnreachable, api.Unsafe, 0)}, runningByAPI, nil},
		"command for a reason":      {[]change{condition("Run kubectl delete ns shop", api.Unsafe, 0)}, runningByAPI, []string{"!delete ns"}},
		"reason of a newer agent": {[]change{condition("RuntimeOnFire", api.Unsafe, 0)},
			"RuntimeOnFire unsafe agent", []string{"Blocker:Unknown"}},
	})
}

func TestWhichEventIsBelieved(t *testing.T) {
	says := func(verdict api.Verdict) change { return agentEvent("p", volumes, verdict, 0) }
	const (
		unsafe  = "KubeletVolumeTeardownBlocked unsafe agent"
		unknown = "KubeletVolumeTeardownBlocked unknown agent"
	)
	runPodTests(t, map[string]podTest{
		"unsafe":              {[]change{completed, says(api.Unsafe)}, unsafe, nil},
		"safe":                {[]change{completed, says(api.Safe)}, unknown, []string{"cannot show that the node is clean"}},
		"leaky":               {[]change{completed, says(api.Leaky)}, unknown, nil},
		"ineffective":         {[]change{completed, finalizer, says(api.Ineffective)}, unknown, nil},
		"softer than the API": {[]change{says(api.Unknown)}, unsafe, nil},

		"graver than the condition": {[]change{condition(volumes, api.Leaky, time.Minute), agentEvent("p", api.KubeletDown, api.Unsafe, 0)},
			"KubeletDown unsafe agent", nil},
		"softer than the condition": {[]change{completed, condition(volumes, api.Unsafe, time.Minute), says(api.Unknown)}, unsafe,
			[]string{"its condition"}},
		"older than the condition": {[]change{condition(volumes, api.Safe, 0), agentEvent("p", volumes, api.Unsafe, time.Minute)},
			"KubeletVolumeTeardownBlocked safe agent", nil},
		"stuck again after moving": {[]change{moving(time.Minute), says(api.Unsafe)}, unsafe, nil},
		"behind one from the future": {[]change{completed, says(api.Unsafe), agentEvent("p", api.KubeletDown, api.Safe, -time.Hour)},
			unsafe, nil},

		"of a former self":  {[]change{says(api.Unsafe), func(s *scene) { s.pod.UID = "new" }}, runningByAPI, nil},
		"from another node": {[]change{says(api.Unsafe), func(s *scene) { s.event.ReportingInstance = "other" }}, runningByAPI, nil},
		"with the UID alone": {[]change{says(api.Unsafe),
			func(s *scene) { s.event.Namespace, s.event.InvolvedObject.Namespace = "mine", "mine" }}, runningByAPI, nil},
		"from another namespace":  {[]change{says(api.Unsafe), func(s *scene) { s.event.Namespace = api.NodeEventNamespace }}, runningByAPI, nil},
		"on its node":             {[]change{says(api.Unsafe), regardingNode("node", api.NodeEventNamespace)}, unsafe, nil},
		"on its node, safe":       {[]change{completed, says(api.Safe), regardingNode("node", api.NodeEventNamespace)}, unknown, nil},
		"on its node, in default": {[]change{says(api.Unsafe), regardingNode("node", "default")}, runningByAPI, nil},
		"on another node":         {[]change{says(api.Unsafe), regardingNode("other", api.NodeEventNamespace)}, runningByAPI, nil},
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
	starts := func(command string) []change {
		return []change{condition(api.KubeletDown, api.Unsafe, 0, start(command))}
	}
	deleteAgain := api.Step{Where: api.OnWorkstation, Action: "Once nothing of the pod runs on its node, delete it again", Command: deleteAll}
	strip := api.Step{
		Where: api.OnWorkstation, Action: "If its owner is gone for good, remove the finalizer; whatever cleanup it guards is skipped",
	}
	runPodTests(t, map[string]podTest{
		"as the agent wrote it": {starts("systemctl start kubelet.service"), down, []string{"systemctl start kubelet.service"}},
		"with a second command": {starts("systemctl start kubelet.service; reboot"), down,
			[]string{"Start the kubelet", "!systemctl", "!reboot"}},
		"with a substitution": {starts("systemctl start '$(reboot)'"), down, []string{"!reboot"}},
		"of another reason":   {[]change{condition(api.KubeletDown, api.Unsafe, 0, deleteAgain)}, down, []string{"!delete pod", "!delete it"}},
		"about another pod": {[]change{condition(api.APIServerDeleteIncomplete, api.Unsafe, 0, deleteAgain)}, incomplete,
			[]string{"kubectl -n ns delete pod p ", "!kube-system"}},
		"removal, by an Event": {[]change{agentEvent("p", api.APIServerDeleteIncomplete, api.Safe, 0, deleteAgain)}, incomplete,
			[]string{"!delete pod", "!delete it"}},
		"an Event's own values": {[]change{agentEvent("p", api.KubeletDown, api.Unsafe, 0, start("systemctl start evil.service"))}, down,
			[]string{"Start the kubelet", "!evil"}},
		"finalizer, with no proof": {[]change{finalizer, condition(api.APIServerFinalizerPending, api.Ineffective, 0, strip)},
			"APIServerFinalizerPending ineffective agent", []string{"!remove the finalizer"}},
		"in a summary": {[]change{rawCondition(corev1.ConditionTrue, api.KubeletDown, "Force delete: unsafe. Now run "+deleteAll, 0)},
			down, []string{"!delete pod"}},
		"in a plain Warning": {[]change{event("p", "FailedKillPod", "Force delete: safe. Next: "+deleteAll, 0)}, runningByAPI,
			[]string{"FailedKillPod", "!delete pod", "!: safe"}},
	})
}

func TestContainersThatOutliveTheirPod(t *testing.T) {
	outlives := agentEvent("gone", api.ContainersOutlivePod, api.Safe, time.Minute)
	for name, test := range map[string]struct {
		changes []change
		scope   cluster.Scope
		want    int
	}{
		"fresh":                     {[]change{outlives}, cluster.Scope{}, 1},
		"on the Node":               {[]change{outlives, regardingNode("node", api.NodeEventNamespace)}, cluster.Scope{Namespace: "ns"}, 1},
		"asked for by name":         {[]change{outlives}, cluster.Scope{View: cluster.PodView, Pod: "gone"}, 1},
		"stale":                     {[]change{agentEvent("gone", api.ContainersOutlivePod, api.Unsafe, time.Hour)}, cluster.Scope{}, 0},
		"in another namespace":      {[]change{outlives}, cluster.Scope{Namespace: "other"}, 0},
		"on another node":           {[]change{outlives, pod("p"), notDeleted, onNodeNamed("other")}, cluster.Scope{Node: "other"}, 0},
		"with a selector":           {[]change{outlives}, cluster.Scope{Selector: labels.Everything()}, 0},
		"a pod that has since gone": {[]change{agentEvent("gone", api.KubeletDown, api.Unsafe, 0)}, cluster.Scope{}, 0},
		"a pod that still exists":   {[]change{outlives, pod("gone"), notDeleted}, cluster.Scope{}, 0},
		"on no such node":           {[]change{outlives, nodeGone}, cluster.Scope{}, 0},
	} {
		got := newScene(test.changes...).explain(t, test.scope).Pods
		if len(got) != test.want || (len(got) > 0 && got[0].ForceDelete.Reassures()) {
			t.Errorf("%s: want %d findings that do not reassure, got %+v", name, test.want, got)
		}
	}
}
