package rules

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/catalogue"
	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/cluster/admission"
	"github.com/pastgrace/pastgrace/internal/cluster/cause"
	"github.com/pastgrace/pastgrace/internal/cluster/owner"
	"github.com/pastgrace/pastgrace/internal/text"
	"github.com/pastgrace/pastgrace/internal/values"
)

// namespaceRules repeat what deleteAllContent does, without deleting.
// https://github.com/kubernetes/kubernetes/blob/v1.34.3/pkg/controller/namespace/deletion/namespaced_resources_deleter.go
func namespaceRules() kindRules {
	return kindRules{kind: cluster.Namespaces, diagnose: diagnoseNamespace, protections: map[string]protection{
		string(corev1.FinalizerKubernetes): func(r cluster.Reader, namespace cluster.Object) api.Check {
			found := contentOf(r, namespace.Name)
			return remaining("Objects in the namespace", found.objects, found.Complete())
		},
	}}
}

// terminatingNamespace is a namespace that is being deleted, with its content.
type terminatingNamespace struct {
	*corev1.Namespace
	r       cluster.Reader
	object  cluster.Object
	content content
	// pods holds those that are being deleted, and stuckPods those of them that are stuck.
	pods, stuckPods []cluster.Object
	podsListed      bool
}

func diagnoseNamespace(r cluster.Reader, object cluster.Object) cause.Diagnosis {
	n := terminatingNamespace{Namespace: cluster.As[corev1.Namespace](object), r: r, object: object}
	d := cause.Diagnosis{Finding: api.Finding{Phase: string(n.Status.Phase)}}
	pods, coverage := r.List(cluster.Query{Kind: cluster.Pods, Namespace: n.Name, By: cluster.Terminating})
	if n.pods, n.podsListed = pods, coverage.Complete(); !r.Clock().Overdue(object.Deadline) {
		d.Causes = []cause.Cause{recentlyDeleted(r)}
		d.Causes[0].WaitsOn = pods
		return d
	}
	if n.content = contentOf(r, n.Name); n.content.Pending || coverage.Pending() {
		d.Causes = notReadYet()
		return d
	}
	n.stuckPods = values.Filter(pods, func(pod cluster.Object) bool { return catalogue.Lookup(podReason(r, pod)).Blocker != api.BlockerNone })
	// Each cause alone would block the namespace. They are in the order in which the namespace controller meets them.
	d.Causes = slices.Concat(n.refusedDeletes(), n.waitsForPods(), n.failedDiscovery(), n.failedLists(), n.finalizedContent(), n.ownFinalizers(), n.inProgress())
	if len(d.Causes) == 0 {
		d.Causes = n.refusedByAdmission()
	}
	if len(d.Causes) == 0 {
		d.Causes = []cause.Cause{n.undetermined()}
	}
	d.Unseen, d.AtStake = n.content.unseen, n.stranded()
	return d
}

func podReason(r cluster.Reader, pod cluster.Object) api.Reason {
	_, d, exists := Diagnose(r, pod)
	if !exists {
		return api.Progressing
	}
	return cmp.Or(d.Reason, d.Causes[0].Reason)
}

// awaitsController reports whether the namespace controller has yet to finish.
func (n terminatingNamespace) awaitsController() bool {
	// An excerpt of a namespace may have lost its spec. Then nothing else keeps it.
	return slices.Contains(n.Spec.Finalizers, corev1.FinalizerKubernetes) || len(n.object.AllFinalizers()) == 0
}

func (n terminatingNamespace) step(template catalogue.Template, params ...api.StepParams) api.Step {
	return cause.Step(n.object, template, append(params, api.StepParams{catalogue.Namespace: n.Name})...)
}

func (n terminatingNamespace) waitsForPods() []cause.Cause {
	if len(n.stuckPods) == 0 {
		return n.reportedPods()
	}
	reasons := sets.New(values.Map(n.stuckPods, func(pod cluster.Object) string { return string(podReason(n.r, pod)) })...)
	summary := fmt.Sprintf("Waiting for %s (%s)", text.Count(len(n.pods), "pod"), text.Some(sets.List(reasons)))
	return []cause.Cause{cause.WaitFor(api.NamespaceWaitingForPods, summary, n.pods...)}
}

func (n terminatingNamespace) podsProgressing() bool { return len(n.pods) > 0 && len(n.stuckPods) == 0 }

// finalizedContent waits for the other overdue content, by finalizer. Many finalizers wait for pods, so none is blamed
// while those make progress.
func (n terminatingNamespace) finalizedContent() []cause.Cause {
	if n.podsProgressing() {
		return nil
	}
	// These two are removed by themselves once other objects are gone, so they are seldom the root.
	waitsForOthers := func(name string) bool { return name == claimProtection || name == metav1.FinalizerDeleteDependents }
	mainFinalizer := func(o cluster.Object) string {
		names := values.Map(o.Finalizers, func(f evidence.Finalizer) string { return f.Name })
		return cmp.Or(slices.Concat(values.Filter(names, func(name string) bool { return !waitsForOthers(name) }), names)...)
	}
	overdue := values.Filter(n.content.objects, func(o cluster.Object) bool { return !o.IsPod() && o.Deleting() && n.r.Clock().Overdue(o.Deadline) })
	var roots, consequences []cause.Cause
	for _, group := range values.GroupBy(overdue, mainFinalizer) {
		switch name := mainFinalizer(group[0]); {
		case name == "":
			roots = append(roots, cause.WaitFor(api.APIServerDeleteIncomplete, "The API server still stores "+cluster.Names(group), group...))
		case waitsForOthers(name):
			consequences = append(consequences, keptBy(name, group))
		default:
			roots = append(roots, keptBy(name, group))
		}
	}
	return slices.Concat(roots, n.reportedFinalizers(), consequences)
}

func keptBy(finalizer string, objects []cluster.Object) cause.Cause {
	c := cause.WaitFor(api.APIServerFinalizerPending, "Finalizer "+finalizer+" remains on "+cluster.Names(objects), objects...)
	c.Culprit = cause.Finalizer(finalizer)
	return c
}

// ownFinalizers counts only once the content is gone. Until then their owners may only be waiting for that.
func (n terminatingNamespace) ownFinalizers() []cause.Cause {
	if n.awaitsController() {
		return nil
	}
	causes := finalizerCauses(n.r, n.object, n.object.AllFinalizers())
	causes[0].Summary = "The namespace controller has finished, but the namespace has a finalizer of its own. " + causes[0].Summary
	return causes
}

// inProgress reports the content that is being deleted at a normal pace.
func (n terminatingNamespace) inProgress() []cause.Cause {
	clock := n.r.Clock()
	if n.podsProgressing() {
		last := slices.MaxFunc(n.pods, func(a, b cluster.Object) int { return a.Deadline.Compare(b.Deadline) })
		return []cause.Cause{cause.WaitFor(podReason(n.r, last), fmt.Sprintf("Waiting for %s, not stuck; the last deadline is %s (%s)",
			text.Count(len(n.pods), "pod"), text.Timestamp(last.Deadline), clock.Relative(last.Deadline)), n.pods...)}
	}
	if recent := values.Filter(n.content.objects, func(o cluster.Object) bool { return !o.IsPod() && o.Deleting() && !clock.Overdue(o.Deadline) }); len(recent) > 0 {
		return []cause.Cause{{Reason: api.Progressing, Summary: fmt.Sprintf("Deleted less than %s ago: %s", clock.StuckAfter, cluster.Names(recent))}}
	}
	return nil
}

// refusedByAdmission tries a delete of the content or, if none is left, looks at the controller's last write.
func (n terminatingNamespace) refusedByAdmission() []cause.Cause {
	undeleted := values.Filter(n.content.objects, func(o cluster.Object) bool { return !o.Deleting() })
	for _, ofKind := range values.GroupBy(undeleted, func(o cluster.Object) cluster.Kind { return o.Kind.Metadata() }) {
		if tried := n.r.Try(cluster.VerbDelete, ofKind[0], ""); tried.Outcome == cluster.Refused {
			return []cause.Cause{refusedDryRun(n.r, n.object.End(), "A dry run of the delete of "+ofKind[0].Reference(), tried.Message)}
		}
	}
	m := values.Find(admission.Matching(n.r, admission.Finalize, n.object), admission.Match.MustRefuse)
	if m == nil || len(n.content.objects) > 0 {
		return nil
	}
	return []cause.Cause{{
		Reason: api.APIServerRejectedDelete, Culprit: m.Culprit(), Steps: m.Steps(n.r, ""), Edges: m.Edges(n.object.End(), "matches namespaces/finalize"),
		Summary: "The namespace controller cannot finalize the namespace: webhook " + m.Name + " calls " + m.State.Describe(),
	}}
}

func (n terminatingNamespace) undetermined() cause.Cause {
	c := cause.Cause{Reason: api.Undetermined, Summary: "Nothing that could be read blocks the namespace, but not all of its content could be read"}
	if len(n.content.objects) > 0 {
		c.Summary = "The namespace controller has not removed " + inventory(n.content.objects) + ", and nothing shows why"
		c.Key = cause.Key{Reason: c.Reason, Object: n.object.Ref()}
	} else if n.content.Complete() {
		c.Summary = "The namespace is empty, but the namespace controller has not finished it. " +
			"After pods with a long grace period, its next attempt can be minutes away"
	}
	for _, condition := range n.Status.Conditions {
		if condition.Status == corev1.ConditionTrue {
			c.Edges = append(c.Edges, n.conditionEdge(condition.Type, api.Culprit{Kind: api.CulpritComponent, Name: "namespace controller"}.End()))
		}
	}
	undeleted := values.Filter(n.content.objects, func(o cluster.Object) bool { return !o.Deleting() })
	for _, m := range values.First(values.Filter(webhooksOn(n.r, admission.Delete, undeleted), (*webhookMatch).IsSuspect), suspectsShown) {
		c.Edges = append(c.Edges, m.Edges(n.object.End(), "matches these deletes, and could refuse them")...)
	}
	if !n.content.answered {
		c.Steps = append(c.Steps, n.step(catalogue.AskLiveCluster))
	}
	switch leader, fact := owner.ControllerManagerState(n.r); {
	case leader == cause.OwnerLeaderless:
		c.Summary, c.Culprit, c.Key, c.Steps = c.Summary+". "+fact, owner.ControllerManager, cause.Key{}, cause.Steps(n.object, catalogue.RestoreControllerManager)
	case n.content.Complete() && n.failureIsOver():
		c.Summary = "Nothing shows any longer what the namespace controller last reported. It is probably backing off, and its next " +
			"attempt can be a minute or more away"
		c.Steps = cause.Steps(n.object, catalogue.Retry)
	case leader == cause.OwnerRunning:
		c.Steps = append(c.Steps, cause.Steps(n.object, catalogue.Retry, catalogue.ReadManagerLog)...)
	default:
		c.Steps = append(c.Steps, n.step(catalogue.CheckNamespaceController))
	}
	return c
}

// failureIsOver is for a namespace of which everything could be listed, and in which no rule found a cause.
func (n terminatingNamespace) failureIsOver() bool {
	if failure := conditionOf(n.Namespace, corev1.NamespaceDeletionContentFailure); len(n.content.objects) > 0 {
		return admission.IsFixed(n.r, failure, false) || failingConversion.MatchString(failure)
	}
	return slices.ContainsFunc(n.Status.Conditions, func(c corev1.NamespaceCondition) bool { return c.Status == corev1.ConditionTrue })
}
