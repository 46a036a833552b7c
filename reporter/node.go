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

// lookLasts is how long the report keeps the pods that a look has found not to be stuck. Nothing keeps them up to date.
const lookLasts = time.Minute

// nodeState is what the NodeReport is made from, besides the stuck pods. The Reporter's lock guards it.
type nodeState struct {
	probes []evidence.Probe
	// status holds what the last pass has said of the node as a whole. It is zero before the first.
	status      api.NodeReportStatus
	kubeletAway bool
	// firstPass is when this agent began to see for itself, and present holds the pods that it last saw.
	firstPass time.Time
	present   map[types.UID]bool
	// inherited holds an earlier agent's findings, which stand until this one has had the time to judge their pods.
	inherited map[types.UID]api.Finding
	// moving holds the pods that the last requested look, at lookedAt, found not to be stuck.
	moving   map[types.UID]api.Finding
	lookedAt time.Time
	forecast api.Forecast
	// awaySince is set while the passes find the API server away. notBefore spreads a fleet's writes after that.
	awaySince, notBefore time.Time

	// stored is nil if the API server has no report, which means something only while available is set.
	stored    *api.NodeReport
	available bool
	// lack is the last reason for having no report that was logged.
	lack string
}

// ReportStored tells what the API server has of the node's NodeReport. Nil means that there is none.
func (r *Reporter) ReportStored(report *api.NodeReport) {
	r.mu.Lock()
	defer r.mu.Unlock()
	n := &r.node
	if n.inherited == nil {
		n.inherited = map[types.UID]api.Finding{}
		for _, f := range values.Filter(values.OrZero(report).Status.Findings, api.Finding.Blocked) {
			n.inherited[f.UID] = f
		}
	}
	n.stored, n.available = report, true
	r.enqueueReport()
}

// ReportUnavailable tells that NodeReports cannot be read, for want of their CRD or of a right.
func (r *Reporter) ReportUnavailable(err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.node.stored, r.node.available = nil, false
	r.logLack(err)
}

func (r *Reporter) recordPass(pass Pass, away bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	n := &r.node
	n.firstPass, n.kubeletAway = cmp.Or(n.firstPass, time.Now()), pass.KubeletAway
	n.status = api.NodeReportStatus{
		AgentVersion: version.Version(),
		ObservedAt:   cmp.Or(pass.ObservedAt, r.options.Now()),
		LookRequest:  cmp.Or(pass.LookRequest, n.status.LookRequest),
		Platform:     platformOf(pass, n.status.Platform),
		NodeProblem:  text.Truncate(pass.NodeProblem, api.MessageLimit),
	}
	n.status.Sources, n.status.FailingSources = sourcesOf(n.probes)
	if pass.LookRequest != "" {
		n.moving, n.lookedAt, n.forecast = map[types.UID]api.Finding{}, time.Now(), pass.Forecast
		for _, f := range values.Filter(pass.Findings, func(f api.Finding) bool { return !f.Blocked() }) {
			f.ObservedAt = cmp.Or(f.ObservedAt, n.status.ObservedAt)
			n.moving[f.UID] = f
		}
	}
	// A pass that misses the runtime or the API server cannot tell that a pod is no more.
	n.present = nil
	if pass.Runtime.Answers() && !n.failed(api.SourceAPIServer) {
		n.present = map[types.UID]bool{}
		for _, f := range pass.Findings {
			n.present[f.UID] = true
		}
	}
	// As in hold, what is seen during an outage would be out of date by the time that it could be written.
	switch {
	case away, r.keepsHeld(pass):
		n.awaySince = cmp.Or(n.awaySince, time.Now())
	case !n.awaySince.IsZero():
		n.awaySince, n.notBefore = time.Time{}, time.Now().Add(rand.N(min(time.Since(n.awaySince), longestSpread)+1))
	}
	r.enqueueReport()
}

func (n *nodeState) failed(source api.Source) bool {
	return slices.ContainsFunc(n.probes, func(p evidence.Probe) bool { return p.Source == source && p.Failure != "" })
}

// platformOf keeps the runtime's name while the runtime is away.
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

// dropFromReport takes out a pod whose object has gone.
func (r *Reporter) dropFromReport(uid types.UID) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.node.inherited, uid)
	delete(r.node.moving, uid)
	r.enqueueReport()
}

func (r *Reporter) enqueueReport() {
	if r.reportWriter != nil {
		r.reportWriter.queue.Add(wholeNode)
	}
}

// wantedStatus returns all that the report should say, whatever its size. The caller has the lock.
func (r *Reporter) wantedStatus() api.NodeReportStatus {
	n := &r.node
	maps.DeleteFunc(n.inherited, func(uid types.UID, _ api.Finding) bool {
		_, judged := r.stuckSince[uid]
		return judged || (n.present != nil && !n.present[uid]) || time.Since(n.firstPass) >= r.options.Settle
	})
	maps.DeleteFunc(n.moving, func(uid types.UID, _ api.Finding) bool {
		_, stuck := r.stuckSince[uid]
		_, wasStuck := n.inherited[uid]
		return stuck || wasStuck || (n.present != nil && !n.present[uid]) || time.Since(n.lookedAt) >= lookLasts
	})
	stuck := values.Filter(slices.Collect(maps.Values(r.findings)), api.Finding.Blocked)
	stuck = slices.AppendSeq(stuck, maps.Values(n.inherited))
	slices.SortFunc(stuck, longestStuckFirst)

	if time.Since(n.lookedAt) >= lookLasts {
		n.forecast = api.Forecast{}
	}
	status := n.status
	status.Forecast = n.forecast
	status.LookRequest = cmp.Or(status.LookRequest, text.Truncate(values.OrZero(n.stored).Status.LookRequest, api.LookRequestLimit))
	status.Stuck, status.Findings = len(stuck), slices.Concat(stuck, slices.SortedFunc(maps.Values(n.moving), longestStuckFirst))
	if len(stuck) > 0 {
		status.FirstReason = stuck[0].Reason
	}
	return status
}
