package simnode

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coordinationclient "k8s.io/client-go/kubernetes/typed/coordination/v1"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/pastgrace/pastgrace/test/controlplane"
	"github.com/pastgrace/pastgrace/test/toolbox"
)

// installation names the agent's namespace and service account in the manifest.
const installation = "pastgrace"

// Cluster is a control plane with the shipped manifest applied, so that agents
// work under its rights and admission policies.
type Cluster struct {
	*controlplane.ControlPlane
	Core   *coreclient.CoreV1Client
	leases coordinationclient.LeaseInterface
	binary string
}

// build compiles the agent into dir as a release does, but with the race
// detector if the test has it.
func build(ctx context.Context, dir string) (string, error) {
	const program = "github.com/pastgrace/pastgrace/cmd/pastgrace"
	binary := filepath.Join(dir, "pastgrace")
	if !raceDetector {
		return binary, toolbox.Build(ctx, program, binary)
	}
	return binary, toolbox.Run(toolbox.Command(ctx, "go", "build", "-race", "-o", binary, program))
}

// Main is the body of a TestMain whose tests share a cluster, which it stores in *shared.
func Main(m *testing.M, options controlplane.Options, shared **Cluster) error {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "simcluster")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	binary, err := build(ctx, dir)
	if err != nil {
		return err
	}
	plane, err := controlplane.Start(ctx, dir, options)
	if err != nil {
		return err
	}
	defer plane.Stop()
	if *shared, err = install(ctx, plane, binary); err != nil {
		return err
	}
	m.Run()
	return nil
}

// Another starts a second cluster, for a test that would disturb the others.
func (c *Cluster) Another(tb testing.TB, options controlplane.Options) *Cluster {
	tb.Helper()
	other, err := install(tb.Context(), controlplane.StartForTest(tb, options), c.binary)
	Must(tb, err)
	return other
}

// Running returns the same cluster, with another build of the agent for its new nodes.
func (c *Cluster) Running(binary string) *Cluster {
	other := *c
	other.binary = binary
	return &other
}

func install(ctx context.Context, plane *controlplane.ControlPlane, binary string) (*Cluster, error) {
	leases := coordinationclient.NewForConfigOrDie(plane.Config).Leases(corev1.NamespaceNodeLease)
	c := &Cluster{plane, coreclient.NewForConfigOrDie(plane.Config), leases, binary}
	if err := c.apply(ctx); err != nil {
		return nil, fmt.Errorf("install the manifest: %w", err)
	}
	return c, nil
}

func (c *Cluster) apply(ctx context.Context) error {
	root, err := toolbox.RepoRoot(ctx)
	if err != nil {
		return err
	}
	return c.kubectl(ctx, "apply", "--server-side", "--validate=false", "--kustomize", filepath.Join(root, "deploy", "kustomize"))
}

func (c *Cluster) kubectl(ctx context.Context, arguments ...string) error {
	kubectl, err := toolbox.Path(ctx, toolbox.Kubectl)
	if err != nil {
		return err
	}
	arguments = append(arguments, "--kubeconfig", c.Kubeconfig, "--cache-dir", filepath.Join(filepath.Dir(c.Kubeconfig), "kubectl"))
	return toolbox.Run(toolbox.Command(ctx, append([]string{kubectl}, arguments...)...))
}

// Install applies the manifest again.
func (c *Cluster) Install(tb testing.TB) {
	tb.Helper()
	Must(tb, c.apply(tb.Context()))
}

// Kubectl runs kubectl as the cluster's admin.
func (c *Cluster) Kubectl(tb testing.TB, arguments ...string) {
	tb.Helper()
	Must(tb, c.kubectl(tb.Context(), arguments...))
}

// NewNamespace creates a namespace with a name of its own.
func (c *Cluster) NewNamespace(tb testing.TB) string {
	tb.Helper()
	namespace, err := c.Core.Namespaces().Create(tb.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "team-"}}, metav1.CreateOptions{})
	Must(tb, err)
	// Where a controller manager runs, no pod is admitted until this exists.
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: "default"}}
	if _, err = c.Core.ServiceAccounts(namespace.Name).Create(tb.Context(), account, metav1.CreateOptions{}); !apierrors.IsAlreadyExists(err) {
		Must(tb, err)
	}
	return namespace.Name
}

// Store writes a pod straight to etcd.
func (c *Cluster) Store(tb testing.TB, pod *corev1.Pod) {
	tb.Helper()
	pod.APIVersion, pod.Kind, pod.ResourceVersion = "v1", "Pod", ""
	Must(tb, c.PutRaw(tb.Context(), "/registry/pods/"+pod.Namespace+"/"+pod.Name, pod))
}

// Command prepares a run of pastgrace that inherits no environment.
func (c *Cluster) Command(tb testing.TB, arguments ...string) *exec.Cmd {
	// The test's context ends before its cleanups, which stop agents in good order.
	ctx, cancel := context.WithCancel(context.Background())
	tb.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, c.binary, arguments...)
	cmd.Env = []string{"GORACE=halt_on_error=1", "GOMAXPROCS=2"} // the same threads on any machine
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	return cmd
}
