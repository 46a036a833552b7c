package reporter

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/pastgrace/pastgrace/internal/diagnosis"
)

func TestWritesAreRateLimited(t *testing.T) {
	inBubble(t, func(t *testing.T, api *fakeAPI, r *Reporter) {
		const pods, outputs = 250, 2
		for i := range pods {
			r.Report(api.add(fmt.Sprint(i)))
		}
		time.Sleep(time.Second)
		early := len(api.take())
		time.Sleep(time.Minute)
		if all := early + len(api.take()); early > outputs*(writeBurst+writesPerSec) || all != outputs*pods {
			t.Errorf("sent %d writes in the first second, and %d in all", early, all)
		}
	})
}

func TestFailingAPIServerGetsFewAttemptsHoweverManyPods(t *testing.T) {
	for _, failure := range []*apierrors.StatusError{apierrors.NewTooManyRequests("busy", 1), apierrors.NewInternalError(errors.New("etcd")), apierrors.NewUnauthorized("expired")} {
		t.Run(string(failure.Status().Reason), func(t *testing.T) {
			inBubble(t, func(t *testing.T, api *fakeAPI, r *Reporter) {
				const pods, minutes = 100, 60
				api.refuse = func(write) *apierrors.StatusError { return failure }
				for i := range pods {
					r.Report(api.add(fmt.Sprint(i)))
				}
				time.Sleep(minutes * time.Minute)
				// Each of two outputs tries twice a minute on average.
				if attempts := len(api.take()); attempts > 6*minutes {
					t.Errorf("made %d attempts in %d minutes", attempts, minutes)
				}
				api.with(func() { api.refuse = nil })
				time.Sleep(3 * time.Minute)
				api.want(t, slices.Concat(slices.Repeat([]writeKind{patchPod}, pods), slices.Repeat([]writeKind{createEvent}, pods))...)
			})
		})
	}
}

func TestOnePodsWebhookHoldsUpNoOther(t *testing.T) {
	inBubble(t, func(t *testing.T, api *fakeAPI, r *Reporter) {
		refused := api.add("refused")
		api.refuse = func(w write) *apierrors.StatusError {
			if w.pod.UID == refused.UID {
				return apierrors.NewInternalError(errors.New(`failed calling webhook "a.example.com"`))
			}
			return nil
		}
		r.Report(refused)
		time.Sleep(5 * time.Minute)
		api.want(t, createEvent)
		r.Report(api.add("other"))
		api.want(t, patchPod, createEvent)
	})
}

func TestConflictIsRetriedOnlyIfThePodStillTakesWrites(t *testing.T) {
	for grace, want := range map[int64][]writeKind{30: {patchPod, createEvent}, 0: {createEvent}} {
		inBubble(t, func(t *testing.T, api *fakeAPI, r *Reporter) {
			api.refuse = func(w write) *apierrors.StatusError {
				if w.pod.ResourceVersion != "7" {
					return nil
				}
				api.pods[w.pod.UID].ResourceVersion, api.pods[w.pod.UID].DeletionGracePeriodSeconds = "8", &grace
				return apierrors.NewConflict(corev1.Resource("pods"), "db", errors.New("modified"))
			}
			r.Report(api.add("db"))
			api.want(t, want...)
		})
	}
}

func TestOnlyCurrentFindingsAreWrittenAfterAnOutage(t *testing.T) {
	inBubble(t, func(t *testing.T, api *fakeAPI, r *Reporter) {
		before, during := api.add("before"), api.add("during")
		r.Report(before)
		api.want(t, patchPod, createEvent)

		api.with(func() { api.away = true })
		r.Report(withVerdict(before, diagnosis.Unknown))
		during.Reason = diagnosis.APIServerUnreachable
		r.Report(withVerdict(during, diagnosis.Unsafe))
		time.Sleep(3 * time.Minute)
		api.with(func() { api.away = false })
		time.Sleep(2 * time.Minute)
		api.want(t)
		if !strings.Contains(api.log.String(), string(diagnosis.APIServerUnreachable)) {
			t.Error("the finding of the outage was not logged")
		}

		during.Reason = diagnosis.KubeletDown
		r.Report(before)
		r.Report(during)
		time.Sleep(longestSpread)
		if c := api.want(t, patchPod, createEvent)[0].condition(); c.Reason != string(diagnosis.KubeletDown) {
			t.Errorf("wrote %+v", c)
		}
	})
}

func TestHeldFindingIsWrittenEvenIfItHasNotChanged(t *testing.T) {
	inBubble(t, func(t *testing.T, api *fakeAPI, r *Reporter) {
		f := api.add("db")
		api.away = true
		r.Report(f)
		api.want(t)
		api.with(func() { api.away = false })
		r.Report(f)
		time.Sleep(time.Second)
		api.want(t, patchPod, createEvent)
	})
}
