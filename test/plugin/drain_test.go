//go:build integration

package plugin

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/triage"
	"github.com/pastgrace/pastgrace/test/controlplane"
	"github.com/pastgrace/pastgrace/test/simnode"
)

func TestDrainUsesTheAgentsScan(t *testing.T) {
	node, _, _ := newNode(t, impatient)
	u, line := withRole(t, cluster, "upgrader", "pastgrace-triage"), "drain --force "+node.Name
	node.Run("web")
	u.expect(line, 0, "nothing was found that would block", "Refreshed by 1 agent", "!cannot list", "!cannot get")
	node.Run("db").Stick()
	u.await(line, "RuntimeProcessUnkillable: "+node.Namespace+"/db")
	node.Runtime.Stop()
	u.await(line, "NodeFaulty")
}

// BenchmarkDrainForecast asks about 200 nodes of 20 pods. In place of agents, one goroutine echoes each token after a
// second, but for a few nodes that never answer.
func BenchmarkDrainForecast(b *testing.B) {
	const nodes, podsEach, deaf, timeout = 200, 20, 5, 5 * time.Second
	c := cluster.Another(b, controlplane.Options{Audit: true})
	ctx, namespace := b.Context(), c.NewNamespace(b)
	reports := dynamic.NewForConfigOrDie(c.Config).Resource(api.NodeReports())
	for i := range nodes {
		name := fmt.Sprintf("node-%03d", i)
		_, err := c.Core.Nodes().Create(ctx, &corev1.Node{
			ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{"pool": "web"}},
			Status:     corev1.NodeStatus{Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}},
		}, metav1.CreateOptions{})
		simnode.Must(b, err)
		report := &unstructured.Unstructured{}
		report.SetGroupVersionKind(api.GroupVersion().WithKind(api.NodeReportKind))
		report.SetName(name)
		_, err = reports.Create(ctx, report, metav1.CreateOptions{})
		simnode.Must(b, err)
		for j := range podsEach {
			pod := fmt.Sprintf("web-%d-%d", i, j)
			c.Store(b, &corev1.Pod{
				ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: pod, UID: types.UID(pod)},
				Spec:       corev1.PodSpec{NodeName: name, Containers: []corev1.Container{{Name: "app", Image: "app"}}},
			})
		}
	}
	echoLooks(b, reports, func(node string) bool { return node >= fmt.Sprintf("node-%03d", deaf) })

	u := withRole(b, c, "upgrader", "pastgrace-triage")
	for b.Loop() {
		got := u.try("drain -l pool=web --force -o json --fresh-timeout " + timeout.String())
		var forecast triage.Forecast
		if err := json.Unmarshal([]byte(got.stdout), &forecast); err != nil || got.exit != 0 {
			b.Fatalf("%v: %s", err, got)
		}
		if answered := strings.Count(got.stdout, `"seenByAgent": true`); len(forecast.Nodes) != nodes || answered != nodes-deaf {
			b.Fatalf("got %d nodes, of which %d answered", len(forecast.Nodes), answered)
		}
	}
	events, err := c.AuditEvents()
	simnode.Must(b, err)
	reads := map[string]int{}
	for _, event := range events {
		firstPage := (event.Verb == "get" || event.Verb == "list") && !strings.Contains(event.RequestURI, "continue=")
		if event.User.Username == "upgrader" && firstPage {
			reads[event.Object.Resource]++
		}
	}
	for resource, count := range reads {
		if count > b.N {
			b.Errorf("%s were read %d times in %d runs", resource, count, b.N)
		}
	}
	b.ReportMetric(float64(len(reads)), "kinds-listed")
}

func echoLooks(tb testing.TB, reports dynamic.ResourceInterface, answers func(node string) bool) {
	ctx := tb.Context()
	watcher, err := reports.Watch(ctx, metav1.ListOptions{})
	simnode.Must(tb, err)
	context.AfterFunc(ctx, watcher.Stop)
	go func() {
		for event := range watcher.ResultChan() {
			report, isReport := event.Object.(*unstructured.Unstructured)
			if !isReport {
				continue
			}
			token, _, _ := unstructured.NestedString(report.Object, "spec", "lookRequest")
			if echoed, _, _ := unstructured.NestedString(report.Object, "status", "lookRequest"); token != echoed && answers(report.GetName()) {
				patch := fmt.Appendf(nil, `{"status":{"lookRequest":%q}}`, token)
				// An echo that fails shows as a node that did not answer.
				time.AfterFunc(time.Second, func() {
					_, _ = reports.Patch(ctx, report.GetName(), types.MergePatchType, patch, metav1.PatchOptions{}, "status")
				})
			}
		}
	}()
}
