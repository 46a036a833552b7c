package rules

import (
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
	"github.com/pastgrace/pastgrace/internal/text"
	"github.com/pastgrace/pastgrace/internal/values"
)

// waitsByDesign says what some well-known finalizers wait for, where no rule looks for it.
var waitsByDesign = map[string]string{
	"snapshot.storage.kubernetes.io/pvc-as-source-protection":            "a VolumeSnapshot of the claim that is not ready yet",
	"snapshot.storage.kubernetes.io/volumesnapshot-as-source-protection": "a claim that is being restored from the snapshot",
	"provisioner.storage.kubernetes.io/cloning-protection":               "a claim that is being cloned from it",
	"gateway-exists-finalizer.gateway.networking.k8s.io":                 "the Gateways of the class",
	attributesClassProtection:                                            "the volumes and claims that use the class",
	serviceCIDRFinalizer:                                                 "the Services that have an address in the range",
}

// ownedFinalizer is one finalizer, its owner, and what has been reported about the object.
type ownedFinalizer struct {
	evidence.Finalizer
	r      cluster.Reader
	object cluster.Object
	owner  owner.Owner
	// messages holds what may be the owner's own, and others what other components have reported.
	messages, others []owner.Message
}

// waitsForOwner is the generic rule for a finalizer: who should remove it, and what keeps them from doing so.
func waitsForOwner(r cluster.Reader, object cluster.Object, finalizer evidence.Finalizer) cause.Cause {
	f := ownedFinalizer{Finalizer: finalizer, r: r, object: object, owner: owner.Find(r, object, finalizer)}
	for _, m := range owner.Messages(r, object) {
		if f.owner.MayHaveWritten(m, object, finalizer) {
			f.messages = append(f.messages, m)
		} else {
			f.others = append(f.others, m)
		}
	}
	if f.owner.Coverage.Pending() {
		return notReadYet()[0]
	}
	state := f.state()
	c := cause.Cause{
		Reason: api.APIServerFinalizerPending, Culprit: cause.Finalizer(f.Name), Edges: f.edges(state),
		Owner: cause.Owner{State: state, Workload: f.owner.Workload},
	}
	switch state {
	case cause.OwnerWaiting:
		return f.waiting(c)
	case cause.OwnerFailing:
		c.Summary, c.Key = "Finalizer "+f.Name+" remains, and "+f.said().Attributed(), cause.Key{Reason: c.Reason, Culprit: c.Culprit, Variant: f.said().Reason}
		c.Steps = append([]api.Step{cause.Step(object, catalogue.FixOwnerError), f.owner.Step(object, cause.OwnerRunning)},
			removal(r, object, catalogue.RemoveAfterCleanup, finalizer)...)
		return c
	}
	return f.notWorking(c)
}

// said returns the owner's most telling message, or the zero one.
func (f ownedFinalizer) said() owner.Message {
	return values.OrZero(values.Find(f.messages, func(owner.Message) bool { return true }))
}

// state weighs the workload against the messages. What a controller that is down last said no longer holds.
func (f ownedFinalizer) state() cause.OwnerState {
	switch said := f.said(); {
	case f.owner.State.IsDown():
		return f.owner.State
	case admission.IsFixed(f.r, said.Text):
		return cause.OwnerBackingOff
	case said.Waits, waitsByDesign[f.Name] != "" && !said.Fails:
		return cause.OwnerWaiting
	case f.owner.State == cause.OwnerBackingOff && f.r.Clock().Now.Sub(said.At) > time.Minute:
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
		c.Summary = remains + ". The webhook that refused its controller has been fixed, and the controller is backing off"
	case f.owner.Workload.Exists():
		c.Summary, c.Key = remains+", and its "+f.owner.Describe(), cause.Key{Reason: c.Reason, Object: f.owner.Workload.Ref()}
	case state == cause.OwnerNotFound:
		c.Summary = remains + ", and its owner was not found: " + f.owner.Detail
	case state == cause.OwnerActive:
		c.Summary = remains + ". Its owner's workload was not found, but a controller has been active since the delete: " + owner.Activity(f.r, f.object)[0]
	default:
		c.Summary = fmt.Sprintf("%s. %s; %s", remains, likelyOwner(f.Finalizer), f.owner.Detail)
	}
	if state == cause.OwnerRunning {
		c.Summary += " and reports no error"
	}
	hint := f.hint(state)
	if c.Steps = []api.Step{f.owner.Step(f.object, state)}; hint != "" {
		c.Summary += ". " + hint
	}
	switch waited := slices.ContainsFunc(f.messages, func(m owner.Message) bool { return m.Waits }) || waitsByDesign[f.Name] != ""; {
	case waited, state == cause.OwnerBackingOff, state == cause.OwnerActive:
	case state != cause.OwnerRunning:
		c.Steps = append(c.Steps, removal(f.r, f.object, catalogue.RemoveObjectFinalizer, f.Finalizer)...)
	case hint != "":
		c.Steps = append(c.Steps, removal(f.r, f.object, catalogue.RemoveAfterCleanup, f.Finalizer)...)
	}
	return c
}

// waiting never offers the finalizer's removal, nor a command that deletes what it protects.
func (f ownedFinalizer) waiting(c cause.Cause) cause.Cause {
	c.Steps, c.Key = cause.Steps(f.object, catalogue.DecideOnWait), cause.Key{Reason: c.Reason, Culprit: c.Culprit, Object: f.object.Ref()}
	if !f.said().Waits {
		c.Summary = "Finalizer " + f.Name + " is kept on purpose, and waits for " + waitsByDesign[f.Name]
		return c
	}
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
	case state == cause.OwnerRunning:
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
		inSummary := i == 0 && (state == cause.OwnerFailing || (state == cause.OwnerWaiting && m.Waits))
		edges = append(edges, m.Edge(clock, from, finalizer, !inSummary))
	}
	for _, m := range values.First(f.others, messagesShown) {
		edges = append(edges, m.Edge(clock, from, api.Culprit{Kind: api.CulpritComponent, Name: text.NameOrQuote(m.Author)}.End(), true))
	}
	held := cause.Seen(from, finalizer)
	if !f.owner.Workload.Exists() {
		if state == cause.OwnerNotFound {
			held.Facts = []string{likelyOwner(f.Finalizer), "It may have been removed, or may run under another name or outside the cluster"}
		} else if state != cause.OwnerUnknown {
			held.Facts = []string{likelyOwner(f.Finalizer) + "; " + f.owner.Detail}
		}
		return append(edges, held)
	}
	owned := cause.Seen(finalizer, f.owner.Workload.End())
	if state == cause.OwnerWaiting || state == cause.OwnerFailing {
		owned.Facts = []string{"Its " + f.owner.Describe()}
	}
	if len(f.owner.Others) > 0 {
		owned.Facts = append(owned.Facts, "By name, the owner could also be "+text.Some(f.owner.Others))
	}
	return append(edges, held, owned)
}
