{{- if .Values.admissionPolicy.enabled }}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  {{- include "pastgrace.policyMetadata" (list . "reports") | nindent 2 }}
spec:
  matchConstraints:
    resourceRules:
      - apiGroups: [pastgrace.github.io]
        apiVersions: ["*"]
        resources: [nodereports, nodereports/status]
        operations: [CREATE, UPDATE]
  {{- include "pastgrace.policyCommon" . | nindent 2 }}
  validations:
    - message: pastgrace may write only the report of the node that its token is bound to
      reason: Forbidden
      expression: variables.node != '' && object.metadata.name == variables.node
    # A write to the status can change neither the spec nor the metadata.
    - message: pastgrace may change only the status of a report
      reason: Forbidden
      expression: request.operation == 'CREATE' || request.?subResource.orValue('') == 'status'
    - message: pastgrace may not request its own refresh
      reason: Forbidden
      expression: request.operation != 'CREATE' || object.?spec.?lookRequest.orValue('') == ''
    # Either could block the deletion of something else.
    - message: pastgrace may not give its report a finalizer, an owner other than its Node, or blockOwnerDeletion
      reason: Forbidden
      expression: >-
        request.operation != 'CREATE' ||
        !has(dyn(object.metadata).finalizers) && dyn(object.metadata).?ownerReferences.orValue([]).all(owner,
        owner.apiVersion == 'v1' && owner.kind == 'Node' && owner.name == variables.node && !owner.?blockOwnerDeletion.orValue(false))
---
{{ include "pastgrace.policyBinding" (list . "reports") }}
{{- end }}
