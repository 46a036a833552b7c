package reporter

import (
	"context"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/pastgrace/pastgrace/internal/diagnosis"
)

// jitter is the most by which a refresh may be late.
const jitter = diagnosis.RefreshEvery / 20

func TestPodThatIsNotBlockedGetsNothing(t *testing.T) {
	inBubble(t, func(t *testing.T, api *fakeAPI, r *Reporter) {
		f := moving(api.add("db"))
		r.Report(f)
		time.Sleep(time.Hour)
		r.Removed(f.UID, time.Hour, false)
		if writes := api.take(); len(writes) > 0 || api.log.Len() > 0 {
			t.Errorf("wrote %+v and logged %q", writes, &api.log)
		}
	})
}

func TestUnchangedFindingIsOnlyRefreshed(t *testing.T) {
	inBubble(t, func(t *testing.T, api *fakeAPI, r *Reporter) {
		f := api.add("db")
		r.Report(f)
		first := api.want(t, patchPod, createEvent)
		if meta := first[0].pod.ObjectMeta; meta.UID != f.UID || meta.ResourceVersion == "" {
			t.Errorf("the patch has no preconditions: %+v", meta)
		}

		f.Culprit.PID, f.Summary = 2, "Volume data still remains"
		if r.Report(f) {
			t.Error("a new PID and wording counted as a change")
		}
		for round := int32(1); round <= 3; round++ {
			time.Sleep(time.Until(first[0].at.Add(time.Duration(round)*diagnosis.RefreshEvery - time.Second)))
			api.want(t)
			time.Sleep(time.Duration(round)*jitter + time.Second)
			refresh := api.want(t, patchPod, renewEvent)
			if c := refresh[0].condition(); time.Since(c.LastProbeTime.Time) > 2*time.Minute || !c.LastTransitionTime.Equal(new(first[0].condition().LastTransitionTime)) {
				t.Errorf("want a new probe time and the old transition time, got %+v", c)
			}
			if event := refresh[1].event; event.Name != first[1].event.Name || event.Series.Count != round+1 {
				t.Errorf("renewal %d is %s with %+v", round, event.Name, event.Series)
			}
		}

		r.Removed(f.UID, 0, false)
		time.Sleep(time.Hour)
		api.want(t)
	})
}

func TestChangeIsWrittenOnceAMinute(t *testing.T) {
	inBubble(t, func(t *testing.T, api *fakeAPI, r *Reporter) {
		f := api.add("db")
		r.Report(f)
		api.want(t, patchPod, createEvent)
		for _, reason := range []diagnosis.Reason{diagnosis.KubeletDown, diagnosis.KubeletCrashLooping, diagnosis.KubeletUnresponsive} {
			f.Reason = reason
			r.Report(f)
			time.Sleep(19 * time.Second)
			api.want(t)
		}
		time.Sleep(10 * time.Second)
		if writes := api.want(t, patchPod, createEvent); writes[0].condition().Reason != string(f.Reason) || writes[1].event.Reason != string(f.Reason) {
			t.Errorf("want only the last reason, got %+v", writes)
		}
	})
}

func TestGraverVerdictIsWrittenAtOnce(t *testing.T) {
	inBubble(t, func(t *testing.T, api *fakeAPI, r *Reporter) {
		f := api.add("db")
		for _, verdict := range []diagnosis.Verdict{diagnosis.Safe, diagnosis.Unknown, diagnosis.Unsafe} {
			r.Report(withVerdict(f, verdict))
			if message := api.want(t, patchPod, createEvent)[0].condition().Message; !strings.HasPrefix(message, "Force delete: "+string(verdict)) {
				t.Errorf("want %s, got %q", verdict, message)
			}
		}
		r.Report(withVerdict(f, diagnosis.Leaky))
		time.Sleep(rewriteEvery - time.Second)
		api.want(t)
	})
}

func TestConditionTurnsFalseWhenThePodMoves(t *testing.T) {
	inBubble(t, func(t *testing.T, api *fakeAPI, r *Reporter) {
		f := api.add("db")
		r.Report(f)
		api.want(t, patchPod, createEvent)
		r.Report(moving(f))
		time.Sleep(time.Hour)
		if c := api.want(t, patchPod)[0].condition(); c.Status != corev1.ConditionFalse || r.Blocked(f.UID) {
			t.Errorf("wrote %+v", c)
		}
	})
}

func TestPodWithNoGraceAndNoFinalizerIsNeverPatched(t *testing.T) {
	inBubble(t, func(t *testing.T, api *fakeAPI, r *Reporter) {
		f := api.add("db")
		r.Report(f)
		api.want(t, patchPod, createEvent)
		api.with(func() { api.pods[f.UID].DeletionGracePeriodSeconds = new(int64(0)) })

		time.Sleep(diagnosis.RefreshEvery + jitter)
		api.want(t, renewEvent)
		r.Report(withVerdict(f, diagnosis.Unsafe))
		api.want(t, createEvent)
		r.Report(moving(f))
		time.Sleep(time.Hour)
		api.want(t)
	})
}

func TestRestart(t *testing.T) {
	for name, test := range map[string]func(*testing.T, *fakeAPI, *Reporter, diagnosis.Finding){
		"the same finding keeps its schedule": func(t *testing.T, api *fakeAPI, r *Reporter, f diagnosis.Finding) {
			r.Report(f)
			time.Sleep(7 * time.Minute)
			api.want(t)
			time.Sleep(3*time.Minute + jitter)
			api.want(t, patchPod, renewEvent)
		},
		"a lack of history does not clear the condition": func(t *testing.T, api *fakeAPI, r *Reporter, f diagnosis.Finding) {
			r.Report(moving(f))
			time.Sleep(settle - time.Second)
			r.Report(f)
			time.Sleep(settle)
			api.want(t)
		},
		"a pod that has moved is cleared": func(t *testing.T, api *fakeAPI, r *Reporter, f diagnosis.Finding) {
			r.Report(moving(f))
			time.Sleep(2 * settle)
			api.want(t, patchPod)
		},
		"unsafe does not wait": func(t *testing.T, api *fakeAPI, r *Reporter, f diagnosis.Finding) {
			f.Reason = diagnosis.Undetermined
			r.Report(withVerdict(f, diagnosis.Unsafe))
			api.want(t, patchPod, createEvent)
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				api := newFakeAPI()
				f := api.add("db")
				ctx, stop := context.WithCancel(t.Context())
				api.start(ctx, t).Report(f)
				api.want(t, patchPod, createEvent)
				stop()
				time.Sleep(2 * time.Minute)
				test(t, api, api.start(t.Context(), t), f)
			})
		})
	}
}
