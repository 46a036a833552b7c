apiVersion: apps/v1
kind: StatefulSet
metadata: {namespace: $NAMESPACE, name: $FAULT}
spec:
  serviceName: $FAULT
  selector:
    matchLabels: {pastgrace.test/fault: $FAULT}
  template: $POD_TEMPLATE
