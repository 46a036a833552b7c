package view

import (
	"strings"
	"testing"
	"time"

	"github.com/pastgrace/pastgrace/internal/render"
	"github.com/pastgrace/pastgrace/internal/triage"
	. "github.com/pastgrace/pastgrace/test/scene"
)

// BenchmarkShapes runs `all` over the shapes of cluster that tempt a rule to be quadratic. It fails if ten times the size
// takes much more than ten times as long, or if the table grows.
func BenchmarkShapes(b *testing.B) {
	const size, slack = 2000, 2
	for name, shape := range map[string]func(int) Change{"webhooks": ManyWebhooks, "finalizers": DistinctFinalizers, "chain": Chain} {
		b.Run(name, func(b *testing.B) {
			var elapsed [2]time.Duration
			var lines [2]int
			scenes := [2]*Scene{New(shape(size / 10)), New(shape(size))}
			for b.Loop() {
				for i, s := range scenes {
					start := time.Now()
					lines[i] = strings.Count(written(b, s, triage.Scope{Subjects: triage.AllKinds}, render.Options{Format: render.Table}), "\n")
					elapsed[i] += time.Since(start)
				}
			}
			growth := float64(elapsed[1]) / float64(elapsed[0])
			b.ReportMetric(growth, "growth")
			b.ReportMetric(float64(lines[1]), "lines")
			if growth > 10*slack || lines[1] > lines[0] {
				b.Errorf("ten times the size takes %.1f times as long, and %d lines instead of %d", growth, lines[1], lines[0])
			}
		})
	}
}
