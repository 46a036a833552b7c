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
)

// One report stands for all the pods of a node and can be large, so it has a budget on top of the writer's limits.
const (
	reportBurst = 6
	reportEvery = 15 * time.Second
)

// On a node in trouble, the first pass that is renewAfter newer than the report renews it. Passes are up to 30 s
// apart, so this gives a write about every api.RenewEvery, and a report that stays well under api.RenewalOverdueAfter.
// One fault can stop every kubelet at once, so each write is delayed at random within renewalSpread.
const (
	renewAfter    = 40 * time.Second
	renewalSpread = 10 * time.Second
)

// writtenReport is as much of a status as tells whether another is worth a write.
type writtenReport struct {
	// A change of the headline is written as soon as the budget allows, and one of the details after rewriteEvery. What
	// is in neither, such as the wording of the evidence, waits for the next write.
	headline, details string
	verdicts          map[types.UID]api.Verdict
	lookRequest       string
	at, observed      time.Time
}

func reportWritten(status api.NodeReportStatus, at time.Time) writtenReport {
	w := writtenReport{verdicts: map[types.UID]api.Verdict{}, lookRequest: status.LookRequest, at: at, observed: status.ObservedAt}
	stuck := map[types.UID]fingerprint{}
	var details strings.Builder
	fmt.Fprintln(&details, status.NodeProblem)
	// Some sources are read only in a thorough pass, so those that work come and go.
	for _, source := range status.Sources {
		if source.State != api.SourceOK {
			fmt.Fprintln(&details, source.Name, source.State)
		}
	}
	for _, f := range status.Findings {
		if w.verdicts[f.UID] = f.ForceDelete; f.Blocked() {
			stuck[f.UID] = fingerprintOf(f)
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
// the answer. The caller has the lock.
func (n *nodeReport) due(status api.NodeReportStatus) (again time.Duration, due bool) {
	now := n.options.Now()
	next := reportWritten(status, now)
	// Someone waits for the answer to a look, whose rate has its own limit. A reassuring word that has become wrong
	// cannot wait either, and can come back only within the budget.
	if next.lookRequest != n.last.lookRequest || n.last.understates(status) {
		return 0, true
	}
	pause, held := n.node.outagePause()
	inTrouble := n.node.kubeletAway || status.NodeProblem != ""
	switch {
	case held:
		return 0, false
	case next.headline != n.last.headline:
	case inTrouble && status.Stuck > 0 && next.observed.Sub(n.last.observed).Abs() >= renewAfter:
		n.renewAt = cmp.Or(n.renewAt, time.Now().Add(rand.N(renewalSpread)))
		pause = max(pause, time.Until(n.renewAt))
	case next.details != n.last.details:
		pause = max(pause, remaining(n.last.at, rewriteEvery, now))
	case status.Stuck > 0 && observedSince(n.last.observed, next.observed, now):
		pause = max(pause, remaining(n.last.at, api.RefreshEvery, now))
	default:
		return recheck(status), false
	}
	pause = max(pause, n.budgetPause())
	return pause, pause == 0
}

// understates reports whether a force delete of some pod is now unsafe, where a reassuring verdict was written.
func (w writtenReport) understates(status api.NodeReportStatus) bool {
	return slices.ContainsFunc(status.Findings, func(f api.Finding) bool { return contradicts(f, w.verdicts[f.UID]) })
}

// recheck is for the findings that leave the report with time alone.
func recheck(status api.NodeReportStatus) time.Duration {
	if len(status.Findings) > 0 {
		return lookLasts
	}
	return 0
}

// outagePause holds the report while the API server is away, and for a while after.
func (n nodeState) outagePause() (pause time.Duration, held bool) {
	return max(time.Until(n.notBefore), 0), !n.awaySince.IsZero()
}

func (n *nodeReport) budgetPause() time.Duration {
	return time.Duration(max(1-n.budget.Tokens(), 0) * float64(reportEvery))
}
