package explain

import (
	"fmt"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/catalogue"
	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/lifecycle"
	"github.com/pastgrace/pastgrace/internal/values"
)

const (
	deletion = admissionv1.Delete
	update   = admissionv1.Update
)

// refusedDeletes reports admission that keeps content from being deleted. Only a delete would prove that a running
// webhook refuses, and the plugin sends none, so for those the controller's condition has to name the webhook.
func (c namespaceCase) refusedDeletes() []Cause {
	// A terminating pod still needs its kubelet's final delete.
	waiting := values.Filter(c.content.objects, func(o cluster.Object) bool { return !o.Deleting() || isPod(o) })
	if !c.awaitsController() || (c.content.answered && len(waiting) == 0) {
		return nil
	}
	const failure = corev1.NamespaceDeletionContentFailure
	named := lifecycle.Refusers(c.condition(failure))

	var causes []Cause
	for _, webhook := range c.webhooks() {
		matched := c.matching(webhook, deletion, waiting)
		mayMatch := len(matched) > 0 || !c.content.answered
		if slices.Contains(named, webhook.culprit()) && mayMatch {
			causes = append(causes, c.webhookRefusal(webhook, matched, c.conditionEdge(failure, webhook.culprit().End())))
		} else if len(matched) > 0 && c.refusesAll(webhook) {
			causes = append(causes, c.webhookRefusal(webhook, matched))
		}
	}
	for _, refuser := range named {
		inSight := slices.ContainsFunc(c.webhooks(), func(w webhook) bool { return w.culprit() == refuser })
		switch {
		case refuser.Kind == api.CulpritPolicy:
			step := c.step(catalogue.SatisfyPolicy, api.StepParams{catalogue.Policy: refuser.Name})
			causes = append(causes, c.reportedRefusal("ValidatingAdmissionPolicy", refuser, step))
		case !inSight && !c.webhooksListed():
			step := c.step(catalogue.FindWebhook, api.StepParams{catalogue.Webhook: refuser.Name})
			causes = append(causes, c.reportedRefusal("Admission webhook", refuser, step))
		}
	}
	return causes
}

func (c namespaceCase) webhookRefusal(webhook webhook, matched []cluster.Object, edges ...api.Edge) Cause {
	what := "the namespace's content"
	if len(matched) > 0 {
		what = references(matched)
	}
	cause := Cause{
		Reason: api.APIServerRejectedDelete, Culprit: webhook.culprit(),
		Summary: "Admission webhook " + webhook.Name + " refuses to delete " + what,
		Edges:   slices.Concat(edges, c.webhookEdges(c.object.End(), webhook, "matches the deletes")),
		Steps:   c.objectCase(c.object).mendWebhook(webhook),
	}
	if c.down(webhook.backend()) {
		cause.Summary += ": it calls " + c.describeBackend(webhook.backend())
	}
	return cause
}

func (c namespaceCase) reportedRefusal(title string, refuser api.Culprit, step api.Step) Cause {
	return Cause{
		Reason: api.APIServerRejectedDelete, Culprit: refuser, Summary: title + " " + refuser.Name + " refuses to delete the namespace's content",
		Edges: []api.Edge{c.conditionEdge(corev1.NamespaceDeletionContentFailure, refuser.End())}, Steps: []api.Step{step},
	}
}

func (c objectCase) mendWebhook(webhook webhook) []api.Step {
	first := c.step(catalogue.SatisfyWebhook, api.StepParams{catalogue.Backend: webhook.backend().String()})
	if c.down(webhook.backend()) {
		first = c.restoreBackend(webhook.backend())
	}
	return []api.Step{first, c.step(catalogue.ExemptFromWebhook, api.StepParams{catalogue.Configuration: webhook.configuration})}
}

func (q *Inquiry) matching(webhook webhook, operation admissionv1.OperationType, objects []cluster.Object) []cluster.Object {
	return values.Filter(objects, func(o cluster.Object) bool { return webhook.matches(operation, o, q.namespaceOf(o)) })
}

// namespaceOf gives what a namespaceSelector is matched against. Of a namespace that was not read, only its name is known.
func (q *Inquiry) namespaceOf(object cluster.Object) cluster.Object {
	if object.Kind.Is(cluster.Namespaces) {
		return object
	}
	if namespace, known := q.Object(cluster.Namespaces, "", object.Namespace); known {
		return namespace
	}
	return cluster.Object{Name: object.Namespace, Labels: map[string]string{corev1.LabelMetadataName: object.Namespace}}
}

// surelyMatches is false where a webhook selects on labels of a namespace that was not read.
func (c objectCase) surelyMatches(w webhook) bool {
	_, known := c.Object(cluster.Namespaces, "", c.object.Namespace)
	return known || c.object.Namespace == "" || !slices.ContainsFunc(values.OrZero(w.NamespaceSelector).MatchExpressions,
		func(e metav1.LabelSelectorRequirement) bool { return e.Key != corev1.LabelMetadataName })
}

// readAdmission reads the webhooks and, if any selects by namespace, the object's.
func (c objectCase) readAdmission() {
	c.read(c.webhookNeeds()...)
	selects := func(w webhook) bool { return w.NamespaceSelector != nil && w.NamespaceSelector.Size() > 0 }
	if _, known := c.Object(cluster.Namespaces, "", c.object.Namespace); !known && c.object.Namespace != "" && slices.ContainsFunc(c.webhooks(), selects) {
		c.read(cluster.Query{Kind: cluster.Namespaces, Name: c.object.Namespace})
	}
}

// blameWebhooks makes a webhook the culprit of a cause if it must refuse the operation, and otherwise names those that could.
func (c objectCase) blameWebhooks(cause *Cause, operation admissionv1.OperationType, objects []cluster.Object) {
	c.readAdmission()
	for _, w := range c.webhooksOn(operation, objects) {
		if !c.refusesAll(w) || !c.surelyMatches(w) || cause.Culprit.Kind == api.CulpritWebhook {
			cause.Edges = append(cause.Edges, c.webhookEdges(c.object.End(), w, "matches that request, and could refuse it")...)
			continue
		}
		cause.Summary = fmt.Sprintf("%s of %s fails: webhook %s calls %s",
			map[admissionv1.OperationType]string{deletion: "Every delete", update: "Every update"}[operation],
			references(objects), w.Name, c.describeBackend(w.backend()))
		cause.Reason, cause.Culprit, cause.On, cause.Steps = api.APIServerRejectedDelete, w.culprit(), cluster.Object{}, c.mendWebhook(w)
		cause.Edges, cause.Owner = append(cause.Edges, c.webhookEdges(c.object.End(), w, "matches that request")...), Owner{}
	}
}

// behindAdmission puts first whatever refuses the update that would remove a finalizer. An owner that is alive and silent
// is then explained, and its cause goes.
func (c objectCase) behindAdmission(causes []Cause) []Cause {
	c.readAdmission()
	refusal, doubts := c.refusedUpdate()
	if refusal == nil {
		if last := &causes[len(causes)-1]; last.Owner.State != "" && last.Owner.State != OwnerWaiting {
			c.suspect(last, doubts)
		}
		return causes
	}
	refusal.Reason, refusal.Finalizer = api.APIServerFinalizerPending, causes[0].Finalizer
	refusal.Edges = slices.Insert(refusal.Edges, 0, seen(c.object.End(), api.Culprit{Kind: api.CulpritFinalizer, Name: refusal.Finalizer}.End()))
	if causes[0].Owner.silent() {
		refusal.Summary = "Nobody can remove finalizer " + refusal.Finalizer + ": " + refusal.Summary
	} else {
		refusal.Summary = "Nobody could remove finalizer " + refusal.Finalizer + " in any case: " + refusal.Summary
	}
	others := slices.DeleteFunc(causes, func(cause Cause) bool { return cause.Owner.silent() || cause.Owner.State == OwnerFailing })
	return append([]Cause{*refusal}, others...)
}

// suspect adds the webhooks that could refuse the update. One whose backend was not seen to work is the first thing to check.
func (c objectCase) suspect(cause *Cause, webhooks []webhook) {
	for _, w := range webhooks {
		cause.Edges = append(cause.Edges, c.updateEdges(c.object.End(), w, "and could refuse it")...)
		if _, known := c.readyEndpoints(w.backend()); !known && cause.Owner.silent() && w.failsClosed() && w.backend().isService() {
			params := api.StepParams{catalogue.Webhook: w.Name, catalogue.Backend: w.backend().String(), catalogue.BackendNamespace: w.backend().service.Namespace}
			cause.Steps = slices.Insert(slices.Clone(cause.Steps), 0, c.step(catalogue.CheckBackend, params))
		}
	}
}

// refusedUpdate gives the cause if one is known, and otherwise the webhooks that could be it.
func (c objectCase) refusedUpdate() (refusal *Cause, doubts []webhook) {
	said := values.Find(c.remarks(), func(r remark) bool { return len(lifecycle.Refusers(r.message)) > 0 })
	var named api.Culprit
	if said != nil {
		named = lifecycle.Refusers(said.message)[0]
	}
	for _, w := range c.webhooksOn(update, []cluster.Object{c.object}) {
		certain := c.refusesAll(w) && c.surelyMatches(w)
		if !certain && w.culprit() != named {
			doubts = append(doubts, w)
			continue
		}
		cause := &Cause{
			Culprit: w.culprit(), Summary: "webhook " + w.Name + " calls " + c.describeBackend(w.backend()), Steps: c.mendWebhook(w),
			Edges: c.updateEdges(c.object.End(), w, "so that update fails"),
		}
		if !certain {
			cause.Summary = "webhook " + w.Name + " is reported to refuse: " + said.quote()
			cause.Edges = append(cause.Edges, c.remarkEdge(*said, w.culprit().End(), false))
		}
		return cause, nil
	}
	if resource := c.object.Kind.GroupResource().String(); c.down(c.convertedBy(resource)) {
		return new(c.conversionFailure(resource)), nil
	}
	return nil, doubts
}

// webhooksOn lists the webhooks that have a say in an operation on any of the objects. One that is down and fails open
// has none.
func (q *Inquiry) webhooksOn(operation admissionv1.OperationType, objects []cluster.Object) []webhook {
	return values.Filter(q.webhooks(), func(w webhook) bool {
		return (w.failsClosed() || !q.down(w.backend())) && len(q.matching(w, operation, objects)) > 0
	})
}

func (q *Inquiry) updateEdges(from api.End, webhook webhook, outcome string) []api.Edge {
	return q.webhookEdges(from, webhook, "matches the update that would remove the finalizer, "+outcome)
}

func (q *Inquiry) webhookEdges(from api.End, webhook webhook, does string) []api.Edge {
	configuration := "Defined in " + webhook.configuration + ", with failurePolicy Ignore"
	if webhook.failsClosed() {
		configuration = "Defined in " + webhook.configuration + ", with failurePolicy Fail"
	}
	if len(webhook.MatchConditions) > 0 {
		configuration += " and matchConditions that were not evaluated"
	}
	end := webhook.culprit().End()
	return []api.Edge{seen(from, end, "Webhook "+webhook.Name+" "+does, configuration), q.backendEdge(end, webhook.backend())}
}
