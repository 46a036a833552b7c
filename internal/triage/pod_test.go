package triage

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/message"
)

var now = time.Date(2026, 5, 4, 12, 0, 0, 0, time.UTC)

func ago(d time.Duration) metav1.Time { return metav1.NewTime(now.Add(-d)) }

// scene is a snapshot under construction. It starts with one Ready node.
type scene struct {
	*Snapshot
	pod *corev1.Pod
}

type change func(*scene)

func newScene(changes ...change) *scene {
	s := &scene{Snapshot: NewSnapshot()}
	s.Clock.Now = now
	for _, apply := range append([]change{nodeReady(corev1.ConditionTrue)}, changes...) {
		apply(s)
	}
	return s
}

// pod adds a running pod, ten minutes past its deadline. Later changes apply to it.
func pod(name string) change {
	return func(s *scene) {
		s.pod = &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{
				Namespace: "ns", Name: name, UID: types.UID("uid-" + name), Generation: 2,
				DeletionTimestamp: new(ago(10 * time.Minute)), DeletionGracePeriodSeconds: new(int64(30)),
			},
			Spec: corev1.PodSpec{NodeName: "node"},
			Status: corev1.PodStatus{Phase: corev1.PodRunning, ContainerStatuses: []corev1.ContainerStatus{
				{Name: "app", State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{}}},
			}},
		}
		s.Pods, s.PodsSeen = append(s.Pods, s.pod), s.PodsSeen+1
	}
}

func nodeReady(status corev1.ConditionStatus) change {
	return func(s *scene) {
		s.Nodes["node"] = Node{Object: &corev1.Node{Status: corev1.NodeStatus{Conditions: []corev1.NodeCondition{
			{Type: corev1.NodeReady, Status: status, LastTransitionTime: ago(time.Hour), Message: "the kubelet's words"},
		}}}}
	}
}

var silent = nodeReady(corev1.ConditionUnknown)

func nodeGone(s *scene) { s.Nodes["node"] = Node{Gone: true} }

func nodeUnseen(s *scene) { delete(s.Nodes, "node") }

func outOfService(s *scene) {
	s.Nodes["node"].Object.Spec.Taints = []corev1.Taint{{Key: corev1.TaintNodeOutOfService}}
}

func leaseRenewed(age time.Duration) change {
	return func(s *scene) {
		s.Nodes["node"] = Node{Object: s.Nodes["node"].Object, LeaseRenewed: now.Add(-age), LeaseExpires: now.Add(40*time.Second - age)}
	}
}

func overdueBy(d time.Duration) change {
	return func(s *scene) { s.pod.DeletionTimestamp = new(ago(d)) }
}

func graceZero(s *scene) { s.pod.DeletionGracePeriodSeconds = new(int64(0)) }

func finalizer(s *scene) { s.pod.Finalizers = []string{"example.com/hold"} }

func onNodeNamed(name string) change { return func(s *scene) { s.pod.Spec.NodeName = name } }

func acknowledged(s *scene) { s.pod.Status.ObservedGeneration = 2 }

func exited(s *scene) {
	s.pod.Status.ContainerStatuses[0].State = corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{Reason: "Completed"}}
}

func phase(p corev1.PodPhase) change { return func(s *scene) { s.pod.Status.Phase = p } }

func completed(s *scene) {
	exited(s)
	s.pod.Status.Phase = corev1.PodSucceeded
}

func agentMessage(verdict api.Verdict, command string) string {
	return message.Format(api.Finding{ForceDelete: verdict, Summary: "What the agent saw", NextSteps: []api.Step{
		{Where: api.OnNode, Action: "Start the kubelet", Command: command},
	}})
}

func rawCondition(status corev1.ConditionStatus, reason api.Reason, words string, age time.Duration) change {
	return func(s *scene) {
		s.pod.Status.Conditions = []corev1.PodCondition{{
			Type: api.ConditionType, Status: status, Reason: string(reason), Message: words,
			LastProbeTime: ago(age), LastTransitionTime: ago(age + time.Hour),
		}}
	}
}

func condition(reason api.Reason, verdict api.Verdict, age time.Duration) change {
	return rawCondition(corev1.ConditionTrue, reason, agentMessage(verdict, ""), age)
}

func agentEvent(name string, reason api.Reason, verdict api.Verdict, age time.Duration) change {
	return func(s *scene) {
		s.Events = append(s.Events, Event{
			Pod: corev1.ObjectReference{Namespace: "ns", Name: name, UID: types.UID("uid-" + name)}, Node: "node",
			Reason: string(reason), Message: agentMessage(verdict, ""), FromAgent: true, Warning: true, First: now.Add(-time.Hour), Last: now.Add(-age),
		})
	}
}

func kubeletEvent(reason string, age time.Duration) change {
	return func(s *scene) {
		s.Events = append(s.Events, Event{Pod: corev1.ObjectReference{UID: s.pod.UID}, Reason: reason, Message: "the kubelet's error", Last: now.Add(-age)})
	}
}

func (s *scene) judge(t *testing.T, scope Scope) *Report {
	t.Helper()
	scope.StuckAfter = DefaultStuckAfter
	report, err := Judge(s.Snapshot, scope)
	if err != nil {
		t.Fatal(err)
	}
	return report
}

// checkWords wants each text in the finding or, after a "!", not in it.
func checkWords(t *testing.T, finding api.Finding, texts []string) {
	t.Helper()
	all := fmt.Sprintf("%+v", finding)
	for _, words := range texts {
		if words, banned := strings.CutPrefix(words, "!"); strings.Contains(all, words) == banned {
			t.Errorf("%q: want present=%t in %s", words, !banned, all)
		}
	}
}

func TestPodFindings(t *testing.T) {
	const volumes = api.KubeletVolumeTeardownBlocked
	for name, test := range map[string]struct {
		changes []change
		want    string // reason, verdict and origin
		words   []string
	}{
		"within grace":                  {[]change{overdueBy(-time.Hour)}, "WithinGracePeriod unsafe api", nil},
		"within grace on a silent node": {[]change{overdueBy(-time.Hour), silent}, "WithinGracePeriod unsafe api", []string{"Ready=Unknown"}},
		"29s past its deadline":         {[]change{overdueBy(29 * time.Second)}, "Progressing unsafe api", nil},
		"30s past its deadline":         {[]change{overdueBy(30 * time.Second)}, "Undetermined unsafe api", []string{"install the pastgrace agent"}},

		"silent node":                   {[]change{silent}, "KubeletUnreachable unsafe api", []string{"fenced", "Without --force", "out-of-service=nodeshutdown", "!should remove"}},
		"silent node, pod ended":        {[]change{silent, completed}, "KubeletUnreachable unknown api", nil},
		"silent node, containers ended": {[]change{silent, exited, acknowledged}, "KubeletUnreachable unsafe api", nil},
		"failed by a controller":        {[]change{silent, phase(corev1.PodFailed)}, "KubeletUnreachable unsafe api", nil},
		"node gone":                     {[]change{nodeGone}, "KubeletUnreachable unsafe api", []string{"no longer exists", "garbage collection should", "!kubectl taint"}},
		"node out of service":           {[]change{silent, outOfService}, "KubeletUnreachable unsafe api", []string{"garbage collection should", "!kubectl taint"}},
		"tainted but Ready":             {[]change{outOfService}, "Undetermined unsafe api", []string{"!garbage collection"}},
		"tainted and not Ready":         {[]change{nodeReady(corev1.ConditionFalse), outOfService}, "Undetermined unsafe api", []string{"garbage collection"}},
		"Lease expired, still Ready":    {[]change{leaseRenewed(time.Minute)}, "KubeletUnreachable unsafe api", []string{"not renewed its Lease"}},
		"Lease fresh, still Unknown":    {[]change{silent, leaseRenewed(time.Second)}, "Undetermined unsafe api", nil},
		"node reports not Ready":        {[]change{nodeReady(corev1.ConditionFalse)}, "Undetermined unsafe api", []string{"the kubelet's words", "runtime first"}},
		"node unseen":                   {[]change{nodeUnseen}, "Undetermined unsafe api", []string{"could not be read"}},

		"finalizer, grace not yet 0":  {[]change{completed, finalizer}, "Undetermined unknown api", []string{"final delete has not landed"}},
		"finalizer, grace left out":   {[]change{completed, finalizer, func(s *scene) { s.pod.DeletionGracePeriodSeconds = nil }}, "Undetermined unknown api", nil},
		"finalizer":                   {[]change{completed, finalizer, graceZero}, "APIServerFinalizerPending unknown api", []string{"controller for example.com", "!patch"}},
		"finalizer after a force":     {[]change{finalizer, graceZero, silent}, "APIServerFinalizerPending unsafe api", []string{"fenced", "!patch"}},
		"finalizer, never scheduled":  {[]change{finalizer, graceZero, onNodeNamed("")}, "APIServerFinalizerPending ineffective api", []string{"patch pod/p"}},
		"incomplete":                  {[]change{exited, graceZero}, "APIServerDeleteIncomplete unsafe api", []string{"may start the pod again"}},
		"incomplete, never scheduled": {[]change{graceZero, onNodeNamed("")}, "APIServerDeleteIncomplete safe api", []string{"!crictl"}},

		"pending":                   {[]change{exited, phase(corev1.PodPending)}, "Undetermined unsafe api", []string{"Pending and Terminating", "postStart"}},
		"acknowledged":              {[]change{exited, acknowledged}, "Undetermined unknown api", []string{"has seen the delete"}},
		"Killing after the delete":  {[]change{exited, kubeletEvent(KillingReason, 10*time.Minute)}, "Undetermined unknown api", nil},
		"Killing before the delete": {[]change{exited, kubeletEvent(KillingReason, time.Hour)}, "Undetermined unsafe api", nil},
		"kill failed":               {[]change{kubeletEvent("FailedKillPod", time.Minute)}, "Undetermined unsafe api", []string{"the kubelet's error"}},

		"fresh condition":           {[]change{condition(volumes, api.Leaky, 15*time.Minute)}, "KubeletVolumeTeardownBlocked leaky agent", []string{"What the agent saw"}},
		"fresh within grace":        {[]change{overdueBy(-time.Hour), condition(api.KubeletDown, api.Unsafe, 0)}, "KubeletDown unsafe agent", nil},
		"stale condition":           {[]change{completed, condition(volumes, api.Safe, 16*time.Minute)}, "Undetermined unknown api", []string{"it is stale", "What the agent saw"}},
		"condition from the future": {[]change{condition(volumes, api.Safe, -24*time.Hour)}, "Undetermined unsafe api", nil},
		"safe on a silent node":     {[]change{silent, condition(volumes, api.Safe, 0)}, "KubeletUnreachable unsafe api", []string{"has gone silent"}},
		"leaky on a missing node":   {[]change{nodeGone, condition(volumes, api.Leaky, 0)}, "KubeletUnreachable unsafe api", nil},
		"unsafe on a silent node":   {[]change{silent, condition(api.KubeletDown, api.Unsafe, 0)}, "KubeletDown unsafe agent", nil},
		"moving again":              {[]change{rawCondition(corev1.ConditionFalse, "", "", 0)}, "Progressing unsafe agent", nil},
		"moved, then silent":        {[]change{silent, rawCondition(corev1.ConditionFalse, "", "", 0)}, "KubeletUnreachable unsafe api", nil},
		"garbled message":           {[]change{rawCondition(corev1.ConditionTrue, volumes, "It is safe", 0)}, "Undetermined unsafe api", []string{"not in a form"}},
		"reason that hides the pod": {[]change{condition(api.Progressing, api.Safe, 0)}, "Undetermined unsafe api", nil},
		"reason of a newer agent":   {[]change{condition("RuntimeOnFire", api.Unsafe, 0)}, "RuntimeOnFire unsafe agent", []string{"Blocker:Unknown"}},

		"Event only":             {[]change{graceZero, agentEvent("p", api.APIServerDeleteIncomplete, api.Safe, 0)}, "APIServerDeleteIncomplete safe agent", nil},
		"Event newer":            {[]change{condition(volumes, api.Leaky, time.Minute), agentEvent("p", api.KubeletDown, api.Unsafe, 0)}, "KubeletDown unsafe agent", nil},
		"Event with no news":     {[]change{condition(volumes, api.Leaky, time.Minute), agentEvent("p", volumes, api.Leaky, 0)}, "KubeletVolumeTeardownBlocked leaky agent", []string{"its condition"}},
		"Event older":            {[]change{condition(volumes, api.Unsafe, 0), agentEvent("p", volumes, api.Safe, time.Minute)}, "KubeletVolumeTeardownBlocked unsafe agent", nil},
		"Event of a former self": {[]change{agentEvent("p", volumes, api.Safe, 0), func(s *scene) { s.pod.UID = "new" }}, "Undetermined unsafe api", nil},
	} {
		t.Run(name, func(t *testing.T) {
			findings := newScene(append([]change{pod("p")}, test.changes...)...).judge(t, Scope{Moving: true}).Findings()
			if len(findings) != 1 {
				t.Fatalf("want one finding, got %+v", findings)
			}
			f := findings[0]
			if got := fmt.Sprint(f.Reason, " ", f.ForceDelete, " ", f.Origin); got != test.want {
				t.Errorf("got %s, want %s", got, test.want)
			}
			checkWords(t, f, test.words)
		})
	}
}

func TestOnlyCatalogueCommandsBecomeSteps(t *testing.T) {
	for command, wantKept := range map[string]bool{
		"systemctl start kubelet.service":  true,
		"systemctl start kubelet; reboot":  false,
		"systemctl start $(reboot)":        false,
		"lsattr -Ra 'a'; reboot; echo 'b'": false,
		"reboot":                           false,
	} {
		s := newScene(pod("p"), rawCondition(corev1.ConditionTrue, api.KubeletDown, agentMessage(api.Unsafe, command), 0))
		if got := s.judge(t, Scope{}).Pods[0].NextSteps[0].Command; (got == command) != wantKept || !wantKept && got != "" {
			t.Errorf("%q: got %q, want kept=%t", command, got, wantKept)
		}
	}
}

func TestGhosts(t *testing.T) {
	ghost := func(age time.Duration) change {
		return agentEvent("gone", api.ContainersOutlivePod, api.Unsafe, age)
	}
	for name, test := range map[string]struct {
		event change
		scope Scope
		want  int
	}{
		"fresh":                     {ghost(time.Minute), Scope{}, 1},
		"asked for by name":         {ghost(time.Minute), Scope{View: PodView, Pod: "gone"}, 1},
		"stale":                     {ghost(20 * time.Minute), Scope{}, 0},
		"in another namespace":      {ghost(time.Minute), Scope{Namespace: "other"}, 0},
		"on another node":           {ghost(time.Minute), Scope{Node: "other"}, 0},
		"with a selector":           {ghost(time.Minute), Scope{Selector: labels.Everything()}, 0},
		"a pod that has since gone": {agentEvent("gone", api.KubeletDown, api.Unsafe, time.Minute), Scope{}, 0},
	} {
		if got := newScene(test.event).judge(t, test.scope).Pods; len(got) != test.want {
			t.Errorf("%s: want %d findings, got %+v", name, test.want, got)
		}
	}
}

func TestEventsSpeakOnlyOfTheirOwnNamespace(t *testing.T) {
	for namespace, want := range map[string]bool{api.NodeEventNamespace: true, "default": false} {
		_, got := NewEvent(&corev1.Event{
			ObjectMeta: metav1.ObjectMeta{Namespace: namespace}, ReportingController: api.EventController,
			InvolvedObject: corev1.ObjectReference{Kind: "Node"}, Related: &corev1.ObjectReference{Kind: "Pod", Namespace: "ns"},
		})
		if got != want {
			t.Errorf("a Node's Event in %s: used=%t, want %t", namespace, got, want)
		}
	}
}

func TestProblemsGroupByCause(t *testing.T) {
	changes := []change{silent}
	for i := range 199 {
		changes = append(changes, pod(fmt.Sprint("behind-", i)))
	}
	changes = append(changes,
		pod("explained"), condition(api.KubeletDown, api.Unsafe, 0),
		pod("held-a"), completed, graceZero, finalizer, onNodeNamed("a"),
		pod("held-b"), graceZero, finalizer, onNodeNamed("b"),
		pod("unclear-a"), onNodeNamed("a"),
		pod("unclear-b"), onNodeNamed("b"),
		pod("patient"), overdueBy(-time.Hour))
	report := newScene(changes...).judge(t, Scope{})

	var got []string
	for _, problem := range Problems(report.Pods) {
		got = append(got, fmt.Sprint(len(problem), " ", problem[0].Reason, " ", problem[0].ForceDelete, " ", problem.Nodes()))
	}
	want := []string{"200 KubeletDown unsafe [node]", "2 APIServerFinalizerPending unsafe [a b]", "1 Undetermined unsafe [a]", "1 Undetermined unsafe [b]"}
	if diff := cmp.Diff(want, got); diff != "" || report.Moving != 1 {
		t.Errorf("moving: %d; problems (-want +got):\n%s", report.Moving, diff)
	}
}

func TestAGapNeverReadsAsNothingStuck(t *testing.T) {
	gap := errors.New("forbidden")
	withGap := func(s *scene) { s.Gap = gap }
	if _, err := Judge(newScene(withGap).Snapshot, Scope{}); !errors.Is(err, gap) {
		t.Errorf("with nothing stuck: got %v, want the gap", err)
	}
	if !newScene(withGap, pod("p")).judge(t, Scope{}).Blocked() {
		t.Error("the gap hid a stuck pod")
	}
}
