package rules

import (
	"fmt"
	"slices"
	"strings"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/catalogue"
	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/cluster/admission"
	"github.com/pastgrace/pastgrace/internal/cluster/cause"
	"github.com/pastgrace/pastgrace/internal/cluster/owner"
	"github.com/pastgrace/pastgrace/internal/lifecycle"
	"github.com/pastgrace/pastgrace/internal/text"
	"github.com/pastgrace/pastgrace/internal/values"
)

// suspectsShown bounds the webhooks that are named for one object.
const suspectsShown = 3

// behindAdmission puts first whatever refuses the update that would remove a finalizer. That explains an owner that is
// alive and makes no progress, so its own cause is dropped.
func behindAdmission(r cluster.Reader, object cluster.Object, causes []cause.Cause) []cause.Cause {
	matches := admission.Matching(r, admission.Update, object)
	tried := tryRemoval(r, object, causes[0])
	refusal := refusedUpdate(r, object, matches, tried)
	if refusal == nil {
		if last := &causes[len(causes)-1]; tried.Outcome != cluster.Admitted && last.Owner.State != "" && last.Owner.State != cause.OwnerWaiting {
			addSuspects(last, object, matches)
		}
		return causes
	}
	refusal.Reason, refusal.Finalizer = api.APIServerFinalizerPending, causes[0].Finalizer
	refusal.Edges = slices.Insert(refusal.Edges, 0, cause.Seen(object.End(), cause.Finalizer(refusal.Finalizer).End()))
	refusal.Summary = "Finalizer " + refusal.Finalizer + " cannot be removed: " + refusal.Summary
	others := slices.DeleteFunc(causes, func(c cause.Cause) bool {
		return c.Owner.State.ExplainsNothing() || c.Owner.State == cause.OwnerFailing
	})
	return append([]cause.Cause{*refusal}, others...)
}

const matchesUpdate = "matches the update that would remove the finalizer, "

// tryRemoval sends the update that the finalizer's owner would, unless that owner is known to be waiting.
func tryRemoval(r cluster.Reader, object cluster.Object, c cause.Cause) cluster.DryRunResult {
	if !object.HasFinalizer(c.Finalizer) || c.Owner.State == "" || c.Owner.State == cause.OwnerWaiting {
		return cluster.DryRunResult{}
	}
	return r.Try(cluster.VerbPatch, object, lifecycle.RemovalPatch(object.Finalizers, c.Finalizer))
}

// refusedDryRun is the cause that a dry run has shown.
func refusedDryRun(r cluster.Reader, from api.End, what, message string) cause.Cause {
	culprit, steps := admission.Explain(r, message)
	return cause.Cause{
		Reason: api.APIServerRejectedDelete, Culprit: culprit, Steps: steps, Summary: what + " is refused: " + text.Quote(message),
		Edges: []api.Edge{cause.Seen(from, culprit.End(), "The dry run was made as you, and admission may treat the controller differently")},
	}
}

func refusedUpdate(r cluster.Reader, object cluster.Object, matches []admission.Match, tried cluster.DryRunResult) *cause.Cause {
	refusal := func(m admission.Match, summary, message string) *cause.Cause {
		return &cause.Cause{
			Culprit: m.Culprit(), Summary: summary, Steps: m.Steps(r, message), Edges: m.Edges(object.End(), matchesUpdate+"so that update fails"),
		}
	}
	if m := values.Find(matches, admission.Match.MustRefuse); m != nil && tried.Outcome != cluster.Admitted {
		return refusal(*m, "webhook "+m.Name+" calls "+m.State.Describe(), "")
	}
	if tried.Outcome == cluster.Refused {
		return new(refusedDryRun(r, object.End(), "a dry run of its removal", tried.Message))
	}
	for _, said := range owner.Messages(r, object) {
		named := admission.Refusers(r, said.Text)
		if m := values.Find(matches, func(m admission.Match) bool { return slices.Contains(named, m.Culprit()) }); m != nil {
			c := refusal(*m, "webhook "+m.Name+" is reported to refuse: "+said.Quote(), said.Text)
			c.Edges = append(c.Edges, said.Edge(r.Clock(), object.End(), m.Culprit().End(), false))
			return c
		}
	}
	if resource := object.Kind.GroupResource().String(); conversionOf(r, resource).IsDown() {
		return new(conversionFailure(r, object, resource, ""))
	}
	return nil
}

// addSuspects names the webhooks that may refuse the update. One whose backend was not seen is the first thing to check.
func addSuspects(c *cause.Cause, object cluster.Object, matches []admission.Match) {
	for _, m := range values.First(values.Filter(matches, admission.Match.IsSuspect), suspectsShown) {
		c.Edges = append(c.Edges, m.Edges(object.End(), matchesUpdate+"and could refuse it")...)
		if !m.State.Known && c.Owner.State.ExplainsNothing() && m.FailsClosed && m.Backend.IsService() {
			c.Steps = slices.Insert(c.Steps, 0, cause.Step(object, catalogue.CheckBackend, m.Backend.Params(), api.StepParams{catalogue.Webhook: m.Name}))
		}
	}
}

// webhookMatch is a webhook with the objects whose requests it matches.
type webhookMatch struct {
	admission.Match
	objects []cluster.Object
}

func webhooksOn(r cluster.Reader, request admission.Request, objects []cluster.Object) []*webhookMatch {
	var all []*webhookMatch
	byWebhook := map[*admission.Webhook]*webhookMatch{}
	for _, object := range objects {
		for _, m := range admission.Matching(r, request, object) {
			if byWebhook[m.Webhook] == nil {
				byWebhook[m.Webhook] = &webhookMatch{Match: m}
				all = append(all, byWebhook[m.Webhook])
			}
			byWebhook[m.Webhook].objects = append(byWebhook[m.Webhook].objects, object)
		}
	}
	return all
}

// blameWebhooks makes a webhook the culprit if it must refuse a controller's request, and otherwise names those that may.
func blameWebhooks(r cluster.Reader, c cause.Cause, from api.End, request admission.Request, objects []cluster.Object) cause.Cause {
	matches := webhooksOn(r, request, objects)
	if m := values.OrZero(values.Find(matches, (*webhookMatch).MustRefuse)); m != nil {
		return cause.Cause{
			Reason: api.APIServerRejectedDelete, Culprit: m.Culprit(), Steps: m.Steps(r, ""), Edges: append(c.Edges, m.Edges(from, "matches that request")...),
			Summary: fmt.Sprintf("Every %s of %s fails: webhook %s calls %s",
				strings.ToLower(string(request.Operation)), cluster.Names(m.objects), m.Name, m.State.Describe()),
		}
	}
	if request == admission.Delete {
		if tried := r.Try(cluster.VerbDelete, objects[0], ""); tried.Outcome == cluster.Refused {
			return refusedDryRun(r, from, "A dry run of the delete of "+objects[0].Reference(), tried.Message)
		}
	}
	for _, m := range values.First(values.Filter(matches, (*webhookMatch).IsSuspect), suspectsShown) {
		c.Edges = append(c.Edges, m.Edges(from, "matches that request, and could refuse it")...)
	}
	return c
}
