// Package release forces one object out, at a person's word. It is the only code that deletes or patches a user's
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
	"github.com/pastgrace/pastgrace/internal/cluster/explain"
	"github.com/pastgrace/pastgrace/internal/text"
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
	// Action words the one write.
	Action  string  `json:"action"`
	Allowed bool    `json:"allowed"`
	Guards  []Guard `json:"guards"`
	// LeftBehind says what the write would leave undone.
	LeftBehind []string `json:"leftBehind,omitempty"`
	// Deletes lists what Kubernetes deletes as a result, and DataLoss words the claims and volumes among that.
	Deletes  []api.End `json:"deletes,omitempty"`
	DataLoss []string  `json:"dataLoss,omitempty"`
	// Unlisted names the kinds that could not be listed, of which more may be deleted.
	Unlisted []string `json:"unlisted,omitempty"`
	// Finding is why the object is stuck, and Instead what to do about a refusal.
	Finding api.Finding `json:"finding"`
	Instead []api.Step  `json:"instead,omitempty"`

	target    cluster.Object
	finalizer *explain.FinalizerProof
}

// Located names the object as kubectl takes it, with its namespace.
func (p *Plan) Located() string { return p.target.Located() }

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
	FreshLook     GuardName = "freshLook"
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

func require(name GuardName, objection, otherwise string) Guard {
	if objection != "" {
		return Guard{Name: name, Result: Refused, Detail: objection}
	}
	return Guard{Name: name, Result: Passed, Detail: otherwise}
}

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
func NewPlan(h *explain.Holding, consent Consent) (*Plan, error) {
	p := &Plan{SchemaVersion: api.SchemaVersion, Object: h.Object.End(), Finding: h.Finding, target: h.Object, finalizer: h.Finalizer}
	isPod, finalizers := h.Object.Kind.Is(cluster.Pods), explain.FinalizerNames(h.Object)
	if h.Finalizer == nil && !isPod {
		return nil, fmt.Errorf("only a finalizer can be removed from %s: name one of %q with --finalizer", h.Object.Located(), finalizers)
	}
	if h.OnNode != nil {
		p.guardNode(h, consent)
	}
	if h.Finalizer == nil {
		p.planForceDelete(finalizers)
	} else {
		p.planRemoval(h, finalizers, consent)
	}
	p.guardEffects(h.Effects, consent)
	p.Action = text.Clean(p.Action)
	p.Allowed = !slices.ContainsFunc(p.Guards, func(g Guard) bool { return g.Result == Refused })
	if !p.Allowed {
		p.Instead = instead(h)
	}
	return p, nil
}

// guardNode holds for a finalizer too: once a pod's grace is 0, its last finalizer is all that keeps its name taken.
func (p *Plan) guardNode(h *explain.Holding, consent Consent) {
	silence := h.OnNode.Silence
	if silence != "" {
		silence += ". The machine may be cut off and still run the pod. Until it is fenced (powered off, or cut off from its storage " +
			"and network), a replacement could run beside the original"
	}
	p.Guards = append(p.Guards,
		require(NodeAlive, silence, "Node "+h.Node+" is reachable"),
		require(FreshLook, h.OnNode.NotFresh, "The agent of "+h.Node+" has just looked at this very pod"))
	if h.OnNode.NotFresh != "" {
		return // any checks are older, or another's word
	}
	nothingRuns := h.ForceDelete.Reassures() && h.Safety.Verdict(false).Reassures()
	for _, check := range h.Safety {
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
	// The verdict also knows of a check that is missing from the list, and of a word that is graver than its checks.
	verdict := Guard{Name: Verdict, Result: Passed, Detail: fmt.Sprintf("%s: %s", h.ForceDelete, h.ForceDelete.Meaning())}
	if !nothingRuns || h.ForceDelete == api.Leaky {
		verdict.Result = Refused
	}
	if nothingRuns {
		verdict = verdict.unless("--allow-leaks", consent.AllowLeaks)
	}
	p.Guards = append(p.Guards, verdict)
}

func (p *Plan) planForceDelete(finalizers []string) {
	p.Action = "Force-delete " + p.target.Located()
	var objection string
	if len(finalizers) > 0 {
		objection = text.Clean("The object would stay, held by " + strings.Join(finalizers, ", ") + "; --finalizer removes one")
	}
	p.Guards = append(p.Guards, require(Finalizers, objection, "None would keep the object"))
}

func (p *Plan) planRemoval(h *explain.Holding, finalizers []string, consent Consent) {
	f := h.Finalizer
	p.Action = "Remove finalizer " + f.Name + " from " + p.target.Located()
	if f.Protection != nil {
		p.Guards = append(p.Guards, requireClear(Protection, *f.Protection))
	} else {
		p.LeftBehind = append(p.LeftBehind, text.Clean("Whatever cleanup "+f.Name+" guards is skipped"))
	}
	if f.PodsMayRun {
		p.Guards = append(p.Guards, require(NamespacePods,
			"The namespace is or may be going, and was not seen to be without pods. The finalizer may guard what one still uses", ""))
	}
	p.Guards = append(p.Guards, guardOwner(f.Owner, consent))
	if h.Warning != "" && !f.InSpec {
		p.LeftBehind = append(p.LeftBehind, text.Clean(h.Warning))
	}
	if others := values.Filter(finalizers, func(name string) bool { return name != f.Name }); len(others) > 0 {
		p.LeftBehind = append(p.LeftBehind, text.Clean("The object itself, held by "+strings.Join(others, ", ")))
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

func (p *Plan) guardEffects(effects explain.Effects, consent Consent) {
	for _, object := range effects.Deleted {
		p.Deletes = append(p.Deletes, object.End())
	}
	p.DataLoss, p.Unlisted = effects.DataLost, effects.Unlisted
	p.Guards = append(p.Guards,
		requireClear(Pods, effects.Pods), requireClear(DataLoss, effects.Data).unless("--allow-data-loss", consent.AllowDataLoss))
}

// instead points at the root cause. It offers no other way to force what a guard has just refused.
func instead(h *explain.Holding) []api.Step {
	if values.OrZero(h.OnNode).Silence != "" {
		node := api.StepParams{catalogue.Node: h.Node}
		return []api.Step{catalogue.RestoreNode.Step(node), catalogue.TaintOutOfService.Step(node)}
	}
	if len(h.Effects.PodSteps) > 0 {
		return h.Effects.PodSteps
	}
	return values.Filter(h.NextSteps, func(step api.Step) bool {
		return !catalogue.RemovesObject(step.ID) && step.ID != catalogue.DeleteFencedPod.ID && step.Params[catalogue.FinalizerPatch] == ""
	})
}

// Follows says why a plan that was made anew is not covered by the consent to an earlier one, and is nil if it is.
func (p *Plan) Follows(confirmed *Plan) error {
	if p.Object.UID != confirmed.Object.UID {
		return fmt.Errorf("%s has been created anew since the plan; nothing was changed", p.target.Located())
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
