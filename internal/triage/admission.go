package triage

import (
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
)

const (
	deletion = admissionv1.Delete
	update   = admissionv1.Update
)

// refusedDeletes reports admission that keeps content from being deleted. Only
// a delete would prove that a running webhook refuses, and the plugin never
// writes, so for those the controller's complaint has to name the webhook.
func (c namespaceCase) refusedDeletes() []Cause {
	// A terminating pod still needs its kubelet's final delete.
	waiting := filter(c.content.Objects, func(o Object) bool { return !o.deleting() || o.isPod() })
	if !c.awaitsController() || c.content.Complete && len(waiting) == 0 {
		return nil
	}
	const failure = corev1.NamespaceDeletionContentFailure
	named := c.heard(failure, heardWebhook)

	var causes []Cause
	for _, webhook := range c.Webhooks {
		matched := c.matching(webhook, deletion, waiting)
		if slices.Contains(named, webhook.Name) && (len(matched) > 0 || !c.content.Complete) {
			causes = append(causes, c.webhookRefusal(webhook, matched, c.hearsayLink(failure)))
		} else if len(matched) > 0 && c.refusesAll(webhook) {
			causes = append(causes, c.webhookRefusal(webhook, matched))
		}
	}
	for _, name := range named {
		if !c.AllWebhooks && !slices.ContainsFunc(c.Webhooks, func(w Webhook) bool { return w.Name == name }) {
			causes = append(causes, c.refusalByHearsay(api.CulpritWebhook, "Admission webhook", name, withKubectl("Find its configuration, then bring it back or exempt this namespace",
				"kubectl get validatingwebhookconfigurations,mutatingwebhookconfigurations -o custom-columns='NAME:.metadata.name,WEBHOOKS:.webhooks[*].name' | grep -F -e %s", name)))
		}
	}
	for _, name := range c.heard(failure, heardPolicy) {
		causes = append(causes, c.refusalByHearsay(api.CulpritPolicy, "ValidatingAdmissionPolicy", name,
			withKubectl("Meet the policy's demand, or exempt this namespace from it", "kubectl get validatingadmissionpolicy/%s -o yaml", name)))
	}
	return causes
}

func (c namespaceCase) webhookRefusal(webhook Webhook, matched []Object, facts ...Link) Cause {
	what := "the namespace's content"
	if len(matched) > 0 {
		what = Some(references(matched))
	}
	cause := Cause{
		Reason: api.APIServerRejectedDelete, Culprit: api.Culprit{Kind: api.CulpritWebhook, Name: webhook.Name},
		Summary: "Admission webhook " + webhook.Name + " refuses to delete " + what,
		Chain:   slices.Concat(facts, []Link{c.webhookLink(webhook, "matches the deletes")}),
		Steps:   c.mendWebhook(webhook),
	}
	if c.down(webhook.Backend()) {
		cause.Summary += ": it calls " + c.describeBackend(webhook.Backend())
	}
	return cause
}

func (c namespaceCase) refusalByHearsay(kind api.CulpritKind, title, name string, step api.Step) Cause {
	return Cause{
		Reason: api.APIServerRejectedDelete, Culprit: api.Culprit{Kind: kind, Name: name},
		Summary: title + " " + name + " refuses to delete the namespace's content",
		Chain:   []Link{c.hearsayLink(corev1.NamespaceDeletionContentFailure)}, Steps: []api.Step{step},
	}
}

func (c namespaceCase) mendWebhook(webhook Webhook) []api.Step {
	first := withKubectl("Meet the webhook's demand or, if calls to it fail, mend "+webhook.Backend().String(), "")
	if c.down(webhook.Backend()) {
		first = restoreBackend(webhook.Backend(), c.namespace.Name)
	}
	return []api.Step{first, withKubectl(
		"Or exempt this namespace in the webhook's namespaceSelector; remove the webhook only if it was uninstalled for good", "kubectl edit %s", webhook.Configuration)}
}

func (c namespaceCase) undeleted() []Object {
	return filter(c.content.Objects, func(o Object) bool { return !o.deleting() })
}

func (c namespaceCase) matching(webhook Webhook, operation admissionv1.OperationType, objects []Object) []Object {
	return filter(objects, func(o Object) bool { return webhook.matches(operation, o, c.namespace) })
}

// webhooksOn lists the webhooks that have a say in an operation on any of the
// objects. One that is down and fails open has none.
func (c namespaceCase) webhooksOn(operation admissionv1.OperationType, objects []Object) []Webhook {
	return filter(c.Webhooks, func(w Webhook) bool {
		return (w.failsClosed() || !c.down(w.Backend())) && len(c.matching(w, operation, objects)) > 0
	})
}

func (c namespaceCase) updateLink(webhook Webhook) Link {
	outcome := "and could refuse it"
	if c.refusesAll(webhook) {
		outcome = "so that update fails"
	}
	return c.webhookLink(webhook, "matches the update that would remove the finalizer, "+outcome)
}

func (c namespaceCase) webhookLink(webhook Webhook, does string) Link {
	configuration := "Defined in " + webhook.Configuration + ", with failurePolicy Ignore"
	if webhook.failsClosed() {
		configuration = "Defined in " + webhook.Configuration + ", with failurePolicy Fail"
	}
	if len(webhook.MatchConditions) > 0 {
		configuration += " and matchConditions that were not evaluated"
	}
	return link("Webhook "+webhook.Name+" "+does, link(configuration), c.backendLink(webhook.Backend()))
}
