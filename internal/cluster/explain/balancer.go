package explain

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"

	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/cluster/words"
	"github.com/pastgrace/pastgrace/internal/values"
)

// balancerRules are for Services and Ingresses, whose finalizers stand for a load balancer outside the cluster.
type balancerRules struct{}

func (balancerRules) covers(kind cluster.Kind) bool {
	return kind.Is(cluster.Services) || (kind.Kind == "Ingress" && (kind.Group == "networking.k8s.io" || kind.Group == "extensions"))
}

// waitsOn leaves it to the generic rules, since only the controller knows what the cloud answers.
func (balancerRules) waitsOn(objectCase, evidence.Finalizer) []Cause { return nil }

func (balancerRules) atStake(c objectCase) string {
	status := values.OrZero(cluster.As[cluster.Generic](c.object)).Status.LoadBalancer
	if service := cluster.As[corev1.Service](c.object); service != nil {
		if status = service.Status.LoadBalancer; service.Spec.Type != corev1.ServiceTypeLoadBalancer && len(status.Ingress) == 0 {
			return ""
		}
	}
	balancer := "any load balancer of " + c.object.Reference()
	var addresses []string
	for _, ingress := range status.Ingress {
		addresses = append(addresses, cmp.Or(ingress.Hostname, ingress.IP))
	}
	if len(addresses) > 0 {
		balancer = "the load balancer at " + words.Some(addresses)
	}
	return "Removing the finalizer leaves " + balancer + " behind if it still exists, with its address, its firewall rules and its bill"
}
