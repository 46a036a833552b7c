package explain

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/lifecycle"
)

func stopping(age time.Duration) change {
	return event("p", lifecycle.KillingReason, "Stopping container app", age)
}

func noGrace(s *scene) { s.pod.DeletionGracePeriodSeconds = nil }

func TestPodsFromTheAPIAlone(t *testing.T) {
	runPodTests(t, map[string]podTest{
		"within grace": {[]change{overdueBy(-time.Hour)}, "WithinGracePeriod unsafe api", nil},
		"within grace on a silent node": {[]change{overdueBy(-time.Hour), silent},
			"WithinGracePeriod unsafe api", []string{"Ready=Unknown"}},
		"29s past its deadline": {[]change{overdueBy(29 * time.Second)}, "Progressing unsafe api", nil},
		"30s past its deadline": {[]change{overdueBy(30 * time.Second)},
			"Undetermined unsafe api", []string{"install the pastgrace agent"}},

		"silent node": {[]change{silent},
			"KubeletUnreachable unsafe api", []string{"fenced", "Without --force", "out-of-service=nodeshutdown", "!should remove"}},
		"silent node, pod ended":        {[]change{silent, completed}, "KubeletUnreachable unknown api", nil},
		"silent node, containers ended": {[]change{silent, exited, acknowledged}, "KubeletUnreachable unsafe api", nil},
		"failed by a controller":        {[]change{silent, phase(corev1.PodFailed)}, "KubeletUnreachable unsafe api", nil},
		"node gone": {[]change{nodeGone},
			"KubeletUnreachable unsafe api", []string{"no longer exists", "garbage collection should", "!kubectl taint"}},
		"node out of service": {[]change{silent, outOfService},
			"KubeletUnreachable unsafe api", []string{"garbage collection should", "!kubectl taint"}},
		"tainted but Ready": {[]change{outOfService}, "Undetermined unsafe api", []string{"!garbage collection"}},
		"tainted and not Ready": {[]change{nodeReady(corev1.ConditionFalse), outOfService},
			"Undetermined unsafe api", []string{"garbage collection"}},
		"Lease expired, still Ready": {[]change{leaseRenewed(time.Minute)},
			"KubeletUnreachable unsafe api", []string{"not renewed its Lease"}},
		"Lease fresh, still Unknown": {[]change{silent, leaseRenewed(time.Second)}, "Undetermined unsafe api", nil},
		"node reports not Ready": {[]change{nodeReady(corev1.ConditionFalse)},
			"Undetermined unsafe api", []string{"the kubelet's words", "runtime first"}},
		"node unseen": {[]change{forbidden("nodes")},
			"Undetermined unsafe api", []string{"could not be read"}},

		"finalizer, grace not yet 0": {[]change{completed, finalizer},
			"Undetermined unknown api", []string{"final delete has not landed"}},
		"finalizer, grace left out": {[]change{completed, finalizer, noGrace}, "Undetermined unknown api", nil},
		"finalizer": {[]change{completed, finalizer, graceZero},
			"APIServerFinalizerPending unknown api", []string{"controller for example.com", "!patch"}},
		"finalizer after a force": {[]change{finalizer, graceZero, silent},
			"APIServerFinalizerPending unsafe api", []string{"fenced", "!patch"}},
		"finalizer, never scheduled": {[]change{finalizer, graceZero, onNodeNamed("")},
			"APIServerFinalizerPending ineffective api", []string{"patch pod p"}},
		"incomplete": {[]change{exited, graceZero},
			"APIServerDeleteIncomplete unsafe api", []string{"may start the pod again"}},
		"incomplete, never scheduled": {[]change{graceZero, onNodeNamed("")},
			"APIServerDeleteIncomplete safe api", []string{"!on the node"}},

		"pending": {[]change{exited, phase(corev1.PodPending)},
			"Undetermined unsafe api", []string{"Pending and Terminating", "postStart"}},
		"acknowledged": {[]change{exited, acknowledged},
			"Undetermined unknown api", []string{"has seen the delete"}},
		"Killing after the delete":  {[]change{exited, stopping(10 * time.Minute)}, "Undetermined unknown api", nil},
		"Killing before the delete": {[]change{exited, stopping(time.Hour)}, "Undetermined unsafe api", nil},
		"kill failed": {[]change{event("p", "FailedKillPod", "the kubelet's error", time.Minute)},
			"Undetermined unsafe api", []string{"the kubelet's error"}},
	})
}

func TestDecisionsSharedWithTheAgent(t *testing.T) {
	probeFailed := event("p", lifecycle.KillingReason, "Container app failed liveness probe, will be restarted", time.Minute)
	runPodTests(t, map[string]podTest{
		"a probe's Killing acknowledges nothing": {[]change{exited, probeFailed},
			"Undetermined unsafe api", []string{"may start the pod again"}},
		"Killing in the second of the delete": {[]change{exited, stopping(10*time.Minute + 31*time.Second)},
			"Undetermined unknown api", nil},
		"Lease renewed 29s ago": {[]change{leaseRenewed(29 * time.Second)}, "Undetermined unsafe api", nil},
		"Lease renewed 30s ago": {[]change{leaseRenewed(30 * time.Second)}, "KubeletUnreachable unsafe api", nil},
		"grace 0 waits on the API server": {[]change{graceZero},
			"APIServerDeleteIncomplete unsafe api", []string{"Stage:finalizers", "Name:API server"}},
		"no grace field proves nothing": {[]change{noGrace}, "Undetermined unsafe api", nil},
		"finalizers share a culprit": {[]change{graceZero, func(s *scene) { s.pod.Finalizers = []string{"a", "b"} }},
			"APIServerFinalizerPending unsafe api", []string{"Finalizers a, b hold the pod", "Name:a, b", "!patch"}},
	})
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
	answer := newScene(changes...).explain(t, cluster.Scope{})

	var got []string
	for _, problem := range Problems(answer.Pods) {
		got = append(got, fmt.Sprint(len(problem), " ", problem[0].Reason, " ", problem[0].ForceDelete, " ", problem.Nodes()))
	}
	want := []string{
		"200 KubeletDown unsafe [node]", "2 APIServerFinalizerPending unsafe [a b]", "1 Undetermined unsafe [a]", "1 Undetermined unsafe [b]",
	}
	if diff := cmp.Diff(want, got); diff != "" || answer.Moving != 1 {
		t.Errorf("moving: %d; problems (-want +got):\n%s", answer.Moving, diff)
	}
}

func TestAGapNeverReadsAsNothingStuck(t *testing.T) {
	gap := errors.New("forbidden")
	withGap := func(changes ...change) (*Answer, error) {
		snapshot := newScene(changes...).snapshot(cluster.Scope{}, Needs)
		snapshot.Gap = gap
		return Explain(snapshot)
	}
	if _, err := withGap(); !errors.Is(err, gap) {
		t.Errorf("with nothing stuck: got %v, want the gap", err)
	}
	if answer, err := withGap(pod("p")); err != nil || !answer.Blocked() {
		t.Errorf("the gap hid a stuck pod: %v", err)
	}
}
