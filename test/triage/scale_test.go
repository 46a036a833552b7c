//go:build integration && linux

package triage

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/yaml"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/test/controlplane"
)

const (
	scalePods       = 50_000
	scaleStuck      = 500
	scaleKinds      = 200
	scaleNodes      = 500
	scaleNamespaces = 100
)

// BenchmarkOverview compares `kubectl pastgrace -A` with `kubectl get pods -A -o json`.
// Each stuck pod is on a node of its own, which is the most requests they can cost.
func BenchmarkOverview(b *testing.B) { compareWithKubectl(b, 0, "-A") }

// BenchmarkAll is the same for `all -A`, with custom kinds beside the pods.
func BenchmarkAll(b *testing.B) { compareWithKubectl(b, scaleKinds, "all", "-A") }

func compareWithKubectl(b *testing.B, kinds int, args ...string) {
	plugin, kubectl := buildPlugin(b), kubectlPath(b)
	plane := controlplane.StartForTest(b, controlplane.Options{})
	loadCluster(b, plane)
	defineKinds(b, plane, kinds)

	var ours, theirs cost
	for b.Loop() {
		var report bytes.Buffer
		ours.measure(b, &report, 1, plugin, append(args, "--kubeconfig", plane.Kubeconfig, "-o", "json")...)
		theirs.measure(b, io.Discard, 0, kubectl, "--kubeconfig", plane.Kubeconfig, "--cache-dir", b.TempDir(),
			"get", "pods", "-A", "-o", "json")

		var document api.Document
		check(b, json.Unmarshal(report.Bytes(), &document))
		unreachable := 0
		for _, finding := range document.Findings {
			if finding.Reason == api.KubeletUnreachable {
				unreachable++
			}
		}
		if unreachable != scaleStuck || len(document.Findings) != scaleStuck {
			b.Fatalf("got %d findings, %d of them KubeletUnreachable; want %d", len(document.Findings), unreachable, scaleStuck)
		}
	}
	b.ReportMetric(0, "ns/op")
	ours.report(b, "plugin")
	theirs.report(b, "kubectl")
	b.ReportMetric(ours.wall.Seconds()/theirs.wall.Seconds(), "time-ratio")
	b.ReportMetric(float64(ours.peakKiB)/float64(theirs.peakKiB), "memory-ratio")
}

// cost adds up the runs of one program.
type cost struct {
	wall, cpu time.Duration
	peakKiB   int64
}

func (c *cost) measure(b *testing.B, stdout io.Writer, wantExit int, program string, args ...string) {
	var stderr bytes.Buffer
	command := exec.CommandContext(b.Context(), program, args...)
	command.Stdout, command.Stderr = stdout, &stderr
	start := time.Now()
	err := command.Run()
	c.wall += time.Since(start)
	state := command.ProcessState
	if state.ExitCode() != wantExit {
		b.Fatalf("%s: %v, want exit %d\n%s", program, err, wantExit, &stderr)
	}
	c.cpu += state.UserTime() + state.SystemTime()
	c.peakKiB = max(c.peakKiB, state.SysUsage().(*syscall.Rusage).Maxrss)
}

func (c *cost) report(b *testing.B, name string) {
	b.ReportMetric(c.wall.Seconds()/float64(b.N), name+"-wall-s")
	b.ReportMetric(c.cpu.Seconds()/float64(b.N), name+"-cpu-s")
	b.ReportMetric(float64(c.peakKiB)/1024, name+"-peak-MiB")
}

// loadCluster copies a pod that went through the API server, and so has its
// defaults and managed fields, straight into etcd.
func loadCluster(b *testing.B, plane *controlplane.ControlPlane) {
	ctx, client := b.Context(), kubernetes.NewForConfigOrDie(plane.Config)
	for i := range scaleNodes {
		_, err := client.CoreV1().Nodes().Create(ctx, &corev1.Node{
			ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprintf("node-%d", i)},
			Status:     corev1.NodeStatus{Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionUnknown}}},
		}, metav1.CreateOptions{})
		check(b, err)
	}
	model := modelPod(b, client)

	plane.StopAPIServer()
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(2) // as many connections as the default client keeps open
	for i := range scalePods {
		pod := model.DeepCopy()
		pod.Namespace, pod.Name, pod.UID = fmt.Sprintf("team-%d", i%scaleNamespaces), fmt.Sprintf("web-%d", i), uuid.NewUUID()
		const podsPerNode = scalePods / scaleNodes
		pod.Spec.NodeName = fmt.Sprintf("node-%d", i/podsPerNode)
		if i%(scalePods/scaleStuck) == 0 {
			pod.DeletionTimestamp, pod.DeletionGracePeriodSeconds = new(metav1.NewTime(time.Now().Add(-time.Hour))), new(int64(30))
		}
		group.Go(func() error { return plane.PutRaw(groupCtx, "/registry/pods/"+pod.Namespace+"/"+pod.Name, pod) })
	}
	check(b, group.Wait())
	check(b, plane.StartAPIServer(ctx))

	// A list at version 0 is refused until the watch cache is full. Neither
	// program should pay for the API server's start.
	eventually(b, 10*time.Minute, func() error {
		_, err := client.CoreV1().Pods("").List(ctx, metav1.ListOptions{ResourceVersion: "0", LabelSelector: "absent"})
		return err
	})
}

// defineKinds adds custom kinds with ten objects each.
func defineKinds(b *testing.B, plane *controlplane.ControlPlane, kinds int) {
	config := rest.CopyConfig(plane.Config)
	config.QPS = -1
	client := dynamic.NewForConfigOrDie(config)
	create := func(resource schema.GroupVersionResource, namespace, manifest string) error {
		var object unstructured.Unstructured
		check(b, yaml.Unmarshal([]byte(manifest), &object))
		_, err := client.Resource(resource).Namespace(namespace).Create(b.Context(), &object, metav1.CreateOptions{})
		return err
	}
	group := func(i int) string { return fmt.Sprintf("g%d.example.com", i) }
	for i := range kinds {
		definitions := schema.GroupVersionResource{Group: "apiextensions.k8s.io", Version: "v1", Resource: "customresourcedefinitions"}
		check(b, create(definitions, "", fmt.Sprintf(definition, group(i))))
	}
	// The first object of a kind waits for its definition to settle.
	var all errgroup.Group
	all.SetLimit(50)
	for i := range kinds * 10 {
		widgets := schema.GroupVersionResource{Group: group(i % kinds), Version: "v1", Resource: "widgets"}
		manifest := fmt.Sprintf("{apiVersion: %s, kind: Widget, metadata: {name: w%d}}", widgets.GroupVersion(), i)
		all.Go(func() error { return create(widgets, metav1.NamespaceDefault, manifest) })
	}
	check(b, all.Wait())
}

func modelPod(b *testing.B, client kubernetes.Interface) *corev1.Pod {
	text, err := os.ReadFile("testdata/model-pod.yaml")
	check(b, err)
	var wanted corev1.Pod
	check(b, yaml.UnmarshalStrict(text, &wanted))

	ctx, pods := b.Context(), client.CoreV1().Pods(metav1.NamespaceDefault)
	pod, err := pods.Create(ctx, &wanted, metav1.CreateOptions{FieldManager: "kube-controller-manager"})
	check(b, err)
	pod.Status = wanted.Status
	pod, err = pods.UpdateStatus(ctx, pod, metav1.UpdateOptions{FieldManager: "kubelet"})
	check(b, err)
	check(b, pods.Delete(ctx, pod.Name, *metav1.NewDeleteOptions(0)))
	pod.TypeMeta, pod.ResourceVersion = wanted.TypeMeta, ""
	return pod
}

// BenchmarkForecast compares the forecast of a namespace of 5,000 objects with `all -A`, and times the commands about one object.
func BenchmarkForecast(b *testing.B) {
	const objects = 5000
	plugin, plane := buildPlugin(b), controlplane.StartForTest(b, controlplane.Options{})
	loadCluster(b, plane)
	defineKinds(b, plane, scaleKinds)
	client := kubernetes.NewForConfigOrDie(plane.Config)
	_, err := client.CoreV1().Namespaces().Create(b.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "team-1"}}, metav1.CreateOptions{})
	check(b, err)
	for i := range objects - scalePods/scaleNamespaces {
		settings := &corev1.ConfigMap{
			TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "ConfigMap"},
			ObjectMeta: metav1.ObjectMeta{Namespace: "team-1", Name: fmt.Sprint("settings-", i), UID: uuid.NewUUID()},
		}
		if i%5 == 0 {
			settings.Finalizers = []string{"example.com/backup"}
		}
		check(b, plane.PutRaw(b.Context(), "/registry/configmaps/team-1/"+settings.Name, settings))
	}
	commands := []struct {
		name string
		exit int
		args []string
		cost
	}{
		{name: "all", exit: 1, args: []string{"all", "-A"}}, {name: "forecast", exit: 1, args: []string{"forecast", "ns/team-1"}},
		{name: "pod", exit: 1, args: []string{"pod", "web-0", "-n", "team-0"}}, {name: "object", args: []string{"widgets.g7.example.com/w7"}},
	}
	for b.Loop() {
		for i := range commands {
			c := &commands[i]
			c.measure(b, io.Discard, c.exit, plugin, append(c.args, "--kubeconfig", plane.Kubeconfig)...)
		}
	}
	for _, c := range commands {
		c.report(b, c.name)
	}
	b.ReportMetric(0, "ns/op")
	atMost(b, "the forecast, against all -A", commands[1].wall, commands[0].wall)
	atMost(b, "pod NAME", commands[2].wall, time.Duration(b.N)*time.Second)
	atMost(b, "TYPE/NAME", commands[3].wall, time.Duration(b.N)*time.Second)
}

func atMost(b *testing.B, what string, took, target time.Duration) {
	b.Helper()
	if took > target {
		b.Errorf("%s took %s in %d runs, want at most %s", what, took, b.N, target)
	}
}
