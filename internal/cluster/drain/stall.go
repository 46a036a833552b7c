package drain

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/catalogue"
	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/lifecycle"
	"github.com/pastgrace/pastgrace/internal/text"
	"github.com/pastgrace/pastgrace/internal/values"
)

// stalledAfter applies to a drain that has no timeout of its own.
const stalledAfter = 10 * time.Minute

// startOf returns the earliest sign of a node's drain, or zero if none has a date.
func startOf(node *corev1.Node) time.Time {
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

// LongUnderWay returns when a node was cordoned or marked for removal, if that is too long ago for a drain. It reads nothing.
func LongUnderWay(r cluster.Reader, object cluster.Object) time.Time {
	node := cmp.Or(cluster.As[corev1.Node](object), &corev1.Node{})
	marked := slices.ContainsFunc(drainers(), func(d drainer) bool { return d.isDraining(node) })
	if start := startOf(node); marked && r.Clock().Now.Sub(start) >= stalledAfter {
		return start
	}
	return time.Time{}
}

// HasStalled tells a drain that has stopped from a node that is merely cordoned. A cordon is all that kubectl, Cluster API
// and the Machine API leave on a node. They evict all pods at once, though, so after their drain only blocked ones remain.
func (d *Drain) HasStalled(obstacles []Obstacle) bool {
	if len(d.Leaving) == 0 || d.isProgressing() {
		return false
	}
	if slices.Contains([]Drainer{Karpenter, Autoscaler, MachineConfig}, d.By) || d.nodeObject().DeletionTimestamp != nil {
		return true
	}
	blocked := sets.New[cluster.Ref]()
	for _, o := range obstacles {
		if slices.Contains([]Reason{BudgetAllowsNone, BudgetsOverlap, EvictionRefused, WebhookDown}, o.Reason) {
			blocked.Insert(values.Map(o.Objects, cluster.Object.Ref)...)
		}
	}
	wasEvicted := func(pod Pod) bool {
		return pod.Object.Deleting() && cluster.PodCondition(pod.Pod, corev1.DisruptionTarget).Reason == "EvictionByEvictionAPI"
	}
	isUntouched := func(pod Pod) bool {
		return !blocked.Has(pod.Object.Ref()) && pod.CreationTimestamp.Time.Before(startOf(d.nodeObject()))
	}
	return slices.ContainsFunc(d.Leaving, wasEvicted) || (len(blocked) > 0 && !slices.ContainsFunc(d.toEvict(), isUntouched))
}

func (d *Drain) isRecent(at time.Time) bool {
	return d.r.Clock().Now.Sub(at) < cmp.Or(d.Timeout, stalledAfter)
}

func (d *Drain) isProgressing() bool {
	return slices.ContainsFunc(d.Leaving, func(pod Pod) bool { return pod.Object.Deleting() && d.isRecent(cluster.DeleteRequested(pod.Pod)) })
}

// Stalled is the last resort, for a drain that has no known obstacle and has evicted nothing for longer than it may take.
func (d *Drain) Stalled() []Obstacle {
	clock, start := d.r.Clock(), startOf(d.nodeObject())
	if !d.UnderWay || start.IsZero() || d.isRecent(start) || d.isProgressing() {
		return nil
	}
	var obstacles []Obstacle
	for _, pod := range values.Filter(d.toEvict(), func(pod Pod) bool { return !d.isRecent(pod.CreationTimestamp.Time) }) {
		// Webhooks read the dry run from the request, and the API server from the options.
		dryRun := pod.step(catalogue.TryEviction, api.StepParams{
			catalogue.EvictionPath: fmt.Sprintf("/api/v1/namespaces/%s/pods/%s/eviction?dryRun=All", pod.Namespace, pod.Name),
			catalogue.Eviction:     fmt.Sprintf(`{"apiVersion":"policy/v1","kind":"Eviction","metadata":{"name":%q},"deleteOptions":{"dryRun":["All"]}}`, pod.Name),
		})
		o := pod.obstacle(DrainStalled, fmt.Sprintf("The node has been cordoned or marked for removal for %s, and these pods have not been "+
			"evicted. The cause was not found", clock.Age(start)), dryRun, pod.step(catalogue.CheckDrainer))
		if e := d.latestWarning(pod); e != nil && cluster.LastSeen(e).After(start) {
			o.Summary += fmt.Sprintf(". %s, about %s %s: %s", cluster.EventLabel(e), e.InvolvedObject.Kind, e.InvolvedObject.Name, text.Quote(e.Message))
			o = o.as(e.Namespace + "/" + e.Name)
		}
		obstacles = append(obstacles, o)
	}
	return merge(obstacles)
}

// latestWarning returns the latest Warning Event about a pod or its controller, or nil.
func (d *Drain) latestWarning(pod Pod) *corev1.Event {
	events, _ := cluster.EventsAbout(d.r, pod.Object, cluster.Warnings)
	if c := pod.Object.Controller(); c != nil {
		more, _ := cluster.EventsAbout(d.r, cluster.Object{Kind: cluster.KindOfOwner(*c), Namespace: pod.Namespace, Name: c.Name, UID: c.UID}, cluster.Warnings)
		events = append(events, more...)
	}
	if cluster.SortNewestFirst(events); len(events) == 0 {
		return nil
	}
	return events[0]
}
