package reporter

import (
	"cmp"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/text"
	"github.com/pastgrace/pastgrace/internal/values"
	"github.com/pastgrace/pastgrace/internal/version"
)

// refreshRetention is how long the report keeps the pods that a refresh found not to be stuck. Nothing updates them.
const refreshRetention = time.Minute

// nodeState is what the NodeReport is made from, besides the stuck pods. The Reporter's lock guards it.
type nodeState struct {
	probes []evidence.Probe
	// status holds the node-level results of the last pass. It is zero before the first.
	status             api.NodeReportStatus
	kubeletUnavailable bool
	// firstPass is when this agent first scanned the node, and present holds the pods in its last pass.
	firstPass time.Time
	present   map[types.UID]bool
	// inherited holds a previous agent's findings, which are kept until this agent has had time to evaluate their pods.
	inherited map[types.UID]api.Finding
	// moving holds the pods that the last refresh, at refreshedAt, found not to be stuck.
	moving      map[types.UID]api.Finding
	refreshedAt time.Time
	forecast    api.Forecast
	// resolved is the report's history, newest first.
	resolved []api.Resolution
	// outageSince is set while the API server is unreachable. notBefore spreads out the agents' writes afterwards.
	outageSince, notBefore time.Time

	// stored is nil if the API server has no report. It is valid only while available is set.
	stored    *api.NodeReport
	available bool
	// unavailableReason is the last logged reason why there is no report.
	unavailableReason string
}

// ReportStored records the node's NodeReport as stored in the API server. Nil means that there is none.
func (r *Reporter) ReportStored(report *api.NodeReport) {
	r.mu.Lock()
	defer r.mu.Unlock()
	n := &r.node
	if n.inherited == nil {
		n.inherited = map[types.UID]api.Finding{}
		n.resolved = values.First(slices.Concat(n.resolved, values.OrZero(report).Status.Resolved), api.ResolutionsKept)
		for _, f := range values.Filter(values.OrZero(report).Status.Findings, api.Finding.Blocked) {
			n.inherited[f.UID] = f
		}
	}
	n.stored, n.available = report, true
	r.enqueueReport()
}

// ReportUnavailable records that NodeReports cannot be read, because their CRD or a permission is missing.
func (r *Reporter) ReportUnavailable(err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.node.stored, r.node.available = nil, false
	r.logUnavailable(err)
}

func (r *Reporter) recordPass(pass Pass, outage bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	n := &r.node
	n.firstPass, n.kubeletUnavailable = cmp.Or(n.firstPass, time.Now()), pass.KubeletAway
	n.status = api.NodeReportStatus{
		AgentVersion: version.Version(),
		ObservedAt:   cmp.Or(pass.ObservedAt, r.options.Now()),
		LookRequest:  cmp.Or(pass.LookRequest, n.status.LookRequest),
		Platform:     platformOf(pass, n.status.Platform),
		NodeProblem:  text.Truncate(pass.NodeProblem, api.MessageLimit),
	}
	n.status.Sources, n.status.FailingSources = sourcesOf(n.probes)
	if pass.LookRequest != "" {
		n.moving, n.refreshedAt, n.forecast = map[types.UID]api.Finding{}, time.Now(), pass.Forecast
		for _, f := range values.Filter(pass.Findings, func(f api.Finding) bool { return !f.Blocked() }) {
			f.ObservedAt = cmp.Or(f.ObservedAt, n.status.ObservedAt)
			n.moving[f.UID] = f
		}
	}
	// A pass that cannot reach the runtime or the API server cannot tell that a pod is gone.
	n.present = nil
	if pass.Runtime.Answers() && !n.failed(api.SourceAPIServer) {
		n.present = map[types.UID]bool{}
		for _, f := range pass.Findings {
			n.present[f.UID] = true
		}
	}
	// As in withhold, what is observed during an outage would be out of date by the time it could be written.
	switch {
	case outage, r.keepsWithheld(pass):
		n.outageSince = cmp.Or(n.outageSince, time.Now())
	case !n.outageSince.IsZero():
		n.outageSince, n.notBefore = time.Time{}, time.Now().Add(rand.N(min(time.Since(n.outageSince), maxSpread)+1))
	}
	r.enqueueReport()
}

func (n *nodeState) remember(resolution api.Resolution) {
	n.resolved = values.First(append([]api.Resolution{resolution}, n.resolved...), api.ResolutionsKept)
}

func (n *nodeState) failed(source api.Source) bool {
	return slices.ContainsFunc(n.probes, func(p evidence.Probe) bool { return p.Source == source && p.Failure != "" })
}

// platformOf keeps the runtime's name while the runtime is unavailable.
func platformOf(pass Pass, before api.Platform) api.Platform {
	return api.Platform{
		CRIEndpoint: text.Excerpt(pass.Layout.CRIEndpoint),
		Runtime:     cmp.Or(text.Excerpt(string(values.OrZero(pass.Runtime).Name)), before.Runtime),
		KubeletUnit: text.Excerpt(pass.Layout.KubeletUnit),
		RuntimeUnit: text.Excerpt(pass.Layout.RuntimeUnit),
		KubeletRoot: text.Excerpt(pass.Layout.KubeletRoot),
	}
}

func sourcesOf(probes []evidence.Probe) (sources []api.SourceStatus, failing string) {
	var failed []string
	for _, probe := range probes {
		source := api.SourceStatus{Name: probe.Source, State: api.SourceOK, Error: text.Excerpt(probe.Failure)}
		switch {
		case probe.Absent:
			source.State = api.SourceAbsent
		case probe.Failure != "":
			source.State, failed = api.SourceFailed, append(failed, string(probe.Source))
		}
		sources = append(sources, source)
	}
	return sources, strings.Join(failed, ",")
}

// dropFromReport removes a pod whose object has been deleted.
func (r *Reporter) dropFromReport(uid types.UID) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.node.inherited, uid)
	delete(r.node.moving, uid)
	r.enqueueReport()
}

func (r *Reporter) enqueueReport() {
	for _, w := range r.nodeWriters {
		w.queue.Add(reportKey)
	}
}

// desiredStatus returns the full status, regardless of its size. The caller holds the lock.
func (r *Reporter) desiredStatus() api.NodeReportStatus {
	n := &r.node
	maps.DeleteFunc(n.inherited, func(uid types.UID, _ api.Finding) bool {
		_, evaluated := r.stuckSince[uid]
		return evaluated || (n.present != nil && !n.present[uid]) || time.Since(n.firstPass) >= r.options.Settle
	})
	maps.DeleteFunc(n.moving, func(uid types.UID, _ api.Finding) bool {
		_, stuck := r.stuckSince[uid]
		_, wasStuck := n.inherited[uid]
		return stuck || wasStuck || (n.present != nil && !n.present[uid]) || time.Since(n.refreshedAt) >= refreshRetention
	})
	stuck := values.Filter(slices.Collect(maps.Values(r.findings)), api.Finding.Blocked)
	stuck = slices.AppendSeq(stuck, maps.Values(n.inherited))
	slices.SortFunc(stuck, longestStuckFirst)

	if time.Since(n.refreshedAt) >= refreshRetention {
		n.forecast = api.Forecast{}
	}
	status := n.status
	status.Forecast, status.Resolved = n.forecast, n.resolved
	status.LookRequest = cmp.Or(status.LookRequest, text.Truncate(values.OrZero(n.stored).Status.LookRequest, api.LookRequestLimit))
	status.Stuck, status.Findings = len(stuck), slices.Concat(stuck, slices.SortedFunc(maps.Values(n.moving), longestStuckFirst))
	if len(stuck) > 0 {
		status.FirstReason = stuck[0].Reason
	}
	return status
}
