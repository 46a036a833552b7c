//go:build integration && linux

package triage

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/prometheus/procfs"
	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/pastgrace/pastgrace/test/controlplane"
)

// BenchmarkWatcher runs the watcher on 50,000 pods, with 500 of them stuck and then with 5,000.
func BenchmarkWatcher(b *testing.B) {
	const memoryLimitMiB, refreshes = 175, 3
	plane := controlplane.StartForTest(b, controlplane.Options{})
	loadCluster(b, plane)
	start := installWatcher(b, plane, "watcher.extraResources=[]")
	for b.Loop() {
		w := start("--interval=1s", "--stuck-after=0s")
		process, err := procfs.NewProc(w.cmd.Process.Pid)
		check(b, err)
		measure := func(stuck int) (series int) {
			w.await(fmt.Sprintf(`pod_series_omitted{node=""} %d$`, stuck-scaleStuck))
			var metrics string
			for range refreshes {
				metrics = w.await()
				w.await("!" + regexp.QuoteMeta(regexp.MustCompile(`watcher_view_timestamp_seconds \d.*`).FindString(metrics)) + "$")
			}
			status, err := process.NewStatus()
			check(b, err)
			peak := float64(status.VmHWM) / (1 << 20)
			series = strings.Count(metrics, "\npastgrace_")
			b.ReportMetric(peak, fmt.Sprintf("peak-MiB/%d-stuck", stuck))
			b.ReportMetric(float64(series), fmt.Sprintf("series/%d-stuck", stuck))
			if peak >= memoryLimitMiB {
				b.Errorf("with %d pods stuck, the watcher took %.0f MiB", stuck, peak)
			}
			return series
		}
		few := measure(scaleStuck)
		deleteNineMoreANode(b, plane)
		if many := measure(10 * scaleStuck); many > few {
			b.Errorf("ten times the stuck pods give %d series, up from %d", many, few)
		}
	}
	b.ReportMetric(0, "ns/op")
}

func deleteNineMoreANode(b *testing.B, plane *controlplane.ControlPlane) {
	client := kubernetes.NewForConfigOrDie(plane.Config)
	var deletes errgroup.Group
	deletes.SetLimit(8)
	for i := range scalePods {
		if place := i % (scalePods / scaleStuck); place > 0 && place < 10 {
			pods := client.CoreV1().Pods(fmt.Sprintf("team-%d", i%scaleNamespaces))
			deletes.Go(func() error { return pods.Delete(b.Context(), fmt.Sprintf("web-%d", i), *metav1.NewDeleteOptions(1)) })
		}
	}
	check(b, deletes.Wait())
}
