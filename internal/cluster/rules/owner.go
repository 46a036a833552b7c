package rules

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/catalogue"
	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/cluster/admission"
	"github.com/pastgrace/pastgrace/internal/cluster/cause"
	"github.com/pastgrace/pastgrace/internal/cluster/owner"
	"github.com/pastgrace/pastgrace/internal/lifecycle"
	"github.com/pastgrace/pastgrace/internal/profiles"
	"github.com/pastgrace/pastgrace/internal/text"
	"github.com/pastgrace/pastgrace/internal/values"
)

// ownedFinalizer is one finalizer, its owner, and what has been reported about the object.
type ownedFinalizer struct {
	evidence.Finalizer
	r       cluster.Reader
	object  cluster.Object
	owner   owner.Owner
	profile profiles.Finalizer
	// messages holds what may be the owner's own, and others what other components have reported.
	messages, others []owner.Message
}

// waitsForOwner is the generic rule for a finalizer: who should remove it, and what keeps them from doing so.
func waitsForOwner(r cluster.Reader, object cluster.Object, finalizer evidence.Finalizer) []cause.Cause {
	f := ownedFinalizer{
		Finalizer: finalizer, r: r, object: object, owner: owner.Find(r, object, finalizer),
		profile: r.Profiles().Finalizer(finalizer.Name, object.Kind.GroupKind()),
	}
	for _, m := range owner.Messages(r, object) {
		if f.owner.MayHaveWritten(m, object, finalizer) {
			f.messages = append(f.messages, m)
		} else {
			f.others = append(f.others, m)
		}
	}
	if f.owner.Coverage.Pending() || f.owner.RBACCoverage.Pending() {
		return notReadYet()
	}
	c := cause.Cause{Reason: api.APIServerFinalizerPending, Culprit: cause.Finalizer(f.Name), Owner: f.owner.Owner}
	c.Owner.State = f.state()
	if c.Owner.State == cause.OwnerActive {
		c.Owner.Basis, c.Owner.Grounds = api.BasisReported, owner.Activity(r, object)[0]
	}
	if c.Edges = f.edges(c.Owner.State); c.Owner.State.IsDown() || c.Owner.State == cause.OwnerNotFound {
		return []cause.Cause{f.notWorking(c)}
	}
	children, complete := terminatingChildren(r, object, f.profile)
	if len(children) == 0 {
		return []cause.Cause{f.alive(c)}
	}
	wait := cause.WaitFor(api.WaitingForDependents, "Finalizer "+f.Name+" waits for "+cluster.Names(children)+", which the object lists", children...)
	wait.Basis, wait.Owner = api.BasisReported, c.Owner
	wait.Owner.State = cause.OwnerWaiting
	if complete && c.Owner.State != cause.OwnerFailing {
		return []cause.Cause{wait}
	}
	return []cause.Cause{wait, f.alive(c)}
}

// alive is for an owner that is or may be at work.
func (f ownedFinalizer) alive(c cause.Cause) cause.Cause {
	switch c.Owner.State {
	case cause.OwnerWaiting:
		return f.waiting(c)
	case cause.OwnerFailing:
		c.Summary, c.Key = "Finalizer "+f.Name+" remains, and "+f.said().Attributed(), cause.Key{Reason: c.Reason, Culprit: c.Culprit, Variant: f.said().Reason}
		c.Steps = append([]api.Step{cause.Step(f.object, catalogue.FixOwnerError), f.owner.Step(f.object, cause.OwnerRunning)},
			removal(f.r, f.object, catalogue.RemoveAfterCleanup, f.Finalizer)...)
		return c
	}
	if referrers, known := referrersOf(f.r, f.object, f.profile); len(referrers) > 0 {
		return f.referenced(c, referrers, known)
	}
	return f.notWorking(c)
}

// said returns the owner's most telling message, or the zero one.
func (f ownedFinalizer) said() owner.Message {
	if len(f.messages) == 0 {
		return owner.Message{}
	}
	return f.messages[0]
}

// state weighs the workload against the messages. What a controller that is down last said no longer holds.
func (f ownedFinalizer) state() cause.OwnerState {
	said := f.said()
	recent := f.r.Clock().Now.Sub(said.At) <= time.Minute
	switch {
	case f.owner.State.IsDown():
		return f.owner.State
	case admission.IsFixed(f.r, said.Text, recent):
		return cause.OwnerBackingOff
	case said.Waits:
		return cause.OwnerWaiting
	case f.owner.State == cause.OwnerBackingOff && !recent:
		return cause.OwnerBackingOff
	case said.Fails:
		return cause.OwnerFailing
	case !f.owner.Workload.Exists() && len(owner.Activity(f.r, f.object)) > 0:
		return cause.OwnerActive
	}
	return f.owner.State
}

// notWorking is for an owner that reports neither a wait nor an error.
func (f ownedFinalizer) notWorking(c cause.Cause) cause.Cause {
	state, remains := c.Owner.State, "Finalizer "+f.Name+" remains"
	switch {
	case state == cause.OwnerBackingOff && f.owner.State != state:
		c.Summary = remains + ". The webhook that last refused its controller has a backend again, or is in no webhook configuration. " +
			"The controller is backing off, unless the API server loads that webhook from a file"
	case f.owner.Workload.Exists():
		c.Summary, c.Key = remains+", and its "+f.owner.Describe(), cause.Key{Reason: c.Reason, Object: f.owner.Workload.Ref()}
	case state == cause.OwnerNotFound:
		c.Summary = remains + ", and its owner was not found: " + f.owner.Detail
	case state == cause.OwnerActive:
		c.Summary = remains + ". Its owner's workload was not found, but a controller has been active since the delete: " + c.Owner.Grounds
	default:
		c.Summary = fmt.Sprintf("%s. %s; %s", remains, likelyOwner(f.Finalizer), f.owner.Detail)
	}
	if state == cause.OwnerRunning && len(f.owner.Ties) == 0 {
		c.Summary += " and reports no error"
	}
	hint := f.hint(state)
	if c.Steps = []api.Step{f.owner.Step(f.object, state)}; hint != "" {
		c.Summary += ". " + hint
	}
	if state == cause.OwnerRunning || state == cause.OwnerActive || state == cause.OwnerExternal {
		c.Steps = append(c.Steps, cause.Step(f.object, catalogue.Reconcile))
	}
	var referrers []referrer
	if len(f.profile.KeptBy) > 0 {
		referrers, _ = referrersOf(f.r, f.object, f.profile)
	}
	switch waited := slices.ContainsFunc(f.messages, func(m owner.Message) bool { return m.Waits }); {
	case waited, len(referrers) > 0, state == cause.OwnerBackingOff, state == cause.OwnerForbidden:
	case state == cause.OwnerNotFound, state == cause.OwnerUnknown, state.IsDown():
		c.Steps = append(c.Steps, removal(f.r, f.object, catalogue.RemoveObjectFinalizer, f.Finalizer)...)
	default:
		c.Steps = append(c.Steps, removal(f.r, f.object, catalogue.RemoveAfterCleanup, f.Finalizer)...)
	}
	return c
}

// referenced never offers the finalizer's removal. known is set if a profile says that these references keep it.
func (f ownedFinalizer) referenced(c cause.Cause, referrers []referrer, known bool) cause.Cause {
	kept, basis := "is probably kept", api.BasisInferred
	if c.Owner.State = cause.OwnerWaiting; known {
		kept, basis = "is kept", api.BasisSeen
	}
	objects := values.Map(referrers, func(ref referrer) cluster.Object { return ref.Object })
	c.Key, c.Culprit = cause.Key{Reason: c.Reason, Object: f.object.Ref()}, cause.CulpritOf(objects[0])
	c.Summary = fmt.Sprintf("Finalizer %s %s on purpose, while the object is named in %s of %s",
		f.Name, kept, text.NameOrQuote(string(referrers[0].field)), cluster.Names(objects))
	if !slices.ContainsFunc(objects, func(o cluster.Object) bool { return !o.Deleting() }) && known {
		c.WaitsOn, c.Basis = objects, basis
		return c
	}
	const explained = 3
	for _, other := range values.First(objects, explained) {
		c.Edges = append(c.Edges, api.Edge{From: f.object.End(), To: other.End(), Basis: basis})
		if m := values.Find(owner.Messages(f.r, other), func(m owner.Message) bool { return m.Fails }); m != nil {
			c.Edges = append(c.Edges, cause.Reported(f.object.End(), other.End(), other.Reference()+": "+m.Attributed()))
		}
	}
	if c.Steps = []api.Step{cause.Step(objects[0], catalogue.DecideOnReferrer, cause.Subject(f.object.Reference()))}; !known {
		c.Steps = append(c.Steps, f.owner.Step(f.object, cause.OwnerRunning))
	}
	return c
}

// waiting never offers the finalizer's removal, nor a command that deletes what it protects.
func (f ownedFinalizer) waiting(c cause.Cause) cause.Cause {
	c.Steps, c.Key = cause.Steps(f.object, catalogue.DecideOnWait), cause.Key{Reason: c.Reason, Culprit: c.Culprit, Object: f.object.Ref()}
	c.Summary = "Finalizer " + f.Name + " is kept on purpose: " + f.said().Attributed()
	named := f.said().Mentions(f.r, f.object)
	staying := values.Filter(named, func(o cluster.Object) bool { return !o.Deleting() })
	for _, other := range staying {
		c.Edges = append(c.Edges, cause.Reported(f.object.End(), other.End(), other.Reference()+" exists, and is not being deleted"))
	}
	switch {
	case len(staying) == 0 && len(named) > 0:
		c.WaitsOn, c.Basis, c.Steps = named, api.BasisReported, nil
	case f.owner.State == cause.OwnerNotFound:
		c.Steps = slices.Insert(c.Steps, 0, f.owner.Step(f.object, cause.OwnerUnknown))
	}
	return c
}

// hint names what, in the way that the object was deleted, often leaves an owner unable to finish.
func (f ownedFinalizer) hint(state cause.OwnerState) string {
	if state == cause.OwnerRunning || state == cause.OwnerUnknown {
		for _, reference := range f.object.Owners {
			if parent, _ := cluster.OwnerOf(f.r, f.object, reference); parent.UID == reference.UID && parent.Deleting() &&
				parent.HasFinalizer(metav1.FinalizerDeleteDependents) {
				return "Foreground deletion of " + parent.Reference() + " deletes all its dependents at once, " +
					"so a workload or a Secret that this cleanup needs may have been deleted first"
			}
		}
	}
	switch namespace, _ := f.r.Get(cluster.Namespaces, "", f.object.Namespace); {
	case !namespace.Deleting():
	case !f.owner.Workload.Exists() && state != cause.OwnerActive:
		return "If it ran in namespace " + namespace.Name + ", it was deleted with the namespace before it could finish"
	case f.owner.Workload.Namespace == namespace.Name:
		return "It is being deleted with the same namespace, which waits for it: a cycle"
	case state == cause.OwnerRunning, state == cause.OwnerForbidden:
		return "The namespace is being deleted, so a Secret or a Role that the cleanup needs may have been deleted first"
	}
	return ""
}

func likelyOwner(f evidence.Finalizer) string { return "Likely owner: " + lifecycle.FinalizerOwner(f) }

func (f ownedFinalizer) edges(state cause.OwnerState) []api.Edge {
	const messagesShown = 2
	clock, from, finalizer := f.r.Clock(), f.object.End(), cause.Finalizer(f.Name).End()
	var edges []api.Edge
	for i, m := range values.First(f.messages, messagesShown) {
		inSummary := i == 0 && (state == cause.OwnerFailing || state == cause.OwnerWaiting)
		edges = append(edges, m.Edge(clock, from, finalizer, !inSummary))
	}
	for _, m := range values.First(f.others, messagesShown) {
		edges = append(edges, m.Edge(clock, from, api.Culprit{Kind: api.CulpritComponent, Name: text.NameOrQuote(m.Author)}.End(), true))
	}
	held := cause.Seen(from, finalizer)
	if !f.owner.Workload.Exists() {
		if state == cause.OwnerNotFound {
			held.Facts = []string{likelyOwner(f.Finalizer), "It may have been removed, or may run under another name or outside the cluster"}
		} else if state != cause.OwnerUnknown && state != cause.OwnerExternal {
			held.Facts = []string{likelyOwner(f.Finalizer) + "; " + f.owner.Detail}
		}
		return append(edges, held)
	}
	grounds := f.owner.Workload.Located() + " is taken for the owner, since " + f.owner.Grounds
	if state == cause.OwnerWaiting || state == cause.OwnerFailing {
		grounds = "Its " + f.owner.Describe() + ". Grounds: " + f.owner.Grounds
	}
	return append(edges, held, api.Edge{From: finalizer, To: f.owner.Workload.End(), Basis: f.owner.Basis, Facts: []string{grounds}})
}

// ownersOf gives the owner of each of an object's finalizers, if one of its causes is a finalizer.
func ownersOf(r cluster.Reader, object cluster.Object, causes []cause.Cause) []api.FinalizerOwner {
	if !slices.ContainsFunc(causes, func(c cause.Cause) bool { return c.Finalizer != "" }) {
		return nil
	}
	return values.Map(object.AllFinalizers(), func(finalizer evidence.Finalizer) api.FinalizerOwner {
		if belongsToKubernetes(r, object, finalizer.Name) {
			grounds := cmp.Or(lifecycle.BuiltInOwner(finalizer.Name), owner.ControllerManager.Name)
			return api.FinalizerOwner{Finalizer: finalizer.Name, State: api.OwnerExternal, Basis: api.BasisSeen, Grounds: "it belongs to " + grounds}
		}
		if c := values.Find(causes, func(c cause.Cause) bool { return c.Finalizer == finalizer.Name && c.Owner.Basis != "" }); c != nil {
			return c.Owner.Public(finalizer.Name)
		}
		return owner.Find(r, object, finalizer).Public(finalizer.Name)
	})
}
