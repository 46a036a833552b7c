package rules

import (
	"net/netip"
	"regexp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/catalogue"
	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/cluster/cause"
	"github.com/pastgrace/pastgrace/internal/cluster/reports"
	"github.com/pastgrace/pastgrace/internal/values"
)

// protection searches for what a finalizer still protects. It is clear only if all of that was listed.
type protection func(cluster.Reader, cluster.Object) api.Check

var (
	// ownProtection matches a protection of Kubernetes' own, and addOn those of the CSI sidecars, which can be uninstalled.
	ownProtection = regexp.MustCompile(`^([^/]+\.)?(kubernetes|k8s)\.io/.*protection$`)
	addOn         = regexp.MustCompile(`^\w+\.storage\.kubernetes\.io/`)

	nothingProtected = api.Check{Result: api.Clear, Detail: "Nothing that it protects remains"}
)

// CheckProtection searches for what one of Kubernetes' own finalizers still protects. It reports false for any other finalizer.
func CheckProtection(r cluster.Reader, object cluster.Object, finalizer string) (api.Check, bool) {
	switch search := rulesFor(r, object.Kind).protections[finalizer]; {
	case search != nil:
		return search(r, object), true
	case finalizer == metav1.FinalizerDeleteDependents, finalizer == metav1.FinalizerOrphanDependents:
		return dependentsRemain(r, object, finalizer), true
	}
	return api.Check{Detail: "This version of the plugin does not know what it protects"}, belongsToKubernetes(r, object, finalizer)
}

func belongsToKubernetes(r cluster.Reader, object cluster.Object, finalizer string) bool {
	return rulesFor(r, object.Kind).protections[finalizer] != nil || (ownProtection.MatchString(finalizer) && !addOn.MatchString(finalizer)) ||
		finalizer == metav1.FinalizerDeleteDependents || finalizer == metav1.FinalizerOrphanDependents
}

// protected is the cause for one of Kubernetes' own finalizers that has no rule of its own.
func protected(r cluster.Reader, object cluster.Object, finalizer evidence.Finalizer) cause.Cause {
	check, _ := CheckProtection(r, object, finalizer.Name)
	if check.Result == api.Clear {
		return controllerStalled(r, object, finalizer, "nothing that it protects is left")
	}
	held := cause.Finalizer(finalizer.Name)
	return cause.Cause{
		Reason: api.APIServerFinalizerPending, Culprit: held, Key: cause.Key{Reason: api.APIServerFinalizerPending, Culprit: held, Object: object.Ref()},
		Summary: "Kubernetes keeps finalizer " + finalizer.Name + " while the object is in use. " + check.Detail, Owner: cause.Owner{State: cause.OwnerWaiting},
		Edges: []api.Edge{cause.Seen(object.End(), held.End())}, Steps: cause.Steps(object, catalogue.ReleaseProtected),
	}
}

func remaining(what string, objects []cluster.Object, complete bool) api.Check {
	switch {
	case len(objects) > 0:
		return api.Check{Result: api.Found, Detail: what + " remain: " + cluster.Names(objects)}
	case !complete:
		return api.Check{Detail: what + " could not all be listed"}
	}
	return nothingProtected
}

// usedByPods also asks the agents' reports, since a container can outlive its pod's object.
func usedByPods(r cluster.Reader, object cluster.Object, what string, users []cluster.Object, coverage cluster.Coverage) api.Check {
	switch check := remaining(what, users, coverage.Complete()); {
	case check.Result != api.Clear:
		return check
	case reports.MayRunIn(r, object.Namespace):
		return api.Check{Result: api.Found, Detail: "A container, a writer or a mount that has outlived its pod may use it"}
	case !reports.AllRead(r, object.Namespace):
		return api.Check{Detail: "The agents' reports could not all be read, and may show a writer that has outlived its pod"}
	}
	return nothingProtected
}

func podsWhere(r cluster.Reader, namespace string, match func(*corev1.Pod) bool) ([]cluster.Object, cluster.Coverage) {
	pods, coverage := r.List(cluster.Query{Kind: cluster.Pods, Namespace: namespace})
	return values.Filter(pods, func(o cluster.Object) bool { return o.Typed != nil && match(cluster.As[corev1.Pod](o)) }), coverage
}

func podGroupRules() kindRules {
	return kindRules{kind: untyped("scheduling.k8s.io", "PodGroup"), protections: map[string]protection{
		"scheduling.k8s.io/podgroup-protection": func(r cluster.Reader, group cluster.Object) api.Check {
			pods, coverage := podsWhere(r, group.Namespace, func(pod *corev1.Pod) bool {
				return !cluster.IsTerminal(pod) && values.OrZero(values.OrZero(pod.Spec.SchedulingGroup).PodGroupName) == group.Name
			})
			return usedByPods(r, group, "The pods of the group", pods, coverage)
		},
	}}
}

const (
	attributesClassProtection = "kubernetes.io/vac-protection"
	serviceCIDRFinalizer      = "networking.k8s.io/service-cidr-finalizer"
)

func attributesClassRules() kindRules {
	return kindRules{kind: untyped(storagev1.GroupName, "VolumeAttributesClass"), protections: map[string]protection{attributesClassProtection: classIsUsed}}
}

func classIsUsed(r cluster.Reader, class cluster.Object) api.Check {
	claims, first := r.List(cluster.Query{Kind: cluster.Claims})
	volumes, second := r.List(cluster.Query{Kind: cluster.Volumes})
	users := values.Filter(slices.Concat(claims, volumes), func(o cluster.Object) bool {
		claim, volume := values.OrZero(cluster.As[corev1.PersistentVolumeClaim](o)), values.OrZero(cluster.As[corev1.PersistentVolume](o))
		return slices.Contains([]string{
			values.OrZero(claim.Spec.VolumeAttributesClassName), values.OrZero(claim.Status.CurrentVolumeAttributesClassName),
			values.OrZero(claim.Status.ModifyVolumeStatus).TargetVolumeAttributesClassName, values.OrZero(volume.Spec.VolumeAttributesClassName),
		}, class.Name)
	})
	return remaining("The claims and volumes that use the class", users, first.Complete() && second.Complete())
}

func serviceCIDRRules() kindRules {
	return kindRules{kind: untyped("networking.k8s.io", "ServiceCIDR"), protections: map[string]protection{serviceCIDRFinalizer: addressesRemain}}
}

// addressesRemain counts every address in the range, also one that another ServiceCIDR covers.
func addressesRemain(r cluster.Reader, object cluster.Object) api.Check {
	resource, offered := cluster.Discover(r).Lookup(schema.GroupKind{Group: object.Kind.Group, Kind: "IPAddress"})
	ranges := cluster.As[cluster.Generic](object)
	if !offered || ranges == nil {
		return api.Check{Detail: "The addresses in the range could not be listed"}
	}
	addresses, coverage := r.List(cluster.Query{Kind: resource.Kind})
	return remaining("Addresses in the range", values.Filter(addresses, func(o cluster.Object) bool {
		address, _ := netip.ParseAddr(o.Name) // the API server admits only addresses as names
		return slices.ContainsFunc(ranges.Spec.CIDRs, func(cidr string) bool {
			prefix, err := netip.ParsePrefix(cidr)
			return err != nil || prefix.Contains(address)
		})
	}), coverage.Complete())
}
