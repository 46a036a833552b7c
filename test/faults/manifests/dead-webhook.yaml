apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: $FAULT}
webhooks:
  - name: guard.example.com
    # Nothing listens on this port of the lab's own network.
    clientConfig: {url: "https://$CONTROL_PLANE:9/validate"}
    failurePolicy: Fail
    sideEffects: None
    admissionReviewVersions: [v1]
    objectSelector:
      matchLabels: {pastgrace.test/fault: $FAULT}
    matchConditions:
      - {name: kubelet, expression: "request.userInfo.username.startsWith('system:node:')"}
    rules:
      - {apiGroups: [""], apiVersions: [v1], operations: [DELETE], resources: [pods]}
