apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {namespace: $NAMESPACE, name: $FAULT}
spec:
  minAvailable: 1
  selector:
    matchLabels: {pastgrace.test/fault: $FAULT}
