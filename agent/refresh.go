package agent

import (
	"sync"
	"time"

	"golang.org/x/time/rate"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/values"
	"github.com/pastgrace/pastgrace/reporter"
)

// With this rate limit, a flood of requests causes fewer thorough scans than a pod that has just become stuck.
const (
	refreshBurst = 3
	refreshEvery = 4 * time.Second
)

// refreshes tracks refresh requests. Only the newest is queued, because one scan answers all of them.
type refreshes struct {
	arrived chan struct{}
	limiter *rate.Limiter

	mu sync.Mutex
	// seen is the last token received. waiting is the same token until its scan starts.
	seen, waiting string
	// inProgress is the token of a refresh that has started. It may take two passes.
	inProgress string
}

func newRefreshes() *refreshes {
	return &refreshes{arrived: make(chan struct{}, 1), limiter: rate.NewLimiter(rate.Every(refreshEvery), refreshBurst)}
}

// request queues the token in the stored report, if it is new. It is called after every write to the report.
func (l *refreshes) request(report *api.NodeReport) {
	l.mu.Lock()
	defer l.mu.Unlock()
	token := report.Spec.LookRequest
	isNew := token != l.seen && token != report.Status.LookRequest
	l.seen = token
	if !isNew || token == "" || len(token) > api.LookRequestLimit {
		return
	}
	l.waiting = token
	select {
	case l.arrived <- struct{}{}:
	default:
	}
}

// next returns when the rate limit allows a pass for a refresh, and whether one is queued or in progress.
func (l *refreshes) next() (allowed time.Time, wanted bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.inProgress != "" {
		return time.Now(), true
	}
	missingTokens := max(1-l.limiter.Tokens(), 0)
	return time.Now().Add(time.Duration(missingTokens * float64(refreshEvery))), l.waiting != ""
}

// begin returns the token that a pass starting now should answer, or "".
func (l *refreshes) begin() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.inProgress == "" && l.waiting != "" && l.limiter.Allow() {
		l.inProgress, l.waiting = l.waiting, ""
	}
	return l.inProgress
}

// finish ends the refresh in progress, if any, and returns its token.
func (l *refreshes) finish() (token string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	token, l.inProgress = l.inProgress, ""
	return token
}

// reportWatch passes the stored report to the reporter, and its refresh request and initial findings to the loop.
type reportWatch struct {
	*reporter.Reporter
	loop  *loop
	first sync.Once
}

func (w *reportWatch) ReportStored(report *api.NodeReport) {
	w.Reporter.ReportStored(report)
	w.first.Do(func() { w.loop.inherited <- values.OrZero(report).Status.Findings })
	if report != nil {
		w.loop.refreshes.request(report)
	}
}
