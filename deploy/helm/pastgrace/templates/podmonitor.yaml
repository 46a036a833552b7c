{{- if .Values.podMonitor.enabled }}
{{- $endpoint := mergeOverwrite (dict "port" "metrics" "honorLabels" true) .Values.podMonitor.endpoint }}
{{- if and (eq .Values.metrics.bind "loopback") (eq $endpoint.port "metrics") }}
{{- fail "podMonitor.endpoint.port must name the port of a proxy sidecar when metrics.bind is loopback" }}
{{- end }}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: {{ include "pastgrace.fullname" . }}
  namespace: {{ .Release.Namespace }}
  labels:
    {{- include "pastgrace.labelsWith" (list . .Values.podMonitor.labels) | nindent 4 }}
spec:
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels:
      {{- include "pastgrace.selectorLabels" . | nindent 6 }}
  # With honorLabels, `namespace` and `pod` name the stuck pod and not the agent's.
  podMetricsEndpoints:
    {{- list $endpoint | toYaml | nindent 4 }}
{{- end }}
