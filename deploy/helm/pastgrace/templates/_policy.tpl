{{/* What the admission policies share: whom they apply to, and which node is asking. */}}
{{- define "pastgrace.policyCommon" -}}
failurePolicy: Fail
# The policy ignores requests from all other users.
matchConditions:
  - name: is-agent
    expression: request.userInfo.username == '{{ include "pastgrace.username" . }}'
variables:
  # The API server puts the node's name in the token of a pod that runs there.
  - name: node
    expression: request.userInfo.?extra[?'authentication.kubernetes.io/node-name'].orValue([''])[0]
{{- end }}

{{/*
A CEL expression: whether .new and .old agree in all fields but .except.
It walks the fields instead of naming them, and so covers those of later Kubernetes releases.
*/}}
{{- define "pastgrace.unchanged" -}}
[dyn({{ .new }}), dyn({{ .old }})].all(side, side.all(field,
  field in {{ toJson .except }} ||
  dyn({{ .new }})[?field] == dyn({{ .old }})[?field]))
{{- end }}

{{/* Takes the root context and the suffix of a policy's name. */}}
{{- define "pastgrace.policyMetadata" -}}
name: {{ include "pastgrace.fullname" (index . 0) }}-{{ index . 1 }}
labels:
  {{- include "pastgrace.labels" (index . 0) | nindent 2 }}
{{- end }}

{{/* Takes the root context and the suffix of a policy's name. */}}
{{- define "pastgrace.policyBinding" -}}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  {{- include "pastgrace.policyMetadata" . | nindent 2 }}
spec:
  policyName: {{ (include "pastgrace.policyMetadata" . | fromYaml).name }}
  validationActions: [Deny]
{{- end }}
