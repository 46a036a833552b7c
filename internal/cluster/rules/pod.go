package rules

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/catalogue"
	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/cluster/cause"
	"github.com/pastgrace/pastgrace/internal/cluster/reports"
	"github.com/pastgrace/pastgrace/internal/lifecycle"
	"github.com/pastgrace/pastgrace/internal/values"
)

func podRules() kindRules {
	return kindRules{
		kind: cluster.Pods, diagnose: diagnosePod, waitsFor: jobTracking, awaits: podAwaits,
		protections: map[string]protection{batchv1.JobTrackingFinalizer: jobCountsPod},
	}
}

// terminatingPod is a pod that is being deleted, with its node.
type terminatingPod struct {
	*corev1.Pod
	r      cluster.Reader
	object cluster.Object
	node   *reports.Node
}

// diagnosePod takes the agent's statement if a valid one exists, and otherwise goes by the API alone.
func diagnosePod(r cluster.Reader, object cluster.Object) cause.Diagnosis {
	pod := cluster.As[corev1.Pod](object)
	p, said := terminatingPod{pod, r, object, reports.NodeOf(r, pod.Spec.NodeName)}, reports.PodOf(r, pod)
	safety := p.safety()
	deciding, _ := safety.Deciding()
	d := cause.Diagnosis{Status: p.kubectlStatus(), Because: deciding.Detail, Finding: api.Finding{
		Node: p.node.Name, Phase: string(pod.Status.Phase), Workload: lifecycle.WorkloadOf(&pod.ObjectMeta), Claims: lifecycle.ClaimsOf(pod),
		Safety: safety, ForceDelete: safety.Verdict(len(pod.Finalizers) > 0), Evidence: p.facts(), Since: object.Deadline,
	}}
	if said.Current != nil {
		said.Current.Apply(&d, object, r.Clock(), p.paramsGiven(said.Current.Safety()))
	} else {
		p.diagnoseFromAPI(&d, said)
	}
	own := d.Causes[0]
	if d.Evidence = append(d.Evidence, said.Ignored...); !p.node.Seen() {
		d.Unseen = slices.Concat(p.node.Coverage.Unseen(cluster.Nodes), d.Unseen)
	}
	if catalogue.Lookup(own.Reason).Blocker == api.BlockerNone {
		return d
	}
	d.Unseen, d.Replacement = slices.Concat(d.Unseen, said.Gap()), replacement(r, predecessorOf(object))
	if own.Key = cmp.Or(own.Key, podKey(own, p.node.Name)); p.onWindows() {
		own.Steps = catalogue.ForWindows(own.Steps, p.params())
	}
	d.Reason, d.Stage, d.Causes = own.Reason, own.Stage, p.withFinalizerCauses(own, d.ForceDelete)
	return d
}

// diagnoseFromAPI tests what keeps the object before it looks at the node: with a grace period of 0, the kubelet has no part left.
func (p terminatingPod) diagnoseFromAPI(d *cause.Diagnosis, said reports.Pod) {
	var c cause.Cause
	switch clock := p.r.Clock(); {
	case clock.Now.Before(p.object.Deadline):
		c = cause.Cause{Reason: api.WithinGracePeriod, Summary: "The pod is within its grace period"}
	case !clock.Overdue(p.object.Deadline):
		c = cause.Cause{Reason: api.Progressing, Summary: fmt.Sprintf("The pod's deadline passed less than %s ago", clock.StuckAfter)}
	case cluster.GraceIsZero(p.Pod):
		c = p.keptByAPIServer(d.Safety)
	case p.node.Unreachable():
		c = p.kubeletUnreachable()
	default:
		c = p.undetermined()
	}
	_, coverage := p.warnings()
	d.Evidence, d.Unseen = slices.Concat(d.Evidence, p.quoteWarnings(), reports.VerdictEvidence(*d)), coverage.Unseen(cluster.Events)
	if d.LastKnown = said.LastKnown; d.LastKnown != "" {
		c.Edges = append(c.Edges, cause.Reported(p.object.End(), p.node.AsObject().End(), d.LastKnown))
	}
	d.Causes = []cause.Cause{c}
}

// keptByAPIServer is for a grace period of 0. That does not prove that the node is clean: both the kubelet's final
// delete and a user's force delete set it.
func (p terminatingPod) keptByAPIServer(safety api.Safety) cause.Cause {
	hold := lifecycle.HoldWithoutGrace(p.object.Finalizers)
	c := cause.Cause{
		Reason: hold.Reason, Stage: hold.Stage, Culprit: hold.Culprit, Summary: hold.Summary,
		Edges: []api.Edge{cause.Seen(p.object.End(), hold.Culprit.End())}, Steps: catalogue.Lookup(hold.Reason).Steps(p.paramsGiven(safety)),
	}
	switch {
	case p.node.Name == "":
	case len(p.Finalizers) == 0:
		c.Steps = slices.Insert(c.Steps, 0, p.step(catalogue.CheckNothingRuns))
	case p.node.Unreachable():
		c.Steps = slices.Insert(c.Steps, 1, p.step(catalogue.KeepFinalizersUntilFenced))
	default:
		c.Steps = slices.Insert(c.Steps, 1, p.step(catalogue.KeepFinalizersUntilClean))
	}
	return c
}

// kubeletUnreachable is for a pod that nothing will remove, unless its Node is gone or out of service.
func (p terminatingPod) kubeletUnreachable() cause.Cause {
	edges := []api.Edge{cause.Seen(p.object.End(), p.node.AsObject().End())}
	if p.node.AgentIsUp() {
		return cause.Cause{
			Reason: api.Undetermined, Summary: p.node.DescribeKubeletDown(), Key: cause.Key{Node: p.node.Name}, Edges: edges,
			Steps: p.steps(catalogue.CheckKubelet, catalogue.AskAgent),
		}
	}
	c := cause.Cause{Reason: api.KubeletUnreachable, Culprit: api.Culprit{Kind: api.CulpritNode, Name: p.node.Name}, Edges: edges}
	if p.mayRestart() {
		c.Stage = api.StageAcknowledge
	}
	const fencing = "A force delete stops nothing, so until the machine is fenced (powered off, or cut off from its storage and network) " +
		"a replacement could run beside the original"
	state := p.node.DescribeUnreachable()
	if !p.node.AwaitsPodGC() {
		c.Summary = state + ", and " + p.node.DescribeReportAge() + ". The machine may be off, or cut off and still running its pods. " + fencing
		c.Steps = p.steps(catalogue.RestoreNode, catalogue.TaintOutOfService, catalogue.DeleteFencedPod, catalogue.CheckOnNode)
		return c
	}
	if !p.node.Gone {
		state += " and is tainted out-of-service"
	}
	c.Summary = state + ", so pod garbage collection should remove its pods, and has not. That does not prove that the machine is off. " + fencing
	c.Steps = p.steps(catalogue.CheckPodGC, catalogue.DeleteFencedPod)
	return c
}

// withFinalizerCauses follows a pod's finalizers to their owners. A removal is offered only for a pod that was seen
// clean, or that has finished on a node in reach. release then checks the node itself.
func (p terminatingPod) withFinalizerCauses(own cause.Cause, verdict api.Verdict) []cause.Cause {
	if own.Reason != api.APIServerFinalizerPending || len(p.Finalizers) == 0 {
		return []cause.Cause{own}
	}
	isRemoval := func(s api.Step) bool { return s.RawCommand != "" || catalogue.RemovesFinalizer(s.ID) }
	clean := slices.ContainsFunc(own.Steps, isRemoval)
	mayRemove := clean || (cluster.IsTerminal(p.Pod) && verdict == api.Unknown && p.node.Object != nil && !p.node.MayBeUnreachable())
	own.Steps = slices.DeleteFunc(slices.Clone(own.Steps), isRemoval)
	causes := finalizerCauses(p.r, p.object, p.object.Finalizers)
	for i, c := range causes {
		removals := values.Filter(c.Steps, func(s api.Step) bool { return mayRemove && isRemoval(s) })
		if clean && len(removals) == 0 && c.Owner.State == cause.OwnerBackingOff {
			removals = removal(p.r, p.object, catalogue.RemoveAfterCleanup, evidence.Finalizer{Name: c.Finalizer})
		}
		causes[i].Steps = slices.Concat(slices.DeleteFunc(slices.Clone(c.Steps), isRemoval),
			values.Filter(own.Steps, func(s api.Step) bool { return !catalogue.RestoresFinalizerOwner(s.ID) }), removals)
	}
	if !slices.ContainsFunc(causes, func(c cause.Cause) bool { return c.Owner.State != cause.OwnerUnknown }) {
		for _, c := range causes {
			own.Edges = slices.Concat(own.Edges, values.Filter(c.Edges, func(e api.Edge) bool { return len(e.Facts) > 0 }))
		}
		own.Owner, own.Finalizer, own.Steps = causes[0].Owner, causes[0].Finalizer, append(own.Steps, values.Filter(causes[0].Steps, isRemoval)...)
		return []cause.Cause{own}
	}
	own.Fallback = true
	return append(causes, own)
}

// podKey says which other pods the same fix would free.
func podKey(c cause.Cause, node string) cause.Key {
	key := cause.Key{Reason: c.Reason, Culprit: api.Culprit{Kind: c.Culprit.Kind, Name: c.Culprit.Name}}
	switch reach := catalogue.Lookup(c.Reason).Reach; {
	case key.Culprit.Kind == api.CulpritServer:
		// One server blocks pods on any node, and in any stage.
		return cause.Key{Culprit: key.Culprit}
	case reach == catalogue.WholeKubelet:
		return cause.Key{Node: node}
	case reach == catalogue.SameCulprit:
		return key
	}
	if key.Node = node; catalogue.IsPartOfPod(key.Culprit.Kind) {
		// A condition names no culprit at all, but its step is about the root cause.
		key.Culprit = api.Culprit{}
		if len(c.Steps) > 0 {
			key.Variant = string(c.Steps[0].ID)
		}
	}
	return key
}

// DiagnoseOutlived completes the agent's diagnosis of a pod whose object is gone.
func DiagnoseOutlived(r cluster.Reader, o reports.Outlived) cause.Diagnosis {
	// The agent's clock starts when the object is removed. The margin is for an agent that noticed late.
	const margin = 30 * time.Second
	d, own := o.Diagnosis, o.Causes[0]
	own.Key = podKey(own, d.Node)
	d.Causes = []cause.Cause{own}
	d.Replacement = replacement(r, predecessor{Object: o.Pod, node: d.Node, workload: d.Workload, claims: d.Claims, deleted: d.Since.Add(-margin)})
	return d
}

// staticUID is the shape of the hash that the kubelet gives a static pod. Whoever creates a pod can set the annotation.
var staticUID = regexp.MustCompile(`^[0-9a-f]{32}$`)

// params names the pod in a step. The node knows a static pod by the UID in its mirror's annotation.
func (p terminatingPod) params() api.StepParams {
	uid := string(p.UID)
	if static := p.Annotations[corev1.MirrorPodAnnotationKey]; staticUID.MatchString(static) {
		uid = static
	}
	return api.StepParams{catalogue.Namespace: p.Namespace, catalogue.Pod: p.Name, catalogue.UID: uid, catalogue.Node: p.node.Name}
}

// paramsGiven adds the patch that removes the first finalizer, if the checks allow that.
func (p terminatingPod) paramsGiven(safety api.Safety) api.StepParams {
	params := p.params()
	if finalizers := p.object.Finalizers; len(finalizers) > 0 && lifecycle.MayRemoveFinalizer(safety) {
		params[catalogue.FinalizerPatch] = lifecycle.RemovalPatch(finalizers, finalizers[0].Name)
	}
	return params
}

// step fills in one of the plugin's own steps, which can only guess at the node's layout.
func (p terminatingPod) step(template catalogue.Template) api.Step {
	params := p.params()
	params[catalogue.KubeletUnit], params[catalogue.CgroupPattern] = "kubelet", catalogue.CgroupPatternOf(params[catalogue.UID])
	return template.Step(params)
}

func (p terminatingPod) steps(templates ...catalogue.Template) []api.Step {
	return values.Map(templates, p.step)
}

func (p terminatingPod) onWindows() bool {
	node := values.OrZero(p.node.Object)
	return slices.Contains([]string{
		string(values.OrZero(p.Spec.OS).Name), p.Spec.NodeSelector[corev1.LabelOSStable], node.Labels[corev1.LabelOSStable], node.Status.NodeInfo.OperatingSystem,
	}, string(corev1.Windows))
}
