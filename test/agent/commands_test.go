//go:build integration

package agent

import (
	"encoding/json"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/node/doctor"
	"github.com/pastgrace/pastgrace/test/controlplane"
	"github.com/pastgrace/pastgrace/test/simnode"
)

// instant has a one-shot command take any pod that does not move for stuck.
const instant = "--stuck-after=1ms"

func run(t *testing.T, cmd *exec.Cmd, exit int) (stdout, stderr string) {
	t.Helper()
	var out, errs strings.Builder
	cmd.Stdout, cmd.Stderr = &out, &errs
	if err := cmd.Run(); cmd.ProcessState.ExitCode() != exit {
		t.Fatalf("%s: want exit %d, got %v\n%s%s", cmd, exit, err, &out, &errs)
	}
	return out.String(), errs.String()
}

func decode[T any](t *testing.T, text string) (document T) {
	t.Helper()
	simnode.Must(t, json.Unmarshal([]byte(text), &document))
	return document
}

func reasons(t *testing.T, report string) (reasons []api.Reason) {
	t.Helper()
	for _, f := range decode[api.Document](t, report).Findings {
		reasons = append(reasons, f.Reason)
	}
	return reasons
}

func TestCheckSavesNoSecretAndReplayAgrees(t *testing.T) {
	node := newNode(t)
	leaveAt(api.StageFinalizers, node.Run("a", finalizer))
	node.Run("b").Stick()
	leaveAt(api.StageVolumes, node.Run("c"))
	leaveAt(api.StageContainers, node.Run("d"))
	file := filepath.Join(t.TempDir(), "evidence.json")

	live, _ := run(t, node.Command("check", instant, "--all", "-o", "json", "--save", file), 1)
	want := []api.Reason{api.APIServerFinalizerPending, api.RuntimeProcessUnkillable, api.KubeletVolumeTeardownBlocked, api.WithinGracePeriod}
	if !slices.Equal(reasons(t, live), want) {
		t.Errorf("want %v, got %s", want, live)
	}
	if replayed, _ := run(t, cluster.Command(t, "replay", "--all", "-o", "json", file), 1); replayed != live {
		t.Errorf("check printed\n%s\nand replay\n%s", live, replayed)
	}
	saved, err := os.ReadFile(file)
	simnode.Must(t, err)
	for _, secret := range []string{simnode.Secret, "PASSWORD", node.Token} {
		if strings.Contains(string(saved)+live, secret) {
			t.Errorf("the evidence or the report holds %q", secret)
		}
	}
	wantRequests(t, node, 0, simnode.Request.IsWrite)
}

func TestCheckOnAHealthyNode(t *testing.T) {
	node := newNode(t)
	node.Run("web")
	report, _ := run(t, node.Command("check"), 0)
	wantText(t, report, "0 stuck")

	_, complaint := run(t, node.Command("check", "--node-name", "mistyped"), 2)
	wantText(t, complaint, `no node named "mistyped"`)
}

func TestCheckSeesTheKubeletFinishPodsWhileItRuns(t *testing.T) {
	const stuckAfter = 5 * time.Second
	node := newNode(t)
	first, queued := leaveAt(api.StageFinalDelete, node.Run("first")), leaveAt(api.StageFinalDelete, node.Run("queued"))
	time.Sleep(stuckAfter)
	check := func() *exec.Cmd {
		return node.Command("check", "--stuck-after", stuckAfter.String(), "--all", "-o", "json")
	}
	run(t, check(), 1)

	// The Lease is read during the first sample, and so after the first list of pods.
	var finish sync.Once
	node.Proxy.Inject(func(upstream http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if strings.Contains(r.URL.Path, "/leases/") {
				finish.Do(first.TearDown)
			}
			upstream.ServeHTTP(w, r)
		})
	})
	report, _ := run(t, check(), 0)
	if findings := decode[api.Document](t, report).Findings; len(findings) != 1 || findings[0].UID != queued.UID || findings[0].Allowance != "busyNode" {
		t.Errorf("want only the queued pod, got %s", report)
	}
}

func TestCheckWithTheAPIServerAway(t *testing.T) {
	node := newNode(t)
	pod := node.Run("db")
	node.Proxy.Inject(simnode.Unreachable())
	_, complaint := run(t, node.Command("check", instant), 2)
	wantText(t, complaint, "could not list the node's pods")

	pod.Stick()
	report, _ := run(t, node.Command("check", instant, "-o", "json"), 1)
	findings := decode[api.Document](t, report).Findings
	if len(findings) != 1 || findings[0].Reason != api.RuntimeProcessUnkillable || findings[0].ForceDelete != api.Unsafe ||
		!slices.ContainsFunc(findings[0].Unseen, func(u api.Unseen) bool { return u.Source == api.SourceAPIServer }) {
		t.Errorf("want an unkillable process, with the API server unseen; got %s", report)
	}
}

func TestDoctor(t *testing.T) {
	node := newNode(t)
	text, _ := run(t, node.Command("doctor", "-o", "json"), 0)
	report := decode[doctor.Report](t, text)
	want := evidence.Layout{CRIEndpoint: "unix:///var/run/containerd/containerd.sock", KubeletUnit: "kubelet.service", RuntimeUnit: "containerd.service", KubeletRoot: "/var/lib/kubelet"}
	if report.Layout != want || len(report.Sources) != len(evidence.Sources()) || len(report.Permissions) == 0 {
		t.Errorf("want %+v, every source and the permissions; got %s", want, text)
	}

	stranger, err := cluster.UserConfig("stranger")
	simnode.Must(t, err)
	kubeconfig := filepath.Join(t.TempDir(), "kubeconfig")
	simnode.Must(t, controlplane.WriteKubeconfig(stranger, kubeconfig))
	text, _ = run(t, node.Command("doctor", "--kubeconfig", kubeconfig), 1)
	wantText(t, text, "forbidden", "patch pods/status", "write the condition")
	if denied := strings.Count(text, "not allowed"); denied != len(report.Permissions) {
		t.Errorf("want all %d permissions denied, got %s", len(report.Permissions), text)
	}

	node.Runtime.Stop()
	text, _ = run(t, node.Command("doctor"), 1)
	wantText(t, text, "--cri-endpoint")
}

func TestTakenPortEndsTheAgentWithOneLine(t *testing.T) {
	node := newNode(t)
	first := node.StartAgent()
	_, complaint := run(t, node.Command("agent", "--listen-address", first.Address), 2)
	wantText(t, complaint, first.Address, "address already in use", "--listen-address")
	if strings.Count(complaint, "\n") != 1 {
		t.Errorf("want one line, got %q", complaint)
	}
}

func TestCheckSavesToStandardOutput(t *testing.T) {
	node := newNode(t)
	node.Run("db").Stick()
	saved, report := run(t, node.Command("check", instant, "--save", "-"), 1)
	replay := cluster.Command(t, "replay", "-")
	replay.Stdin = strings.NewReader(saved)
	if replayed, _ := run(t, replay, 1); replayed != report {
		t.Errorf("check printed\n%s\nand replay\n%s", report, replayed)
	}
}

func TestCheckSaysWhenItCannotConfirmThatAPodIsGone(t *testing.T) {
	node := newNode(t)
	node.Run("forced").Delete(0)
	node.Proxy.Inject(simnode.Refuse(http.StatusInternalServerError).On(func(r simnode.Request) bool {
		return strings.HasSuffix(r.Path, "/pods/forced")
	}))
	report, _ := run(t, node.Command("check", instant), 0)
	wantText(t, report, "Could not read apiserver", node.Namespace+"/forced")
}
