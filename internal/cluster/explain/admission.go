package explain

import (
	"regexp"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"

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
	named := c.refusers(c.condition(failure))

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

var noBackend = regexp.MustCompile(`no endpoints available|service "[^"]+" not found`)

// refusers lists those that an error names, less the webhooks that have since been removed or got their backend back.
func (q *Inquiry) refusers(message string) []api.Culprit {
	return slices.DeleteFunc(lifecycle.Refusers(message), func(refuser api.Culprit) bool {
		w := values.Find(q.webhooks(), func(w webhook) bool { return w.culprit() == refuser })
		if w == nil {
			return refuser.Kind == api.CulpritWebhook && q.webhooksListed()
		}
		ready, _ := q.readyEndpoints(w.backend())
		return ready > 0 && noBackend.MatchString(message)
	})
}

// mended reports whether an error is a refusal whose cause has gone.
func (q *Inquiry) mended(message string) bool {
	return len(lifecycle.Refusers(message)) > 0 && len(q.refusers(message)) == 0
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
		Reason: api.APIServerRejectedDelete, Culprit: refuser,
		Summary: title + " " + refuser.Name + " refuses to delete the namespace's content",
		Edges:   []api.Edge{c.conditionEdge(corev1.NamespaceDeletionContentFailure, refuser.End())}, Steps: []api.Step{step},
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
