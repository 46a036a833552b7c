package reporter

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"golang.org/x/time/rate"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/text"
)

const (
	reportsAPI = "/apis/" + api.APIVersion
	// reportKey is the one key in the queue of the report's writer.
	reportKey types.UID = ""
)

// nodeReport writes the NodeReport. node.go builds its content, and report_policy.go decides when to write.
type nodeReport struct {
	*Reporter
	// object is the UID of the report that last refers to.
	object  types.UID
	last    writtenReport
	limiter *rate.Limiter
	// After a write is rejected, or until its result arrives through the watch, nothing is sent before resume.
	backoff time.Duration
	resume  time.Time
	// renewAt is when the renewal that has become due is to be sent, or zero.
	renewAt time.Time
	// missingPermissions is what was last logged.
	missingPermissions []string
}

func newNodeReport(r *Reporter) *nodeReport {
	return &nodeReport{Reporter: r, limiter: rate.NewLimiter(rate.Every(reportEvery), reportBurst)}
}

func (n *nodeReport) reconcile(ctx context.Context, w *writer, _ types.UID) (time.Duration, error) {
	n.mu.Lock()
	node := n.node
	n.mu.Unlock()
	if !node.available || node.firstPass.IsZero() {
		return 0, nil
	}
	if node.stored != nil && node.stored.UID != n.object {
		// Only this agent writes the status, so it is read once. A restart then causes no write.
		n.object, n.last, n.resume = node.stored.UID, reportWritten(node.stored.Status, node.stored.Status.ObservedAt), time.Time{}
	}
	if pause := time.Until(n.resume); pause > 0 {
		return pause, nil
	}
	write := n.update
	if node.stored == nil {
		write = n.create
	}
	again, err := write(ctx, w, node)
	if err == nil || isServerFailure(err) {
		return again, err
	}
	// Every pass would trigger another attempt, so the writer's own backoff is not enough.
	n.backoff = min(max(2*n.backoff, initialBackoff), api.RefreshEvery/2)
	n.resume = time.Now().Add(wait.Jitter(n.backoff, 0.2))
	if !apierrors.IsForbidden(err) && !apierrors.IsNotFound(err) {
		return 0, err
	}
	// NodeReports are optional, so this is not a failure.
	n.mu.Lock()
	defer n.mu.Unlock()
	n.logUnavailable(err)
	return time.Until(n.resume), nil
}

// create makes an empty report. Its status follows once the watch has shown it.
func (n *nodeReport) create(ctx context.Context, w *writer, node nodeState) (time.Duration, error) {
	if pause, held := node.outageDelay(); held || pause > 0 {
		return pause, nil
	}
	if pause := n.rateLimitDelay(); pause > 0 {
		return pause, nil
	}
	read, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	owner, err := n.options.NodeUID(read)
	if err != nil {
		return 0, err
	}
	body, err := json.Marshal(api.NodeReport{
		TypeMeta: metav1.TypeMeta{APIVersion: api.APIVersion, Kind: api.NodeReportKind},
		ObjectMeta: metav1.ObjectMeta{
			Name:            n.options.Node,
			OwnerReferences: []metav1.OwnerReference{{APIVersion: "v1", Kind: "Node", Name: n.options.Node, UID: owner}},
		},
	})
	if err != nil {
		return 0, err
	}
	err = w.send(ctx, n.options.API.Post().AbsPath(reportsAPI).Resource(api.NodeReportResource).
		SetHeader("Content-Type", runtime.ContentTypeJSON).Body(body))
	if err != nil && !apierrors.IsAlreadyExists(err) {
		return 0, err
	}
	n.limiter.Allow()
	n.resume = time.Now().Add(rewriteEvery)
	return rewriteEvery, nil
}

func (n *nodeReport) update(ctx context.Context, w *writer, node nodeState) (time.Duration, error) {
	if _, held := node.outageDelay(); !held {
		if err := n.checkPermissions(ctx); err != nil {
			return 0, err
		}
	}
	status, again, due := n.dueStatus()
	if !due {
		return again, nil
	}
	fitted, err := fit(status)
	if err != nil {
		return 0, err
	}
	// The whole status is replaced, which cannot conflict with a refresh request.
	type operation struct {
		Op    string               `json:"op"`
		Path  string               `json:"path"`
		Value api.NodeReportStatus `json:"value"`
	}
	body, err := json.Marshal([]operation{{"add", "/status", fitted}})
	if err != nil {
		return 0, err
	}
	request := n.options.API.Patch(types.JSONPatchType).AbsPath(reportsAPI).Resource(api.NodeReportResource)
	switch err := w.send(ctx, request.Name(n.options.Node).SubResource("status").Body(body)); {
	case apierrors.IsNotFound(err):
		n.resume = time.Now().Add(reportEvery) // the watch will report the deletion
		return reportEvery, nil
	case err != nil:
		return 0, err
	}
	n.limiter.Allow()
	n.last, n.backoff, n.renewAt = reportWritten(status, n.options.Now()), 0, time.Time{}
	n.mu.Lock()
	defer n.mu.Unlock()
	n.logFirstWrite()
	return recheckDelay(status), nil
}

// dueStatus returns the status if it is to be written now, and otherwise when to ask again.
func (n *nodeReport) dueStatus() (status api.NodeReportStatus, again time.Duration, due bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	status = n.desiredStatus()
	status.MissingRights = n.missingPermissions
	if again, due = n.due(status); due {
		n.logIfChanged(status.Findings)
	}
	return status, again, due
}

func (n *nodeReport) checkPermissions(ctx context.Context) error {
	if n.options.MissingRights == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	missing, err := n.options.MissingRights(ctx)
	if err != nil {
		return err
	}
	if len(missing) > 0 && !slices.Equal(missing, n.missingPermissions) {
		n.options.Log.Warn("rights missing", "rights", missing)
	}
	n.missingPermissions = missing
	return nil
}

// fit omits findings until the status is under its size limit. Pods that cannot have a condition are omitted last.
func fit(status api.NodeReportStatus) (api.NodeReportStatus, error) {
	// overhead allows for the spec, and for metadata with its managed fields.
	const overhead = 8 << 10
	findings := status.Findings
	status.Findings = nil
	bare, err := json.Marshal(status)
	if err != nil {
		return status, err
	}
	room, kept := api.NodeReportSizeLimit-overhead-len(bare), map[types.UID]bool{}
	for _, f := range slices.SortedStableFunc(slices.Values(findings), func(a, b api.Finding) int { return cmp.Compare(rank(a), rank(b)) }) {
		encoded, err := json.Marshal(f)
		if err != nil {
			return status, err
		}
		if size := len(encoded) + len(","); size <= room {
			room, kept[f.UID] = room-size, true
		}
	}
	status.Findings = slices.DeleteFunc(slices.Clone(findings), func(f api.Finding) bool { return !kept[f.UID] })
	status.Omitted = len(findings) - len(status.Findings)
	return status, nil
}

func rank(f api.Finding) int {
	switch {
	case objectGone(f), f.Reason == api.APIServerDeleteIncomplete:
		return 0
	case f.Blocked():
		return 1
	}
	return 2
}

// logUnavailable logs once why there is no report. The caller holds the lock.
func (r *Reporter) logUnavailable(err error) {
	reason := text.Excerpt(err.Error())
	var reply apierrors.APIStatus
	if errors.As(err, &reply) && apierrors.IsNotFound(err) && (reply.Status().Details == nil || reply.Status().Details.Name == "") {
		reason = "the CRD " + api.NodeReportResource + "." + api.Group + " is not installed"
	}
	if reason != r.node.unavailableReason {
		r.node.unavailableReason = reason
		r.options.Log.Warn("report unavailable", "error", reason)
	}
}

// logFirstWrite logs the recovery after logUnavailable. The caller holds the lock.
func (r *Reporter) logFirstWrite() {
	if r.node.unavailableReason != "" {
		r.node.unavailableReason = ""
		r.options.Log.Info("report available")
	}
}
