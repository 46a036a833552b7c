package rules

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/catalogue"
	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/cluster/cause"
	"github.com/pastgrace/pastgrace/internal/values"
)

const resourceClaimProtection = "resource.kubernetes.io/delete-protection"

// resourceClaim holds the fields that every version of a ResourceClaim has.
type resourceClaim struct {
	metav1.ObjectMeta `json:"metadata"`
	Status            struct {
		ReservedFor []consumer `json:"reservedFor"`
	} `json:"status"`
}

type consumer struct {
	Resource string    `json:"resource"`
	Name     string    `json:"name"`
	UID      types.UID `json:"uid"`
}

// resourceClaimRules mirror syncClaim in https://github.com/kubernetes/kubernetes/blob/v1.34.3/pkg/controller/resourceclaim/controller.go
func resourceClaimRules() kindRules {
	return kindRules{
		kind:     cluster.KindOf[resourceClaim]("resource.k8s.io/v1", "ResourceClaim", "resourceclaims"),
		waitsFor: resourceClaimWaitsFor, protections: map[string]protection{resourceClaimProtection: deviceIsReserved},
	}
}

// reservations returns the pods for which a claim is reserved, and its first consumer that is no pod.
func reservations(r cluster.Reader, claim *resourceClaim) ([]cluster.Object, *consumer, cluster.Coverage) {
	pods, coverage := podsWhere(r, claim.Namespace, func(pod *corev1.Pod) bool {
		return slices.ContainsFunc(claim.Status.ReservedFor, func(c consumer) bool { return c.UID == pod.UID })
	})
	return pods, values.Find(claim.Status.ReservedFor, func(c consumer) bool { return c.Resource != cluster.Pods.Resource }), coverage
}

func resourceClaimWaitsFor(r cluster.Reader, object cluster.Object, finalizer evidence.Finalizer) []cause.Cause {
	claim := cluster.As[resourceClaim](object)
	if claim == nil || finalizer.Name != resourceClaimProtection {
		return nil
	}
	const reserved = "The ResourceClaim is reserved for "
	pods, other, coverage := reservations(r, claim)
	// The controller drops the reservation of a pod that has finished.
	pods = slices.DeleteFunc(pods, func(pod cluster.Object) bool { return cluster.IsTerminal(cluster.As[corev1.Pod](pod)) })
	switch staying := values.Filter(pods, func(pod cluster.Object) bool { return !pod.Deleting() }); {
	case len(staying) > 0:
		c := cause.BlockedBy(api.APIServerFinalizerPending, staying[0], reserved+cluster.Names(staying)+", which is not being deleted",
			cause.Step(staying[0], catalogue.WaitForDeviceUser))
		c.Edges = []api.Edge{cause.Seen(object.End(), staying[0].End())}
		return []cause.Cause{c}
	case len(pods) > 0:
		return []cause.Cause{cause.WaitFor(api.APIServerFinalizerPending, reserved+cluster.Names(pods), pods...)}
	case other != nil:
		return []cause.Cause{{
			Reason: api.APIServerFinalizerPending, Culprit: api.Culprit{Kind: api.CulpritObject, Name: other.Resource + "/" + other.Name},
			Summary: reserved + other.Resource + "/" + other.Name, Steps: cause.Steps(object, catalogue.DecideOnWait),
		}}
	case !coverage.Complete() && len(claim.Status.ReservedFor) > 0:
		return []cause.Cause{unreadable(object, reserved+"pods that could not be read", cluster.Pods)}
	}
	return []cause.Cause{controllerStalled(r, object, finalizer, "no running pod has the claim reserved")}
}

func deviceIsReserved(r cluster.Reader, object cluster.Object) api.Check {
	claim := cluster.As[resourceClaim](object)
	if claim == nil {
		return api.Check{Detail: "The claim's status could not be read"}
	}
	pods, other, coverage := reservations(r, claim)
	if other != nil {
		return api.Check{Result: api.Found, Detail: "The claim is reserved for " + other.Resource + "/" + other.Name}
	}
	return usedByPods(r, object, "The pods for which the claim is reserved", pods, coverage)
}
