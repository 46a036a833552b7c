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

// TestStarved samples the agent's CPU time, with that of its children, while eleven pods stick beside two busy loops.
func TestStarved(t *testing.T) {
	const samples = "/run/agent-cpu"
	ctx := t.Context()
	s := newSuite(ctx, t)
	must(t, s.lab.Run(ctx, `systemd-run --collect --unit=sampler bash -c 'while sleep 2; do
		read -r now _ </proc/uptime; read -ra f </proc/$0/stat; echo $now $((f[13]+f[14]+f[15]+f[16])); done >`+samples+`' `+lab.AgentPID))
	defer func() { expect(t, s.lab.Run(ctx, "systemctl stop sampler hog")) }()
	trials := s.breakAll(t, elevenFaults...)
	must(t, s.lab.Run(ctx, `systemd-run --collect --unit=hog sh -c 'yes >/dev/null & yes >/dev/null'`))
	wait(ctx, 3*time.Minute)
	for _, trial := range trials {
		s.awaitWanted(t, trial)
	}
	output, err := s.lab.Output(ctx, `awk '{at[NR] = $1; ticks[NR] = $2; while ($1 - at[first+1] > 60) first++
		if ($2 - ticks[first+1] > most) most = $2 - ticks[first+1]} END {print NR, most / 60}' `+samples)
	must(t, err)
	var count int
	var percent float64
	_, err = fmt.Sscan(output, &count, &percent)
	must(t, err)
	if t.Logf("the busiest minute took %.1f%% of a core, by %d samples", percent, count); percent > 10 || count < 30 {
		t.Error("want at most 10%, by at least 30 samples")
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
