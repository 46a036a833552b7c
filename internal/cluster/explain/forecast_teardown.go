package explain

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/duration"
	"k8s.io/utils/ptr"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/catalogue"
	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/cluster/words"
	"github.com/pastgrace/pastgrace/internal/values"
)

// needKubelet lists the pods still to be evicted that only a working node can remove. The API server drops one that has ended.
func (c drainCase) needKubelet() []*corev1.Pod { return values.Filter(c.leaving, alive) }

func (c drainCase) terminating() []*corev1.Pod {
	return values.Filter(c.leaving, func(pod *corev1.Pod) bool { return pod.DeletionTimestamp != nil })
}

func (c drainCase) faultyNode() []Obstacle {
	if len(c.needKubelet()) == 0 {
		return nil
	}
	const follows = ". No evicted pod goes until that is mended"
	params := c.params(nil)
	var o Obstacle
	switch problem := values.OrZero(c.report(c.node.name)).Status.NodeProblem; {
	case problem != "" && c.Looks.Answered(c.node.name):
		o = c.obstacle(nil, NodeFaulty, words.DefuseReport(problem)+follows, append(c.nodeRemedies(), catalogue.DescribeNode.Step(params))...)
	case c.node.silence() != "" && c.agentIsUp(c.node):
		o = c.obstacle(nil, NodeFaulty, c.kubeletAloneIsDown(c.node)+follows, catalogue.CheckKubelet.Step(params))
	case c.node.silence() != "" && !c.node.awaitsPodGC():
		o = c.obstacle(nil, NodeFaulty, c.node.silence()+follows, catalogue.RestoreNode.Step(params), catalogue.TaintOutOfService.Step(params))
	case c.node.ready.Status == corev1.ConditionFalse:
		o = c.obstacle(nil, NodeFaulty, "The node reports itself not Ready, which may keep its pods from going: "+
			words.Quote(c.node.ready.Message), catalogue.DescribeNode.Step(params)).riskIf(true)
	default:
		return nil
	}
	return []Obstacle{o.by(api.CulpritNode, c.node.name)}
}

func (c drainCase) stuckPodNeeds() []cluster.Query {
	if len(c.terminating()) == 0 {
		return nil
	}
	return append(c.kubeletEventNeeds(), c.agentEventNeeds()...)
}

func (c drainCase) stuckPods() []Obstacle {
	var obstacles []Obstacle
	for _, pod := range c.terminating() {
		object, _ := c.Object(cluster.Pods, pod.Namespace, pod.Name)
		if r := c.explain(object); r.Blocked() {
			steps := append(slices.Clip(r.NextSteps[:min(len(r.NextSteps), 1)]), catalogue.ExplainPod.Step(c.params(pod)))
			o := c.obstacle(pod, ObstacleReason(r.Reason),
				fmt.Sprintf("Stuck Terminating, force delete %s: %s", r.ForceDelete, r.Summary), steps...)
			o.Culprit = r.Culprit
			obstacles = append(obstacles, o)
		}
	}
	return obstacles
}

// longGrace cannot know whether a pod will use its grace. One that is given so long usually does.
func (c drainCase) longGrace() []Obstacle {
	var obstacles []Obstacle
	for _, pod := range c.leaving {
		left := time.Duration(ptr.Deref(pod.Spec.TerminationGracePeriodSeconds, 0)) * time.Second
		summary := "A grace period of " + duration.HumanDuration(left) + " lets a pod"
		if deadline := pod.DeletionTimestamp; deadline != nil {
			left, summary = deadline.Sub(c.Clock.Now), "A grace period that ends "+c.Clock.Relative(deadline.Time)+" lets a pod"
		}
		if c.Timeout > 0 && left > c.Timeout && !terminal(pod) {
			o := c.obstacle(pod, GraceOutlastsDrain, summary+" outlast the drain's "+duration.HumanDuration(c.Timeout),
				catalogue.AllowForGrace.Step(nil))
			// The autoscaler cuts every grace period to its --max-graceful-termination-sec.
			obstacles = append(obstacles, o.riskIf(c.By == Autoscaler))
		}
	}
	return obstacles
}
