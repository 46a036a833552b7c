package drain

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/catalogue"
	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/cluster/cause"
	"github.com/pastgrace/pastgrace/internal/text"
	"github.com/pastgrace/pastgrace/internal/values"
)

// Drainer is a program that drains nodes.
type Drainer string

// The drainers.
const (
	Kubectl       Drainer = "kubectl"
	Karpenter     Drainer = "karpenter"
	Autoscaler    Drainer = "cluster-autoscaler"
	ClusterAPI    Drainer = "cluster-api"
	MachineAPI    Drainer = "openshift-machine-api"
	MachineConfig Drainer = "openshift-machine-config"
)

// drainer holds one program's rules. Only the first three fields are required.
type drainer struct {
	name Drainer
	// isDraining recognises the marks that it leaves on a node.
	isDraining func(*corev1.Node) bool
	// removes reports whether it evicts a pod, and waits for the pod to be deleted.
	removes func(*Drain, Pod) bool
	// refusals lists what keeps it from starting or finishing, apart from the eviction API.
	refusals func(*Drain) []Obstacle
	optOut   *optOut
	// evictsLast reports whether a pod is evicted only once the others are gone.
	evictsLast func(Pod) bool
	// forcesAt returns when it deletes the pods that it could not evict, or zero.
	forcesAt func(*Drain) time.Time
	// skipsUnreachable is set if it waits for neither pods nor volumes on an unreachable node.
	skipsUnreachable bool
}

// drainers are in the order in which their marks are tested, since several of them also cordon.
func drainers() []drainer {
	return []drainer{karpenter(), autoscaler(), machineConfig(), clusterAPI(), machineAPI(), kubectl()}
}

// Drainers lists their names.
func Drainers() []Drainer { return values.Map(drainers(), func(d drainer) Drainer { return d.name }) }

func hasTaint(node *corev1.Node, keys ...string) bool {
	return slices.ContainsFunc(node.Spec.Taints, func(taint corev1.Taint) bool { return slices.Contains(keys, taint.Key) })
}

func (d *Drain) refusals() []Obstacle {
	if d.drainer.refusals == nil {
		return nil
	}
	return d.drainer.refusals(d)
}

// outlasts reports whether a pod still runs while the node's other pods are torn down.
func (d *Drain) outlasts(pod Pod) bool {
	return !d.drainer.removes(d, pod) || (d.drainer.evictsLast != nil && d.drainer.evictsLast(pod))
}

// untilForced says of the obstacles to an eviction that they end when the drainer deletes the pods instead.
func (d *Drain) untilForced(obstacles []Obstacle) []Obstacle {
	if d.drainer.forcesAt == nil || len(obstacles) == 0 {
		return obstacles
	}
	if at := d.drainer.forcesAt(d); !at.IsZero() {
		for i := range obstacles {
			obstacles[i].Summary += fmt.Sprintf(". This lasts only until the node's termination grace period ends, at %s (%s)",
				text.Timestamp(at), d.r.Clock().Relative(at))
			obstacles[i].Risk = obstacles[i].Risk || at.Before(d.r.Clock().Now)
		}
	}
	return obstacles
}

// optOut is the pair of annotations by which a pod or a node asks a drainer to leave it alone.
type optOut struct {
	title, onNode, onPod string
	protects             func(pod Pod, now time.Time) bool
	// appliesWhileDraining marks a drainer that also asks the pods which stay, before it chooses a node.
	appliesWhileDraining bool
}

// optOuts gives another drainer's opt-outs as risks, since this one will evict a pod that is annotated not to be disrupted.
func (d *Drain) optOuts() []Obstacle {
	var obstacles []Obstacle
	for _, by := range values.Filter(drainers(), func(by drainer) bool { return by.optOut != nil }) {
		opt, node, pods := by.optOut, d.Node.AsObject(), d.Leaving
		choosing := d.By == by.name && !d.UnderWay
		if choosing && d.nodeObject().Annotations[opt.onNode] == "true" {
			obstacles = append(obstacles, Obstacle{
				Reason: DisruptionOptedOut, Summary: fmt.Sprintf("%s does not remove a node annotated %s", opt.title, opt.onNode),
				NextSteps: []api.Step{
					cause.Step(node, catalogue.AskNodeOwner), cause.Step(node, catalogue.UnprotectNode, api.StepParams{catalogue.Annotation: opt.onNode + "-"}),
				},
			})
		}
		if choosing && opt.appliesWhileDraining {
			pods = d.pods
		}
		for _, pod := range values.Filter(pods, func(pod Pod) bool { return cluster.IsActive(pod.Pod) && opt.protects(pod, d.r.Clock().Now) }) {
			annotation := opt.onPod + "=" + text.NameOrQuote(pod.Annotations[opt.onPod])
			summary := fmt.Sprintf("%s does not disrupt a pod annotated %s", opt.title, annotation)
			if period, err := time.ParseDuration(pod.Annotations[opt.onPod]); err == nil && pod.Status.StartTime != nil {
				summary += ", which expires " + d.r.Clock().Relative(pod.Status.StartTime.Add(period))
			}
			o := pod.obstacle(DisruptionOptedOut, summary,
				pod.step(catalogue.AskPodOwner), pod.step(catalogue.UnprotectPod, api.StepParams{catalogue.Annotation: opt.onPod + "-"}))
			if d.By != by.name || (d.UnderWay && !opt.appliesWhileDraining) {
				o = pod.obstacle(DisruptionOptedOut, summary+", but this drain does").riskIf(true)
			}
			obstacles = append(obstacles, o.as(annotation))
		}
	}
	return obstacles
}
