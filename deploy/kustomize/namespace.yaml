apiVersion: v1
kind: Namespace
metadata:
  name: pastgrace
  labels:
    # The agent shares the node's PID and network namespaces, which only the privileged level allows.
    pod-security.kubernetes.io/enforce: privileged
    pod-security.kubernetes.io/audit: privileged
    pod-security.kubernetes.io/warn: privileged
