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
	"k8s.io/apimachinery/pkg/types"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
)

func TestWritesAreRateLimited(t *testing.T) {
	inBubble(t, func(t *testing.T, server *fakeAPI, r *Reporter) {
		const pods, outputs = 250, 2
		for i := range pods {
			r.Report(server.add(fmt.Sprint(i)))
		}
		time.Sleep(time.Second)
		early := len(server.take())
		time.Sleep(time.Minute)
		if all := early + len(server.take()); early > outputs*(writeBurst+writesPerSec) || all != outputs*pods {
			t.Errorf("sent %d writes in the first second, and %d in all", early, all)
		}
	})
}

func TestFailingAPIServerGetsFewAttemptsHoweverManyPods(t *testing.T) {
	for _, failure := range []*apierrors.StatusError{apierrors.NewTooManyRequests("busy", 1), apierrors.NewInternalError(errors.New("etcd")), apierrors.NewUnauthorized("expired")} {
		t.Run(string(failure.Status().Reason), func(t *testing.T) {
			inBubble(t, func(t *testing.T, server *fakeAPI, r *Reporter) {
				const pods, minutes = 100, 60
				server.refuse = func(write) *apierrors.StatusError { return failure }
				for i := range pods {
					r.Report(server.add(fmt.Sprint(i)))
				}
				time.Sleep(minutes * time.Minute)
				// Each of two outputs tries twice a minute on average.
				if attempts := len(server.take()); attempts > 6*minutes {
					t.Errorf("made %d attempts in %d minutes", attempts, minutes)
				}
				server.with(func() { server.refuse = nil })
				time.Sleep(3 * time.Minute)
				server.want(t, slices.Concat(slices.Repeat([]writeKind{patchPod}, pods), slices.Repeat([]writeKind{createEvent}, pods))...)
			})
		})
	}
}

func TestOnePodsWebhookHoldsUpNoOther(t *testing.T) {
	inBubble(t, func(t *testing.T, server *fakeAPI, r *Reporter) {
		refused := server.add("refused")
		server.refuse = func(w write) *apierrors.StatusError {
			if w.pod.UID == refused.UID {
				return apierrors.NewInternalError(errors.New(`failed calling webhook "a.example.com"`))
			}
			return nil
		}
		r.Report(refused)
		time.Sleep(5 * time.Minute)
		server.want(t, createEvent)
		r.Report(server.add("other"))
		server.want(t, patchPod, createEvent)
	})
}

func TestConflictIsRetriedOnlyIfThePodStillTakesWrites(t *testing.T) {
	for grace, want := range map[int64][]writeKind{30: {patchPod, createEvent}, 0: {createEvent}} {
		inBubble(t, func(t *testing.T, server *fakeAPI, r *Reporter) {
			server.refuse = func(w write) *apierrors.StatusError {
				if w.pod.ResourceVersion != "7" {
					return nil
				}
				server.pods[w.pod.UID].ResourceVersion, server.pods[w.pod.UID].DeletionGracePeriodSeconds = "8", &grace
				return apierrors.NewConflict(corev1.Resource("pods"), "db", errors.New("modified"))
			}
			r.Report(server.add("db"))
			server.want(t, want...)
		})
	}
}

func TestOnlyCurrentFindingsAreWrittenAfterAnOutage(t *testing.T) {
	inBubble(t, func(t *testing.T, server *fakeAPI, r *Reporter) {
		before, during := server.add("before"), server.add("during")
		r.Report(before)
		server.want(t, patchPod, createEvent)

		server.with(func() { server.away = true })
		r.Report(withVerdict(before, api.Unknown))
		during.Reason = api.APIServerUnreachable
		r.Report(withVerdict(during, api.Unsafe))
		time.Sleep(3 * time.Minute)
		server.with(func() { server.away = false })
		time.Sleep(2 * time.Minute)
		server.want(t)
		if !strings.Contains(server.log.String(), string(api.APIServerUnreachable)) {
			t.Error("the finding of the outage was not logged")
		}

		during.Reason = api.KubeletDown
		r.Report(before)
		r.Report(during)
		time.Sleep(maxSpread)
		if c := server.want(t, patchPod, createEvent)[0].condition(); c.Reason != string(api.KubeletDown) {
			t.Errorf("wrote %+v", c)
		}
	})
}

func TestFindingOfAnOutageIsNotWrittenOnceTheAPIServerIsBack(t *testing.T) {
	for name, last := range map[string]Pass{
		"it returns during a pass":     {MissedAPIServer: true},
		"the next pass is a quick one": {Provisional: map[types.UID]bool{"uid-db": true}},
	} {
		t.Run(name, func(t *testing.T) {
			withReport(t, func(t *testing.T, server *fakeAPI, r *Reporter) {
				f := server.add("db")
				r.Publish(passOf(f))
				server.want(t, patchPod, createEvent, patchReport)

				blind := passOf(withVerdict(f, api.Unknown))
				server.with(func() { server.away = true })
				passFor(r, 2*time.Minute, blind)
				server.with(func() { server.away = false })
				blind.MissedAPIServer, blind.Provisional = last.MissedAPIServer, last.Provisional
				r.Publish(blind)
				time.Sleep(2 * maxSpread)
				server.want(t)

				r.Publish(passOf(withVerdict(f, api.Unsafe)))
				time.Sleep(2 * maxSpread)
				if status := server.oneStatus(t); status.Findings[0].ForceDelete != api.Unsafe {
					t.Errorf("the next finding was not written: %+v", status)
				}
			})
		})
	}
}

func TestHeldFindingIsWrittenEvenIfItHasNotChanged(t *testing.T) {
	inBubble(t, func(t *testing.T, server *fakeAPI, r *Reporter) {
		f := server.add("db")
		server.away = true
		r.Report(f)
		server.want(t)
		server.with(func() { server.away = false })
		r.Report(f)
		time.Sleep(time.Second)
		server.want(t, patchPod, createEvent)
	})
}
