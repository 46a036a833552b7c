apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: freeze-status}
spec:
  matchConstraints:
    objectSelector:
      matchLabels: {pastgrace.test/fault: $FAULT}
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], operations: [UPDATE], resources: [pods/status]}
  validations:
    - expression: "!request.userInfo.username.startsWith('system:node:')"
      message: this pod's status is frozen
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: freeze-status}
spec: {policyName: freeze-status, validationActions: [Deny]}
