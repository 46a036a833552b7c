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
	"github.com/pastgrace/pastgrace/internal/values"
)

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
	_, known := c.Object(cluster.Namespaces, "", c.object.Namespace)
	if !known && c.object.Namespace != "" && slices.ContainsFunc(c.webhooks(), selects) {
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
	finalizer := api.Culprit{Kind: api.CulpritFinalizer, Name: refusal.Finalizer}
	refusal.Edges = slices.Insert(refusal.Edges, 0, seen(c.object.End(), finalizer.End()))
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
			params := api.StepParams{
				catalogue.Webhook: w.Name, catalogue.Backend: w.backend().String(), catalogue.BackendNamespace: w.backend().service.Namespace,
			}
			cause.Steps = slices.Insert(slices.Clone(cause.Steps), 0, c.step(catalogue.CheckBackend, params))
		}
	}
}

// refusedUpdate gives the cause if one is known, and otherwise the webhooks that could be it.
func (c objectCase) refusedUpdate() (refusal *Cause, doubts []webhook) {
	said := values.Find(c.remarks(), func(r remark) bool { return len(c.refusers(r.message)) > 0 })
	var named api.Culprit
	if said != nil {
		named = c.refusers(said.message)[0]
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
