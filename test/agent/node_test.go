//go:build integration

package agent

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/test/simnode"
)

func TestRuntimeStopsAndComesBack(t *testing.T) {
	node := newNode(t)
	pod := leaveAt(api.StageContainers, node.Run("graceful"))
	agent := node.StartAgent(impatient)

	node.Runtime.Stop()
	awaitCondition(t, pod, api.RuntimeDown, api.Unsafe)
	node.Runtime.Start()
	if record := awaitRecord(t, agent, "resolved", pod); record.Outcome != "resumed" {
		t.Errorf("logged %+v", record)
	}
	simnode.Await(t, "the condition to turn False", func() bool { return pod.Condition().Status == corev1.ConditionFalse })
	awaitReported(t, node.Run("db").Stick())
}

func TestRuntimeRestartChangesNoFinding(t *testing.T) {
	node := newNode(t)
	graceful, stuck := leaveAt(api.StageContainers, node.Run("graceful")), node.Run("db").Stick()
	agent := node.StartAgent("--stuck-after=20s")
	awaitReported(t, stuck)

	node.Runtime.Stop()
	simnode.Await(t, "the agent to miss the runtime", func() bool { return len(agent.Records("source failed")) > 0 })
	node.Runtime.Start()
	simnode.Await(t, "the agent to find it again", func() bool { return len(agent.Records("source recovered")) > 0 })
	agent.AwaitPasses(2)
	wantUntouched(t, graceful)
	wantRequests(t, node, 2, simnode.Request.IsAcceptedWrite)
	if records := agent.Records("resolved"); len(records) > 0 {
		t.Errorf("the restart closed a finding: %+v", records)
	}
}

func TestRuntimeHangs(t *testing.T) {
	node := newNode(t)
	pod := leaveAt(api.StageContainers, node.Run("graceful"))
	node.Runtime.Inject(simnode.Hang())
	agent := node.StartAgent(impatient)

	wantText(t, awaitCondition(t, pod, api.RuntimeUnresponsive, api.Unsafe).Message, "containerd")
	agent.Get("/healthz")
}

// The agent cannot tell whose fault a reply is that it cannot read. It must
// neither accuse the runtime nor take the node for clean.
func TestRuntimeRepliesCannotBeRead(t *testing.T) {
	t.Parallel()
	for name, fault := range map[string]simnode.RuntimeFault{"malformed": simnode.Garble().On("ListContainers"), "too large": simnode.Inflate(21 << 20)} {
		t.Run(name, func(t *testing.T) {
			node := newNode(t)
			pod := leaveAt(api.StageFinalizers, node.Run("finalized", finalizer))
			node.Runtime.Inject(fault)
			agent := node.StartAgent(impatient)

			awaitCondition(t, pod, api.APIServerFinalizerPending, api.Unknown)
			wantUnseen(t, awaitRecord(t, agent, "finding", pod).Finding, api.SourceCRI)
			node.Runtime.Inject(nil)
			simnode.Await(t, "a better verdict", func() bool { return agent.Metric("pastgrace_pod_stuck_info", `force_delete="ineffective"`) == 1 })
		})
	}
}

func TestRuntimeRepliesAreLarge(t *testing.T) {
	node := newNode(t)
	pod := leaveAt(api.StageFinalizers, node.Run("finalized", finalizer))
	node.Runtime.Inject(simnode.Inflate(5 << 20)) // gRPC's default limit is 4 MiB
	node.StartAgent(impatient)
	awaitCondition(t, pod, api.APIServerFinalizerPending, api.Ineffective)
}

func TestReadsHangForGood(t *testing.T) {
	const hung = 20
	node := newNode(t)
	for i := range hung {
		pod := node.Run(fmt.Sprint("hung-", i))
		node.Host.HangReads(pod.VolumeData())
		leaveAt(api.StageVolumes, pod)
	}
	pod := node.Run("db").Stick()
	agent := node.StartAgent(impatient)

	awaitReported(t, pod)
	wantUnseen(t, awaitRecord(t, agent, "finding", pod).Finding, api.SourceKubeletRoot)
	simnode.Await(t, "the agent to start no more reads", func() bool {
		return agent.Metric("pastgrace_source_duration_seconds", `source="kubelet-root"`) < 1
	})
	agent.AwaitPasses(1)
	agent.Get("/healthz")
	wantMetric(t, agent, 1, "pastgrace_source_success", `source="cri"`)
	if threads := agent.Metric("go_threads"); threads > 2*hung {
		t.Errorf("the agent has %v threads", threads)
	}
	for _, record := range agent.Records("finding") {
		if f := record.Finding; strings.HasPrefix(f.Name, "hung-") && f.ForceDelete != api.Unsafe {
			t.Errorf("the volume of %s is still mounted, yet a force delete is %s", f.Name, f.ForceDelete)
		}
	}
}

func wantUnseen(t *testing.T, f api.Finding, source api.Source) {
	t.Helper()
	if !slices.ContainsFunc(f.Unseen, func(u api.Unseen) bool { return u.Source == source }) {
		t.Errorf("want %s unseen, got %+v", source, f.Unseen)
	}
}
