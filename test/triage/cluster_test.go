//go:build integration

package triage

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/test/controlplane"
)

// patience bounds a wait for the controller manager on a loaded machine.
const patience = 3 * time.Minute

// cluster is a control plane with no kubelet, as one user sees it.
type cluster struct {
	*testing.T
	plane      *controlplane.ControlPlane
	admin      kubernetes.Interface
	kubeconfig string
	// path finds kubectl and the plugin, as on a workstation.
	path, home string
	// closeWithCluster keeps a backend up after its subtest, for the later ones.
	closeWithCluster func(func())
}

func startCluster(t *testing.T) cluster {
	path := strings.Join([]string{filepath.Dir(buildPlugin(t)), filepath.Dir(kubectlPath(t)), os.Getenv("PATH")}, string(os.PathListSeparator))
	plane := controlplane.StartForTest(t, controlplane.Options{ControllerManager: true, Audit: true})
	return cluster{t, plane, kubernetes.NewForConfigOrDie(plane.Config), plane.Kubeconfig, path, t.TempDir(), t.Cleanup}
}

func (c cluster) subtest(name string, test func(cluster)) {
	c.Run(name, func(t *testing.T) {
		c.T = t
		test(c)
	})
}

func (c cluster) as(user string, groups ...string) cluster {
	config, err := c.plane.UserConfig(user, groups...)
	check(c, err)
	c.kubeconfig = filepath.Join(c.TempDir(), "kubeconfig")
	check(c, controlplane.WriteKubeconfig(config, c.kubeconfig))
	return c
}

type result struct {
	stdout, stderr string
	exit           int
}

func (r result) String() string { return fmt.Sprintf("exit %d\n%s%s", r.exit, r.stdout, r.stderr) }

func (c cluster) try(line, stdin string) result {
	var stdout, stderr bytes.Buffer
	command := exec.CommandContext(c.Context(), "sh", "-c", line)
	command.Env = []string{"PATH=" + c.path, "HOME=" + c.home, "KUBECONFIG=" + c.kubeconfig}
	command.Stdin, command.Stdout, command.Stderr = strings.NewReader(stdin), &stdout, &stderr
	if err := command.Run(); command.ProcessState == nil {
		c.Fatal(err)
	}
	return result{stdout.String(), stderr.String(), command.ProcessState.ExitCode()}
}

// expect runs a command line, and checks its exit code and what it prints.
func (c cluster) expect(line string, exit int, texts ...string) result {
	c.Helper()
	got := c.try(line, "")
	if got.exit != exit {
		c.Fatalf("%s: want exit %d, got %s", line, exit, got)
	}
	for _, text := range texts {
		if !strings.Contains(got.stdout+got.stderr, text) {
			c.Errorf("%s: want %q in %s", line, text, got)
		}
	}
	if len(texts) > 0 {
		c.Logf("$ %s\n%s", line, got)
	}
	return got
}

// apply retries, since a new definition or ServiceAccount takes a moment to work.
func (c cluster) apply(manifest string, values ...any) {
	c.Helper()
	eventually(c, patience, func() error {
		const apply = "kubectl apply --server-side --validate=false --field-manager=widget-operator -f -"
		if got := c.try(apply, "---\n"+fmt.Sprintf(manifest, values...)); got.exit != 0 {
			return fmt.Errorf("apply: %s", got)
		}
		return nil
	})
}

// pastgrace does not wait the usual 30 seconds before it calls something stuck.
const pastgrace = "kubectl-pastgrace --stuck-after 0s "

// await returns the finding for name, once it has the reason.
func (c cluster) await(args, name string, reason api.Reason) (finding api.Finding) {
	c.Helper()
	eventually(c, patience, func() error {
		got := c.try(pastgrace+"-o json "+args, "")
		var document api.Document
		if err := json.Unmarshal([]byte(got.stdout), &document); err != nil {
			return fmt.Errorf("%w: %s", err, got)
		}
		i := slices.IndexFunc(document.Findings, func(f api.Finding) bool { return f.Name == name && f.Reason == reason })
		if i < 0 {
			return fmt.Errorf("want %s for %s, got %s", reason, name, got)
		}
		finding = document.Findings[i]
		return nil
	})
	return finding
}

// follow runs the next step whose command holds text, as a user would paste it.
func (c cluster) follow(finding api.Finding, text string) {
	c.Helper()
	i := slices.IndexFunc(finding.NextSteps, func(step api.Step) bool { return strings.Contains(step.Command, text) })
	if i < 0 {
		c.Fatalf("no step with %q in %v", text, finding.NextSteps)
	}
	command := finding.NextSteps[i].Command
	if c.expect(command, 0); strings.Contains(command, "pastgrace release") {
		c.expect(command+" --apply --yes --backup-dir "+c.TempDir(), 0)
	}
}

func (c cluster) createNamespace(name string) {
	c.Helper()
	_, err := c.admin.CoreV1().Namespaces().Create(c.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}},
		metav1.CreateOptions{})
	check(c, err)
}

// deleteNamespace returns once the namespace controller has had its first try.
func (c cluster) deleteNamespace(name string) {
	c.Helper()
	check(c, c.admin.CoreV1().Namespaces().Delete(c.Context(), name, metav1.DeleteOptions{}))
	eventually(c, patience, func() error {
		namespace, err := c.admin.CoreV1().Namespaces().Get(c.Context(), name, metav1.GetOptions{})
		if err == nil && len(namespace.Status.Conditions) == 0 {
			return fmt.Errorf("namespace %s has no conditions", name)
		}
		return err
	})
}

func (c cluster) awaitNamespaceGone(name string) {
	c.Helper()
	eventually(c, patience, func() error {
		if _, err := c.admin.CoreV1().Namespaces().Get(c.Context(), name, metav1.GetOptions{}); !apierrors.IsNotFound(err) {
			return fmt.Errorf("namespace %s is not gone: %w", name, err)
		}
		return nil
	})
}
