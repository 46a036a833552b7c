{{- if .Values.serviceAccount.create }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ include "pastgrace.serviceAccountName" . }}
  namespace: {{ .Release.Namespace }}
  labels:
    {{- include "pastgrace.labels" . | nindent 4 }}
  {{- with .Values.serviceAccount.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
# Only a pod that asks for the token gets it.
automountServiceAccountToken: false
{{- end }}
