package diagnosis

import (
	"strings"
	"testing"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/evidence"
)

func runtimeStarved(s *scene) { s.Daemons.Runtime.Waited = 5 * s.Time.Sub(longAgo) }
func inACrowd(s *scene)       { s.neighbours = 20 }

func TestOverloadIsBlamedOnlyWhereItIsTheCause(t *testing.T) {
	busy := all(cpuPressure(40), runtimeStarved, func(s *scene) { s.cgroup.Groups[1].Threads[0].StartTicks = 9 })
	ioPressure := resources(evidence.Resources{Pressure: evidence.Pressure{CPUs: 2, Stalls: &evidence.Stalls{IO: 95}}})
	for name, c := range map[string]struct {
		scene change
		want  answer
	}{
		"the runtime queues for a CPU":   {all(busy, processDied), answer{"CPU pressure", "the pod is queued", "ps -eo"}},
		"only the pods do":               {all(processDied, cpuPressure(40)), answer{"app", "its cgroup is empty", "restart"}},
		"another pod's volume stalls":    {all(processDied, ioPressure), answer{"app", "its cgroup is empty", "restart"}},
		"CRI-O's kill is denied":         {all(busy, onCRIO, logs(evidence.TopicStopContainer, "", "crun: permission denied")), answer{"app", "denied", "kill -TERM"}},
		"a kill fails in an unknown way": {all(busy, logs(evidence.TopicStopContainer, "", "odd")), answer{"app", "odd", "kill -TERM"}},
		"a denial beside a full disk":    {all(busy, fullDisk, logs(evidence.TopicStopContainer, "", "permission denied")), answer{"app", "denied", "kill -TERM"}},
	} {
		t.Run(name, func(t *testing.T) { c.want.check(t, c.scene) })
	}
}

func TestABacklogIsNamedForAsLongAsTheRuntimeWorksOnIt(t *testing.T) {
	// One pod leaves every 20 s, until the last of them has at second 400.
	draining := func(s *scene) {
		s.neighbours, s.API.LastFinished = max(0, 20-int(s.Time.Sub(deleted).Seconds())/20), s.Time
	}
	for name, c := range map[string]struct {
		scene change
		want  map[int]api.Reason
	}{
		"it drains":                 {draining, map[int]api.Reason{290: api.Progressing, 310: api.RuntimeOverloaded, 410: api.RuntimeOverloaded, 470: api.RuntimeStaleState}},
		"the runtime is starved":    {all(inACrowd, runtimeStarved), map[int]api.Reason{310: api.RuntimeOverloaded, 470: api.RuntimeOverloaded}},
		"the runtime idles":         {inACrowd, map[int]api.Reason{310: api.RuntimeStaleState}},
		"it was stuck before":       {from(100, inACrowd, runtimeStarved), map[int]api.Reason{90: api.RuntimeStaleState, 310: api.RuntimeStaleState}},
		"it has a fault of its own": {all(draining, logs(evidence.TopicReap, "", "permission denied")), map[int]api.Reason{310: api.RuntimeStaleState}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			findings := watched(471, processDied, c.scene)
			for second, want := range c.want {
				f := findings[second]
				if f.Reason != want {
					t.Errorf("at second %d got %s, want %s: %s", second, f.Reason, want, f.Summary)
				}
				for _, step := range f.NextSteps {
					if want == api.RuntimeOverloaded && strings.Contains(step.Command, "restart") {
						t.Errorf("at second %d: %s", second, step)
					}
				}
			}
		})
	}
}
