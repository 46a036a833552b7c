apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: protect-$FAULT}
spec:
  matchConstraints:
    objectSelector:
      matchLabels: {pastgrace.test/fault: $FAULT}
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], operations: [DELETE], resources: [pods]}
  validations:
    - expression: "!request.userInfo.username.startsWith('system:node:')"
      message: this pod is protected from deletion
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: protect-$FAULT}
spec: {policyName: protect-$FAULT, validationActions: [Deny]}
