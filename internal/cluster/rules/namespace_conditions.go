package rules

import (
	"cmp"
	"regexp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/catalogue"
	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/cluster/admission"
	"github.com/pastgrace/pastgrace/internal/cluster/cause"
	"github.com/pastgrace/pastgrace/internal/text"
	"github.com/pastgrace/pastgrace/internal/values"
)

// A namespace's conditions lag, and can report success while pods remain. So they name a culprit, but decide only what
// could not be read. These patterns match the messages of namespaceConditionUpdater, and the errors that it passes on.
var (
	failingGroup       = regexp.MustCompile(`(?:: |, )([a-z0-9][a-z0-9.-]*)/([a-z][a-z0-9]*): `)
	remainingPods      = regexp.MustCompile(`[:,] pods\. has \d+ resource instances`)
	remainingFinalizer = regexp.MustCompile(`[:,] (\S+) in \d+ resource instances`)
)

// conditionOf returns the message of a condition that is True.
func conditionOf(namespace *corev1.Namespace, conditionType corev1.NamespaceConditionType) string {
	return values.OrZero(values.Find(values.OrZero(namespace).Status.Conditions, func(c corev1.NamespaceCondition) bool {
		return c.Type == conditionType && c.Status == corev1.ConditionTrue
	})).Message
}

func (n terminatingNamespace) conditionEdge(conditionType corev1.NamespaceConditionType, to api.End) api.Edge {
	return cause.Reported(n.object.End(), to, "The namespace controller reports "+text.Quote(conditionOf(n.Namespace, conditionType)))
}

// reportedPods names the pods that remain, if none is known and they could not be listed.
func (n terminatingNamespace) reportedPods() []cause.Cause {
	listedNow := n.podsListed && !n.content.Coverage.Saved()
	if len(n.pods) > 0 || listedNow || !remainingPods.MatchString(conditionOf(n.Namespace, corev1.NamespaceContentRemaining)) {
		return nil
	}
	return []cause.Cause{{
		Reason: api.NamespaceWaitingForPods, Summary: "Waiting for pods that could not be read", Steps: []api.Step{n.step(catalogue.AskLiveCluster)},
		Edges: []api.Edge{n.conditionEdge(corev1.NamespaceContentRemaining, api.Culprit{Kind: api.CulpritPod}.End())},
	}}
}

// reportedFinalizers names the finalizers that no known object accounts for.
func (n terminatingNamespace) reportedFinalizers() []cause.Cause {
	if n.content.answered {
		return nil
	}
	names := sets.New[string]()
	for _, match := range remainingFinalizer.FindAllStringSubmatch(conditionOf(n.Namespace, corev1.NamespaceFinalizersRemaining), -1) {
		names.Insert(match[1])
	}
	for _, object := range n.content.objects {
		names.Delete(values.Map(object.Finalizers, func(f evidence.Finalizer) string { return f.Name })...)
	}
	if len(n.pods) > 0 {
		names.Delete(claimProtection)
	}
	return values.Map(sets.List(names), func(name string) cause.Cause {
		culprit := cause.Finalizer(name)
		edges := []api.Edge{
			cause.Reported(n.object.End(), culprit.End(), likelyOwner(evidence.Finalizer{Name: name})),
			n.conditionEdge(corev1.NamespaceFinalizersRemaining, culprit.End()),
		}
		if conditionOf(n.Namespace, corev1.NamespaceContentRemaining) != "" {
			edges = append(edges, n.conditionEdge(corev1.NamespaceContentRemaining, culprit.End()))
		}
		return cause.Cause{
			Reason: api.APIServerFinalizerPending, Culprit: culprit, Summary: "Finalizer " + name + " remains on objects that could not be read",
			Edges: edges, Steps: []api.Step{n.step(catalogue.AskLiveCluster)},
		}
	})
}

// refusedDeletes reports admission that keeps content from being deleted. A webhook that is up is blamed only if the
// controller's condition names it.
func (n terminatingNamespace) refusedDeletes() []cause.Cause {
	// A terminating pod still needs its kubelet's final delete.
	waiting := values.Filter(n.content.objects, func(o cluster.Object) bool { return !o.Deleting() || o.IsPod() })
	if !n.awaitsController() || (n.content.answered && len(waiting) == 0) {
		return nil
	}
	const failure = corev1.NamespaceDeletionContentFailure
	named, matches := admission.Refusers(n.r, conditionOf(n.Namespace, failure)), webhooksOn(n.r, admission.Delete, waiting)
	var causes []cause.Cause
	for _, refuser := range named {
		c := cause.Cause{Reason: api.APIServerRejectedDelete, Culprit: refuser, Edges: []api.Edge{n.conditionEdge(failure, refuser.End())}}
		const refuses = " refuses to delete the namespace's content"
		switch webhook, _ := admission.Find(n.r, refuser.Name); {
		case refuser.Kind == api.CulpritPolicy:
			c.Summary, c.Steps = "ValidatingAdmissionPolicy "+refuser.Name+refuses, []api.Step{n.step(catalogue.SatisfyPolicy, api.StepParams{catalogue.Policy: refuser.Name})}
			causes = append(causes, c)
		case webhook == nil:
			c.Summary, c.Steps = "Admission webhook "+refuser.Name+refuses, []api.Step{n.step(catalogue.FindWebhook, api.StepParams{catalogue.Webhook: refuser.Name})}
			causes = append(causes, c)
		case !n.content.answered && !slices.ContainsFunc(matches, func(m *webhookMatch) bool { return m.Webhook == webhook }):
			// It may match what could not be listed.
			matches = append(matches, &webhookMatch{Match: admission.Match{Webhook: webhook, State: webhook.Backend.State(n.r)}})
		}
	}
	for _, m := range matches {
		c := cause.Cause{
			Reason: api.APIServerRejectedDelete, Culprit: m.Culprit(), Edges: m.Edges(n.object.End(), "matches the deletes"),
			Summary: "Admission webhook " + m.Name + " refuses to delete " + cmp.Or(cluster.Names(m.objects), "the namespace's content"),
		}
		if slices.Contains(named, c.Culprit) {
			c.Edges = slices.Insert(c.Edges, 0, n.conditionEdge(failure, c.Culprit.End()))
		} else if !m.MustRefuse() {
			continue
		}
		if c.Steps = m.Steps(n.r, conditionOf(n.Namespace, failure)); m.State.IsDown() {
			c.Summary += ": it calls " + m.State.Describe()
		}
		causes = append(causes, c)
	}
	return causes
}
