package explain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/catalogue"
	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/cluster/words"
	"github.com/pastgrace/pastgrace/internal/values"
)

// guards says what some well-known finalizers wait for by design, where no rule looks for it.
var guards = map[string]string{
	"snapshot.storage.kubernetes.io/pvc-as-source-protection":            "a VolumeSnapshot of the claim that is not ready yet",
	"snapshot.storage.kubernetes.io/volumesnapshot-as-source-protection": "a claim that is being restored from the snapshot",
	"provisioner.storage.kubernetes.io/cloning-protection":               "a claim that is being cloned from it",
	"resource.kubernetes.io/delete-protection":                           "the pods for which the claim is reserved",
	"kubernetes.io/vac-protection":                                       "the volumes and claims that use the class",
	"networking.k8s.io/service-cidr-finalizer":                           "the Services that have an address in the range",
	"gateway-exists-finalizer.gateway.networking.k8s.io":                 "the Gateways of the class",
}

// ownerCase is one finalizer, its owner, and what has been said of the object.
type ownerCase struct {
	objectCase
	finalizer evidence.Finalizer
	owner     Owner
	// remarks holds what may be the owner's own words, and bystanders what other components have said.
	remarks, bystanders []remark
	signsOfLife         []string
}

// heldByOwner is the generic rule for a finalizer: who should remove it, and what keeps them from it.
func (c objectCase) heldByOwner(finalizer evidence.Finalizer) []Cause {
	remarks := c.remarks()
	owner, read := c.ownerOf(ownerQuestion{finalizer.Name, finalizer.Manager, c.object.Kind.Metadata(), c.driverBehind(finalizer)})
	if !read {
		return notReadYet()
	}
	fromOwner := func(r remark) bool { return c.mayBeOwner(r.author, finalizer, owner) }
	return []Cause{ownerCase{
		objectCase: c, finalizer: finalizer, owner: owner, signsOfLife: c.activitySinceDelete(),
		remarks: values.Filter(remarks, fromOwner), bystanders: values.Filter(remarks, func(r remark) bool { return !fromOwner(r) }),
	}.cause()}
}

// state weighs the workload against the remarks. A controller that is down cannot mean what it last said.
func (c ownerCase) state() OwnerState {
	var said remark
	if len(c.remarks) > 0 {
		said = c.remarks[0]
	}
	switch {
	case c.owner.down():
		return c.owner.State
	case c.mended(said.message):
		return OwnerBackingOff
	case said.waits(), guards[c.finalizer.Name] != "" && !said.fails():
		return OwnerWaiting
	case c.owner.State == OwnerBackingOff && c.Clock.Now.Sub(said.at) > time.Minute:
		return OwnerBackingOff
	case said.fails():
		return OwnerFailing
	case !c.owner.found() && len(c.signsOfLife) > 0:
		return OwnerActive
	}
	return c.owner.State
}

func (c ownerCase) cause() Cause {
	culprit, state := finalizerCulprit(c.finalizer), c.state()
	cause := Cause{Reason: api.APIServerFinalizerPending, Culprit: culprit, Owner: c.owner, Edges: c.edges(state)}
	cause.Owner.State = state
	remains := "Finalizer " + c.finalizer.Name + " remains"
	switch {
	case state == OwnerWaiting:
		return c.waiting(cause)
	case state == OwnerFailing:
		cause.Summary = remains + ", and " + c.remarks[0].attributed()
		cause.Steps = slices.Concat(
			[]api.Step{c.step(catalogue.MendOwnerError, nil)}, c.ownerSteps(OwnerRunning), c.removal(catalogue.RemoveAfterCleanup, c.finalizer))
		cause.Repair = Repair{Reason: cause.Reason, Culprit: culprit, Detail: c.remarks[0].reason}
		return cause
	case state == OwnerBackingOff && c.owner.State != OwnerBackingOff:
		cause.Summary = remains + ". The webhook that refused its controller has been mended, and the controller is backing off"
	case c.owner.found():
		cause.Summary = fmt.Sprintf("%s, and its likely owner, %s, %s", remains, c.owner.Workload.Located(), c.owner.detail)
		cause.Repair = Repair{Reason: cause.Reason, Culprit: api.Culprit{Kind: api.CulpritObject, Name: c.owner.Workload.Located()}}
	case state == OwnerNotFound:
		cause.Summary = remains + ", and its owner was not found: " + c.owner.detail
	case state == OwnerActive:
		cause.Summary = remains + ". Its owner's workload was not found, but a controller has been active since the delete: " + c.signsOfLife[0]
	default:
		cause.Summary = fmt.Sprintf("%s. %s; %s", remains, likelyOwner(c.finalizer), c.owner.detail)
	}
	if state == OwnerRunning {
		cause.Summary += " and reports no error"
	}
	hint := c.circumstance(state)
	if cause.Steps = c.ownerSteps(state); hint != "" {
		cause.Summary += ". " + hint
	}
	switch waited := slices.ContainsFunc(c.remarks, remark.waits) || guards[c.finalizer.Name] != ""; {
	case waited, state == OwnerBackingOff, state == OwnerActive:
	case state != OwnerRunning:
		cause.Steps = append(cause.Steps, c.removal(catalogue.RemoveObjectFinalizer, c.finalizer)...)
	case hint != "":
		cause.Steps = append(cause.Steps, c.removal(catalogue.RemoveAfterCleanup, c.finalizer)...)
	}
	return cause
}

// waiting never offers the finalizer's removal, nor a command that deletes what it protects.
func (c ownerCase) waiting(cause Cause) Cause {
	cause.Steps = []api.Step{c.step(catalogue.DecideOnWait, nil)}
	cause.Repair = Repair{Reason: cause.Reason, Culprit: cause.Culprit, Detail: c.object.Located()}
	cause.Summary = "Finalizer " + c.finalizer.Name + " is kept on purpose, and waits for " + guards[c.finalizer.Name]
	if len(c.remarks) == 0 || !c.remarks[0].waits() {
		return cause
	}
	cause.Summary = "Finalizer " + c.finalizer.Name + " is kept on purpose: " + c.remarks[0].attributed()
	named := c.mentioned(c.remarks[0])
	left := values.Filter(named, func(o cluster.Object) bool { return !o.Deleting() })
	for _, object := range left {
		cause.Edges = append(cause.Edges, reported(c.object.End(), object.End(), object.Reference()+" exists, and nobody has deleted it"))
	}
	if len(left) == 0 && len(named) > 0 {
		through := waitFor(cause.Reason, cause.Summary, c.follow(named...))
		through.Owner, through.Edges, through.Basis = cause.Owner, cause.Edges, api.BasisReported
		return through
	}
	if c.owner.State == OwnerNotFound {
		cause.Steps = slices.Concat(c.ownerSteps(OwnerUnknown), cause.Steps)
	}
	return cause
}

// circumstance names what, in the way that the object was deleted, often leaves an owner unable to finish.
func (c ownerCase) circumstance(state OwnerState) string {
	if parent, foreground := c.foregroundOwner(); foreground && (state == OwnerRunning || state == OwnerUnknown) {
		return "Foreground deletion of " + parent.Reference() + " deletes all its dependents at once, " +
			"so a workload or a Secret that this cleanup needs may have gone first"
	}
	namespace, _ := c.Object(cluster.Namespaces, "", c.object.Namespace)
	switch {
	case !namespace.Deleting():
	case !c.owner.found() && state != OwnerActive:
		return "If it ran in namespace " + namespace.Name + ", it was deleted with it before it could finish"
	case c.owner.Workload.Namespace == namespace.Name:
		return "It is being deleted with the same namespace, which waits for it: a cycle"
	case state == OwnerRunning:
		return "The namespace is being deleted, so a Secret or a Role that the cleanup needs may have gone first"
	}
	return ""
}

func (c ownerCase) edges(state OwnerState) []api.Edge {
	const remarksShown = 2
	finalizer := finalizerCulprit(c.finalizer).End()
	var edges []api.Edge
	for i, r := range c.remarks[:min(len(c.remarks), remarksShown)] {
		inSummary := i == 0 && (state == OwnerFailing || (state == OwnerWaiting && r.waits()))
		edges = append(edges, c.remarkEdge(r, finalizer, !inSummary))
	}
	for _, r := range c.bystanders[:min(len(c.bystanders), remarksShown)] {
		edges = append(edges, c.remarkEdge(r, api.Culprit{Kind: api.CulpritComponent, Name: r.author}.End(), true))
	}
	held := seen(c.object.End(), finalizer)
	if !c.owner.found() {
		if state == OwnerNotFound {
			held.Facts = []string{likelyOwner(c.finalizer), "It may have been removed, or may run under another name or outside the cluster"}
		} else if state != OwnerUnknown {
			held.Facts = []string{likelyOwner(c.finalizer) + "; " + c.owner.detail}
		}
		return append(edges, held)
	}
	owned := seen(finalizer, c.owner.Workload.End())
	if state == OwnerWaiting || state == OwnerFailing {
		owned.Facts = []string{"Its likely owner, " + c.owner.Workload.Located() + ", " + c.owner.detail}
	}
	if len(c.owner.others) > 0 {
		owned.Facts = append(owned.Facts, "By name, the owner could also be "+words.Some(c.owner.others))
	}
	return append(edges, held, owned)
}

func (c ownerCase) ownerSteps(state OwnerState) []api.Step {
	domain, _, _ := strings.Cut(c.finalizer.Name, "/")
	params := api.StepParams{
		catalogue.Subject: cmp.Or(c.driverBehind(c.finalizer), domain), catalogue.Selector: c.owner.selector, catalogue.Lease: c.owner.lease,
		catalogue.Controller: c.owner.Workload.Reference(), catalogue.ControllerNamespace: c.owner.Workload.Namespace,
	}
	template, known := map[OwnerState]catalogue.Template{
		OwnerNotFound: catalogue.ReinstallOwner, OwnerScaledToZero: catalogue.ScaleOwnerUp, OwnerCrashLooping: catalogue.ReadCrashLog,
		OwnerNotReady: catalogue.MendOwnerPods, OwnerLeaderless: catalogue.MendLeaderElection, OwnerBackingOff: catalogue.Retry,
		OwnerRunning: catalogue.ReadOwnerLog,
	}[state]
	if !known || (state == OwnerRunning && !c.owner.found()) {
		template = catalogue.FindOwner
	}
	if state == OwnerNotReady && c.owner.selector == "" {
		template = catalogue.DescribeOwner
	}
	return []api.Step{c.step(template, params)}
}
