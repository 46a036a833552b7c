{{- if .Values.admissionPolicy.enabled }}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  {{- include "pastgrace.policyMetadata" (list . "events") | nindent 2 }}
spec:
  matchConstraints:
    # The agent has no right to write core Events, so the cluster's need not be converted and matched.
    matchPolicy: Exact
    resourceRules:
      - apiGroups: [events.k8s.io]
        apiVersions: [v1]
        resources: [events]
        operations: [CREATE, UPDATE]
  {{- include "pastgrace.policyCommon" . | nindent 2 }}
    # The field holds 128 bytes, and a node's name can be longer.
    - name: instance
      expression: "size(variables.node) > 128 ? variables.node.substring(0, 128) : variables.node"
  validations:
    # An update cannot change these fields, so this also protects the Events of others.
    - message: pastgrace may write only Events reported by pastgrace/agent on the node that its token is bound to
      reason: Forbidden
      expression: >-
        variables.node != '' &&
        object.?reportingController.orValue('') == 'pastgrace/agent' &&
        object.?reportingInstance.orValue('') == variables.instance
    - message: pastgrace may write only Warnings, and the Event that says that a deleted pod's containers have stopped
      reason: Forbidden
      expression: object.?type.orValue('') == 'Warning' || object.?reason.orValue('') == 'ContainersStopped'
    # Without dyn, the type checker of Kubernetes 1.30 fails on a field called namespace.
    - message: pastgrace may write Events only about a pod, in its namespace, or about its own Node, in kube-system
      reason: Forbidden
      expression: >-
        object.regarding.?kind.orValue('') == 'Pod' ?
        dyn(object.regarding).?namespace.orValue('') == request.namespace :
        object.regarding.?kind.orValue('') == 'Node' &&
        object.regarding.?name.orValue('') == variables.node && request.namespace == 'kube-system'
    # Either could block the deletion of something else.
    - message: pastgrace may not give an Event a finalizer or an owner
      reason: Forbidden
      expression: "!has(object.metadata.finalizers) && !has(object.metadata.ownerReferences)"
    - message: pastgrace may change only the series of an Event
      reason: Forbidden
      expression: |-
        request.operation == 'CREATE' ||
        {{- include "pastgrace.unchanged" (dict "new" "object" "old" "oldObject" "except" (list "metadata" "series")) | nindent 8 }} &&
        {{- include "pastgrace.unchanged" (dict "new" "object.metadata" "old" "oldObject.metadata" "except" (list "managedFields")) | nindent 8 }}
---
{{ include "pastgrace.policyBinding" (list . "events") }}
{{- end }}
