{{- define "pastgrace.name" -}}
{{ .Values.nameOverride | default .Chart.Name }}
{{- end }}

{{- define "pastgrace.fullname" -}}
{{- $name := include "pastgrace.name" . }}
{{- $derived := ternary .Release.Name (printf "%s-%s" .Release.Name $name) (contains $name .Release.Name) }}
{{- .Values.fullnameOverride | default $derived | trunc 63 | trimSuffix "-" }}
{{- end }}

{{- define "pastgrace.selectorLabels" -}}
app.kubernetes.io/name: {{ include "pastgrace.name" . | quote }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{/* Takes the root context and an object's extra labels. The selector's labels cannot be overridden. */}}
{{- define "pastgrace.labelsWith" -}}
{{- $root := index . 0 }}
{{- $selector := include "pastgrace.selectorLabels" $root | fromYaml }}
{{- $release := dict
  "app.kubernetes.io/version" $root.Chart.AppVersion
  "app.kubernetes.io/managed-by" $root.Release.Service
  "helm.sh/chart" (printf "%s-%s" $root.Chart.Name $root.Chart.Version | replace "+" "_") }}
{{- merge $selector (index . 1) $root.Values.commonLabels $release | toYaml }}
{{- end }}

{{- define "pastgrace.labels" -}}
{{ include "pastgrace.labelsWith" (list . dict) }}
{{- end }}

{{- define "pastgrace.serviceAccountName" -}}
{{- if .Values.serviceAccount.create }}
{{- .Values.serviceAccount.name | default (include "pastgrace.fullname" .) }}
{{- else }}
{{- required "serviceAccount.name is required when serviceAccount.create is false" .Values.serviceAccount.name }}
{{- end }}
{{- end }}

{{/* The agents' username in the API server. */}}
{{- define "pastgrace.username" -}}
system:serviceaccount:{{ .Release.Namespace }}:{{ include "pastgrace.serviceAccountName" . }}
{{- end }}

{{- define "pastgrace.image" -}}
{{- with .Values.image }}
{{- if .digest }}{{ .repository }}@{{ .digest }}{{ else }}{{ .repository }}:{{ .tag | default $.Chart.AppVersion }}{{ end }}
{{- end }}
{{- end }}

{{/* The brackets work for both IPv4 and IPv6. */}}
{{- define "pastgrace.listenAddress" -}}
{{ get (dict "all" "" "node" "[$(NODE_IP)]" "loopback" "127.0.0.1") .Values.metrics.bind }}:{{ .Values.metrics.port }}
{{- end }}

{{/* Takes the root context and a path. Timeouts are long because unhealthy nodes are slow. */}}
{{- define "pastgrace.probe" -}}
httpGet:
  {{- if eq (index . 0).Values.metrics.bind "loopback" }}
  host: 127.0.0.1
  {{- end }}
  path: {{ index . 1 }}
  port: metrics
timeoutSeconds: 10
{{- end }}

{{- define "pastgrace.watcher.fullname" -}}
{{ include "pastgrace.fullname" . | trunc 55 | trimSuffix "-" }}-watcher
{{- end }}

{{/* The name must differ from the agents', or their DaemonSet would select these pods too. */}}
{{- define "pastgrace.watcher.selectorLabels" -}}
app.kubernetes.io/name: {{ printf "%s-watcher" (include "pastgrace.name" . | trunc 55) | quote }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{/* Takes the root context and an object's extra labels. */}}
{{- define "pastgrace.watcher.labelsWith" -}}
{{- merge (include "pastgrace.watcher.selectorLabels" (index . 0) | fromYaml) (include "pastgrace.labelsWith" . | fromYaml) | toYaml }}
{{- end }}

{{- define "pastgrace.watcher.metadata" -}}
name: {{ include "pastgrace.watcher.fullname" . }}
labels:
  {{- include "pastgrace.watcher.labelsWith" (list . dict) | nindent 2 }}
{{- end }}

{{/* Turns a Prometheus duration into seconds, which PromQL before 3.0 cannot. */}}
{{- define "pastgrace.seconds" -}}
{{- $total := 0 }}
{{- range $unit, $seconds := dict "d" 86400 "h" 3600 "m" 60 "s" 1 }}
{{- $total = regexFind (printf "[0-9]+%s" $unit) $ | trimSuffix $unit | atoi | mul $seconds | add $total }}
{{- end }}
{{- $total }}
{{- end }}
