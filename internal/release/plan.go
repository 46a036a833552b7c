// Package release forces objects out, on a person's instruction. It is the only code that deletes or patches a user's
// object: NewPlan decides without I/O, and a Writer does what a plan allows.
package release

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/catalogue"
	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/cluster/graph"
	"github.com/pastgrace/pastgrace/internal/text"
	"github.com/pastgrace/pastgrace/internal/triage"
	"github.com/pastgrace/pastgrace/internal/values"
)

// Consent is what the person has accepted beforehand. Nothing admits a pod that is unsafe, or of which that is unknown.
type Consent struct {
	AllowLeaks bool
	// OwnerIsGone admits a finalizer whose owner was not found and has shown no sign of life. OwnerMayBeAlive admits any.
	OwnerIsGone, OwnerMayBeAlive bool
	AllowDataLoss                bool
}

// Plan is what a release would do, and whether it may.
type Plan struct {
	SchemaVersion int     `json:"schemaVersion"`
	Object        api.End `json:"object"`
	// Action describes the one write.
	Action  string  `json:"action"`
	Allowed bool    `json:"allowed"`
	Guards  []Guard `json:"guards"`
	// LeftBehind says what the write would leave undone.
	LeftBehind []string `json:"leftBehind,omitempty"`
	// Deletes lists what Kubernetes deletes as a result, and DataLoss describes the claims and volumes among that.
	Deletes  []api.End `json:"deletes,omitempty"`
	DataLoss []string  `json:"dataLoss,omitempty"`
	// Unlisted names the kinds that could not be listed, of which more may be deleted.
	Unlisted []string `json:"unlisted,omitempty"`
	// Finding is why the object is stuck, and Instead what to do about a refusal.
	Finding api.Finding `json:"finding"`
	Instead []api.Step  `json:"instead,omitempty"`

	target    cluster.Object
	finalizer *FinalizerChecks
}

// Located names the object as kubectl takes it, with its namespace.
func (p *Plan) Located() string { return p.target.Located() }

// Question asks for the same plan again.
func (p *Plan) Question() Question {
	kind := cluster.Resource{Kind: p.target.Kind.Metadata(), Namespaced: p.target.Namespace != ""}
	scope := triage.Scope{Subjects: triage.OneObject, Kind: kind, Type: kind.Resource, Namespace: p.target.Namespace, Name: p.target.Name}
	return Question{Scope: scope, Finalizer: values.OrZero(p.finalizer).Name}
}

// Guard is one condition of a release, with its grounds.
type Guard struct {
	Name   GuardName   `json:"name"`
	Result GuardResult `json:"result"`
	Detail string      `json:"detail,omitempty"`
	// Override is the flag that admits, or has admitted, a guard that does not pass.
	Override string `json:"override,omitempty"`
}

// GuardName is one of the constants below, or the name of a pod's safety check.
type GuardName string

// The guards.
const (
	NodeAlive     GuardName = "node"
	Refreshed     GuardName = "freshLook"
	Verdict       GuardName = "verdict"
	Finalizers    GuardName = "finalizers"
	Protection    GuardName = "protection"
	NamespacePods GuardName = "namespacePods"
	Owner         GuardName = "owner"
	Pods          GuardName = "pods"
	DataLoss      GuardName = "dataLoss"
)

// GuardResult is how a guard came out.
type GuardResult string

// The results.
const (
	Passed     GuardResult = "passed"
	Overridden GuardResult = "overridden"
	Refused    GuardResult = "refused"
)

// requireClear passes only on a check that was made, and found nothing.
func requireClear(name GuardName, check api.Check) Guard {
	if check.Result != api.Clear {
		return Guard{Name: name, Result: Refused, Detail: check.Detail}
	}
	return Guard{Name: name, Result: Passed, Detail: check.Detail}
}

func (g Guard) unless(flag string, given bool) Guard {
	if g.Result == Refused {
		if g.Override = flag; given {
			g.Result = Overridden
		}
	}
	return g
}

// NewPlan plans to remove the finalizer that was asked about or else, for a pod, to force its delete.
func NewPlan(facts *Facts, consent Consent) (*Plan, error) {
	p := &Plan{SchemaVersion: api.SchemaVersion, Object: facts.Object.End(), Finding: facts.Finding, target: facts.Object, finalizer: facts.Finalizer}
	isPod, finalizers := facts.Object.Kind.Is(cluster.Pods), finalizerNames(facts.Object)
	if facts.Finalizer == nil && facts.Object.Kind.Is(cluster.Namespaces) && len(facts.Object.Finalizers) == 0 {
		return nil, waitsForContent(facts)
	}
	if facts.Finalizer == nil && !isPod {
		return nil, fmt.Errorf("only a finalizer can be removed from %s: name one of %q with --finalizer", facts.Object.Located(), finalizers[:len(facts.Object.Finalizers)])
	}
	if facts.OnNode != nil {
		p.guardNode(facts, consent)
	}
	if facts.Finalizer == nil {
		p.planForceDelete(finalizers)
	} else {
		p.planRemoval(facts, finalizers, consent)
	}
	p.guardEffects(facts.Effects, consent)
	p.Allowed = !slices.ContainsFunc(p.Guards, func(g Guard) bool { return g.Result == Refused })
	if !p.Allowed {
		p.Instead = instead(facts)
	}
	return p, nil
}

// waitsForContent does not mention the namespace's own finalizer, whose removal would strand the content in etcd.
func waitsForContent(facts *Facts) error {
	problem, name := facts.Object.Located()+" is deleted once its content is", facts.Object.Name
	i := slices.IndexFunc(facts.Roots, func(root *graph.Branch) bool { return root.Of != facts.Node })
	if i < 0 {
		return fmt.Errorf("%s, and there is nothing to release; see what blocks it with: kubectl pastgrace namespace/%s", problem, name)
	}
	root := facts.Roots[i]
	command := "kubectl pastgrace release " + root.Of.Object.Located()
	if root.Finalizer != "" {
		command += " --finalizer " + text.ShellQuote(root.Finalizer)
	}
	return fmt.Errorf("%s, which kubectl pastgrace namespace/%s explains. Release that instead, starting with: %s", problem, name, command)
}

// guardNode holds for a finalizer too: once a pod's grace is 0, its last finalizer is all that keeps its name taken.
func (p *Plan) guardNode(facts *Facts, consent Consent) {
	p.Guards = append(p.Guards, requireClear(NodeAlive, facts.OnNode.Reachable), requireClear(Refreshed, facts.OnNode.Refreshed))
	if facts.OnNode.Refreshed.Result != api.Clear {
		return // any checks are older, or come from someone else
	}
	nothingRuns := facts.ForceDelete.Reassures() && facts.Safety.Verdict(false).Reassures()
	for _, check := range facts.Safety {
		guard := Guard{Name: GuardName(check.Name), Result: Refused, Detail: check.Detail}
		switch {
		case check.Result == api.Clear:
			guard.Result = Passed
		case check.IsLeak() && nothingRuns:
			guard, p.LeftBehind = guard.unless("--allow-leaks", consent.AllowLeaks), append(p.LeftBehind, "On the node: "+check.Detail)
		case check.Result != api.Found:
			guard.Detail = "not seen: " + check.Detail
		}
		p.Guards = append(p.Guards, guard)
	}
	// The verdict also knows of a check that is missing from the list, and of a stated verdict that is more severe than its checks.
	verdict := Guard{Name: Verdict, Result: Passed, Detail: fmt.Sprintf("%s: %s", facts.ForceDelete, facts.ForceDelete.Meaning())}
	if !nothingRuns || facts.ForceDelete == api.Leaky {
		verdict.Result = Refused
	}
	if nothingRuns {
		verdict = verdict.unless("--allow-leaks", consent.AllowLeaks)
	}
	p.Guards = append(p.Guards, verdict)
}

func (p *Plan) planForceDelete(finalizers []string) {
	p.Action = "Force-delete " + p.target.Located()
	check := api.Check{Result: api.Clear, Detail: "None would keep the object"}
	if len(finalizers) > 0 {
		check = api.Check{Result: api.Found, Detail: "The object would stay, kept by " + strings.Join(finalizers, ", ") + "; --finalizer removes one"}
	}
	p.Guards = append(p.Guards, requireClear(Finalizers, check))
}

func (p *Plan) planRemoval(facts *Facts, finalizers []string, consent Consent) {
	f := facts.Finalizer
	p.Action = "Remove finalizer " + f.Name + " from " + p.target.Located()
	if f.Protection != nil {
		p.Guards = append(p.Guards, requireClear(Protection, *f.Protection))
	} else {
		p.LeftBehind = append(p.LeftBehind, "Whatever cleanup "+f.Name+" guards is skipped")
	}
	if f.NamespacePods.Result != api.Clear {
		p.Guards = append(p.Guards, requireClear(NamespacePods, f.NamespacePods))
	}
	p.Guards = append(p.Guards, guardOwner(f.Owner, consent))
	if facts.AtStake != "" && !f.InSpec {
		p.LeftBehind = append(p.LeftBehind, facts.AtStake)
	}
	if others := values.Filter(finalizers, func(name string) bool { return name != f.Name }); len(others) > 0 {
		p.LeftBehind = append(p.LeftBehind, "The object itself, kept by "+strings.Join(others, ", "))
	}
}

// guardOwner never passes by itself, since no search can prove that a controller is gone.
func guardOwner(search api.Check, consent Consent) Guard {
	guard := Guard{Name: Owner, Result: Refused, Detail: search.Detail}
	if search.Result == api.Clear && (consent.OwnerIsGone || !consent.OwnerMayBeAlive) {
		return guard.unless("--owner-is-gone", consent.OwnerIsGone)
	}
	return guard.unless("--owner-may-be-alive", consent.OwnerMayBeAlive)
}

func (p *Plan) guardEffects(effects Effects, consent Consent) {
	for _, object := range effects.Deleted {
		p.Deletes = append(p.Deletes, object.End())
	}
	p.DataLoss, p.Unlisted = effects.DataLost, effects.Unlisted
	p.Guards = append(p.Guards,
		requireClear(Pods, effects.Pods), requireClear(DataLoss, effects.Data).unless("--allow-data-loss", consent.AllowDataLoss))
}

// instead points at the root cause. It offers no other way to force what a guard has just refused.
func instead(facts *Facts) []api.Step {
	if facts.OnNode != nil && facts.OnNode.Reachable.Result != api.Clear {
		node := api.StepParams{catalogue.Node: facts.Finding.Node}
		return []api.Step{catalogue.RestoreNode.Step(node), catalogue.TaintOutOfService.Step(node)}
	}
	if len(facts.Effects.PodSteps) > 0 {
		return facts.Effects.PodSteps
	}
	return values.Filter(facts.NextSteps, func(step api.Step) bool {
		return !catalogue.RemovesObject(step.ID) && step.ID != catalogue.DeleteFencedPod.ID && step.Params[catalogue.FinalizerPatch] == ""
	})
}

// Follows says why a plan that was made again is not covered by the consent to an earlier one, and is nil if it is.
func (p *Plan) Follows(confirmed *Plan) error {
	if p.Object.UID != confirmed.Object.UID {
		return fmt.Errorf("%s has been recreated since the plan; nothing was changed", p.target.Located())
	}
	if added := values.Find(p.DataLoss, func(loss string) bool { return !slices.Contains(confirmed.DataLoss, loss) }); added != nil {
		return fmt.Errorf("it would now also delete %s; nothing was changed", *added)
	}
	for _, guard := range p.Guards {
		before := values.Find(confirmed.Guards, func(g Guard) bool { return g.Name == guard.Name })
		if guard.Result != Passed && values.OrZero(before).Result != guard.Result {
			return fmt.Errorf("the guard %s has changed since the plan: %s; nothing was changed", guard.Name, cmp.Or(guard.Detail, "no detail"))
		}
	}
	return nil
}
