//go:build e2e

package fleet

import (
	"path/filepath"
	"testing"
	"time"

	"github.com/prometheus/common/model"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/pastgrace/pastgrace/test/controlplane"
	"github.com/pastgrace/pastgrace/test/faults"
	"github.com/pastgrace/pastgrace/test/lab"
	"github.com/pastgrace/pastgrace/test/toolbox"
)

const (
	watcherName = "fleet-pastgrace-watcher"
	// watcherAddress is in the lab's own network, so nothing else has the port.
	watcherAddress = "127.0.0.1:9757"
)

// checkPausedMachine has the chart's watcher lead on the node, and a second replica beside the control plane take over
// when that node's machine is paused.
func checkPausedMachine(t *testing.T, release *release, server *prometheus, dashboard *dashboard) {
	ctx, l := t.Context(), release.lab
	release.enableWatcher(t)
	release.startReplica(t)
	server.await(t, "pastgrace_watcher_leader", number(0))
	pod := faults.NewTrial(l, faults.HealthyPod)
	t.Cleanup(func() { must(t, pod.Close(ctx)) })
	must(t, pod.Make(ctx))
	node, namespace := model.LabelSet{"node": lab.NodeName}, model.LabelValue(pod.Namespace)

	resume, err := l.PauseMachine()
	must(t, err)
	defer func() { must(t, resume()) }()
	paused := time.Now()
	must(t, l.Core.Namespaces().Delete(ctx, pod.Namespace, metav1.DeleteOptions{}))
	server.await(t, firing("PastgracePodsStuck"), sampleOf(node.Merge(model.LabelSet{"reason": "KubeletUnreachable"}), 1, 1))
	t.Logf("the pod's alert named the node %s after the pause", time.Since(paused).Round(time.Second))
	server.await(t, firing("PastgraceAgentMissing"), sampleOf(node, 1, 1))
	server.await(t, firing("PastgraceNamespaceStuck"), sampleOf(model.LabelSet{"namespace": namespace}, 1, 1))
	dashboard.await(t, whilePaused(namespace))

	must(t, resume())
	resumed := time.Now()
	server.await(t, `ALERTS{alertname=~"Pastgrace(PodsStuck|AgentMissing|NamespaceStuck)"}`, nothing)
	t.Logf("all three had ended %s after the machine went on", time.Since(resumed).Round(time.Second))
	dashboard.await(t, panels{
		"Nodes without a working agent/A": number(0), "Stuck namespaces/A": number(0), "Stalled drains/A": number(0), "Obstacles/A": nothing,
	})
}

func (r *release) enableWatcher(t *testing.T) {
	t.Helper()
	r.helm(t, "upgrade", releaseName, r.chart(t), "--reset-then-reuse-values", "--set=watcher.enabled=true,watcher.replicas=1")
	r.kubectl(t, releaseNamespace, "rollout", "status", "deployment/"+watcherName)
	r.kubectl(t, releaseNamespace, "wait", "lease/"+watcherName, "--for=jsonpath={.spec.holderIdentity}", "--timeout=2m")
}

// startReplica runs the release's program outside the node, with the chart's rights.
func (r *release) startReplica(t *testing.T) {
	t.Helper()
	must(t, toolbox.Run(toolbox.Command(t.Context(), "tar", "-C", r.dir, "-xf", r.file(t, "pastgrace-watcher_*_linux_amd64.tar.gz"))))
	admin, err := clientcmd.BuildConfigFromFlags("", r.lab.Kubeconfig())
	must(t, err)
	config, kubeconfig := rest.AnonymousClientConfig(admin), filepath.Join(t.TempDir(), "kubeconfig")
	config.BearerToken = r.kubectl(t, releaseNamespace, "create", "token", watcherName)
	must(t, controlplane.WriteKubeconfig(config, kubeconfig))
	replica := r.lab.Command(t.Context(), filepath.Join(r.dir, "pastgrace-watcher"), "--kubeconfig", kubeconfig,
		"--listen-address", watcherAddress, "--interval=10s", "--lease", releaseNamespace+"/"+watcherName)
	replica.Stderr = t.Output()
	must(t, replica.Start())
	// The test's context has ended by then, and that stops the replica.
	t.Cleanup(func() { _ = replica.Wait() })
}
