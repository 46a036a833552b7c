package reporter

import (
	"context"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/evidence"
)

// jitter is the most by which a refresh may be late.
const jitter = api.RefreshEvery / 20

func TestPodThatIsNotBlockedGetsNothing(t *testing.T) {
	inBubble(t, func(t *testing.T, server *fakeAPI, r *Reporter) {
		f := moving(server.add("db"))
		r.Report(f)
		time.Sleep(time.Hour)
		r.Removed(f.UID, time.Hour, false)
		if writes := server.take(); len(writes) > 0 || server.log.Len() > 0 {
			t.Errorf("wrote %+v and logged %q", writes, &server.log)
		}
	})
}

func TestUnchangedFindingIsOnlyRefreshed(t *testing.T) {
	inBubble(t, func(t *testing.T, server *fakeAPI, r *Reporter) {
		f := server.add("db")
		r.Report(f)
		first := server.want(t, patchPod, createEvent)
		if meta := first[0].pod.ObjectMeta; meta.UID != f.UID || meta.ResourceVersion == "" {
			t.Errorf("the patch has no preconditions: %+v", meta)
		}

		f.Summary = "Volume data still remains"
		if r.Report(f) {
			t.Error("a new wording counted as a change")
		}
		ctx, stop := context.WithCancel(t.Context())
		keepSeeing(ctx, r, f)
		for round := int32(1); round <= 3; round++ {
			time.Sleep(time.Until(first[0].at.Add(time.Duration(round)*api.RefreshEvery - time.Second)))
			server.want(t)
			time.Sleep(time.Duration(round)*jitter + time.Second)
			refresh := server.want(t, patchPod, renewEvent)
			c := refresh[0].condition()
			if time.Since(c.LastProbeTime.Time) > 3*time.Minute || !c.LastTransitionTime.Equal(new(first[0].condition().LastTransitionTime)) {
				t.Errorf("want a new probe time and the old transition time, got %+v", c)
			}
			if event := refresh[1].event; event.Name != first[1].event.Name || event.Series.Count != round+1 {
				t.Errorf("renewal %d is %s with %+v", round, event.Name, event.Series)
			}
		}

		stop()
		r.Removed(f.UID, 0, false)
		time.Sleep(time.Hour)
		server.want(t)
	})
}

func TestNothingIsRenewedWithoutANewerObservation(t *testing.T) {
	inBubble(t, func(t *testing.T, server *fakeAPI, r *Reporter) {
		f := server.add("db")
		f.ObservedAt = time.Now().Add(-20 * time.Second)
		r.Report(f)
		first := server.want(t, patchPod, createEvent)
		if !first[0].condition().LastProbeTime.Time.Equal(f.ObservedAt) || !first[1].event.EventTime.Time.Equal(f.ObservedAt) {
			t.Errorf("want the time of the observation, %s, got %+v", f.ObservedAt, first)
		}
		time.Sleep(time.Hour)
		server.want(t)

		f.ObservedAt = time.Now()
		r.Report(f)
		time.Sleep(time.Hour)
		renewed := server.want(t, patchPod, renewEvent)
		if !renewed[0].condition().LastProbeTime.Time.Equal(f.ObservedAt) || !renewed[1].event.Series.LastObservedTime.Time.Equal(f.ObservedAt) {
			t.Errorf("want the time of the observation, %s, got %+v", f.ObservedAt, renewed)
		}
	})
}

func TestAPodKeepsItsAgeWhenItsCauseChanges(t *testing.T) {
	inBubble(t, func(t *testing.T, server *fakeAPI, r *Reporter) {
		f := server.add("db")
		since := f.Since
		r.Report(f)
		time.Sleep(5 * time.Minute)
		f.Reason, f.Since = api.KubeletDown, time.Now()
		r.Report(f)
		for _, w := range server.want(t, patchPod, patchPod, createEvent, createEvent)[:2] {
			if got := w.condition().LastTransitionTime.Time; !got.Equal(since) {
				t.Errorf("the condition says %s, want %s", got, since)
			}
		}
		if logged := server.logged(t); len(logged) != 2 || !logged[1].Since.Equal(since) {
			t.Errorf("logged %+v", logged)
		}
	})
}

func TestChangeIsWrittenOnceAMinute(t *testing.T) {
	inBubble(t, func(t *testing.T, server *fakeAPI, r *Reporter) {
		f := server.add("db")
		r.Report(f)
		server.want(t, patchPod, createEvent)
		for _, reason := range []api.Reason{api.KubeletDown, api.KubeletCrashLooping, api.KubeletUnresponsive} {
			f.Reason = reason
			r.Report(f)
			time.Sleep(19 * time.Second)
			server.want(t)
		}
		time.Sleep(10 * time.Second)
		if writes := server.want(t, patchPod, createEvent); writes[0].condition().Reason != string(f.Reason) || writes[1].event.Reason != string(f.Reason) {
			t.Errorf("want only the last reason, got %+v", writes)
		}
	})
}

func TestGraverVerdictIsWrittenAtOnce(t *testing.T) {
	inBubble(t, func(t *testing.T, server *fakeAPI, r *Reporter) {
		f := server.add("db")
		for _, verdict := range []api.Verdict{api.Safe, api.Unknown, api.Unsafe} {
			r.Report(withVerdict(f, verdict))
			if message := server.want(t, patchPod, createEvent)[0].condition().Message; !strings.HasPrefix(message, "Force delete: "+string(verdict)) {
				t.Errorf("want %s, got %q", verdict, message)
			}
		}
		r.Report(withVerdict(f, api.Leaky))
		time.Sleep(rewriteEvery - time.Second)
		server.want(t)
	})
}

func TestConditionTurnsFalseWhenThePodMoves(t *testing.T) {
	inBubble(t, func(t *testing.T, server *fakeAPI, r *Reporter) {
		f := server.add("db")
		r.Report(f)
		server.want(t, patchPod, createEvent)
		r.Report(moving(f))
		time.Sleep(time.Hour)
		if c := server.want(t, patchPod)[0].condition(); c.Status != corev1.ConditionFalse || r.Blocked(f.UID) {
			t.Errorf("wrote %+v", c)
		}
	})
}

func TestPodWithNoGraceAndNoFinalizerIsNeverPatched(t *testing.T) {
	inBubble(t, func(t *testing.T, server *fakeAPI, r *Reporter) {
		f := server.add("db")
		r.Report(f)
		server.want(t, patchPod, createEvent)
		server.with(func() { server.pods[f.UID].DeletionGracePeriodSeconds = new(int64(0)) })

		time.Sleep(time.Minute)
		r.Report(f)
		time.Sleep(api.RefreshEvery + jitter - time.Minute)
		server.want(t, renewEvent)
		r.Report(withVerdict(f, api.Unsafe))
		server.want(t, createEvent)
		r.Report(moving(f))
		time.Sleep(time.Hour)
		server.want(t)
	})
}

func TestRestart(t *testing.T) {
	for name, test := range map[string]func(*testing.T, *fakeAPI, *Reporter, api.Finding){
		"the same finding keeps its schedule": func(t *testing.T, server *fakeAPI, r *Reporter, f api.Finding) {
			keepSeeing(t.Context(), r, f)
			time.Sleep(7 * time.Minute)
			server.want(t)
			time.Sleep(3*time.Minute + jitter)
			server.want(t, patchPod, renewEvent)
		},
		"a lack of history does not clear the condition": func(t *testing.T, server *fakeAPI, r *Reporter, f api.Finding) {
			r.Report(moving(f))
			time.Sleep(settle - time.Second)
			r.Report(f)
			time.Sleep(settle)
			server.want(t)
		},
		"a pod that has moved is cleared": func(t *testing.T, server *fakeAPI, r *Reporter, f api.Finding) {
			r.Report(moving(f))
			time.Sleep(2 * settle)
			server.want(t, patchPod)
		},
		"unsafe does not wait": func(t *testing.T, server *fakeAPI, r *Reporter, f api.Finding) {
			f.Reason = api.Undetermined
			r.Report(withVerdict(f, api.Unsafe))
			server.want(t, patchPod, createEvent)
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				server := newFakeAPI()
				f := server.add("db")
				ctx, stop := context.WithCancel(t.Context())
				server.start(ctx, t).Report(f)
				server.want(t, patchPod, createEvent)
				stop()
				time.Sleep(2 * time.Minute)
				test(t, server, server.start(t.Context(), t), f)
			})
		})
	}
}

func TestPublishKeepsThePreviousFindingWhileAPassKnowsLess(t *testing.T) {
	answering := &evidence.Runtime{Answer: evidence.Answered}
	only := map[types.UID]bool{"uid-db": true}
	for name, c := range map[string]struct {
		pass     Pass
		verdict  api.Verdict
		replaces bool
	}{
		"a thorough look":                   {Pass{}, api.Safe, true},
		"a quick look at an overdue pod":    {Pass{Provisional: only}, api.Unknown, false},
		"a daemon restarts":                 {Pass{Unsettled: only, Runtime: answering}, api.Safe, false},
		"a danger is seen meanwhile":        {Pass{Unsettled: only, Runtime: answering}, api.Unsafe, true},
		"the runtime's absence implies one": {Pass{Unsettled: only}, api.Unsafe, false},
	} {
		inBubble(t, func(t *testing.T, server *fakeAPI, r *Reporter) {
			f := server.add("db")
			r.Report(f)
			c.pass.Findings = []api.Finding{withVerdict(f, c.verdict)}
			if replaced := r.Publish(c.pass); replaced != c.replaces {
				t.Errorf("%s: replaced is %t", name, replaced)
			}
		})
	}
}
