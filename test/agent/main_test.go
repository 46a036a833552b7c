//go:build integration

package agent

import (
	"errors"
	"flag"
	"log"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/message"
	"github.com/pastgrace/pastgrace/test/controlplane"
	"github.com/pastgrace/pastgrace/test/simnode"
)

const (
	impatient = "--stuck-after=2s"
	finalizer = "example.com/backup"
	longGrace = 3600
	// quietPasses is how long a test watches for what must not happen: well past impatient.
	quietPasses = 5
)

var cluster *simnode.Cluster

func TestMain(m *testing.M) {
	// The tests mostly wait, so the number of processors is no guide.
	err := flag.Set("test.parallel", "12")
	if err := errors.Join(err, simnode.Main(m, controlplane.Options{}, &cluster)); err != nil {
		log.Fatal(err)
	}
}

// newNode gives a test a node of its own, and lets it run beside the others.
func newNode(t *testing.T) *simnode.Node {
	t.Helper()
	t.Parallel()
	return cluster.NewNode(t)
}

// leaveAt deletes a pod and takes its teardown as far as a stage.
func leaveAt(stage api.Stage, pod *simnode.Pod) *simnode.Pod {
	pod.Delete(longGrace)
	pod.TearDownUntil(stage)
	return pod
}

// premature excuses the one verdict that an agent rightly gives first on a
// machine so slow that a source misses its deadline.
func premature(said string, want api.Verdict) bool {
	parsed, _ := message.Parse(said)
	return parsed.Verdict == api.Unknown && want != api.Unknown
}

func awaitCondition(t *testing.T, pod *simnode.Pod, reason api.Reason, verdict api.Verdict) (condition corev1.PodCondition) {
	t.Helper()
	simnode.Await(t, "a condition on "+pod.Name, func() bool {
		condition = pod.Condition()
		return condition.Status == corev1.ConditionTrue && !premature(condition.Message, verdict)
	})
	requireSays(t, condition.Reason, condition.Message, reason, verdict)
	return condition
}

func awaitOneEvent(t *testing.T, list func() []corev1.Event, reason api.Reason, verdict api.Verdict) corev1.Event {
	t.Helper()
	var events []corev1.Event
	simnode.Await(t, "an Event", func() bool {
		events = slices.DeleteFunc(list(), func(e corev1.Event) bool { return premature(e.Message, verdict) })
		return len(events) > 0
	})
	if len(events) != 1 || events[0].Type != corev1.EventTypeWarning {
		t.Fatalf("want one Warning, got %+v", events)
	}
	requireSays(t, events[0].Reason, events[0].Message, reason, verdict)
	return events[0]
}

// awaitReported waits for what a pod that went through Stick should get.
func awaitReported(t *testing.T, pod *simnode.Pod) (corev1.PodCondition, corev1.Event) {
	t.Helper()
	return awaitCondition(t, pod, api.RuntimeProcessUnkillable, api.Unsafe),
		awaitOneEvent(t, pod.Events, api.RuntimeProcessUnkillable, api.Unsafe)
}

func awaitRecord(t *testing.T, agent *simnode.Agent, msg string, pod *simnode.Pod) (record simnode.Record) {
	t.Helper()
	simnode.Await(t, "a "+msg+" record about "+pod.Name, func() bool {
		records := agent.Records(msg)
		i := slices.IndexFunc(records, func(r simnode.Record) bool { return r.Finding.UID == pod.UID })
		if i >= 0 {
			record = records[i]
		}
		return i >= 0
	})
	return record
}

func awaitRequests(t *testing.T, node *simnode.Node, count int, match func(simnode.Request) bool) {
	t.Helper()
	simnode.Await(t, "the agent's requests", func() bool { return len(node.Proxy.Requests(match)) >= count })
}

func requireSays(t *testing.T, gotReason, said string, reason api.Reason, verdict api.Verdict) {
	t.Helper()
	if parsed, _ := message.Parse(said); gotReason != string(reason) || parsed.Verdict != verdict || parsed.Next.Action == "" {
		t.Fatalf("want %s, %s and a next step; got %s: %s", reason, verdict, gotReason, said)
	}
}

func wantText(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("want %q in:\n%s", part, text)
		}
	}
}

func wantRequests(t *testing.T, node *simnode.Node, count int, match func(simnode.Request) bool) {
	t.Helper()
	if got := node.Proxy.Requests(match); len(got) != count {
		for i := range got {
			got[i].Token = ""
		}
		t.Errorf("want %d such requests, got %+v", count, got)
	}
}

func wantUntouched(t *testing.T, pod *simnode.Pod) {
	t.Helper()
	if condition, events := pod.Condition(), pod.Events(); condition.Type != "" || len(events) > 0 {
		t.Errorf("want nothing on %s, got %+v and %+v", pod.Name, condition, events)
	}
}

func wantMetric(t *testing.T, agent *simnode.Agent, want float64, name string, labels ...string) {
	t.Helper()
	if got := agent.Metric(name, labels...); got != want {
		t.Errorf("%s%v is %v, want %v", name, labels, got, want)
	}
}
