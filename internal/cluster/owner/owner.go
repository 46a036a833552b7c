// Package owner finds the controller that should remove a finalizer, and says what state it is in.
package owner

import (
	"cmp"
	"fmt"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/catalogue"
	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/cluster/cause"
	"github.com/pastgrace/pastgrace/internal/values"
)

// Owner is the result of the search for a finalizer's owner.
type Owner struct {
	cause.Owner
	// Detail describes the state. It follows the workload's name or, if none was found, stands alone.
	Detail string
	// Others names the workloads that match as well.
	Others []string
	// Coverage is that of the lists of workloads.
	Coverage        cluster.Coverage
	subject         string
	selector, lease string
}

// Describe names the workload, which must have been found, with its state.
func (o Owner) Describe() string { return "likely owner, " + o.Workload.Located() + ", " + o.Detail }

// Find searches for the owner of one of an object's finalizers.
func Find(r cluster.Reader, object cluster.Object, finalizer evidence.Finalizer) Owner {
	q := question{finalizer, object.Kind.Metadata(), driverOf(object, finalizer)}
	return cluster.Memo(r, q, func() Owner {
		found := workloads(r)
		o := search(r, found, termsOf(q))
		domain, _, _ := strings.Cut(finalizer.Name, "/")
		o.Coverage, o.subject = found.coverage, cmp.Or(q.driver, domain)
		return o
	})
}

// question is all that the search depends on.
type question struct {
	finalizer evidence.Finalizer
	kind      cluster.Kind
	// driver is set for a finalizer of a CSI sidecar.
	driver string
}

// The finalizers of the CSI sidecars. The attacher's is followed by the driver's name.
const (
	ProvisionerFinalizer    = "external-provisioner.volume.kubernetes.io/finalizer"
	AttacherFinalizerPrefix = "external-attacher/"
)

func driverOf(object cluster.Object, finalizer evidence.Finalizer) string {
	if finalizer.Name != ProvisionerFinalizer && !strings.HasPrefix(finalizer.Name, AttacherFinalizerPrefix) {
		return ""
	}
	if attachment := cluster.As[storagev1.VolumeAttachment](object); attachment != nil {
		return attachment.Spec.Attacher
	}
	return values.OrZero(values.OrZero(cluster.As[corev1.PersistentVolume](object)).Spec.CSI).Driver
}

func search(r cluster.Reader, found workloadList, terms matchTerms) Owner {
	best, related := terms.match(found.all)
	if len(best) > 0 {
		o := stateOf(r, best[0])
		o.Others = values.Map(best[1:], func(w *workload) string { return w.Located() })
		return o
	}
	among := "in the cluster"
	if found.coverage.Saved() {
		among = fmt.Sprintf("of the %d in the dump", len(found.all))
	}
	o := Owner{Owner: cause.Owner{State: cause.OwnerUnknown}}
	switch {
	case found.coverage.Outcome == cluster.NotSaved:
		o.Detail = "the dump has no Deployments to tell whether it runs"
	case !found.coverage.Presumed():
		o.Detail = "the workloads could not be listed to tell whether it runs"
	case len(terms.names) == 0:
		o.Detail = "its name does not tell which workload that is"
	case len(related) > 0:
		o.Detail = fmt.Sprintf("no workload %s is named for %s-operator, so it may be gone, though %s is of its project",
			among, terms.role, related[0].Located())
	case terms.hosted:
		o.Detail = "no workload " + among + " is named like it, and the cloud provider may run it"
	default:
		o.State, o.Detail = cause.OwnerNotFound, "no workload "+among+" is named like a controller of "+strings.Join(terms.names, " or ")
	}
	return o
}

// Step says what to do about an owner in a state.
func (o Owner) Step(object cluster.Object, state cause.OwnerState) api.Step {
	template, known := map[cause.OwnerState]catalogue.Template{
		cause.OwnerNotFound: catalogue.ReinstallOwner, cause.OwnerScaledToZero: catalogue.ScaleOwnerUp,
		cause.OwnerCrashLooping: catalogue.ReadCrashLog, cause.OwnerNotReady: catalogue.FixOwnerPods,
		cause.OwnerLeaderless: catalogue.FixLeaderElection, cause.OwnerBackingOff: catalogue.Retry, cause.OwnerRunning: catalogue.ReadOwnerLog,
	}[state]
	switch {
	case !known, state == cause.OwnerRunning && !o.Workload.Exists():
		template = catalogue.FindOwner
	case state == cause.OwnerNotReady && o.selector == "":
		template = catalogue.DescribeOwner
	}
	return cause.Step(object, template, api.StepParams{
		catalogue.Subject: o.subject, catalogue.Selector: o.selector, catalogue.Lease: o.lease,
		catalogue.Controller: o.Workload.Reference(), catalogue.ControllerNamespace: o.Workload.Namespace,
	})
}

// NodePlugins returns the DaemonSets that most likely run a CSI driver's node plugin.
func NodePlugins(r cluster.Reader, driver string) []*appsv1.DaemonSet {
	daemonSets, _ := r.List(cluster.Query{Kind: cluster.DaemonSets})
	terms := termsOf(question{driver: driver})
	terms.isController = csiName
	best, _ := terms.match(values.Map(daemonSets, newWorkload))
	return values.Map(best, func(w *workload) *appsv1.DaemonSet { return cluster.As[appsv1.DaemonSet](w.Object) })
}
