//go:build e2e

package e2e

import (
	"fmt"
	"testing"
	"time"

	"github.com/pastgrace/pastgrace/test/lab"
)

// TestIdle measures the agent under its chart's probes, with no scrapes.
func TestIdle(t *testing.T) {
	const settling, window, mostMiB = 30 * time.Second, 3 * time.Minute, 32
	s := newSuite(t.Context(), t)
	must(t, s.lab.Deploy(t.Context()))
	wait(t.Context(), settling)
	before := s.agentUsage(t)
	wait(t.Context(), window)
	after := s.agentUsage(t)
	t.Logf("%.1f MiB, and %s of CPU in %s", after.residentMiB, (after.cpu - before.cpu).Round(time.Millisecond), window)
	if after.residentMiB > mostMiB {
		t.Errorf("want at most %d MiB", mostMiB)
	}
}

type usage struct {
	residentMiB float64
	cpu         time.Duration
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
