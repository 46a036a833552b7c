package agent

import (
	"sync"
	"time"

	"golang.org/x/time/rate"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/values"
	"github.com/pastgrace/pastgrace/reporter"
)

// A flood of requests costs the node fewer thorough looks than a pod that has just become stuck.
const (
	lookBurst = 3
	lookEvery = 4 * time.Second
)

// looks holds the requests for a fresh look. Only the newest waits: a look that answers it answers the others too.
type looks struct {
	arrived chan struct{}
	limiter *rate.Limiter

	mu sync.Mutex
	// seen is the last token that arrived, and waiting is the same until its look begins.
	seen, waiting string
	// underWay is the token of a look that has begun. It may take two passes.
	underWay string
}

func newLooks() *looks {
	return &looks{arrived: make(chan struct{}, 1), limiter: rate.NewLimiter(rate.Every(lookEvery), lookBurst)}
}

// request takes the report as it is stored, which also comes again with every write to it.
func (l *looks) request(report *api.NodeReport) {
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

// next returns when the limit allows a look, and whether one is wanted.
func (l *looks) next() (allowed time.Time, wanted bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	lacking := max(1-l.limiter.Tokens(), 0)
	return time.Now().Add(time.Duration(lacking * float64(lookEvery))), l.waiting != ""
}

// begin returns the token that a pass which begins now is to answer, or "".
func (l *looks) begin() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.underWay == "" && l.waiting != "" && l.limiter.Allow() {
		l.underWay, l.waiting = l.waiting, ""
	}
	return l.underWay
}

// finish ends the look that is under way, if there is one, and returns its token.
func (l *looks) finish() (token string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	token, l.underWay = l.underWay, ""
	return token
}

// reportWatch gives the stored report to its writer, and to the loop the request and the first findings in it.
type reportWatch struct {
	*reporter.Reporter
	loop  *loop
	first sync.Once
}

func (w *reportWatch) ReportStored(report *api.NodeReport) {
	w.Reporter.ReportStored(report)
	w.first.Do(func() { w.loop.inherited <- values.OrZero(report).Status.Findings })
	if report != nil {
		w.loop.looks.request(report)
	}
}
