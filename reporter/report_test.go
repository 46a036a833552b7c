package reporter

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/values"
	"github.com/pastgrace/pastgrace/internal/version"
)

func passOf(findings ...api.Finding) Pass {
	return Pass{
		Findings: findings, Runtime: &evidence.Runtime{Answer: evidence.Answered, Name: evidence.Containerd},
		Layout: evidence.Layout{KubeletUnit: "kubelet.service"},
	}
}

// passFor publishes the same pass twice a minute.
func passFor(r *Reporter, lasts time.Duration, pass Pass) {
	for end := time.Now().Add(lasts); time.Now().Before(end); time.Sleep(30 * time.Second) {
		r.Publish(pass)
	}
}

// withReport starts where an idle agent has written its report.
func withReport(t *testing.T, test func(*testing.T, *fakeAPI, *Reporter)) {
	t.Helper()
	inBubble(t, func(t *testing.T, server *fakeAPI, r *Reporter) {
		server.watchReport(r).Publish(passOf())
		server.want(t, createReport, patchReport)
		time.Sleep(time.Hour)
		test(t, server, r)
	})
}

// statuses returns the statuses that were written since the last check.
func (a *fakeAPI) statuses() (statuses []api.NodeReportStatus) {
	for _, w := range values.Filter(a.take(), func(w write) bool { return w.accepted && w.kind == patchReport }) {
		statuses = append(statuses, w.report.Status)
	}
	return statuses
}

func (a *fakeAPI) oneStatus(t *testing.T) api.NodeReportStatus {
	t.Helper()
	statuses := a.statuses()
	if len(statuses) != 1 {
		t.Fatalf("want one write of the report, got %+v", statuses)
	}
	return statuses[0]
}

func (a *fakeAPI) noStatus(t *testing.T) {
	t.Helper()
	if statuses := a.statuses(); len(statuses) > 0 {
		t.Fatalf("wrote %+v", statuses)
	}
}

func TestIdleAgentWritesItsReportOnceWhetherOrNotItRestarts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := newFakeAPI()
		server.missingPermissions = []string{"list events"}
		run := func() {
			ctx, stop := context.WithCancel(t.Context())
			defer stop()
			r := server.watchReport(server.start(ctx, t))
			r.Probed([]evidence.Probe{
				{Source: api.SourceCRI}, {Source: api.SourceSystemd, Failure: "no systemd", Absent: true},
				{Source: api.SourceJournal, Failure: "denied at " + time.Now().String()},
			})
			passFor(r, 24*time.Hour, passOf())
		}
		began := time.Now()
		run()
		writes := server.want(t, createReport, patchReport)
		if owners := writes[0].report.OwnerReferences; len(owners) != 1 || owners[0].Kind != "Node" || owners[0].UID != "uid-node-1" {
			t.Errorf("the owners are %+v", owners)
		}
		want := api.NodeReportStatus{
			AgentVersion: version.Version(), ObservedAt: began, Platform: api.Platform{Runtime: "containerd", KubeletUnit: "kubelet.service"},
			Sources: []api.SourceStatus{
				{Name: api.SourceCRI, State: api.SourceOK}, {Name: api.SourceSystemd, State: api.SourceAbsent, Error: "no systemd"},
				{Name: api.SourceJournal, State: api.SourceFailed, Error: "denied at " + began.String()},
			},
			FailingSources: "journal", MissingRights: server.missingPermissions,
		}
		if diff := cmp.Diff(want, writes[1].report.Status); diff != "" {
			t.Error(diff)
		}
		run()
		server.want(t)
	})
}

func TestReportFollowsAStuckPodAndIsRenewedOnlyWhileItIsSeen(t *testing.T) {
	withReport(t, func(t *testing.T, server *fakeAPI, r *Reporter) {
		f := server.add("db")
		r.Publish(passOf(f, moving(server.add("web"))))
		if s := server.oneStatus(t); s.Stuck != 1 || s.FirstReason != f.Reason || len(s.Findings) != 1 || s.Findings[0].UID != f.UID {
			t.Errorf("wrote %+v", s)
		}

		f.Evidence = []string{"another wording"}
		passFor(r, api.RefreshEvery-time.Second, passOf(f))
		time.Sleep(jitter)
		renewed := server.oneStatus(t).Findings[0]
		logged := server.logged(t)
		if diff := cmp.Diff(logged[len(logged)-1], renewed); diff != "" || time.Since(renewed.ObservedAt) > 2*time.Minute {
			t.Errorf("renewed with a finding of %s (-logged +written):\n%s", renewed.ObservedAt, diff)
		}
		time.Sleep(time.Hour)
		server.noStatus(t)

		r.Removed(f.UID, 0, false)
		if s := server.oneStatus(t); s.Stuck != 0 || len(s.Findings) > 0 {
			t.Errorf("wrote %+v", s)
		}
	})
}

func TestReportIsRenewedEveryMinuteOnANodeInTrouble(t *testing.T) {
	for i, passEvery := range []time.Duration{3 * time.Second, 19 * time.Second, 30 * time.Second} {
		withReport(t, func(t *testing.T, server *fakeAPI, r *Reporter) {
			away := passOf(server.add("db"))
			if away.KubeletAway = i > 0; !away.KubeletAway {
				away.NodeProblem = "containerd is stopped"
			}
			for end := time.Now().Add(time.Hour); time.Now().Before(end); time.Sleep(passEvery) {
				r.Publish(away)
			}
			writes := values.Filter(server.take(), func(w write) bool { return w.kind == patchReport })
			if len(writes) < 50 || len(writes) > 90 {
				t.Fatalf("%d writes in an hour, with a pass every %s", len(writes), passEvery)
			}
			delays := map[time.Duration]bool{}
			for i, w := range writes[1:] {
				// The rest of the allowance is for a pass that is slow.
				if age := w.at.Sub(writes[i].report.Status.ObservedAt); age > api.RenewalOverdueAfter-20*time.Second {
					t.Errorf("the report grew %s old, with a pass every %s", age, passEvery)
				}
				delays[w.at.Sub(w.report.Status.ObservedAt)] = true
			}
			if len(delays) < len(writes)/2 {
				t.Errorf("a fleet whose passes are in step would write in step: the delays are %v", delays)
			}

			away.Findings = nil
			r.Removed("uid-db", 0, false)
			time.Sleep(time.Minute)
			server.take()
			passFor(r, time.Hour, away)
			server.noStatus(t)
		})
	}
}

func TestReportOfAFlappingPodIsRateLimitedExceptForUnsafe(t *testing.T) {
	withReport(t, func(t *testing.T, server *fakeAPI, r *Reporter) {
		const lasts = 10 * time.Minute
		f := withVerdict(server.add("db"), api.Safe)
		for i := range int(lasts / time.Second) {
			time.Sleep(time.Second)
			f.Culprit.Name = fmt.Sprint("volume-", i)
			r.Publish(passOf(f))
		}
		if writes, most := len(server.statuses()), reportBurst+int(lasts/reportEvery); writes > most || writes < most/2 {
			t.Errorf("made %d writes, want about %d", writes, most)
		}
		r.Publish(passOf(withVerdict(f, api.Unsafe)))
		if verdict := server.oneStatus(t).Findings[0].ForceDelete; verdict != api.Unsafe {
			t.Errorf("wrote %s", verdict)
		}
	})
}

func TestANewPIDReachesTheReportWithinAMinute(t *testing.T) {
	withReport(t, func(t *testing.T, server *fakeAPI, r *Reporter) {
		f := server.add("db")
		r.Publish(passOf(f))
		server.oneStatus(t)
		f.Culprit.PID++
		r.Publish(passOf(f))
		server.noStatus(t)
		time.Sleep(rewriteEvery + rewriteEvery/20)
		if got := server.oneStatus(t).Findings[0].Culprit; got != f.Culprit {
			t.Errorf("wrote %+v", got)
		}
	})
}

func TestARefreshIsAnsweredWithItsFindingsAndTouchesNoPod(t *testing.T) {
	withReport(t, func(t *testing.T, server *fakeAPI, r *Reporter) {
		unasked := passOf(moving(server.add("db")))
		look := unasked
		for i := range 2 * reportBurst {
			look.LookRequest = fmt.Sprint("token-", i)
			r.Publish(look)
			if s := server.want(t, patchReport)[0].report.Status; s.LookRequest != look.LookRequest || s.Stuck != 0 || len(s.Findings) != 1 {
				t.Fatalf("wrote %+v", s)
			}
		}
		passFor(r, time.Hour, unasked)
		if s := server.want(t, patchReport)[0].report.Status; s.LookRequest != look.LookRequest || len(s.Findings) > 0 {
			t.Errorf("want the token without the refresh's findings, got %+v", s)
		}
	})
}

func TestReportStaysUnderItsLimit(t *testing.T) {
	withReport(t, func(t *testing.T, server *fakeAPI, r *Reporter) {
		const pods = 250
		var findings []api.Finding
		for i := range pods {
			f := server.add(fmt.Sprint(i))
			f.Since, f.Evidence = f.Since.Add(time.Duration(i)*time.Second), []string{strings.Repeat("<", 500)}
			findings = append(findings, f)
		}
		gone := &findings[pods-1]
		gone.Reason = api.ContainersOutlivePod
		r.Publish(passOf(findings...))
		passFor(r, 5*time.Minute, passOf(findings...))
		writes := values.Filter(server.take(), func(w write) bool { return w.kind == patchReport })
		last := writes[len(writes)-1]
		s := last.report.Status
		if s.Stuck != pods || s.Omitted == 0 || s.Omitted+len(s.Findings) != pods || len(writes) > 2 {
			t.Errorf("after %d writes, %d of %d are there and %d omitted", len(writes), len(s.Findings), s.Stuck, s.Omitted)
		}
		if last.size > api.NodeReportSizeLimit || last.size < api.NodeReportSizeLimit*9/10 {
			t.Errorf("wrote %d bytes", last.size)
		}
		if !slices.ContainsFunc(s.Findings, func(f api.Finding) bool { return f.UID == gone.UID }) {
			t.Error("left out the pod that has no condition")
		}
	})
}

func TestANewAgentLeavesItsPredecessorsFindingsUntilItKnowsBetter(t *testing.T) {
	for name, test := range map[string]func(*testing.T, *fakeAPI, *Reporter, api.Finding){
		"the pod is still stuck": func(t *testing.T, server *fakeAPI, r *Reporter, f api.Finding) {
			since, first := f.Since, passOf(f)
			first.Provisional = map[types.UID]bool{f.UID: true}
			r.Publish(first)
			time.Sleep(time.Second)
			f.Since = time.Now()
			passFor(r, 5*time.Minute, passOf(f))
			server.noStatus(t)
			passFor(r, 5*time.Minute, passOf(f))
			if got := server.oneStatus(t).Findings[0].Since; !got.Equal(since) {
				t.Errorf("the pod is stuck since %s, want %s", got, since)
			}
		},
		"the pod has moved": func(t *testing.T, server *fakeAPI, r *Reporter, f api.Finding) {
			passFor(r, settle/2, passOf(moving(f)))
			server.noStatus(t)
			passFor(r, settle, passOf(moving(f)))
			if s := server.oneStatus(t); s.Stuck != 0 {
				t.Errorf("wrote %+v", s)
			}
		},
		"the pod has gone": func(t *testing.T, server *fakeAPI, r *Reporter, _ api.Finding) {
			r.Publish(passOf())
			if s := server.oneStatus(t); s.Stuck != 0 {
				t.Errorf("wrote %+v", s)
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				server := newFakeAPI()
				f := server.add("db")
				ctx, stop := context.WithCancel(t.Context())
				server.watchReport(server.start(ctx, t)).Publish(passOf(f))
				server.oneStatus(t)
				stop()
				time.Sleep(2 * time.Minute)
				test(t, server, server.watchReport(server.start(t.Context(), t)), f)
			})
		})
	}
}

func TestAnOutageCostsAnIdleAgentNoWrite(t *testing.T) {
	withReport(t, func(t *testing.T, server *fakeAPI, r *Reporter) {
		server.with(func() { server.away = true })
		r.Probed([]evidence.Probe{{Source: api.SourceAPIServer, Failure: "no route to host"}})
		passFor(r, 10*time.Minute, passOf())
		server.with(func() { server.away = false })
		server.watchReport(r)
		time.Sleep(5 * time.Minute)
		r.Probed(nil)
		passFor(r, time.Hour, passOf())
		if writes := server.take(); len(writes) > 0 {
			t.Errorf("sent %+v", writes)
		}
	})
}

func TestASourceThatIsReadOnlyNowAndThenCostsNoWrite(t *testing.T) {
	withReport(t, func(t *testing.T, server *fakeAPI, r *Reporter) {
		for _, probes := range [][]evidence.Probe{{{Source: api.SourceOpenFiles}}, nil} {
			r.Probed(probes)
			passFor(r, time.Hour, passOf())
		}
		server.noStatus(t)
	})
}

func TestADeletedReportIsMadeAgain(t *testing.T) {
	withReport(t, func(t *testing.T, server *fakeAPI, r *Reporter) {
		server.with(func() { server.report = nil })
		server.watchReport(r)
		server.want(t, createReport, patchReport)
	})
}

func TestAMissingWritePermissionIsLoggedOnceAndRetriedSlowly(t *testing.T) {
	inBubble(t, func(t *testing.T, server *fakeAPI, r *Reporter) {
		server.refuse = func(write) *apierrors.StatusError {
			return apierrors.NewForbidden(api.NodeReports().GroupResource(), "", errors.New("no such rule"))
		}
		passFor(server.watchReport(r), time.Hour, passOf())
		if attempts := len(server.take()); attempts > 25 || strings.Count(server.log.String(), "\n") != 1 {
			t.Errorf("made %d attempts in an hour, and logged:\n%s", attempts, &server.log)
		}
		server.with(func() { server.refuse = nil })
		time.Sleep(api.RefreshEvery)
		server.want(t, createReport, patchReport)
	})
}
