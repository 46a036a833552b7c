apiVersion: v2
name: pastgrace
description: A node agent that explains why a pod is stuck Terminating
type: application
version: 0.2.0
appVersion: 0.2.0
# The admission policy, the node name in a pod's token and the AppArmor field all need 1.30.
kubeVersion: ">=1.30.0-0"
keywords: [diagnosis, kubelet, node, terminating]
