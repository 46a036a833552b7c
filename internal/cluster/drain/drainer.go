package drain

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/catalogue"
	"github.com/pastgrace/pastgrace/internal/cluster/cause"
	"github.com/pastgrace/pastgrace/internal/values"
)

// Drainer is a program that drains nodes.
type Drainer string

// The drainers.
const (
	Kubectl    Drainer = "kubectl"
	Karpenter  Drainer = "karpenter"
	Autoscaler Drainer = "cluster-autoscaler"
	ClusterAPI Drainer = "cluster-api"
)

// drainer holds one program's rules.
type drainer struct {
	name Drainer
	// isDraining recognises the marks that it leaves on a node.
	isDraining func(*corev1.Node) bool
	// removes reports whether it evicts a pod, and waits for the pod to be deleted.
	removes func(Pod) bool
	// refusals lists the pods because of which it does not start.
	refusals func(*Drain) []Obstacle
	optOut   *optOut
}

// drainers are in the order in which their marks are tested, since several of them also cordon.
func drainers() []drainer { return []drainer{karpenter(), autoscaler(), clusterAPI(), kubectl()} }

// Drainers lists their names.
func Drainers() []Drainer { return values.Map(drainers(), func(d drainer) Drainer { return d.name }) }

func hasTaint(node *corev1.Node, keys ...string) bool {
	return slices.ContainsFunc(node.Spec.Taints, func(taint corev1.Taint) bool { return slices.Contains(keys, taint.Key) })
}

// optOut is the pair of annotations by which a pod or a node asks a drainer to leave it alone.
type optOut struct {
	title                string
	onNode               string
	onPod, podValue      string
	appliesWhileDraining bool
}

// optOuts gives another drainer's opt-outs as risks, since this one will evict a pod that is annotated not to be disrupted.
func (d *Drain) optOuts() []Obstacle {
	var obstacles []Obstacle
	for _, by := range values.Filter(drainers(), func(by drainer) bool { return by.optOut != nil }) {
		opt, node := by.optOut, d.Node.AsObject()
		if d.By == by.name && !d.UnderWay && d.nodeObject().Annotations[opt.onNode] == "true" {
			obstacles = append(obstacles, Obstacle{
				Reason: DisruptionOptedOut, Summary: fmt.Sprintf("%s does not remove a node annotated %s", opt.title, opt.onNode),
				NextSteps: []api.Step{
					cause.Step(node, catalogue.AskNodeOwner), cause.Step(node, catalogue.UnprotectNode, api.StepParams{catalogue.Annotation: opt.onNode + "-"}),
				},
			})
		}
		for _, pod := range values.Filter(d.needKubelet(), func(pod Pod) bool { return pod.Annotations[opt.onPod] == opt.podValue }) {
			summary := fmt.Sprintf("%s does not evict a pod annotated %s=%s", opt.title, opt.onPod, opt.podValue)
			o := pod.obstacle(DisruptionOptedOut, summary,
				pod.step(catalogue.AskPodOwner), pod.step(catalogue.UnprotectPod, api.StepParams{catalogue.Annotation: opt.onPod + "-"}))
			if d.By != by.name || (d.UnderWay && !opt.appliesWhileDraining) {
				o = pod.obstacle(DisruptionOptedOut, summary+", but this drain does").riskIf(true)
			}
			obstacles = append(obstacles, o.as(opt.onPod))
		}
	}
	return obstacles
}
