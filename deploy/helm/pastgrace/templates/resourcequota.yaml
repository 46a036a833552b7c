{{- $onGKE := contains "-gke." .Capabilities.KubeVersion.Version }}
{{- $reserved := and (hasPrefix "system-" (.Values.priorityClassName | default "")) (ne .Release.Namespace "kube-system") }}
{{- if and $reserved (or $onGKE (.Values.gke).createQuota) }}
# Outside kube-system, GKE admits a pod of a system priority class only where a quota names that class.
apiVersion: v1
kind: ResourceQuota
metadata:
  name: {{ include "pastgrace.fullname" . }}
  namespace: {{ .Release.Namespace }}
  labels:
    {{- include "pastgrace.labels" . | nindent 4 }}
spec:
  hard:
    pods: 1M
  scopeSelector:
    matchExpressions:
      - scopeName: PriorityClass
        operator: In
        values: [{{ .Values.priorityClassName }}]
{{- end }}
