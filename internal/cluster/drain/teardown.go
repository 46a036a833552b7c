package drain

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/duration"
	"k8s.io/utils/ptr"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/catalogue"
	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/cluster/cause"
	"github.com/pastgrace/pastgrace/internal/cluster/owner"
	"github.com/pastgrace/pastgrace/internal/cluster/reports"
	"github.com/pastgrace/pastgrace/internal/text"
	"github.com/pastgrace/pastgrace/internal/values"
)

// Teardown lists what on a node would block the deletion of some of its pods, whoever deletes them.
func Teardown(r cluster.Reader, node string, pods []cluster.Object) []Obstacle {
	d := &Drain{Node: reports.NodeOf(r, node), r: r, drainer: drainer{removes: func(*Drain, Pod) bool { return true }}}
	d.Leaving = values.Map(pods, func(pod cluster.Object) Pod { return Pod{cluster.As[corev1.Pod](pod), pod} })
	blocked := values.Map(d.needKubelet(), func(pod Pod) cluster.Object { return pod.Object })
	return merge(slices.Concat(values.Map(d.faultyNode(), func(o Obstacle) Obstacle { return o.For(blocked...) }), d.hazards(), d.csiDrivers()))
}

func (d *Drain) faultyNode() []Obstacle {
	const consequence = ". No pod on it is deleted until that is fixed"
	node := d.Node
	o := Obstacle{Reason: NodeFaulty}.by(api.CulpritNode, node.Name)
	steps := func(templates ...catalogue.Template) []api.Step { return cause.Steps(node.AsObject(), templates...) }
	switch problem := node.Status().NodeProblem; {
	case len(d.needKubelet()) == 0, d.SkipsWaiting():
		return nil
	case problem != "" && node.Refresh.Answered():
		ofNode := values.Find(node.Forecast().Hazards, func(h api.Hazard) bool { return len(h.Pods) == 0 })
		o.Summary = text.DefuseReport(problem) + consequence
		o.NextSteps = append(reports.HazardSteps(values.OrZero(ofNode), api.StepParams{catalogue.Node: node.Name}), steps(catalogue.DescribeNode)...)
	case node.Unreachable() && node.AgentIsUp():
		o.Summary, o.NextSteps = node.DescribeKubeletDown()+consequence, steps(catalogue.CheckKubelet)
	case node.Unreachable() && !node.AwaitsPodGC():
		o.Summary, o.NextSteps = node.DescribeUnreachable()+consequence, steps(catalogue.RestoreNode, catalogue.TaintOutOfService)
	case node.Ready.Status == corev1.ConditionFalse:
		o.Summary = "The node reports that it is not Ready, which may keep its pods from being deleted: " + text.Quote(node.Ready.Message)
		o.NextSteps, o.Risk = steps(catalogue.DescribeNode), true
	default:
		return nil
	}
	return []Obstacle{o}
}

// hazards gives what the agent has seen beneath the pods that are still to be evicted.
func (d *Drain) hazards() []Obstacle {
	var obstacles []Obstacle
	for i, hazard := range d.Node.Forecast().Hazards {
		for _, pod := range values.Filter(d.needKubelet(), func(pod Pod) bool { return slices.Contains(hazard.Pods, pod.UID) }) {
			own := api.StepParams{catalogue.Node: d.Node.Name, catalogue.Namespace: pod.Namespace, catalogue.Pod: pod.Name, catalogue.UID: string(pod.UID)}
			o := pod.obstacle(Reason(hazard.Reason), hazard.Summary, reports.HazardSteps(hazard, own)...)
			o.Culprit = hazard.Culprit
			obstacles = append(obstacles, o.as(strconv.Itoa(i)).riskIf(!hazard.Certain))
		}
	}
	return obstacles
}

// longGrace cannot know whether a pod will use its grace period. One that is given so long usually does.
func (d *Drain) longGrace() []Obstacle {
	var obstacles []Obstacle
	for _, pod := range d.Leaving {
		left := time.Duration(ptr.Deref(pod.Spec.TerminationGracePeriodSeconds, 0)) * time.Second
		grace := "of " + duration.HumanDuration(left)
		if pod.Object.Deleting() {
			left, grace = pod.Object.Deadline.Sub(d.r.Clock().Now), "that ends "+d.r.Clock().Relative(pod.Object.Deadline)
		}
		if d.Timeout > 0 && left > d.Timeout && !cluster.IsTerminal(pod.Pod) {
			o := pod.obstacle(GraceOutlastsDrain, fmt.Sprintf("A grace period %s lets a pod outlast the drain's timeout of %s",
				grace, duration.HumanDuration(d.Timeout)), pod.step(catalogue.AllowForGrace))
			// The others have no timeout by default or, as the autoscaler does, cut the grace period.
			obstacles = append(obstacles, o.as(left.Round(time.Minute).String()).riskIf(d.By != Kubectl))
		}
	}
	return obstacles
}

// ownerlessFinalizers is for the pods that will stay once evicted, since nothing removes their finalizers.
func (d *Drain) ownerlessFinalizers() []Obstacle {
	var obstacles []Obstacle
	for _, pod := range d.toEvict() {
		for _, finalizer := range pod.Object.Finalizers {
			if finalizer.Name == batchv1.JobTrackingFinalizer {
				continue // its owner is kube-controller-manager
			}
			found := owner.Find(d.r, pod.Object, finalizer)
			detail := found.Detail
			if found.Workload.Exists() {
				detail = "its " + found.Describe()
			}
			if absent := found.State == cause.OwnerNotFound || found.State.IsDown(); absent || found.State == cause.OwnerUnknown || found.State == cause.OwnerExternal {
				summary := fmt.Sprintf("Finalizer %s would keep an evicted pod, and %s", finalizer.Name, detail)
				o := pod.obstacle(FinalizerWithoutOwner, summary, found.Step(pod.Object, found.State))
				obstacles = append(obstacles, o.by(api.CulpritFinalizer, finalizer.Name).riskIf(!absent))
			}
		}
	}
	return obstacles
}
