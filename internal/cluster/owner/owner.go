// Package owner finds the controller that should remove a finalizer, and says what state it is in.
package owner

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/catalogue"
	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/cluster/cause"
	"github.com/pastgrace/pastgrace/internal/text"
	"github.com/pastgrace/pastgrace/internal/values"
)

// Owner is the result of the search for a finalizer's owner.
type Owner struct {
	cause.Owner
	// Detail describes the state. It follows the workload's name or, if none was found, stands alone.
	Detail string
	// Ties describes the workloads for which the evidence is as strong.
	Ties []string
	// Coverage is that of the lists of workloads, and RBACCoverage that of the roles and bindings.
	Coverage, RBACCoverage cluster.Coverage

	subject, selector, lease, user string
}

// Describe names the workload, which must have been found, with its state.
func (o Owner) Describe() string {
	switch {
	case len(o.Ties) > 0:
		return fmt.Sprintf("owner is probably one of these: %s %s; %s", o.Workload.Located(), o.Detail, strings.Join(values.First(o.Ties, 2), "; "))
	case o.Basis == api.BasisSeen:
		return "owner, " + o.Workload.Located() + ", " + o.Detail
	}
	return "likely owner, " + o.Workload.Located() + ", " + o.Detail
}

// Find searches for the owner of one of an object's finalizers.
func Find(r cluster.Reader, object cluster.Object, finalizer evidence.Finalizer) Owner {
	q := question{finalizer, object.Kind.Metadata(), object.Namespace, driverOf(object, finalizer)}
	return cluster.Memo(r, q, func() Owner {
		found, s := workloads(r), newSearch(r, q)
		o := s.owner(r, found)
		o.Coverage, o.RBACCoverage, o.subject = found.coverage, s.grants.coverage, cmp.Or(q.driver, s.profile.Project, domainOf(finalizer.Name))
		return o
	})
}

// question is all that the search depends on.
type question struct {
	finalizer evidence.Finalizer
	kind      cluster.Kind
	namespace string
	// driver is set for a finalizer of a CSI sidecar.
	driver string
}

// The finalizers of the CSI sidecars. The attacher's is followed by the driver's name.
const (
	ProvisionerFinalizer    = "external-provisioner.volume.kubernetes.io/finalizer"
	AttacherFinalizerPrefix = "external-attacher/"
	snapshotterSuffix       = "snapshotcontent-bound-protection"
)

func driverOf(object cluster.Object, finalizer evidence.Finalizer) string {
	if strings.HasSuffix(finalizer.Name, snapshotterSuffix) {
		return object.Content().TextAt("spec.driver")
	}
	if finalizer.Name != ProvisionerFinalizer && !strings.HasPrefix(finalizer.Name, AttacherFinalizerPrefix) {
		return ""
	}
	if attachment := cluster.As[storagev1.VolumeAttachment](object); attachment != nil {
		return attachment.Spec.Attacher
	}
	return values.OrZero(values.OrZero(cluster.As[corev1.PersistentVolume](object)).Spec.CSI).Driver
}

func (s search) owner(r cluster.Reader, found workloadList) Owner {
	best := s.best(found.all)
	if len(best) == 0 {
		return s.notFound(found)
	}
	// In a tie, one that is down must not be blamed while another may be at work.
	isDown := func(c candidate) int { return slices.Index([]bool{false, true}, stateOf(r, c.workload).State.IsDown()) }
	slices.SortStableFunc(best, func(a, b candidate) int { return cmp.Compare(isDown(a), isDown(b)) })
	o := stateOf(r, best[0].workload)
	o.Basis, o.Grounds, o.user = s.basis(best[0], found.all), strings.Join(best[0].grounds, ", and "), best[0].user
	o.Ties = values.Map(best[1:], func(c candidate) string { return c.Located() + " " + stateOf(r, c.workload).Detail })
	if o.State == cause.OwnerRunning && best[0].permission == mayNotUpdate && s.grants.coverage.Outcome == cluster.Seen {
		o.State, o.Detail = cause.OwnerForbidden, "is running, but no role lets its ServiceAccount update "+s.kind.GroupResource().String()
	}
	return o
}

var (
	// ownDomain matches the finalizers of Kubernetes and of its add-ons, and controlPlane the field managers there.
	ownDomain    = regexp.MustCompile(`(^|\.)(kubernetes|k8s)\.io$`)
	controlPlane = regexp.MustCompile(`^kube-(controller-manager|scheduler|apiserver)$|cloud-controller-manager$`)
)

func (s search) notFound(found workloadList) Owner {
	o, none := Owner{Owner: cause.Owner{State: cause.OwnerUnknown, Basis: api.BasisInferred}}, "no workload in the cluster"
	if found.coverage.Saved() {
		none = fmt.Sprintf("no workload of the %d in the dump", len(found.all))
	}
	mayRunAt := s.profile.Owner.External
	if s.driver != "" || s.kind.Is(cluster.Services) || ownDomain.MatchString(domainOf(s.finalizer.Name)) {
		mayRunAt = cmp.Or(mayRunAt, "the control plane or the cloud provider")
	}
	switch {
	case controlPlane.MatchString(s.finalizer.Manager):
		o.State, o.Detail = cause.OwnerExternal, "the control plane's "+text.NameOrQuote(s.finalizer.Manager)+" added it"
	case found.coverage.Outcome == cluster.NotSaved:
		o.Detail = "the dump has no Deployments to tell whether it runs"
	case !found.coverage.Presumed():
		o.Detail = "the workloads could not be listed to tell whether it runs"
	case mayRunAt != "":
		o.State, o.Detail = cause.OwnerExternal, none+" matches it, and "+mayRunAt+" may run it"
	case len(s.profile.Owner.Workloads) > 0:
		o.State, o.Detail = cause.OwnerNotFound, none+" is named "+strings.Join(s.profile.Owner.Workloads, " or ")+", as in a usual install of "+s.profile.Project
	case s.terms.role != "":
		o.State, o.Detail = cause.OwnerNotFound, none+" is named like a "+s.terms.role
	case s.terms.byGroup:
		o.State, o.Detail = cause.OwnerNotFound, none+" is named like a controller of "+s.kind.Group
	case len(s.terms.names) == 0:
		o.Detail = "its name does not tell which workload that is"
	default:
		o.State, o.Detail = cause.OwnerNotFound, none+" is named after "+strings.Join(values.Map(s.terms.names, text.Quote), " or ")
	}
	if o.State == cause.OwnerNotFound && s.kind.IsCustom() && s.grants.coverage.Outcome == cluster.Seen {
		o.Detail += ", or has the roles of a controller for this kind"
	}
	o.Grounds = o.Detail
	return o
}

// Step says what to do about an owner in a state.
func (o Owner) Step(object cluster.Object, state cause.OwnerState) api.Step {
	template, known := map[cause.OwnerState]catalogue.Template{
		cause.OwnerNotFound: catalogue.ReinstallOwner, cause.OwnerScaledToZero: catalogue.ScaleOwnerUp,
		cause.OwnerCrashLooping: catalogue.ReadCrashLog, cause.OwnerNotReady: catalogue.FixOwnerPods,
		cause.OwnerLeaderless: catalogue.FixLeaderElection, cause.OwnerBackingOff: catalogue.Retry, cause.OwnerRunning: catalogue.ReadOwnerLog,
		cause.OwnerForbidden: catalogue.RestoreOwnerRole, cause.OwnerExternal: catalogue.FindExternalOwner,
	}[state]
	switch {
	case state == cause.OwnerRunning && o.State == cause.OwnerExternal:
		template = catalogue.FindExternalOwner
	case !known, state == cause.OwnerRunning && !o.Workload.Exists():
		template = catalogue.FindOwner
	case state == cause.OwnerNotReady && o.selector == "":
		template = catalogue.DescribeOwner
	}
	return cause.Step(object, template, api.StepParams{
		catalogue.Subject: o.subject, catalogue.Selector: o.selector, catalogue.Lease: o.lease, catalogue.User: o.user,
		catalogue.Resource:   object.Kind.GroupResource().String(),
		catalogue.Controller: o.Workload.Reference(), catalogue.ControllerNamespace: o.Workload.Namespace,
	})
}

// NodePlugins returns the DaemonSets that most likely run a CSI driver's node plugin.
func NodePlugins(r cluster.Reader, driver string) []*appsv1.DaemonSet {
	daemonSets, _ := r.List(cluster.Query{Kind: cluster.DaemonSets})
	s := search{question: question{driver: driver}}
	s.terms = termsOf(s.question, false)
	s.terms.isController = csiName
	return values.Map(s.best(values.Map(daemonSets, newWorkload)), func(c candidate) *appsv1.DaemonSet { return cluster.As[appsv1.DaemonSet](c.Object) })
}
