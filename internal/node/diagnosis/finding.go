package diagnosis

import (
	"maps"
	"slices"
	"time"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/catalogue"
	"github.com/pastgrace/pastgrace/internal/lifecycle"
	"github.com/pastgrace/pastgrace/internal/node/cause"
	"github.com/pastgrace/pastgrace/internal/node/safety"
	"github.com/pastgrace/pastgrace/internal/node/teardown"
	"github.com/pastgrace/pastgrace/internal/node/timing"
	"github.com/pastgrace/pastgrace/internal/text"
)

// newFinding turns a cause into a finding. All untrusted text is sanitized here.
func newFinding(pod cause.Pod, found cause.Cause, evaluation timing.Evaluation, node string) api.Finding {
	checks, workload := safety.Assess(pod.Pod), pod.Object.Workload
	f := api.Finding{
		Kind:        api.KindPod,
		Namespace:   text.Clean(pod.Object.Namespace),
		Name:        text.Clean(pod.Object.Name),
		UID:         pod.Object.UID,
		Node:        text.Clean(node),
		Phase:       text.Clean(string(pod.Object.Phase)),
		Workload:    api.Workload{Kind: api.Kind(text.Clean(string(workload.Kind))), Name: text.Clean(workload.Name)},
		Stage:       pod.Stage,
		Safety:      checks,
		ObservedAt:  pod.OnAPIClock(pod.Now),
		ForceDelete: checks.Verdict(len(pod.Object.Finalizers) > 0),
		Allowance:   evaluation.Allowance,
	}
	for _, claim := range pod.Object.VolumeClaims {
		f.Claims = append(f.Claims, text.Clean(claim))
	}
	if evaluation.Stuck {
		f.Since = pod.OnAPIClock(stuckSince(pod.Pod, evaluation))
	} else {
		found = notStuck(pod, found, evaluation)
	}
	entry := catalogue.Lookup(found.Reason)
	f.Blocker, f.Reason, f.Summary, f.Culprit = entry.Blocker, found.Reason, text.Clean(found.Summary), cleanCulprit(found.Culprit)
	for _, fact := range slices.Concat(found.Facts, pod.Leftovers(), pod.DeleteFacts()) {
		f.Evidence = append(f.Evidence, text.Clean(fact))
	}
	f.Unseen = Unseen(*pod.Current)
	// An unresponsive runtime counts as a source that could not be read, unless that is the finding itself.
	if pod.Current.Runtime.Failing() && !entry.RuntimeAway {
		f.Unseen = append(f.Unseen, api.Unseen{Source: api.SourceCRI, Why: text.Clean(pod.Current.Runtime.Error)})
	}
	params := stepParams(pod.Pod, checks, node)
	maps.Copy(params, cause.SurvivorParams(pod))
	maps.Copy(params, found.Params)
	if f.ForceDelete != api.Safe {
		params[catalogue.NotKnownSafe] = catalogue.Yes
	}
	if pod.Current.NoCrictl {
		delete(params, catalogue.CRIEndpoint)
		params[catalogue.CgroupPattern] = catalogue.CgroupPatternOf(params[catalogue.UID])
	}
	f.NextSteps, f.WaitsOn = entry.Behind(found.HeldBy, found.Root).Steps(params), cleanEdges(found.WaitsOn)
	return f
}

func cleanCulprit(culprit api.Culprit) api.Culprit {
	const nameLimit = 256
	culprit.Name = text.Truncate(text.Clean(culprit.Name), nameLimit)
	return culprit
}

func cleanEdges(edges []api.Edge) (clean []api.Edge) {
	end := func(e api.End) api.End {
		e.Namespace, e.Name = text.Clean(e.Namespace), text.Clean(e.Name)
		return e
	}
	for _, edge := range edges {
		clean = append(clean, api.Edge{From: end(edge.From), To: end(edge.To), Basis: edge.Basis, Facts: []string{text.Clean(edge.Facts[0])}})
	}
	return clean
}

// stuckSince is the pod's deadline at the latest. A cause that began later, or an allowance, does not make the pod younger.
func stuckSince(pod *teardown.Pod, evaluation timing.Evaluation) time.Time {
	if deadline := pod.Object.Delete.Deadline; pod.Terminating() && deadline.Before(evaluation.Since) {
		return deadline
	}
	return evaluation.Since
}

func notStuck(pod cause.Pod, found cause.Cause, evaluation timing.Evaluation) cause.Cause {
	switch {
	case pod.NodeFault != nil && pod.Stage != api.StageFinalizers:
		return cause.Cause{Reason: api.Progressing, Summary: "This may only be a restart. " + pod.NodeFault.Summary}
	case timing.WithinGrace(pod.Pod, evaluation):
		until := pod.Timestamp(evaluation.Since)
		return cause.Cause{Reason: api.WithinGracePeriod, Summary: "The pod's containers have until " + until + " to stop"}
	case found.Conclusive && pod.Current.Thorough && pod.Terminating(): // a refresh was requested before the timeout
		return cause.Cause{Reason: api.Progressing, Summary: "Not yet considered stuck. " + found.Summary}
	}
	return cause.Cause{Reason: api.Progressing, Summary: "The pod is waiting for " + pod.Stage.Awaits()}
}

// Unseen returns the sources that a sample lacks, sanitized for display.
func Unseen(sample evidence.Sample) []api.Unseen {
	var unseen []api.Unseen
	for _, u := range sample.Unseen {
		unseen = append(unseen, api.Unseen{Source: api.Source(text.Clean(string(u.Source))), Why: text.Clean(u.Why)})
	}
	return unseen
}

// stepParams holds the values that any reason's steps may use.
func stepParams(pod *teardown.Pod, checks api.Safety, node string) api.StepParams {
	layout := pod.Current.Layout
	params := api.StepParams{
		catalogue.Namespace:   pod.Object.Namespace,
		catalogue.Pod:         pod.Object.Name,
		catalogue.UID:         string(pod.Object.NodeUID()),
		catalogue.Node:        node,
		catalogue.KubeletUnit: layout.KubeletUnit,
		catalogue.RuntimeUnit: layout.RuntimeUnit,
		catalogue.APIServer:   pod.API.Server,
		catalogue.KubeletLog:  layout.KubeletLog,
		catalogue.RuntimeLog:  layout.RuntimeLog,
	}
	if catalogue.RunsControlPlane(layout.KubeletUnit) {
		params[catalogue.KubeletServer] = layout.KubeletUnit
	}
	if catalogue.RunsControlPlane(layout.RuntimeUnit) {
		params[catalogue.RuntimeServer] = layout.RuntimeUnit
	}
	// No step needs a component that is broken. A rule whose step calls the runtime sets the endpoint itself.
	if pod.Current.Runtime.Answers() {
		params[catalogue.CRIEndpoint] = layout.CRIEndpoint
	}
	if finalizers := pod.Object.Finalizers; len(finalizers) > 0 && lifecycle.MayRemoveFinalizer(checks) {
		params[catalogue.FinalizerPatch] = lifecycle.RemovalPatch(finalizers, finalizers[0].Name)
	}
	return params
}
