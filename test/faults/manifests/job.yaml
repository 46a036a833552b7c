apiVersion: batch/v1
kind: Job
metadata: {namespace: $NAMESPACE, name: $FAULT}
spec:
  template: $POD_TEMPLATE
