{{- /* A template, because Helm installs crds/ once and never upgrades it. After --reuse-values, the value may be missing. */}}
{{- if dig "crd" "create" true .Values.AsMap }}
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: nodereports.pastgrace.github.io
  labels:
    {{- include "pastgrace.labels" . | nindent 4 }}
{{ regexReplaceAll "^#.*\n" (.Files.Get "files/nodereports.yaml") "" }}
{{- end }}
