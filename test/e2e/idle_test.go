//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/pastgrace/pastgrace/test/lab"
)

// TestIdle measures each release under its own chart's probes, with no scrapes.
func TestIdle(t *testing.T) {
	s := newSuite(t.Context(), t)
	first, current := s.idleCost(t, s.lab.DeployFirstRelease), s.idleCost(t, s.lab.Deploy)
	t.Logf("release 0.1.0: %.1f MiB, %s of CPU", first.residentMiB, first.cpu)
	t.Logf("this checkout: %.1f MiB, %s of CPU", current.residentMiB, current.cpu)
	const mostMiB = 32
	if current.residentMiB > mostMiB || current.cpu > first.cpu {
		t.Errorf("want at most %d MiB, and the first release's CPU", mostMiB)
	}
}

type usage struct {
	residentMiB float64
	cpu         time.Duration
}

func (s *suite) idleCost(t *testing.T, deploy func(context.Context) error) usage {
	t.Helper()
	const settling, window = 30 * time.Second, 3 * time.Minute
	must(t, deploy(t.Context()))
	wait(t.Context(), settling)
	before := s.agentUsage(t)
	wait(t.Context(), window)
	after := s.agentUsage(t)
	return usage{after.residentMiB, (after.cpu - before.cpu).Round(time.Millisecond)}
}

func (s *suite) agentUsage(t *testing.T) (used usage) {
	t.Helper()
	output, err := s.lab.Output(t.Context(), "cd /proc/"+lab.AgentPID+`
		awk '/^VmRSS/ {print $2 / 1024}' status
		awk '{sum += $1} END {printf "%.0f", sum}' task/*/schedstat`)
	must(t, err)
	_, err = fmt.Sscan(output, &used.residentMiB, &used.cpu)
	must(t, err)
	return used
}
