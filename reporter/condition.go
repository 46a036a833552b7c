package reporter

import (
	"cmp"
	"context"
	"encoding/json"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/lifecycle"
	"github.com/pastgrace/pastgrace/internal/message"
	"github.com/pastgrace/pastgrace/internal/telemetry"
)

const (
	resumedReason  = "TeardownResumed"
	resumedMessage = "The deletion is making progress again."
)

// conditions writes the pod condition.
type conditions struct {
	*Reporter
	last map[types.UID]written
	// inherited is when a previous agent's condition was first found to differ from the finding.
	inherited map[types.UID]time.Time
}

func newConditions(r *Reporter) *conditions {
	return &conditions{r, map[types.UID]written{}, map[types.UID]time.Time{}}
}

func (p *Pod) hasBlockedCondition() bool {
	return p != nil && p.Condition != nil && p.Condition.Status == corev1.ConditionTrue
}

// isSafeToPatch is false for a pod with no grace period and no finalizer. The API server removes such a pod on any write,
// which would be a force delete.
func (p *Pod) isSafeToPatch() bool {
	return p != nil && !lifecycle.AnyWriteRemoves(&p.ObjectMeta)
}

func (c *conditions) reconcile(ctx context.Context, w *writer, uid types.UID) (time.Duration, error) {
	f, known := c.finding(uid)
	pod := c.options.Cached(uid)
	if !known || !pod.isSafeToPatch() {
		delete(c.last, uid)
		delete(c.inherited, uid)
		return 0, nil
	}
	last := c.lastWritten(pod, f)
	if !f.Blocked() && last.Fingerprint == (telemetry.Fingerprint{}) {
		return 0, nil
	}
	if wait := max(last.wait(f, c.options.Now()), c.settleDelay(last, f)); wait > 0 {
		return wait, nil
	}
	err := c.patch(ctx, w, pod, f)
	// A re-created pod answers Invalid, since the patch would change its UID.
	if apierrors.IsConflict(err) || apierrors.IsInvalid(err) {
		fetch, cancel := context.WithTimeout(ctx, writeTimeout)
		defer cancel()
		if pod, err = c.options.Fetch(fetch, f.Namespace, f.Name, uid); err != nil || !pod.isSafeToPatch() {
			return 0, err
		}
		err = c.patch(ctx, w, pod, f)
	}
	switch {
	case apierrors.IsNotFound(err):
		return 0, nil
	case err != nil:
		return 0, err
	}
	c.last[uid] = c.wrote(f)
	return api.RefreshEvery, nil
}

// lastWritten falls back on the pod's own condition, so that a restart causes no write.
func (c *conditions) lastWritten(pod *Pod, f api.Finding) written {
	if last, ok := c.last[pod.UID]; ok || !pod.hasBlockedCondition() {
		return last
	}
	parsed, _ := message.Parse(pod.Condition.Message)
	probed := pod.Condition.LastProbeTime.Time
	last := written{telemetry.Fingerprint{Reason: api.Reason(pod.Condition.Reason), Verdict: parsed.Verdict, Culprit: "?"}, probed, probed}
	if strings.Contains(parsed.Summary, f.Culprit.Name) {
		last.Culprit = f.Culprit.Name
	}
	if last.Fingerprint == telemetry.FingerprintOf(f) {
		c.last[pod.UID] = last
	}
	return last
}

// settleDelay keeps a new agent from overwriting the previous agent's condition before it has its own history.
func (c *conditions) settleDelay(last written, f api.Finding) time.Duration {
	_, ownWrite := c.last[f.UID]
	explained := f.Blocked() && f.Reason != api.Undetermined
	if ownWrite || last.at.IsZero() || explained || telemetry.FingerprintOf(f).MoreSevereThan(last.Fingerprint) || contradicts(f, last.Verdict) {
		return 0
	}
	if c.inherited[f.UID].IsZero() {
		c.inherited[f.UID] = time.Now()
	}
	return c.options.Settle - time.Since(c.inherited[f.UID])
}

// patch includes the resourceVersion, so that it fails if the grace period has dropped to 0 since isSafeToPatch was checked.
func (c *conditions) patch(ctx context.Context, w *writer, pod *Pod, f api.Finding) error {
	observed := metav1.NewTime(f.ObservedAt)
	condition := corev1.PodCondition{
		Type: api.ConditionType, Status: corev1.ConditionFalse, Reason: resumedReason, Message: resumedMessage,
		LastProbeTime: observed, LastTransitionTime: observed,
	}
	if f.Blocked() {
		condition.Status, condition.Reason, condition.Message = corev1.ConditionTrue, string(f.Reason), message.Format(f)
		condition.LastTransitionTime = metav1.NewTime(cmp.Or(f.Since, f.ObservedAt))
	}
	if pod.Condition != nil && pod.Condition.Status == condition.Status {
		condition.LastTransitionTime = pod.Condition.LastTransitionTime
	}
	body, err := json.Marshal(struct {
		Metadata metav1.ObjectMeta `json:"metadata"`
		Status   corev1.PodStatus  `json:"status"`
	}{
		metav1.ObjectMeta{UID: pod.UID, ResourceVersion: pod.ResourceVersion},
		corev1.PodStatus{Conditions: []corev1.PodCondition{condition}},
	})
	if err != nil {
		return err
	}
	return w.send(ctx, c.options.API.Patch(types.StrategicMergePatchType).
		Namespace(pod.Namespace).Resource("pods").Name(pod.Name).SubResource("status").Body(body))
}
