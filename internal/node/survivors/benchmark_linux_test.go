package survivors

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"testing"

	"k8s.io/apimachinery/pkg/types"

	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/node/host"
)

// BenchmarkSearch runs on this machine's own /proc, beside that many processes. The time for each must not grow.
func BenchmarkSearch(b *testing.B) {
	// A sandbox may hide its PID 1, so the parent's mounts stand in for the host's.
	query := Query{Daemons: []evidence.PID{evidence.PID(os.Getppid())}, Neighbour: func(types.UID) evidence.Pod { return evidence.Pod{} }}
	for i := range 110 {
		volume := evidence.PersistentVolume{Name: fmt.Sprint("pv-", i), Claim: "data", Path: b.TempDir()}
		query.Pods = append(query.Pods, Pod{Pod: evidence.Pod{UID: types.UID(fmt.Sprint(i))}, Volumes: []evidence.PersistentVolume{volume}})
	}
	running := 0
	for _, processes := range []int{1000, 10_000} {
		for ; running < processes; running++ {
			sleeper := exec.CommandContext(b.Context(), "sleep", "600")
			if err := sleeper.Start(); err != nil {
				b.Fatal(err)
			}
			b.Cleanup(func() { _ = sleeper.Wait() })
		}
		b.Run(fmt.Sprint(processes), func(b *testing.B) {
			for b.Loop() {
				if _, err := Search(b.Context(), host.New("/"), query); err != nil && !errors.Is(err, os.ErrPermission) {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N*processes), "µs/process")
		})
	}
}
