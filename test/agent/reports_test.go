//go:build integration

package agent

import (
	"fmt"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	runtimeapi "k8s.io/cri-api/pkg/apis/runtime/v1"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/test/simnode"
)

func TestStuckPodGetsConditionEventMetricsAndLog(t *testing.T) {
	node := newNode(t)
	agent := node.StartAgent(impatient)
	pod := node.Run("db").Stick()

	condition, event := awaitReported(t, pod)
	wantText(t, condition.Message, simnode.Command, pod.PID().String(), "rpc_wait_bit_killable")
	if event.Message != condition.Message || event.ReportingInstance != node.Name || event.InvolvedObject.Name != pod.Name {
		t.Errorf("the Event %+v does not match the condition %+v", event, condition)
	}
	if f := awaitRecord(t, agent, "finding", pod).Finding; f.Node != node.Name || f.Blocker != api.BlockerRuntime || f.Culprit.PID != pod.PID() || f.Since.IsZero() {
		t.Errorf("logged %+v", f)
	}
	agent.AwaitPasses(quietPasses)
	wantRequests(t, node, 2, simnode.Request.IsAcceptedWrite)
	wantMetric(t, agent, 1, "pastgrace_stuck_pods")
	wantMetric(t, agent, 1, "pastgrace_stuck_pods", `blocker="Runtime"`, `reason="RuntimeProcessUnkillable"`, `node="`+node.Name+`"`)
	wantMetric(t, agent, 1, "pastgrace_pod_stuck_info", `pod="db"`, `force_delete="unsafe"`)
	wantMetric(t, agent, 1, "pastgrace_source_success", `source="cri"`)
	if records := agent.Records("finding"); len(records) != 1 {
		t.Errorf("want one record of an unchanged finding, got %+v", records)
	}

	pod.TearDown()
	if record := awaitRecord(t, agent, "resolved", pod); record.DurationSeconds < 2 || record.Outcome != "deleted" && record.Outcome != "resumed" {
		t.Errorf("logged %+v", record)
	}
	simnode.Await(t, "the teardown to be counted", func() bool {
		return agent.Metric("pastgrace_teardown_duration_seconds_count") == 1 && agent.Metric("pastgrace_pod_stuck_info") == 0
	})
	wantMetric(t, agent, 0, "pastgrace_stuck_pods")
}

func TestEachPodGetsItsOwnAnswer(t *testing.T) {
	node := newNode(t)
	finalized := leaveAt(api.StageFinalizers, node.Run("finalized", finalizer))
	mounted := leaveAt(api.StageVolumes, node.Run("mounted"))
	graceful := leaveAt(api.StageContainers, node.Run("graceful"))
	running := node.Run("running")
	node.StartAgent(impatient)

	wantText(t, awaitCondition(t, finalized, api.APIServerFinalizerPending, api.Ineffective).Message, finalizer)
	wantText(t, awaitCondition(t, mounted, api.KubeletVolumeTeardownBlocked, api.Unsafe).Message, simnode.Driver)
	awaitOneEvent(t, finalized.Events, api.APIServerFinalizerPending, api.Ineffective)
	awaitOneEvent(t, mounted.Events, api.KubeletVolumeTeardownBlocked, api.Unsafe)
	wantUntouched(t, graceful)
	wantUntouched(t, running)
}

func TestHealthyDeleteLeavesNothing(t *testing.T) {
	node := newNode(t)
	pod := node.Run("web")
	agent := node.StartAgent()
	pod.Delete(30)
	for _, stage := range []api.Stage{api.StageContainers, api.StageVolumes, api.StageFinalDelete} {
		pod.TearDownUntil(stage)
		agent.AwaitPasses(1)
	}
	pod.TearDown()

	simnode.Await(t, "the teardown to be counted", func() bool { return agent.Metric("pastgrace_teardown_duration_seconds_count") == 1 })
	wantRequests(t, node, 0, simnode.Request.IsPodWrite)
	if records := append(agent.Records("finding"), agent.Records("resolved")...); len(records) > 0 {
		t.Errorf("logged %+v", records)
	}
}

// loseGrace leaves a pod as an API server does that dies in the middle of the final delete.
func loseGrace(pod *corev1.Pod) {
	pod.DeletionTimestamp, pod.DeletionGracePeriodSeconds = new(metav1.Now()), new(int64(0))
}

func TestIncompleteDeleteGetsOnlyTheEventAndSurvives(t *testing.T) {
	node := newNode(t)
	pod := leaveAt(api.StageFinalDelete, node.Run("half-deleted"))
	pod.Rewrite(loseGrace)
	agent := node.StartAgent(impatient)

	awaitOneEvent(t, pod.Events, api.APIServerDeleteIncomplete, api.Safe)
	awaitFindingInReport(t, node, pod, api.APIServerDeleteIncomplete)
	agent.AwaitPasses(quietPasses)
	// The admission policy would refuse a patch, so the pod's survival alone proves little.
	wantRequests(t, node, 0, simnode.Request.IsConditionWrite)
	if pod.Object() == nil {
		t.Error("the pod is gone")
	}
}

func TestTerminatingNamespaceGetsOneEventOnTheNode(t *testing.T) {
	node := newNode(t)
	var pods []*simnode.Pod
	for i := range 3 {
		pods = append(pods, node.Run(fmt.Sprint("db-", i)).Stick())
	}
	simnode.Must(t, cluster.Core.Namespaces().Delete(t.Context(), node.Namespace, metav1.DeleteOptions{}))
	agent := node.StartAgent(impatient)

	for _, pod := range pods {
		awaitCondition(t, pod, api.RuntimeProcessUnkillable, api.Unsafe)
		awaitFindingInReport(t, node, pod, api.RuntimeProcessUnkillable)
	}
	agent.AwaitPasses(quietPasses)
	event := awaitOneEvent(t, node.Events, api.RuntimeProcessUnkillable, api.Unsafe)
	if event.Related == nil || event.Related.Namespace != node.Namespace {
		t.Fatalf("the Event is related to %+v", event.Related)
	}
	wantText(t, event.Message, node.Namespace+"/"+event.Related.Name)
	wantMetric(t, agent, 0, "pastgrace_write_failures_total")

	agent.Kill()
	node.StartAgent(impatient).AwaitPasses(quietPasses)
	awaitOneEvent(t, node.Events, api.RuntimeProcessUnkillable, api.Unsafe)
}

func TestContainersOutliveTheirPod(t *testing.T) {
	node := newNode(t)
	pod := node.Run("forced")
	// A static pod may have no object at all, and is no outliver.
	node.Runtime.Put(simnode.Sandbox{ID: "static", Namespace: node.Namespace, Name: "etcd", UID: "static", Source: "file", Ready: true,
		Containers: []simnode.Container{{ID: "etcd", Name: "etcd", State: runtimeapi.ContainerState_CONTAINER_RUNNING}}})
	agent := node.StartAgent(impatient)
	pod.Delete(0)

	event := awaitOneEvent(t, node.Events, api.ContainersOutlivePod, api.Unsafe)
	// The node has no crictl.
	wantText(t, event.Message, node.Namespace+"/forced", fmt.Sprintf("= %d ] && kill -TERM %d", simnode.StartTicks, pod.PID()))
	awaitOneEvent(t, pod.Events, api.ContainersOutlivePod, api.Unsafe)
	awaitFindingInReport(t, node, pod, api.ContainersOutlivePod)
	simnode.Await(t, "the container to be counted", func() bool { return agent.Metric("pastgrace_outliving_containers") == 1 })

	pod.StopContainer()
	if record := awaitRecord(t, agent, "resolved", pod); record.Outcome != "stopped" {
		t.Errorf("logged %+v", record)
	}
	simnode.Await(t, "the count to fall", func() bool { return agent.Metric("pastgrace_outliving_containers") == 0 })
	for _, list := range []func() []corev1.Event{node.Events, pod.Events} {
		simnode.Await(t, "the Warning to be ended", func() bool {
			return slices.ContainsFunc(list(), func(e corev1.Event) bool {
				return e.Reason == api.ContainersStoppedReason && e.Type == corev1.EventTypeNormal && e.EventTime.After(event.EventTime.Time)
			})
		})
	}
	awaitReport(t, node, "the pod to leave", func(s api.NodeReportStatus) bool {
		return len(s.Findings) == 0 && s.ObservedAt.After(event.EventTime.Time)
	})
	wantRequests(t, node, 4, simnode.Request.IsPodWrite)
}

func TestDryRunWritesOnlyLogAndMetrics(t *testing.T) {
	node := newNode(t)
	pod := node.Run("db").Stick()
	agent := node.StartAgent(impatient, "--dry-run")

	awaitRecord(t, agent, "finding", pod)
	agent.AwaitPasses(quietPasses)
	wantMetric(t, agent, 1, "pastgrace_stuck_pods")
	wantRequests(t, node, 0, simnode.Request.IsWrite)
}
