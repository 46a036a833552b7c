package collect

import (
	"cmp"
	"context"
	"io/fs"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/apimachinery/pkg/types"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/evidence"
)

const timeout = 10 * time.Second

func collectorOf(quick ...step) *Collector {
	return &Collector{sources: map[Depth][]step{Quick: quick}, dropSnapshot: func() {}, runner: newRunner()}
}

// cgroupsAfter is a source that takes that long, whatever its context says.
func cgroupsAfter(delay time.Duration, err error) *Source {
	return &Source{api.SourceCgroups, timeout, func(context.Context, State) (Apply, error) {
		time.Sleep(delay)
		return func(s *State) { s.Cgroups = map[types.UID]evidence.Cgroup{"db-0": {}} }, err
	}}
}

func TestASourceThatBlocksCostsOnlyItsOwnPartAndOneThread(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var reads atomic.Int32
		release := make(chan struct{})
		mounts := &Source{api.SourceMounts, timeout, func(context.Context, State) (Apply, error) {
			reads.Add(1)
			<-release
			return func(s *State) { s.Mounts = map[types.UID][]evidence.Mount{} }, nil
		}}
		c := collectorOf(step{mounts, cgroupsAfter(time.Second, nil)})

		for i, why := range []string{"blocked for 10s", "still blocked", "still blocked"} {
			s := c.Sample(t.Context())
			took, want := time.Since(s.Time), time.Second
			if i == 0 {
				want = timeout + partialResultWait
			}
			if took != want || s.Mounts != nil || s.Cgroups == nil || len(s.Unseen) != 1 || !strings.Contains(s.Unseen[0].Why, why) {
				t.Fatalf("sample %d took %s, and is %+v", i, took, s)
			}
		}
		close(release)
		synctest.Wait()
		// What the abandoned read returned in the end is out of date, so it is read anew.
		if s := c.Sample(t.Context()); s.Mounts == nil || len(s.Unseen) > 0 || reads.Load() != 2 {
			t.Errorf("after %d reads got %+v", reads.Load(), s)
		}
	})
}

func TestAStepRunsSideBySideAndSeesTheStepsBefore(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		sawCgroups := false
		later := &Source{api.SourceMounts, timeout, func(_ context.Context, s State) (Apply, error) {
			sawCgroups = s.Cgroups != nil
			return nil, nil
		}}
		s := collectorOf(step{cgroupsAfter(3*time.Second, nil), cgroupsAfter(2*time.Second, nil)}, step{later}).Sample(t.Context())
		if took := time.Since(s.Time); took != 3*time.Second || !sawCgroups {
			t.Errorf("took %s, and the later step saw the earlier: %t", took, sawCgroups)
		}
	})
}

func TestAFailureIsKeptWithWhatWasReadAndNotHiddenByAnotherReader(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := collectorOf(step{cgroupsAfter(time.Second, fs.ErrPermission)}, step{cgroupsAfter(time.Second, nil)})
		s := c.Sample(t.Context())
		want := evidence.Probe{Source: api.SourceCgroups, Duration: 2 * time.Second, Failure: "permission denied"}
		if probes := c.Probes(); s.Cgroups == nil || len(s.Unseen) != 1 || !slices.Equal(probes, []evidence.Probe{want}) {
			t.Errorf("got %+v from %+v", s, probes)
		}
	})
}

func TestEverySourceIsListedAndAPassEndsWithinTheLivenessLimit(t *testing.T) {
	const livenessLimit = 5 * time.Minute
	var longest time.Duration
	for depth, steps := range newReaders(Options{}, Cluster{}).register() {
		if depth == Survey { // a refresh may make two
			steps = slices.Concat(steps, steps)
		}
		for _, sources := range steps {
			longest += slices.MaxFunc(sources, func(a, b *Source) int { return cmp.Compare(a.Timeout, b.Timeout) }).Timeout + partialResultWait
			for _, source := range sources {
				if !slices.Contains(evidence.Sources(), source.Name) {
					t.Errorf("evidence.Sources lacks %s, so its failures would not show", source.Name)
				}
			}
		}
	}
	if longest >= livenessLimit {
		t.Errorf("a pass may take %s", longest)
	}
}
