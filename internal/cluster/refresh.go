package cluster

import (
	"errors"
	"slices"

	"github.com/pastgrace/pastgrace/internal/values"
)

// Why a refresh failed, apart from an error of the API server or of a probe.
var (
	ErrNoReport = errors.New("it has no NodeReport through which to ask")
	ErrNoAnswer = errors.New("its agent did not answer")
)

// Refresh is how the request for a new scan of one node went.
type Refresh struct {
	Requested bool
	// ByProbe is set if a probe was run in place of the agent.
	ByProbe bool
	Err     error
}

// Answered reports whether the node's Report comes from a scan that began after the request.
func (r Refresh) Answered() bool { return r.Requested && r.Err == nil }

// AgentFailed reports whether the agent is why there is no answer.
func (r Refresh) AgentFailed() bool {
	return errors.Is(r.Err, ErrNoAnswer) || errors.Is(r.Err, ErrNoReport)
}

// ProbeFailure is zero unless a probe has failed.
func (r Refresh) ProbeFailure() ProbeError {
	failure, _ := errors.AsType[*ProbeError](r.Err)
	return values.OrZero(failure)
}

// ProbeError says why a probe gave no evidence, which is often evidence itself.
type ProbeError struct {
	StoppedBy ProbeStop
	Message   string
}

func (e *ProbeError) Error() string { return e.Message }

// ProbeStop is what has stopped a probe.
type ProbeStop string

// The stops. A kubelet that rejects a probe is at work, unlike one that stops it.
const (
	StoppedByAdmission ProbeStop = "admission"
	StoppedByImage     ProbeStop = "image"
	StoppedByKubelet   ProbeStop = "kubelet"
	RejectedByKubelet  ProbeStop = "kubeletAdmission"
	StoppedByRuntime   ProbeStop = "runtime"
	StoppedByError     ProbeStop = "error"
)

// OnNode reports whether the stop shows something of the node's state.
func (s ProbeStop) OnNode() bool {
	return slices.Contains([]ProbeStop{StoppedByKubelet, RejectedByKubelet, StoppedByRuntime}, s)
}

// PutProbe stores the result of a probe. Its report takes the place of any that an agent has left.
func (s *Snapshot) PutProbe(node string, report *Report, failure error) {
	if s.Refreshes[node] = (Refresh{Requested: true, ByProbe: true, Err: failure}); failure != nil {
		return
	}
	for _, stale := range AllAs[Report](s.Select(Query{Kind: Reports, Name: node})) {
		report.UID, report.Status.Resolved = stale.UID, stale.Status.Resolved
	}
	s.Put(NewObject(Reports, report))
}
