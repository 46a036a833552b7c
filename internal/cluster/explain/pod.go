package explain

import (
	"fmt"
	"regexp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/catalogue"
	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/lifecycle"
)

// podExplainer judges a pod from the API alone, and then lets an agent that is believed overrule that.
type podExplainer struct{}

// podCase is one terminating pod and what is known around it.
type podCase struct {
	*Inquiry
	object cluster.Object
	pod    *corev1.Pod
	node   node
}

func (q *Inquiry) podCase(object cluster.Object) podCase {
	pod := cluster.As[corev1.Pod](object)
	return podCase{q, object, pod, q.node(pod.Spec.NodeName)}
}

// podRules are tried in order, and the first cause stands. What holds the object comes before the node: with grace 0,
// the kubelet has no part left. Summaries leave out what differs between pods with one cause.
var podRules = []func(podCase) *Cause{
	podCase.notYetStuck,
	podCase.heldWithoutGrace,
	podCase.kubeletUnreachable,
}

func (podExplainer) Kinds() []cluster.Kind {
	return append([]cluster.Kind{cluster.Pods, cluster.Nodes, cluster.Leases, cluster.Events, cluster.Reports, cluster.Claims},
		waitingControllers...)
}

func (podExplainer) Needs(q *Inquiry, object cluster.Object) []cluster.Query {
	c := q.podCase(object)
	queries := append(q.nodeNeeds(c.node.name), q.kubeletEventNeeds()...)
	if c.replacementMatters() {
		queries = append(queries, q.replacementNeeds(c.predecessor())...)
	}
	return queries
}

func (podExplainer) WaitsOn(q *Inquiry, object cluster.Object) []Cause {
	c := q.podCase(object)
	for _, rule := range podRules {
		if cause := rule(c); cause != nil {
			return []Cause{*cause}
		}
	}
	return []Cause{c.undetermined()}
}

func (podExplainer) finish(q *Inquiry, object cluster.Object, r *Result) {
	c := q.podCase(object)
	r.Node, r.Phase, r.Status = c.pod.Spec.NodeName, string(c.pod.Status.Phase), c.kubectlStatus()
	r.Workload, r.Claims = lifecycle.WorkloadOf(&c.pod.ObjectMeta), lifecycle.ClaimsOf(c.pod)
	r.judge(c.safety(), len(c.pod.Finalizers) > 0)
	r.Evidence = slices.Concat(c.facts(), r.Evidence)
	believed, setAside := c.believe()
	if believed != nil {
		c.adopt(r, *believed)
	} else {
		r.Evidence = slices.Concat(r.Evidence, c.warnings(), r.grounds())
		r.Unseen = q.unseen(cluster.Events.Source())
		c.addLastKnown(r)
	}
	r.Evidence = append(r.Evidence, setAside...)
	if !c.node.seen() {
		r.Unseen = slices.Concat(q.unseen(cluster.Nodes.Source()), r.Unseen)
	}
	if r.Blocked() && (believed == nil || believed.medium != inReport) {
		r.Unseen = slices.Concat(r.Unseen, q.reportGap(c.node.name, believed != nil))
	}
	if c.replacementMatters() {
		r.Replacement = q.replacement(c.predecessor())
	}
}

func (c podCase) notYetStuck() *Cause {
	switch {
	case c.Clock.Now.Before(c.object.Deadline):
		return &Cause{Reason: api.WithinGracePeriod, Summary: "The pod is within its grace period"}
	case !c.overdue(c.object.Deadline):
		return &Cause{Reason: api.Progressing, Summary: fmt.Sprintf("The pod's deadline passed less than %s ago", c.Scope.StuckAfter)}
	}
	return nil
}

// heldWithoutGrace explains a pod that only the API server still keeps. Grace 0 does not prove that the node is clean:
// the kubelet's final delete and a user's force delete both set it, in BeforeDelete.
func (c podCase) heldWithoutGrace() *Cause {
	if !c.graceIsZero() {
		return nil
	}
	hold := lifecycle.HoldWithoutGrace(c.object.Finalizers)
	cause := &Cause{
		Reason: hold.Reason, Stage: hold.Stage, Culprit: hold.Culprit, Summary: hold.Summary,
		Edges: []api.Edge{seen(c.object.End(), hold.Culprit.End())},
		Steps: catalogue.Lookup(hold.Reason).Steps(c.paramsGiven(c.safety())),
	}
	switch {
	case c.node.name == "":
	case len(c.pod.Finalizers) == 0:
		cause.Steps = slices.Insert(cause.Steps, 0, c.step(catalogue.CheckNothingRuns))
	case c.node.silence() != "":
		cause.Steps = slices.Insert(cause.Steps, 1, c.step(catalogue.KeepFinalizersUntilFenced))
	default:
		cause.Steps = slices.Insert(cause.Steps, 1, c.step(catalogue.KeepFinalizersUntilClean))
	}
	return cause
}

// kubeletUnreachable explains a pod that nothing will remove. Pod garbage collection does so only if the Node is gone
// (gcOrphaned), or out of service (gcTerminating).
func (c podCase) kubeletUnreachable() *Cause {
	silence := c.node.silence()
	if silence == "" {
		return nil
	}
	if c.agentIsUp(c.node) {
		return &Cause{
			Reason: api.Undetermined, Summary: c.kubeletAloneIsDown(c.node), Edges: []api.Edge{seen(c.object.End(), c.node.end())},
			Steps: []api.Step{c.step(catalogue.CheckKubelet), c.step(catalogue.AskAgent)},
		}
	}
	const fencing = "A force delete frees the pod's name and volumes at once but stops nothing, so until the machine is fenced " +
		"(powered off, or cut off from its storage and network) a replacement could run beside the original"
	cause := &Cause{
		Reason: api.KubeletUnreachable, Culprit: api.Culprit{Kind: api.CulpritNode, Name: c.node.name},
		Edges: []api.Edge{seen(c.object.End(), c.node.end())},
	}
	if c.mayRestart() {
		cause.Stage = api.StageAcknowledge
	}
	if !c.node.awaitsPodGC() {
		cause.Summary = silence + ", and " + c.reportAge(c.node) + ". The machine may be off, or cut off and still running its pods. " + fencing
		cause.Steps = []api.Step{c.step(catalogue.RestoreNode), c.step(catalogue.TaintOutOfService), c.step(catalogue.DeleteFencedPod)}
		return cause
	}
	if !c.node.gone {
		silence += " and is tainted out-of-service"
	}
	cause.Summary = silence + ", so pod garbage collection should remove its pods, and has not. " +
		"That does not prove that the machine is off. " + fencing
	cause.Steps = []api.Step{c.step(catalogue.CheckPodGC), c.step(catalogue.DeleteFencedPod)}
	return cause
}

// graceIsZero is false where a dump left the field out: that proves nothing.
func (c podCase) graceIsZero() bool { return ptr.Deref(c.pod.DeletionGracePeriodSeconds, -1) == 0 }

// requested is when the pod's delete was asked for.
func (c podCase) requested() time.Time {
	return c.object.Deadline.Add(-time.Duration(ptr.Deref(c.pod.DeletionGracePeriodSeconds, 0)) * time.Second)
}

// params names the pod in a step. The node knows a static pod by the UID in its mirror's annotation.
func (c podCase) params() api.StepParams {
	uid := string(c.pod.UID)
	if static := c.pod.Annotations[corev1.MirrorPodAnnotationKey]; staticUID.MatchString(static) {
		uid = static
	}
	return api.StepParams{catalogue.Namespace: c.pod.Namespace, catalogue.Pod: c.pod.Name, catalogue.UID: uid, catalogue.Node: c.node.name}
}

// staticUID is the shape of the hash that the kubelet gives a static pod. Whoever creates a pod can set the annotation.
var staticUID = regexp.MustCompile(`^[0-9a-f]{32}$`)

// paramsGiven adds the patch that removes the first finalizer, if the checks allow that.
func (c podCase) paramsGiven(safety api.Safety) api.StepParams {
	params := c.params()
	if finalizers := c.object.Finalizers; len(finalizers) > 0 && lifecycle.MayRemoveFinalizer(safety) {
		params[catalogue.FinalizerPatch] = lifecycle.RemovalPatch(finalizers, finalizers[0].Name)
	}
	return params
}

// step fills in one of the plugin's own steps, which can only guess at the node's layout.
func (c podCase) step(template catalogue.Template) api.Step {
	params := c.params()
	params[catalogue.KubeletUnit] = "kubelet"
	params[catalogue.CgroupPattern] = catalogue.CgroupPatternOf(params[catalogue.UID])
	return template.Step(params)
}
