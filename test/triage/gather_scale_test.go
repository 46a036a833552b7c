//go:build integration && linux

package triage

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"
)

// BenchmarkMustGather reads 5,000 files and 150 MB of YAML. As in a real must-gather, three quarters of that are the data
// of ConfigMaps and the schemas of CustomResourceDefinitions.
func BenchmarkMustGather(b *testing.B) {
	const namespaces, podsEach, definitions, fullSize = 100, 47, 200, 150e6
	plugin, root, size := buildPlugin(b), b.TempDir(), 0
	save := func(path string, text []byte) {
		check(b, os.MkdirAll(filepath.Dir(filepath.Join(root, path)), 0o700))
		check(b, os.WriteFile(filepath.Join(root, path), text, 0o600))
		size += len(text)
	}
	for object := range savedCluster(b, namespaces, podsEach, 100) {
		if pod, isPod := object.(*corev1.Pod); isPod {
			text, err := yaml.Marshal(pod)
			check(b, err)
			save(fmt.Sprintf("namespaces/%s/pods/%s/%[2]s.yaml", pod.Namespace, pod.Name), text)
		}
	}
	b.Logf("%d MB of pods", size/1e6)
	var properties strings.Builder
	for i := range 1500 {
		fmt.Fprintf(&properties, "          field%d:\n            description: %s\n            type: string\n", i, strings.Repeat("word ", 15))
	}
	for i := range definitions {
		save(fmt.Sprintf("cluster-scoped-resources/apiextensions.k8s.io/customresourcedefinitions/widgets.g%d.example.com.yaml", i),
			fmt.Appendf(nil, gatheredDefinition, i, &properties))
	}
	line := strings.Repeat("A", 63) + "\n"
	bundle := strings.Repeat(line, (fullSize-size)/namespaces/(len(line)+len("      ")))
	for i := range namespaces {
		text, err := yaml.Marshal(corev1.ConfigMapList{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "ConfigMapList"}, Items: []corev1.ConfigMap{{
			TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "ConfigMap"},
			ObjectMeta: metav1.ObjectMeta{Namespace: fmt.Sprint("team-", i), Name: "trusted-ca"}, Data: map[string]string{"ca-bundle.crt": bundle},
		}}})
		check(b, err)
		save(fmt.Sprintf("namespaces/team-%d/core/configmaps.yaml", i), text)
	}

	var ours cost
	for b.Loop() {
		var report bytes.Buffer
		if ours.measure(b, &report, 1, plugin, "all", "-A", "-f", root, "--at", dumpTime); !strings.Contains(report.String(), "47 pods") {
			b.Fatalf("want 47 pods in %.500s", &report)
		}
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(size)/1e6, "MB")
	ours.report(b, "plugin")
	atMost(b, "its CPU", ours.cpu, time.Duration(b.N)*4*time.Second)
}

const gatheredDefinition = `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: widgets.g%d.example.com
spec:
  group: g%[1]d.example.com
  names:
    kind: Widget
    plural: widgets
  scope: Namespaced
  versions:
  - name: v1
    schema:
      openAPIV3Schema:
        properties:
%s    served: true
    storage: true
`
