{{- if .Values.admissionPolicy.enabled }}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  {{- include "pastgrace.policyMetadata" (list . "condition") | nindent 2 }}
spec:
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [pods/status]
        operations: [UPDATE]
  {{- include "pastgrace.policyCommon" . | nindent 2 }}
  validations:
    - message: pastgrace may write only to pods of the node that its token is bound to
      reason: Forbidden
      expression: variables.node != '' && variables.node == oldObject.spec.?nodeName.orValue('')
    - message: pastgrace may write only to pods that are being deleted
      reason: Forbidden
      expression: has(oldObject.metadata.deletionTimestamp)
    # The API server completes the deletion of such a pod on any write.
    - message: pastgrace may not write to a pod with no grace period and no finalizer, since that would remove it
      reason: Forbidden
      expression: >-
        oldObject.metadata.?deletionGracePeriodSeconds.orValue(0) > 0 ||
        size(oldObject.metadata.?finalizers.orValue([])) > 0
    # The API server itself maintains managedFields.
    - message: pastgrace may not change a pod's metadata
      reason: Forbidden
      expression: |-
        {{- include "pastgrace.unchanged" (dict "new" "object.metadata" "old" "oldObject.metadata" "except" (list "managedFields")) | nindent 8 }}
    - message: pastgrace may change only its own condition in a pod's status
      reason: Forbidden
      expression: |-
        {{- include "pastgrace.unchanged" (dict "new" "object.status" "old" "oldObject.status" "except" (list "conditions")) | nindent 8 }}
    - message: pastgrace may change only the condition pastgrace/TerminationBlocked
      reason: Forbidden
      expression: >-
        object.status.?conditions.orValue([]).filter(c, c.type != 'pastgrace/TerminationBlocked') ==
        oldObject.status.?conditions.orValue([]).filter(c, c.type != 'pastgrace/TerminationBlocked')
---
{{ include "pastgrace.policyBinding" (list . "condition") }}
{{- end }}
