//go:build integration

package plugin

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/catalogue"
	"github.com/pastgrace/pastgrace/test/simnode"
)

// fromTheCluster names what the plugin adds to, such as the state of a finalizer's owner, or what is renewed without a log record.
var fromTheCluster = []string{"Origin", "APIVersion", "WaitsOn", "Owners", "Summary", "ObservedAt"}

// aboutTheOwner matches the steps that the plugin makes more precise, since it can look for a finalizer's owner.
func aboutTheOwner(step api.Step) bool {
	return catalogue.RestoresFinalizerOwner(step.ID) || step.ID == catalogue.ReinstallOwner.ID ||
		catalogue.RemovesFinalizer(step.ID) || step.RawCommand != ""
}

// awaitAsLogged waits until the plugin's finding is one that the agent has logged.
func awaitAsLogged(u user, agent *simnode.Agent, pod *simnode.Pod, reason api.Reason, flags string) {
	u.Helper()
	var diff string
	defer func() {
		if u.Failed() {
			u.Logf("(-logged +shown):\n%s", diff)
		}
	}()
	simnode.Await(u, "the whole finding of "+pod.Name, func() bool {
		shown := u.finding(pod, flags)
		return shown.Reason == reason && slices.ContainsFunc(agent.Records("finding"), func(record simnode.Record) bool {
			diff = cmp.Diff(record.Finding, shown, cmpopts.IgnoreFields(api.Finding{}, fromTheCluster...), cmpopts.IgnoreSliceElements(aboutTheOwner))
			return diff == ""
		})
	})
}

func TestThePluginShowsWhatTheAgentLogged(t *testing.T) {
	node, agent, u := newNode(t, impatient)
	blocked, held := node.Run("blocked").Stick(), node.Run("held", "example.com/backup")
	held.Delete(1)
	held.TearDown()
	awaitAsLogged(u, agent, blocked, api.RuntimeProcessUnkillable, "")
	awaitAsLogged(u, agent, held, api.APIServerFinalizerPending, "")

	onCall := withRole(t, cluster, "on-call", "pastgrace-triage")
	onCall.expect(about(blocked)+" -o wide", 1, "Culprit", "WAITING  containers", "persistentMounts", "!is forbidden", "!pastgrace check")

	dump := filepath.Join(t.TempDir(), "dump.yaml")
	simnode.Must(t, os.WriteFile(dump, []byte(u.kubectl("get", "nodes,nodereports,pods,leases", "-A", "-o", "yaml")), 0o600))
	awaitAsLogged(u, agent, blocked, api.RuntimeProcessUnkillable, "-f "+dump+" --at "+time.Now().UTC().Format(time.RFC3339))

	u.kubectl("create", "clusterrole", "pods-only", "--verb", "get,list", "--resource", "pods,nodes,events,leases")
	tenant := withRole(t, cluster, "tenant", "pods-only")
	tenant.await(about(blocked), "RuntimeProcessUnkillable")
	tenant.expect(about(blocked), 1, `cannot get resource "nodereports"`, "would add the stage", "!pastgrace check")
	tenant.expect(about(blocked)+" --fresh", 1, "The refresh failed", "cannot patch")
	if whole, short := u.finding(blocked, "").Since, tenant.finding(blocked, "").Since; !whole.Equal(short) {
		t.Errorf("the pod is stuck since %s by its report, and since %s by its condition", whole, short)
	}
}

func TestContainersThatHaveStoppedLeaveTheAnswer(t *testing.T) {
	node, agent, u := newNode(t, impatient)
	pod := node.Run("db-0")
	pod.Delete(0)
	awaitAsLogged(u, agent, pod, api.ContainersOutlivePod, "")
	pod.StopContainer()
	u.await("-n "+pod.Namespace, "No pod is stuck")
}

func TestFreshSeesAPodWithinItsGrace(t *testing.T) {
	node, _, u := newNode(t)
	pod := node.Run("web")
	pod.Delete(longGrace)
	pod.TearDownUntil(api.StageContainers)
	if before := u.finding(pod, "--all"); before.Origin != api.OriginAPI {
		t.Fatalf("an agent spoke unasked: %+v", before)
	}
	got := u.finding(pod, "--fresh")
	if got.Origin != api.OriginAgent || got.Reason != api.WithinGracePeriod ||
		got.ForceDelete != api.Unsafe || got.Stage != api.StageContainers {
		t.Errorf("want the agent's view of a pod that still runs, got %+v", got)
	}
	u.expect(about(pod)+" --fresh", 0, "is not stuck", "Refreshed by 1 agent")
}

func TestFreshAnswersEachOfSeveralWhoAskAtOnce(t *testing.T) {
	node, _, u := newNode(t, impatient)
	pod := node.Run("db").Stick()
	const people = 6
	answers := make(chan result, people)
	for range people {
		go func() { answers <- u.try(about(pod) + " --fresh") }()
	}
	for range people {
		got := <-answers
		u.check(got, got.exit, "Refreshed by 1 agent")
	}
}

func TestFreshDoesNotPassOnTheSafeOfADeadAgent(t *testing.T) {
	node, agent, u := newNode(t, impatient)
	pod := node.Run("clean")
	pod.Delete(1)
	pod.TearDownUntil(api.StageFinalDelete)
	u.await(about(pod)+" --fresh", "Force delete: safe")
	u.await(about(pod), "has been stuck")
	agent.Kill()
	u.expect(about(pod)+" --stuck-after 0s --fresh --fresh-timeout 2s", 1,
		node.Name+": its agent did not answer within 2s", "Force delete: unknown", "no refresh has confirmed it")
}

// BenchmarkFresh times the whole command, from its start to its exit, with a pause that keeps within the agent's rate limit.
func BenchmarkFresh(b *testing.B) {
	node := cluster.NewNode(b)
	node.Host.Crowd(1000, 500)
	startAgent(b, cluster, node, impatient)
	u, pod := admin(b, cluster), node.Run("db").Stick()
	simnode.Await(b, "a finding", func() bool { return u.finding(pod, "").Reason == api.RuntimeProcessUnkillable })
	var slowest time.Duration
	for b.Loop() {
		began := time.Now()
		u.check(u.try(about(pod)+" --fresh"), 1, "Refreshed by 1 agent", string(api.RuntimeProcessUnkillable))
		slowest = max(slowest, time.Since(began))
		b.StopTimer()
		time.Sleep(4 * time.Second)
		b.StartTimer()
	}
	b.ReportMetric(slowest.Seconds(), "slowest-s")
}
