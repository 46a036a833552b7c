package drain

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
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

// start returns the earliest sign of the drain, or zero if none has a date.
func (d *Drain) start() time.Time {
	node := d.nodeObject()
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

// Stalled is the last resort, for a drain that has no known obstacle and has evicted nothing for longer than it may take.
func (d *Drain) Stalled() []Obstacle {
	clock, start := d.r.Clock(), d.start()
	recent := func(at time.Time) bool { return clock.Now.Sub(at) < cmp.Or(d.Timeout, stalledAfter) }
	progressing := slices.ContainsFunc(d.Leaving, func(pod Pod) bool { return pod.Object.Deleting() && recent(cluster.DeleteRequested(pod.Pod)) })
	if !d.UnderWay || start.IsZero() || recent(start) || progressing {
		return nil
	}
	var obstacles []Obstacle
	for _, pod := range values.Filter(d.toEvict(), func(pod Pod) bool { return !recent(pod.CreationTimestamp.Time) }) {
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
