package reporter

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/telemetry"
	"github.com/pastgrace/pastgrace/internal/values"
)

// One report covers all the pods of a node and can be large, so it has its own rate limit on top of the writer's.
const (
	reportBurst = 6
	reportEvery = 15 * time.Second
)

// On an unhealthy node, the first pass that is renewAfter newer than the report renews it. Passes are up to 30 s apart, so
// there is a write about every api.RenewEvery, well within api.RenewalOverdueAfter. One fault can stop every kubelet at
// once, so each write gets a random delay of up to renewalSpread.
const (
	renewAfter    = 40 * time.Second
	renewalSpread = 10 * time.Second
)

// writtenReport holds the parts of a status that decide whether a new one needs a write.
type writtenReport struct {
	// A change in the headline is written as soon as the rate limit allows, and a change in the details after rewriteEvery.
	// Anything else, such as the wording of the evidence, waits for the next write.
	headline, details string
	verdicts          map[types.UID]api.Verdict
	refreshToken      string
	at, observed      time.Time
}

func reportWritten(status api.NodeReportStatus, at time.Time) writtenReport {
	w := writtenReport{verdicts: map[types.UID]api.Verdict{}, refreshToken: status.LookRequest, at: at, observed: status.ObservedAt}
	stuck := map[types.UID]telemetry.Fingerprint{}
	var details strings.Builder
	fmt.Fprintln(&details, status.NodeProblem, values.Map(status.Resolved, func(r api.Resolution) types.UID { return r.UID }))
	// Some sources are read only in a thorough pass, so those that work come and go.
	for _, source := range status.Sources {
		if source.State != api.SourceOK {
			fmt.Fprintln(&details, source.Name, source.State)
		}
	}
	for _, f := range status.Findings {
		if w.verdicts[f.UID] = f.ForceDelete; f.Blocked() {
			stuck[f.UID] = telemetry.FingerprintOf(f)
		}
		fmt.Fprintln(&details, f.UID, f.Stage, f.Culprit.PID, len(f.Unseen))
		for _, check := range f.Safety {
			fmt.Fprintln(&details, check.Name, check.Result)
		}
		for _, step := range f.NextSteps {
			fmt.Fprintln(&details, step)
		}
	}
	w.details = details.String()
	w.headline = fmt.Sprintln(status.AgentVersion, status.Platform, status.FailingSources, status.MissingRights, status.NodeProblem != "",
		status.Stuck, stuck)
	return w
}

// due reports whether to write a status now. If not, it returns when to ask again, or zero if only a pass can change
// the answer. The caller holds the lock.
func (n *nodeReport) due(status api.NodeReportStatus) (again time.Duration, due bool) {
	now := n.options.Now()
	next := reportWritten(status, now)
	// A user is waiting for a refresh, which has its own rate limit. A verdict that has become unsafe cannot wait either,
	// and it can change back only within the rate limit.
	if next.refreshToken != n.last.refreshToken || n.last.hasOutdatedVerdict(status) {
		return 0, true
	}
	pause, held := n.node.outageDelay()
	unhealthy := n.node.kubeletUnavailable || status.NodeProblem != ""
	switch {
	case held:
		return 0, false
	case next.headline != n.last.headline:
	case unhealthy && status.Stuck > 0 && next.observed.Sub(n.last.observed).Abs() >= renewAfter:
		n.renewAt = cmp.Or(n.renewAt, time.Now().Add(rand.N(renewalSpread)))
		pause = max(pause, time.Until(n.renewAt))
	case next.details != n.last.details:
		pause = max(pause, remaining(n.last.at, rewriteEvery, now))
	case status.Stuck > 0 && observedSince(n.last.observed, next.observed, now):
		pause = max(pause, remaining(n.last.at, api.RefreshEvery, now))
	default:
		return recheckDelay(status), false
	}
	pause = max(pause, n.rateLimitDelay())
	return pause, pause == 0
}

// hasOutdatedVerdict reports whether a pod that was written as safe, leaky or ineffective is now unsafe.
func (w writtenReport) hasOutdatedVerdict(status api.NodeReportStatus) bool {
	return slices.ContainsFunc(status.Findings, func(f api.Finding) bool { return contradicts(f, w.verdicts[f.UID]) })
}

// recheckDelay schedules the removal of findings that expire.
func recheckDelay(status api.NodeReportStatus) time.Duration {
	if len(status.Findings) > 0 {
		return refreshRetention
	}
	return 0
}

// outageDelay withholds the report while the API server is unreachable, and for a random time afterwards.
func (n nodeState) outageDelay() (pause time.Duration, held bool) {
	return max(time.Until(n.notBefore), 0), !n.outageSince.IsZero()
}

func (n *nodeReport) rateLimitDelay() time.Duration {
	return time.Duration(max(1-n.limiter.Tokens(), 0) * float64(reportEvery))
}
