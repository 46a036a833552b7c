package reporter

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/catalogue"
	"github.com/pastgrace/pastgrace/internal/text"
	"github.com/pastgrace/pastgrace/internal/values"
)

// nodeCondition writes the Node condition, and only when its status or its reason changes.
type nodeCondition struct {
	*Reporter
	// stored is nil until it has been read, and zero if the Node has none.
	stored *corev1.NodeCondition
}

func (c *nodeCondition) reconcile(ctx context.Context, w *writer, _ types.UID) (time.Duration, error) {
	c.mu.Lock()
	node, faults := c.node, catalogue.CuredByReboot(c.desiredStatus().Findings)
	c.mu.Unlock()
	if pause, held := node.outageDelay(); held || pause > 0 || node.firstPass.IsZero() {
		return pause, nil
	}
	if c.stored == nil {
		read, cancel := context.WithTimeout(ctx, writeTimeout)
		defer cancel()
		stored, err := c.options.NodeCondition(read)
		if err != nil {
			return 0, err
		}
		c.stored = &stored
	}
	now, next := c.options.Now(), nodeConditionOf(faults)
	if next.Status == c.stored.Status && next.Reason == c.stored.Reason {
		return 0, nil
	}
	if c.stored.Status == corev1.ConditionTrue {
		// A new agent needs time to find the fault again.
		pause := max(c.options.Settle-time.Since(node.firstPass), remaining(c.stored.LastHeartbeatTime.Time, rewriteEvery, now))
		if pause > 0 {
			return pause, nil
		}
	}
	if next.LastHeartbeatTime, next.LastTransitionTime = metav1.NewTime(now), metav1.NewTime(now); next.Status == c.stored.Status {
		next.LastTransitionTime = c.stored.LastTransitionTime
	}
	encoded, err := json.Marshal(next)
	if err != nil {
		return 0, err
	}
	request := c.options.API.Patch(types.StrategicMergePatchType).Resource("nodes").Name(c.options.Node).SubResource("status")
	if err := w.send(ctx, request.Body(fmt.Appendf(nil, `{"status":{"conditions":[%s]}}`, encoded))); err != nil {
		return 0, err
	}
	c.stored = &next
	return 0, nil
}

func nodeConditionOf(faults []api.Finding) corev1.NodeCondition {
	if len(faults) == 0 {
		return corev1.NodeCondition{
			Type: api.NodeConditionType, Status: corev1.ConditionFalse, Reason: "NoNodeFault", Message: "No pod is blocked by a fault that a reboot would cure.",
		}
	}
	first := faults[0]
	pods := text.Some(values.Map(faults, func(f api.Finding) string { return f.Namespace + "/" + f.Name }))
	return corev1.NodeCondition{
		Type: api.NodeConditionType, Status: corev1.ConditionTrue, Reason: string(first.Reason),
		Message: text.Truncate("Blocked: "+pods+". "+first.Summary, api.MessageLimit),
	}
}
