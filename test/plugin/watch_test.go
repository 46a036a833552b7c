//go:build integration

package plugin

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/test/controlplane"
	"github.com/pastgrace/pastgrace/test/simnode"
)

// watch is a running plugin with -w.
type watch struct {
	user
	// output is the file that takes what it prints.
	output string
	exit   chan int
}

func (u user) watch(line string) *watch {
	w := &watch{u, filepath.Join(u.TempDir(), "output"), make(chan int, 1)}
	output, err := os.Create(w.output)
	simnode.Must(u, err)
	defer output.Close()
	command := u.command(binary, strings.Fields(line+" -w")...)
	command.Stdout, command.Stderr = output, output
	simnode.Must(u, command.Start())
	go func() {
		_ = command.Wait()
		w.exit <- command.ProcessState.ExitCode()
	}()
	u.Cleanup(func() { u.Logf("$ kubectl pastgrace %s -w\n%s", line, w.printed()) })
	return w
}

func (w *watch) printed() string {
	printed, err := os.ReadFile(w.output)
	simnode.Must(w, err)
	return string(printed)
}

// awaitText fails if the watch has ended.
func (w *watch) awaitText(text string) {
	w.Helper()
	simnode.Await(w, text, func() bool { return len(w.exit) > 0 || strings.Contains(w.printed(), text) })
	if len(w.exit) > 0 {
		w.Fatalf("the watch exited with %d while the test waited for %q", <-w.exit, text)
	}
}

func (w *watch) awaitSuccess(texts ...string) {
	w.Helper()
	simnode.Await(w, "the watch to end", func() bool { return len(w.exit) > 0 })
	w.check(result{stdout: w.printed(), exit: <-w.exit}, 0, texts...)
}

// adminThrough is an admin whose requests go through a node's proxy.
func adminThrough(t *testing.T, c *simnode.Cluster, node *simnode.Node) user {
	admin(t, c).kubectl("create", "serviceaccount", "admin", "-n", node.Namespace)
	admin(t, c).kubectl("create", "clusterrolebinding", node.Name, "--clusterrole=cluster-admin", "--serviceaccount", node.Namespace+":admin")
	config, err := c.ServiceAccountConfig(t.Context(), node.Namespace, "admin", "")
	simnode.Must(t, err)
	u := user{t, filepath.Join(t.TempDir(), "kubeconfig")}
	simnode.Must(t, controlplane.WriteKubeconfig(node.Proxy.Config(config.BearerToken), u.kubeconfig))
	return u
}

func TestWatchWaitsForAPodThatSticksLater(t *testing.T) {
	t.Parallel()
	node, u := cluster.NewNode(t), admin(t, cluster)
	pod := node.Run("web")
	pod.Delete(longGrace)
	pod.TearDownUntil(api.StageContainers)
	var watches []*watch
	for _, scope := range []string{"-n " + pod.Namespace, "all -n " + pod.Namespace, "--node " + node.Name, about(pod), "pod/web -n " + pod.Namespace} {
		watches = append(watches, u.watch(scope+" --stuck-after=0s"))
	}
	document := u.watch("-o json -n " + pod.Namespace)
	for _, w := range append(watches, document) {
		w.awaitText("web")
	}
	pod.Delete(1)
	for _, w := range watches {
		w.awaitText("pod/web -n " + pod.Namespace + " is stuck: ")
	}
	pod.TearDown()
	for _, w := range watches {
		w.awaitSuccess("pod/web -n "+pod.Namespace+" is gone", "!Stuck:", "!---")
	}
	document.awaitSuccess(`"findings": []`)
}

func TestWatchSurvivesAStrugglingAPIServer(t *testing.T) {
	t.Parallel()
	node, u := cluster.NewNode(t), admin(t, cluster)
	u.kubectl("create", "configmap", "held", "-n", node.Namespace)
	u.kubectl("patch", "configmap/held", "-n", node.Namespace, "-p", `{"metadata":{"finalizers":["example.com/hold"]}}`)
	u.kubectl("delete", "configmap/held", "-n", node.Namespace, "--wait=false")
	proxied := adminThrough(t, cluster, node)

	node.Proxy.Inject(simnode.Refuse(http.StatusInternalServerError))
	w := proxied.watch("all --stuck-after=0s -n " + node.Namespace)
	w.awaitText("trying again")
	node.Proxy.Inject(nil)
	w.awaitText("example.com/hold")
	for code, text := range map[int]string{http.StatusInternalServerError: "Internal Server Error", http.StatusTooManyRequests: "too many requests"} {
		node.Proxy.Inject(simnode.Refuse(code).On(func(r simnode.Request) bool { return strings.HasSuffix(r.Path, "/configmaps") }))
		before := len(w.printed())
		simnode.Await(t, text, func() bool { return len(w.exit) > 0 || strings.Contains(w.printed()[before:], text) })
		w.awaitText("cannot tell whether configmap/held")
	}
	if printed := w.printed(); strings.Contains(printed, " is gone.") {
		t.Errorf("an object that could not be listed counted as gone")
	}
	node.Proxy.Inject(nil)
	u.kubectl("patch", "configmap/held", "-n", node.Namespace, "-p", `{"metadata":{"finalizers":null}}`)
	w.awaitSuccess("configmap/held -n " + node.Namespace + " is gone.")
}

func TestWatchEndsWhenItsNamespaceOrNodeHasGone(t *testing.T) {
	t.Parallel()
	node, u := cluster.NewNode(t), admin(t, cluster)
	pod := node.Run("web")
	pod.Delete(longGrace)
	watches := []*watch{u.watch("-n " + pod.Namespace), u.watch("--node " + node.Name)}
	for _, w := range watches {
		w.awaitText("web")
	}
	u.kubectl("delete", "--wait=false", "node/"+node.Name, "namespace/"+pod.Namespace)
	watches = append(watches, u.watch("namespace "+pod.Namespace))
	watches[2].awaitText("web")
	// This control plane has no controller to finalize the namespace, or to collect the agent's pod.
	namespace, err := cluster.Core.Namespaces().Get(t.Context(), pod.Namespace, metav1.GetOptions{})
	simnode.Must(t, err)
	namespace.Spec.Finalizers = nil
	_, err = cluster.Core.Namespaces().Finalize(t.Context(), namespace, metav1.UpdateOptions{})
	simnode.Must(t, err)
	u.kubectl("delete", "pods", "-A", "--force", "--field-selector=spec.nodeName="+node.Name)
	for _, w := range watches {
		w.awaitSuccess("is gone")
	}
}

const watchedKind = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: backups.watch.example.com}
spec:
  group: watch.example.com
  scope: Cluster
  names: {kind: Backup, plural: backups}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
`

func TestWatchEndsWhenItsCRDHasGone(t *testing.T) {
	t.Parallel()
	// A kind that comes and goes would disturb the other tests' lists.
	u := admin(t, cluster.Another(t, controlplane.Options{}))
	const crd = "crd/backups.watch.example.com"
	apply := func(manifest string) {
		path := filepath.Join(t.TempDir(), "manifest.yaml")
		simnode.Must(t, os.WriteFile(path, []byte("---\n"+manifest), 0o600))
		u.kubectl("apply", "--server-side", "--validate=false", "-f", path)
	}
	apply(watchedKind)
	u.kubectl("wait", "--for=condition=Established", crd)
	apply(`{apiVersion: watch.example.com/v1, kind: Backup, metadata: {name: nightly, finalizers: [example.com/hold]}}`)
	u.kubectl("delete", "--wait=false", "backup/nightly")
	w := u.watch("backup/nightly")
	w.awaitText("nightly")

	apply(strings.Replace(watchedKind, "served: true", "served: false", 1))
	w.awaitText("trying again")
	u.kubectl("delete", "--wait=false", crd)
	u.kubectl("patch", crd, "-p", `{"metadata":{"finalizers":null}}`)
	w.awaitSuccess("is gone")
}
