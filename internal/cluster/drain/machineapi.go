package drain

import (
	corev1 "k8s.io/api/core/v1"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/catalogue"
	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/cluster/cause"
)

// machineAPI is OpenShift's, which drains a node whose Machine is deleted. The project has no release tags.
// https://github.com/openshift/machine-api-operator/blob/951196122fe4f1115782da6c14660116905029c4/pkg/controller/machine/drain_controller.go
func machineAPI() drainer {
	return drainer{
		name: MachineAPI,
		isDraining: func(node *corev1.Node) bool {
			return node.Spec.Unschedulable && node.Annotations["machine.openshift.io/machine"] != ""
		},
		removes:          (*Drain).evictedByForce,
		refusals:         func(d *Drain) []Obstacle { return append(d.waitsForControlPlane(), d.refusedIfKubectl()...) },
		skipsUnreachable: true,
	}
}

// waitsForControlPlane follows isDrainAllowed.
func (d *Drain) waitsForControlPlane() []Obstacle {
	isControlPlane := func(node *corev1.Node) bool {
		_, master := node.Labels["node-role.kubernetes.io/master"]
		_, controlPlane := node.Labels["node-role.kubernetes.io/control-plane"]
		return master || controlPlane
	}
	if d.nodeObject().Spec.Unschedulable || !isControlPlane(d.nodeObject()) {
		return nil
	}
	nodes, _ := d.r.List(cluster.Query{Kind: cluster.Nodes})
	for _, other := range nodes {
		if node := cluster.As[corev1.Node](other); node.Spec.Unschedulable && isControlPlane(node) {
			return []Obstacle{Obstacle{
				Reason: DrainWaitsForNode, NextSteps: cause.Steps(other, catalogue.FinishOtherDrain),
				Summary: "OpenShift drains no control plane node while another is cordoned, and " + other.Name + " is",
			}.by(api.CulpritNode, other.Name)}
		}
	}
	return nil
}
