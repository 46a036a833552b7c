package reporter

import (
	"context"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
)

// quickUnsafe is what a quick sample makes of a pod whose process is back. It cannot tell the cause.
func quickUnsafe(f api.Finding) api.Finding {
	f.Reason, f.Culprit, f.ForceDelete = api.Undetermined, api.Culprit{}, api.Unsafe
	f.Safety = api.Safety{{Name: api.CheckProcesses, Result: api.Found, Detail: "the pod's cgroup holds postgres"}}
	return f
}

func wantWithdrawn(t *testing.T, server *fakeAPI, r *Reporter, earlier api.Finding) {
	t.Helper()
	writes := server.want(t, patchPod, createEvent, patchReport)
	if c := writes[0].condition(); !strings.HasPrefix(c.Message, "Force delete: unsafe") || !strings.Contains(c.Message, "holds postgres") {
		t.Errorf("the condition says %q", c.Message)
	}
	logged := server.logged(t)
	for output, f := range map[string]api.Finding{"report": writes[2].report.Status.Findings[0], "log": logged[len(logged)-1]} {
		if f.ForceDelete != api.Unsafe || f.Reason != earlier.Reason || f.Culprit != earlier.Culprit || len(f.NextSteps) > 0 {
			t.Errorf("want the earlier diagnosis, unsafe and without its steps; the %s has %+v", output, f)
		}
	}
	scrape := httptest.NewRecorder()
	r.Metrics().ServeHTTP(scrape, httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/metrics", nil))
	if labels := regexp.MustCompile(`force_delete="\w+"`).FindAllString(scrape.Body.String(), -1); !slices.Equal(slices.Compact(labels), []string{`force_delete="unsafe"`}) {
		t.Errorf("the metrics have %q", labels)
	}
}

func TestAQuickSampleWithdrawsEveryReassuringVerdictOnce(t *testing.T) {
	for _, verdict := range []api.Verdict{api.Safe, api.Leaky, api.Ineffective} {
		withReport(t, func(t *testing.T, server *fakeAPI, r *Reporter) {
			f := withVerdict(server.add("db"), verdict)
			f.NextSteps = []api.Step{{Action: "Remove the finalizer"}}
			r.Publish(passOf(f))
			server.take()
			r.Withdraw(quickUnsafe(f))
			wantWithdrawn(t, server, r, f)

			r.Withdraw(quickUnsafe(f))
			server.want(t)
		})
	}
}

func TestAQuickSampleWithdrawsAnEarlierAgentsVerdict(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := newFakeAPI()
		f := withVerdict(server.add("db"), api.Safe)
		ctx, stop := context.WithCancel(t.Context())
		server.watchReport(server.start(ctx, t)).Publish(passOf(f))
		server.take()
		stop()

		r := server.watchReport(server.start(t.Context(), t))
		r.Publish(passOf(moving(f)))
		r.Withdraw(moving(quickUnsafe(f)))
		wantWithdrawn(t, server, r, f)
	})
}

func TestAQuickSampleWithdrawsTheVerdictOfAPodThatIsNotStuck(t *testing.T) {
	withReport(t, func(t *testing.T, server *fakeAPI, r *Reporter) {
		f := withVerdict(server.add("db"), api.Safe)
		r.Publish(passOf(f))
		server.take()
		refresh := passOf(moving(f))
		refresh.LookRequest = "token"
		r.Publish(refresh)
		server.want(t, patchReport)

		r.Withdraw(moving(quickUnsafe(f)))
		writes := server.want(t, patchPod, patchReport)
		if c, reported := writes[0].condition(), writes[1].report.Status.Findings[0]; c.Status != corev1.ConditionFalse || reported.ForceDelete != api.Unsafe {
			t.Errorf("wrote %+v and %+v", c, reported)
		}
	})
}

func TestAQuickSampleReportsNothingOfItsOwn(t *testing.T) {
	withReport(t, func(t *testing.T, server *fakeAPI, r *Reporter) {
		unknown := withVerdict(server.add("db"), api.Unknown)
		r.Publish(passOf(unknown))
		server.take()
		r.Withdraw(quickUnsafe(unknown))
		r.Withdraw(quickUnsafe(server.add("new")))
		time.Sleep(time.Minute)
		server.want(t)
	})
}
