{{- if and .Values.admissionPolicy.enabled (.Values.nodeCondition).enabled }}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  {{- include "pastgrace.policyMetadata" (list . "node") | nindent 2 }}
spec:
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [nodes/status]
        operations: [UPDATE]
  {{- include "pastgrace.policyCommon" . | nindent 2 }}
  validations:
    - message: pastgrace may write only to the node that its token is bound to
      reason: Forbidden
      expression: variables.node == oldObject.metadata.name
    # The API server itself maintains managedFields.
    - message: pastgrace may not change a node's metadata
      reason: Forbidden
      expression: |-
        {{- include "pastgrace.unchanged" (dict "new" "object.metadata" "old" "oldObject.metadata" "except" (list "managedFields")) | nindent 8 }}
    - message: pastgrace may change only its own condition in a node's status
      reason: Forbidden
      expression: |-
        {{- include "pastgrace.unchanged" (dict "new" "object.status" "old" "oldObject.status" "except" (list "conditions")) | nindent 8 }}
    - message: pastgrace may change only the condition PodTeardownBlocked
      reason: Forbidden
      expression: >-
        object.status.?conditions.orValue([]).filter(c, c.type != 'PodTeardownBlocked') ==
        oldObject.status.?conditions.orValue([]).filter(c, c.type != 'PodTeardownBlocked')
---
{{ include "pastgrace.policyBinding" (list . "node") }}
{{- end }}
