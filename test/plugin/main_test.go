//go:build integration

package plugin

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/test/controlplane"
	"github.com/pastgrace/pastgrace/test/simnode"
	"github.com/pastgrace/pastgrace/test/toolbox"
)

const (
	impatient = "--stuck-after=2s"
	longGrace = 3600
)

var (
	cluster *simnode.Cluster
	binary  string
)

func TestMain(m *testing.M) {
	if err := run(m); err != nil {
		log.Fatal(err)
	}
}

func run(m *testing.M) error {
	dir, err := os.MkdirTemp("", "plugin")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	binary = filepath.Join(dir, "kubectl-pastgrace")
	// The tests mostly wait, so the number of processors is no guide.
	err = errors.Join(flag.Set("test.parallel", "8"), toolbox.Build(context.Background(), "./cmd/kubectl-pastgrace", binary))
	if err != nil {
		return err
	}
	return simnode.Main(m, controlplane.Options{}, &cluster)
}

// user is someone at a workstation.
type user struct {
	testing.TB
	kubeconfig string
}

func admin(tb testing.TB, c *simnode.Cluster) user { return user{tb, c.Kubeconfig} }

// withRole is a user who has one ClusterRole.
func withRole(tb testing.TB, c *simnode.Cluster, name, role string) user {
	admin(tb, c).kubectl("create", "clusterrolebinding", name, "--clusterrole", role, "--user", name)
	config, err := c.UserConfig(name)
	simnode.Must(tb, err)
	u := user{tb, filepath.Join(tb.TempDir(), "kubeconfig")}
	simnode.Must(tb, controlplane.WriteKubeconfig(config, u.kubeconfig))
	return u
}

type result struct {
	stdout, stderr string
	exit           int
}

func (r result) String() string { return fmt.Sprintf("exit %d\n%s%s", r.exit, r.stdout, r.stderr) }

func (u user) command(program string, args ...string) *exec.Cmd {
	command := exec.CommandContext(u.Context(), program, args...)
	command.Dir = u.TempDir()
	command.Env = []string{"KUBECONFIG=" + u.kubeconfig, "HOME=" + command.Dir}
	return command
}

func (u user) finish(command *exec.Cmd) result {
	var stdout, stderr bytes.Buffer
	command.Stdout, command.Stderr = &stdout, &stderr
	if err := command.Run(); command.ProcessState == nil {
		u.Fatal(err)
	}
	return result{stdout.String(), stderr.String(), command.ProcessState.ExitCode()}
}

func (u user) kubectlCommand(args ...string) *exec.Cmd {
	path, err := toolbox.Path(u.Context(), toolbox.Kubectl)
	simnode.Must(u, err)
	return u.command(path, args...)
}

func (u user) kubectl(args ...string) string {
	u.Helper()
	got := u.finish(u.kubectlCommand(args...))
	if got.exit != 0 {
		u.Fatalf("kubectl %v: %s", args, got)
	}
	return got.stdout
}

func (u user) try(line string) result { return u.finish(u.command(binary, strings.Fields(line)...)) }

// expect runs the plugin, and wants each text in what it prints or, after a "!", not in it.
func (u user) expect(line string, exit int, texts ...string) {
	u.Helper()
	got := u.try(line)
	u.Logf("$ kubectl pastgrace %s\n%s", line, got)
	u.check(got, exit, texts...)
}

func (u user) check(got result, exit int, texts ...string) {
	u.Helper()
	if got.exit != exit {
		u.Fatalf("want exit %d, got %s", exit, got)
	}
	for _, text := range texts {
		if text, banned := strings.CutPrefix(text, "!"); strings.Contains(got.stdout+got.stderr, text) == banned {
			u.Errorf("%q: want present=%t in %s", text, !banned, got)
		}
	}
}

// await runs the plugin until it prints a text.
func (u user) await(line, text string) {
	u.Helper()
	var got result
	defer func() { u.Logf("$ kubectl pastgrace %s\n%s", line, got) }()
	simnode.Await(u, fmt.Sprintf("%q from %s", text, line), func() bool {
		got = u.try(line)
		return strings.Contains(got.stdout, text)
	})
}

// finding is zero if the plugin has none for the pod.
func (u user) finding(pod *simnode.Pod, flags string) api.Finding {
	u.Helper()
	got := u.try("-o json -n " + pod.Namespace + " " + flags)
	var document api.Document
	if err := json.Unmarshal([]byte(got.stdout), &document); err != nil {
		u.Fatalf("%v: %s", err, got)
	}
	if i := slices.IndexFunc(document.Findings, func(f api.Finding) bool { return f.UID == pod.UID }); i >= 0 {
		return document.Findings[i]
	}
	return api.Finding{}
}

// startAgent returns once the agent has written its report.
func startAgent(tb testing.TB, c *simnode.Cluster, node *simnode.Node, flags ...string) *simnode.Agent {
	agent := node.StartAgent(flags...)
	simnode.Await(tb, "the report of "+node.Name, func() bool {
		return admin(tb, c).kubectl("get", "nodereport", node.Name, "--ignore-not-found", "-o", "jsonpath={.status.observedAt}") != ""
	})
	return agent
}

// newNode gives a test a node of its own with an agent, and lets it run beside the others.
func newNode(t *testing.T, flags ...string) (*simnode.Node, *simnode.Agent, user) {
	t.Parallel()
	node := cluster.NewNode(t)
	return node, startAgent(t, cluster, node, flags...), admin(t, cluster)
}

func about(pod *simnode.Pod) string { return "pod " + pod.Name + " -n " + pod.Namespace }
