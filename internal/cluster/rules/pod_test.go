package rules_test

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/lifecycle"
	"github.com/pastgrace/pastgrace/internal/triage"
	. "github.com/pastgrace/pastgrace/test/scene"
)

func stopping(age time.Duration) Change {
	return Event("p", lifecycle.KillingReason, "Stopping container app", age)
}

func noGrace(s *Scene) { s.Pod.DeletionGracePeriodSeconds = nil }

func TestPodsFromTheAPIAlone(t *testing.T) {
	RunPodTests(t, map[string]PodTest{
		"within grace": Given(OverdueBy(-time.Hour)).Want("WithinGracePeriod unsafe api"),
		"within grace on a silent node": Given(OverdueBy(-time.Hour), Unreachable).
			Want("WithinGracePeriod unsafe api", "Ready=Unknown"),
		"29s past its deadline": Given(OverdueBy(29 * time.Second)).Want("Progressing unsafe api"),
		"30s past its deadline": Given(OverdueBy(30*time.Second)).
			Want("Undetermined unsafe api", "install the pastgrace agent"),

		"silent node": Given(Unreachable).
			Want("KubeletUnreachable unsafe api", "fenced", "Without --force", "out-of-service=nodeshutdown", "!should remove"),
		"silent node, pod ended":        Given(Unreachable, Completed).Want("KubeletUnreachable unknown api"),
		"silent node, containers ended": Given(Unreachable, Exited, Acknowledged).Want("KubeletUnreachable unsafe api"),
		"failed by a controller":        Given(Unreachable, Phase(corev1.PodFailed)).Want("KubeletUnreachable unsafe api"),
		"node gone": Given(NodeGone).
			Want("KubeletUnreachable unsafe api", "no longer exists", "garbage collection should", "!kubectl taint"),
		"node out of service": Given(Unreachable, OutOfService).
			Want("KubeletUnreachable unsafe api", "garbage collection should", "!kubectl taint"),
		"tainted but Ready": Given(OutOfService).Want("Undetermined unsafe api", "!garbage collection"),
		"tainted and not Ready": Given(NodeReady(corev1.ConditionFalse), OutOfService).
			Want("Undetermined unsafe api", "garbage collection"),
		"Lease expired, still Ready": Given(LeaseRenewed(time.Minute)).
			Want("KubeletUnreachable unsafe api", "not renewed its Lease"),
		"Lease fresh, still Unknown": Given(Unreachable, LeaseRenewed(time.Second)).Want("Undetermined unsafe api"),
		"node reports not Ready": Given(NodeReady(corev1.ConditionFalse)).
			Want("Undetermined unsafe api", "the kubelet's words", "runtime first"),
		"node unseen": Given(Forbidden("nodes")).
			Want("Undetermined unsafe api", "could not be read"),

		"finalizer, grace not yet 0": Given(Completed, Finalizer).
			Want("Undetermined unknown api"),
		"finalizer, grace left out": Given(Completed, Finalizer, noGrace).Want("Undetermined unknown api"),
		"finalizer": Given(Completed, Finalizer, GraceZero).
			Want("APIServerFinalizerPending unknown api", "controller for example.com", "until the node is seen clean", "pastgrace release"),
		"finalizer after a force": Given(Finalizer, GraceZero, Unreachable).
			Want("APIServerFinalizerPending unsafe api", "fenced", "!pastgrace release"),
		"finalizer, never scheduled": Given(Finalizer, GraceZero, OnNode("")).
			Want("APIServerFinalizerPending ineffective api", "release pod/p"),
		"incomplete": Given(Exited, GraceZero).
			Want("APIServerDeleteIncomplete unsafe api", "may start the pod again"),
		"incomplete, never scheduled": Given(GraceZero, OnNode("")).
			Want("APIServerDeleteIncomplete safe api", "!on the node"),

		"pending": Given(Exited, Phase(corev1.PodPending)).
			Want("Undetermined unsafe api", "Pending and Terminating", "postStart"),
		"acknowledged": Given(Exited, Acknowledged).
			Want("Undetermined unknown api", "has seen the delete"),
		"Killing after the delete":  Given(Exited, stopping(10*time.Minute)).Want("Undetermined unknown api"),
		"Killing before the delete": Given(Exited, stopping(time.Hour)).Want("Undetermined unsafe api"),
		"kill failed": Given(Event("p", "FailedKillPod", "the kubelet's error", time.Minute)).
			Want("Undetermined unsafe api", "the kubelet's error"),
	})
}

func TestDecisionsSharedWithTheAgent(t *testing.T) {
	probeFailed := Event("p", lifecycle.KillingReason, "Container app failed liveness probe, will be restarted", time.Minute)
	RunPodTests(t, map[string]PodTest{
		"a probe's Killing acknowledges nothing": Given(Exited, probeFailed).
			Want("Undetermined unsafe api", "may start the pod again"),
		"Killing in the second of the delete": Given(Exited, stopping(10*time.Minute+31*time.Second)).
			Want("Undetermined unknown api"),
		"Lease renewed 29s ago": Given(LeaseRenewed(29 * time.Second)).Want("Undetermined unsafe api"),
		"Lease renewed 30s ago": Given(LeaseRenewed(30 * time.Second)).Want("KubeletUnreachable unsafe api"),
		"grace 0 waits on the API server": Given(GraceZero).
			Want("APIServerDeleteIncomplete unsafe api", "Stage:finalizers", "Name:API server"),
		"no grace field proves nothing": Given(noGrace).Want("Undetermined unsafe api"),
		"finalizers share a culprit": Given(GraceZero, func(s *Scene) { s.Pod.Finalizers = []string{"a", "b"} }).
			Want("APIServerFinalizerPending unsafe api", "Name:a, b", "!pastgrace release"),
	})
}

func TestTheAPIAloneNeverClearsANode(t *testing.T) {
	for name, changes := range map[string][]Change{
		"running": nil, "ended": {Completed}, "acknowledged": {Exited, Acknowledged}, "held": {Completed, GraceZero, Finalizer},
	} {
		f := New(append([]Change{Pod("p")}, changes...)...).Answer(t, triage.Scope{}).Nodes[0]
		if len(f.Safety) != len(api.CheckNames()) || f.ForceDelete != f.Safety.Verdict(false) || f.ForceDelete.Reassures() {
			t.Errorf("%s: want every check and the verdict that follows from them, got %s from %+v", name, f.ForceDelete, f.Safety)
		}
	}
}
