//go:build e2e

package fleet

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/pastgrace/pastgrace/test/lab"
	"github.com/pastgrace/pastgrace/test/toolbox"
)

// The release has a name and a namespace of its own, so that it shares only the CRD with the lab's agent.
const (
	releaseName      = "fleet"
	releaseNamespace = "fleet"
	releaseDaemonSet = "daemonset/fleet-pastgrace"
)

// release is a copy of dist/ outside the checkout, and the lab to install it on.
type release struct {
	lab *lab.Lab
	dir string
}

func copyRelease(t *testing.T, l *lab.Lab) *release {
	t.Helper()
	r := &release{lab: l, dir: t.TempDir()}
	if err := os.CopyFS(r.dir, os.DirFS("../../dist")); err != nil {
		t.Fatalf("run make e2e-fleet, which builds the release first: %v", err)
	}
	return r
}

func (r *release) file(t *testing.T, pattern string) string {
	t.Helper()
	matches, err := filepath.Glob(filepath.Join(r.dir, pattern))
	if err != nil || len(matches) != 1 {
		t.Fatalf("want one %s in dist/, got %v (%v)", pattern, matches, err)
	}
	return matches[0]
}

func (r *release) chart(t *testing.T) string { return r.file(t, "pastgrace-*.tgz") }

// run outlasts the test's context, so that cleanups can use it.
func (r *release) run(t *testing.T, program toolbox.Tool, args ...string) string {
	t.Helper()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(t.Context()), patience)
	defer cancel()
	cmd := r.lab.Command(ctx, append([]string{tool(t, program)}, args...)...)
	cmd.Dir = r.dir
	output, err := toolbox.Output(cmd)
	must(t, err)
	return output
}

func (r *release) helm(t *testing.T, args ...string) string {
	t.Helper()
	return r.run(t, toolbox.Helm, append([]string{"--namespace", releaseNamespace}, args...)...)
}

func (r *release) kubectl(t *testing.T, namespace string, args ...string) string {
	t.Helper()
	return r.run(t, toolbox.Kubectl, append([]string{"--namespace", namespace}, args...)...)
}

// parkLabAgent takes the lab's own agent off the node until the test ends: it holds the port, and would answer too.
func (r *release) parkLabAgent(t *testing.T) {
	t.Helper()
	const daemonSet = "daemonset/pastgrace"
	if r.kubectl(t, lab.AgentNamespace, "get", daemonSet, "--ignore-not-found", "--output=name") == "" {
		return
	}
	t.Cleanup(func() { must(t, r.lab.ResumeAgent(context.WithoutCancel(t.Context()))) })
	must(t, r.lab.SuspendAgent(t.Context()))
}

func (r *release) awaitNoPods(t *testing.T, namespace string) {
	t.Helper()
	ctx := context.WithoutCancel(t.Context())
	must(t, lab.Eventually(ctx, patience, func() error {
		pods, err := r.lab.Core.Pods(namespace).List(ctx, metav1.ListOptions{})
		if err == nil && len(pods.Items) > 0 {
			return fmt.Errorf("pod %s/%s is still there", namespace, pods.Items[0].Name)
		}
		return err
	}))
}

func (r *release) loadImage(t *testing.T) {
	t.Helper()
	archive, err := os.Open(r.file(t, "pastgrace_*_image.tar"))
	must(t, err)
	defer func() { _ = archive.Close() }()
	must(t, r.lab.LoadImage(t.Context(), archive))
	t.Cleanup(func() {
		must(t, r.lab.Run(context.WithoutCancel(t.Context()),
			"ctr --namespace k8s.io images list --quiet | grep /library/pastgrace: | xargs ctr --namespace k8s.io images remove"))
	})
}

// install gives the chart no image, so that its default must fit the image beside it.
func (r *release) install(t *testing.T) {
	t.Helper()
	t.Cleanup(func() {
		r.helm(t, "uninstall", releaseName, "--ignore-not-found")
		r.awaitNoPods(t, releaseNamespace)
		r.kubectl(t, releaseNamespace, "delete", "namespace", releaseNamespace, "--ignore-not-found")
	})
	// Prometheus scrapes from the lab's network, whose addresses are not private.
	install := []string{"install", releaseName, r.chart(t), "--create-namespace", "--set=metrics.allowFrom={" + lab.ControlPlaneAddress + "/32}"}
	if r.kubectl(t, releaseNamespace, "get", "crd/nodereports.pastgrace.github.io", "--ignore-not-found", "--output=name") != "" {
		install = append(install, "--set=crd.create=false") // the lab's own agent has brought it
	}
	r.helm(t, install...)
	r.kubectl(t, releaseNamespace, "rollout", "status", releaseDaemonSet)
}

func (r *release) upgrade(t *testing.T) {
	t.Helper()
	r.helm(t, "upgrade", releaseName, r.chart(t), "--reset-then-reuse-values", "--set", "podAnnotations.revision=second")
	r.kubectl(t, releaseNamespace, "rollout", "status", releaseDaemonSet)
}

func (r *release) agent(t *testing.T) v1.Pod {
	t.Helper()
	pods, err := r.lab.Core.Pods(releaseNamespace).List(t.Context(), metav1.ListOptions{LabelSelector: "app.kubernetes.io/name=pastgrace"})
	must(t, err)
	if len(pods.Items) != 1 {
		t.Fatalf("want one agent, got %d", len(pods.Items))
	}
	return pods.Items[0]
}

// rules are the chart's alerts, with delays that a test can wait out.
func (r *release) rules(t *testing.T) []byte {
	t.Helper()
	rendered := r.helm(t, "template", r.chart(t), "--kube-version=1.30.0", "--show-only=templates/prometheusrule.yaml",
		"--set=prometheusRule.enabled=true,alerts.podsStuck.for=6s,alerts.podsStuck.keepFiringFor=6s",
		fmt.Sprintf("--set=alerts.workloadStuck.for=%.0fs,alerts.workloadStuck.keepFiringFor=6s", workloadFor.Seconds()),
		"--set=alerts.namespaceStuck.for=6s,alerts.namespaceStuck.keepFiringFor=6s,alerts.agentMissing.for=6s,alerts.volumeAtRisk.for=6s")
	var object struct{ Spec json.RawMessage }
	must(t, yaml.Unmarshal([]byte(rendered), &object))
	return object.Spec
}

// log reads the node's disk, which works with the kubelet stopped.
func (r *release) log(t *testing.T) string {
	t.Helper()
	log, err := r.lab.LogOf(t.Context(), releaseNamespace+"_"+r.agent(t).Name)
	must(t, err)
	return log
}
