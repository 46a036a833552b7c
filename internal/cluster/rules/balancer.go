package rules

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"

	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/text"
	"github.com/pastgrace/pastgrace/internal/values"
)

// balancerRules are for the kinds whose finalizers stand for a load balancer outside the cluster. Only their controller
// knows what the cloud answers, so the generic rule finds the cause.
func balancerRules() []kindRules {
	return []kindRules{
		{kind: cluster.Services, atStake: balancerAtStake},
		{kind: untyped("networking.k8s.io", "Ingress"), atStake: balancerAtStake},
		{kind: untyped("extensions", "Ingress"), atStake: balancerAtStake},
	}
}

func balancerAtStake(_ cluster.Reader, object cluster.Object) string {
	status := values.OrZero(cluster.As[cluster.Generic](object)).Status.LoadBalancer
	if service := cluster.As[corev1.Service](object); service != nil {
		if status = service.Status.LoadBalancer; service.Spec.Type != corev1.ServiceTypeLoadBalancer && len(status.Ingress) == 0 {
			return ""
		}
	}
	balancer := "any load balancer of " + object.Reference()
	if addresses := values.Map(status.Ingress, func(i corev1.LoadBalancerIngress) string { return cmp.Or(i.Hostname, i.IP) }); len(addresses) > 0 {
		balancer = "the load balancer at " + text.Some(addresses)
	}
	return "Removing the finalizer leaves " + balancer + " behind if it still exists, with its address, its firewall rules and its cost"
}
