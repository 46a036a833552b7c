package explain

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/catalogue"
	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/cluster/words"
	"github.com/pastgrace/pastgrace/internal/values"
)

// namespaceExplainer repeats what the namespace controller's deleteAllContent does, without deleting.
type namespaceExplainer struct{}

// namespaceCase is one terminating namespace and what is known of its content.
type namespaceCase struct {
	*Inquiry
	object    cluster.Object
	namespace *corev1.Namespace
	content   content
	// pods holds the results of its terminating pods.
	pods []Result
}

func (q *Inquiry) namespaceCase(object cluster.Object) namespaceCase {
	pods := q.follow(values.Filter(q.Objects(cluster.Pods, object.Name), func(pod cluster.Object) bool {
		return pod.Deleting() && (pod.Whole != nil || q.Scope.View == cluster.AllView)
	})...)
	return namespaceCase{q, object, cluster.As[corev1.Namespace](object), q.contentOf(object.Name), pods}
}

// namespaceRules all run, since each cause alone would hold the namespace. They are in the order in which the namespace
// controller meets them.
var namespaceRules = []func(namespaceCase) []Cause{
	namespaceCase.refusedDeletes,
	namespaceCase.stuckPods,
	namespaceCase.failedDiscovery,
	namespaceCase.failedLists,
	namespaceCase.heldObjects,
	namespaceCase.ownFinalizers,
	namespaceCase.stillMoving,
}

// followed are the kinds through which a namespace's causes are followed to their roots.
var followed = []cluster.Kind{
	cluster.Discovery, cluster.APIServices, cluster.Definitions, cluster.ValidatingWebhooks, cluster.MutatingWebhooks,
	cluster.Services, cluster.EndpointSlices,
}

func (namespaceExplainer) Kinds() []cluster.Kind {
	return append([]cluster.Kind{cluster.Namespaces}, followed...)
}

func (namespaceExplainer) Needs(q *Inquiry, namespace cluster.Object) []cluster.Query {
	var queries []cluster.Query
	if q.Scope.View != cluster.AllView || q.Dump {
		queries = append(queries, q.podsQuery(namespace.Name))
	}
	if !q.overdue(namespace.Deadline) {
		return queries
	}
	return slices.Concat(queries, q.contentNeeds(namespace.Name), q.discoveryNeeds(q.contentOf(namespace.Name)), q.webhookNeeds())
}

func (namespaceExplainer) WaitsOn(q *Inquiry, namespace cluster.Object) []Cause {
	c := q.namespaceCase(namespace)
	if !q.overdue(namespace.Deadline) {
		summary := fmt.Sprintf("The namespace was deleted less than %s ago", q.Scope.StuckAfter)
		return []Cause{{Reason: api.Progressing, Beneath: c.pods, Summary: summary}}
	}
	var causes []Cause
	for _, rule := range namespaceRules {
		causes = append(causes, rule(c)...)
	}
	if len(causes) == 0 {
		return []Cause{c.undetermined()}
	}
	return causes
}

func (namespaceExplainer) finish(q *Inquiry, namespace cluster.Object, r *Result) {
	c := q.namespaceCase(namespace)
	r.Phase = string(c.namespace.Status.Phase)
	r.Status = r.Phase
	if !r.Blocked() {
		return
	}
	sources := []api.Source{cluster.SourceContent}
	for _, kind := range followed {
		sources = append(sources, kind.Source())
	}
	r.Unseen = slices.Concat(c.content.unseen, q.unseen(sources...))
	if r.Warning = c.stranded(); r.Warning != "" {
		r.Evidence = append(r.Evidence, r.Warning)
	}
}

// podsQuery is the query that covers a namespace's pods.
func (q *Inquiry) podsQuery(namespace string) cluster.Query {
	if q.Scope.View == cluster.NamespaceView || q.Scope.AnyKind() {
		return q.Scope.Pods(namespace)
	}
	return q.Scope.Subject()
}

func (c namespaceCase) step(template catalogue.Template, params api.StepParams) api.Step {
	all := api.StepParams{catalogue.Namespace: c.namespace.Name}
	maps.Copy(all, params)
	return template.Step(all)
}

// awaitsController reports whether the namespace controller has yet to finish, and to say so with finalizeNamespace.
func (c namespaceCase) awaitsController() bool {
	finalizers := c.namespace.Spec.Finalizers
	// An excerpt of a namespace may have lost its spec; then nothing else holds it.
	return slices.Contains(finalizers, corev1.FinalizerKubernetes) || len(finalizers)+len(c.namespace.Finalizers) == 0
}

func (c namespaceCase) stuckPods() []Cause {
	problems := Problems(c.pods)
	if len(problems) == 0 {
		return c.reportedPods()
	}
	var reasons []string
	for _, problem := range problems {
		if reason := string(problem[0].Reason); !slices.Contains(reasons, reason) {
			reasons = append(reasons, reason)
		}
	}
	first := problems[0][0]
	cause := Cause{
		Reason: api.NamespaceWaitingForPods, Beneath: c.pods, Steps: slices.Clone(first.NextSteps),
		Culprit: cmp.Or(first.Culprit, api.Culprit{Kind: api.CulpritPod, Name: first.Name}),
		Summary: fmt.Sprintf("Waiting for %s (%s)", words.Count(len(c.pods), "pod"), words.Some(reasons)),
	}
	if len(problems) > 1 {
		cause.Steps = append(cause.Steps, c.step(catalogue.ExplainOtherPods, nil))
	}
	return []Cause{cause}
}

// stillMoving reports the content that is going at its own pace.
func (c namespaceCase) stillMoving() []Cause {
	if c.podsMoving() {
		last := slices.MaxFunc(c.pods, func(a, b Result) int { return a.Deadline.Compare(b.Deadline) })
		return []Cause{{Reason: last.Reason, Beneath: c.pods, Summary: fmt.Sprintf("Waiting for %s, not stuck; the last deadline is %s (%s)",
			words.Count(len(c.pods), "pod"), words.Timestamp(last.Deadline), c.Clock.Relative(last.Deadline))}}
	}
	recent := values.Filter(c.content.objects, func(o cluster.Object) bool { return !isPod(o) && o.Deleting() && !c.overdue(o.Deadline) })
	if len(recent) > 0 {
		return []Cause{{Reason: api.Progressing, Summary: fmt.Sprintf("Deleted less than %s ago: %s", c.Scope.StuckAfter, references(recent))}}
	}
	return nil
}

func (c namespaceCase) podsMoving() bool {
	return len(c.pods) > 0 && !slices.ContainsFunc(c.pods, Result.Blocked)
}

var namespaceController = api.Culprit{Kind: api.CulpritComponent, Name: "namespace controller"}

func (c namespaceCase) undetermined() Cause {
	cause := Cause{Reason: api.Undetermined}
	switch {
	case len(c.content.objects) > 0:
		cause.Summary = "The namespace controller has not removed " + inventory(c.content.objects) + ", and nothing shows why"
	case c.content.whole():
		cause.Summary = "The namespace is empty, and the namespace controller has not finished it. " +
			"After pods with a long grace period, its next try can be minutes away"
	default:
		cause.Summary = "Nothing that could be read holds the namespace, but not all of its content could be read"
	}
	for _, condition := range c.namespace.Status.Conditions {
		if condition.Status == corev1.ConditionTrue {
			cause.Edges = append(cause.Edges, c.conditionEdge(condition.Type, namespaceController.End()))
		}
	}
	undeleted := values.Filter(c.content.objects, func(o cluster.Object) bool { return !o.Deleting() })
	for _, webhook := range c.webhooksOn(deletion, undeleted) {
		cause.Edges = append(cause.Edges, c.webhookEdges(c.object.End(), webhook, "matches these deletes, and could refuse them")...)
	}
	if !c.content.answered {
		cause.Steps = append(cause.Steps, c.step(catalogue.AskLiveCluster, nil))
	}
	retry := c.objectCase(c.object).step(catalogue.Retry, nil)
	switch leader, fact := c.managerLeader(); {
	case leader == OwnerLeaderless:
		cause.Summary, cause.Culprit = cause.Summary+". "+fact, controllerManager
		cause.Steps = []api.Step{c.step(catalogue.RestoreControllerManager, nil)}
	case c.content.whole() && c.complaintIsOver():
		cause.Summary = "What the namespace controller last reported has been mended. It is backing off, " +
			"and its next try can be a minute or more away"
		cause.Steps = []api.Step{retry}
	case leader == OwnerBackingOff:
		cause.Steps = append(cause.Steps, retry, c.step(catalogue.ReadManagerLog, nil))
	default:
		cause.Steps = append(cause.Steps, c.step(catalogue.CheckNamespaceController, nil))
	}
	return cause
}

// complaintIsOver is for a namespace of which everything could be listed, and in which no rule found a cause.
func (c namespaceCase) complaintIsOver() bool {
	if failure := c.condition(corev1.NamespaceDeletionContentFailure); failure != "" && len(c.content.objects) > 0 {
		return c.mended(failure) || failingConversion.MatchString(failure)
	}
	complains := func(condition corev1.NamespaceCondition) bool { return condition.Status == corev1.ConditionTrue }
	return len(c.content.objects) == 0 && slices.ContainsFunc(c.namespace.Status.Conditions, complains)
}
