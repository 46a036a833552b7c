//go:build integration && linux

package triage

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/uuid"
	"sigs.k8s.io/yaml"
)

const dumpTime = "2025-03-01T10:00:00Z"

// BenchmarkDump measures the plugin on large dumps.
func BenchmarkDump(b *testing.B) {
	plugin := buildPlugin(b)
	for _, test := range []struct {
		file, command, want string
		objects             iter.Seq[runtime.Object]
	}{
		{"namespaces.json", "-A", "2000 namespaces", savedCluster(b, 2000, 5, 1)},
		{"namespaces.yaml", "-A", "2000 namespaces", savedCluster(b, 2000, 5, 1)},
		{"namespaces.json", "all", "12000 objects", savedCluster(b, 2000, 5, 1)},
		{"pods.json", "-A", "500 pods", savedCluster(b, scaleNamespaces, scalePods/scaleNamespaces, scalePods/scaleStuck)},
	} {
		b.Run(test.file+" "+test.command, func(b *testing.B) {
			path := filepath.Join(b.TempDir(), test.file)
			size := saveList(b, path, test.objects)
			var ours cost
			for b.Loop() {
				var report bytes.Buffer
				ours.measure(b, &report, 1, plugin, append(strings.Fields(test.command), "-f", path, "--at", dumpTime)...)
				if !strings.Contains(report.String(), test.want) {
					b.Fatalf("want %q in %.500s", test.want, &report)
				}
				b.ReportMetric(float64(bytes.Count(report.Bytes(), []byte("\n"))), "lines")
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(float64(size)/(1<<20), "file-MiB")
			ours.report(b, "plugin")
		})
	}
}

// savedCluster deletes one pod in every so many, on silent nodes. If that is every pod, the namespaces are deleted too.
func savedCluster(b *testing.B, namespaces, podsEach, every int) iter.Seq[runtime.Object] {
	text, err := os.ReadFile("testdata/model-pod.yaml")
	check(b, err)
	var pod corev1.Pod
	check(b, yaml.UnmarshalStrict(text, &pod))
	taken, _ := time.Parse(time.RFC3339, dumpTime)
	deleted := new(metav1.NewTime(taken.Add(-time.Hour)))
	return func(yield func(runtime.Object) bool) {
		for i := range scaleNodes {
			yield(&corev1.Node{
				TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Node"}, ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("node-", i)},
				Status: corev1.NodeStatus{Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionUnknown}}},
			})
		}
		for i := range namespaces * podsEach {
			pod.Namespace, pod.Name, pod.UID = fmt.Sprint("team-", i/podsEach), fmt.Sprint("web-", i), uuid.NewUUID()
			pod.Spec.NodeName, pod.DeletionTimestamp, pod.DeletionGracePeriodSeconds = fmt.Sprint("node-", i%scaleNodes), nil, nil
			if i%every == 0 {
				pod.DeletionTimestamp, pod.DeletionGracePeriodSeconds = deleted, new(int64(30))
			}
			if every == 1 && i%podsEach == 0 {
				yield(&corev1.Namespace{
					TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Namespace"},
					ObjectMeta: metav1.ObjectMeta{Name: pod.Namespace, UID: uuid.NewUUID(), DeletionTimestamp: deleted},
				})
			}
			yield(&pod)
		}
	}
}

// saveList writes compact JSON, which is the least that a file can weigh against the memory that it takes.
func saveList(b *testing.B, path string, objects iter.Seq[runtime.Object]) (size int64) {
	file, err := os.Create(path)
	check(b, err)
	defer file.Close()
	w, isYAML := bufio.NewWriter(file), filepath.Ext(path) == ".yaml"
	separator, end := `{"apiVersion":"v1","items":[`, `],"kind":"List"}`
	if isYAML {
		separator, end = "apiVersion: v1\nitems:\n", "kind: List\n"
	}
	for object := range objects {
		text, err := json.Marshal(object)
		fmt.Fprint(w, separator)
		if separator = ","; isYAML {
			separator = ""
			text, err = yaml.Marshal([]runtime.Object{object})
		}
		check(b, err)
		fmt.Fprintf(w, "%s", text)
	}
	fmt.Fprint(w, end)
	check(b, w.Flush())
	info, err := file.Stat()
	check(b, err)
	return info.Size()
}
