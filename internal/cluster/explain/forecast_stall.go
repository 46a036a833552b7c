package explain

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/catalogue"
	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/cluster/words"
	"github.com/pastgrace/pastgrace/internal/lifecycle"
	"github.com/pastgrace/pastgrace/internal/values"
)

// stalledAfter applies to a drain that has no timeout of its own.
const stalledAfter = 10 * time.Minute

// drainStart returns the earliest sign of a node's drain, or zero if none has a date.
func drainStart(node *corev1.Node) time.Time {
	signs := []time.Time{values.OrZero(node.DeletionTimestamp).Time}
	for _, taint := range node.Spec.Taints {
		switch taint.Key {
		case corev1.TaintNodeUnschedulable, karpenterTaint:
			signs = append(signs, values.OrZero(taint.TimeAdded).Time)
		case autoscalerTaint:
			if seconds, err := strconv.ParseInt(taint.Value, 10, 64); err == nil {
				signs = append(signs, time.Unix(seconds, 0))
			}
		}
	}
	for _, entry := range lifecycle.ManagersOf(&node.ObjectMeta, fieldpath.MakePathOrDie("spec", "unschedulable")) {
		signs = append(signs, values.OrZero(entry.Time).Time)
	}
	if signs = slices.DeleteFunc(signs, time.Time.IsZero); len(signs) == 0 {
		return time.Time{}
	}
	return slices.MinFunc(signs, time.Time.Compare)
}

// stalled is the last resort, for a drain that has evicted nothing for longer than it may take and has no known obstacle.
func (c drainCase) stalled() []Obstacle {
	limit, start := c.Timeout, drainStart(c.node.object)
	if limit == 0 {
		limit = stalledAfter
	}
	lately := func(at time.Time) bool { return c.Clock.Now.Sub(at) < limit }
	progressing := slices.ContainsFunc(c.terminating(), func(pod *corev1.Pod) bool {
		grace := time.Duration(values.OrZero(pod.DeletionGracePeriodSeconds)) * time.Second
		return lately(pod.DeletionTimestamp.Add(-grace))
	})
	if !c.underWay || start.IsZero() || lately(start) || progressing {
		return nil
	}
	var obstacles []Obstacle
	for _, pod := range values.Filter(c.toEvict(), func(pod *corev1.Pod) bool { return !lately(pod.CreationTimestamp.Time) }) {
		summary := fmt.Sprintf("The node has been cordoned or marked for removal for %s, and these pods have not been evicted. "+
			"The cause was not found", c.Clock.Age(start))
		if event := c.latestWarning(pod, start); event != nil {
			summary += fmt.Sprintf(". %s, about %s %s: %s",
				eventLabel(event), event.InvolvedObject.Kind, event.InvolvedObject.Name, words.Quote(event.Message))
		}
		params := c.params(pod)
		params[catalogue.EvictionPath] = fmt.Sprintf("/api/v1/namespaces/%s/pods/%s/eviction?dryRun=All", pod.Namespace, pod.Name)
		// Webhooks read the dry run from the request, and the API server from the options.
		params[catalogue.Eviction] = fmt.Sprintf(
			`{"apiVersion":"policy/v1","kind":"Eviction","metadata":{"name":%q},"deleteOptions":{"dryRun":["All"]}}`, pod.Name)
		steps := []api.Step{catalogue.TryEviction.Step(params), catalogue.CheckDrainer.Step(params)}
		obstacles = append(obstacles, c.obstacle(pod, DrainStalled, summary, steps...))
	}
	return obstacles
}

// latestWarning returns the latest Warning Event since a time about a pod or its controller, or nil.
func (c drainCase) latestWarning(pod *corev1.Pod, since time.Time) (latest *corev1.Event) {
	c.read(eventQuery(pod.Namespace, "type", corev1.EventTypeWarning, cluster.Everything))
	events := c.warningsByObject()[objectKey{kind: cluster.Pods.Kind, namespace: pod.Namespace, name: pod.Name}]
	if controller := metav1.GetControllerOfNoCopy(pod); controller != nil {
		events = slices.Concat(events, c.warningsByObject()[objectKey{kind: controller.Kind, namespace: pod.Namespace, name: controller.Name}])
	}
	for _, event := range events {
		if at := cluster.LastSeen(event); event.Namespace == pod.Namespace && at.After(since) {
			latest, since = event, at
		}
	}
	return latest
}
