package drain

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// machineConfig is OpenShift's, which drains a node before it applies a new configuration. The project has no release tags.
// https://github.com/openshift/machine-config-operator/blob/7ff337a4ffac8e7562692181178ede61e4b2eec5/pkg/controller/drain/drain_controller.go
func machineConfig() drainer {
	return drainer{
		name: MachineConfig,
		isDraining: func(node *corev1.Node) bool {
			return strings.HasPrefix(node.Annotations["machineconfiguration.openshift.io/desiredDrain"], "drain-")
		},
		removes: (*Drain).evictedByForce,
	}
}
