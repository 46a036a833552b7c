{{- if (.Values.watcher).enabled }}
{{- /* An upgrade with --reuse-values gets no new defaults, so the important ones are repeated here. */}}
{{- $watcher := .Values.watcher }}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "pastgrace.watcher.metadata" . | nindent 2 }}
  namespace: {{ .Release.Namespace }}
automountServiceAccountToken: false
---
# For leader election. The chart creates it, so that the replicas need no permission to create Leases.
apiVersion: coordination.k8s.io/v1
kind: Lease
metadata:
  {{- include "pastgrace.watcher.metadata" . | nindent 2 }}
  namespace: {{ .Release.Namespace }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "pastgrace.watcher.metadata" . | nindent 2 }}
  namespace: {{ .Release.Namespace }}
spec:
  replicas: {{ dig "replicas" 2 $watcher }}
  selector:
    matchLabels:
      {{- include "pastgrace.watcher.selectorLabels" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "pastgrace.watcher.labelsWith" (list . .Values.podLabels) | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ include "pastgrace.watcher.fullname" . }}
      automountServiceAccountToken: true
      enableServiceLinks: false
      # It reports unreachable nodes, so its replicas must be on different nodes.
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "pastgrace.watcher.selectorLabels" . | nindent 14 }}
      {{- $placement := merge (pick $watcher "priorityClassName" "nodeSelector" "affinity" "tolerations") (pick .Values "imagePullSecrets") }}
      {{- range $field, $value := $placement }}
      {{- if $value }}
      {{- dict $field $value | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
      containers:
        - name: watcher
          image: {{ include "pastgrace.image" . }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          command: [/pastgrace-watcher]
          args:
            - --lease={{ .Release.Namespace }}/{{ include "pastgrace.watcher.fullname" . }}
            - --log-format={{ .Values.log.format }}
            {{- with .Values.stuckAfter }}
            - --stuck-after={{ . }}
            {{- end }}
            {{- range $watcher.extraArgs }}
            - {{ quote . }}
            {{- end }}
          {{- if .Values.apiServer.host }}
          env:
            - name: KUBERNETES_SERVICE_HOST
              value: {{ quote .Values.apiServer.host }}
            - name: KUBERNETES_SERVICE_PORT
              value: {{ quote .Values.apiServer.port }}
          {{- end }}
          ports:
            - name: metrics
              containerPort: 9757
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 10
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            timeoutSeconds: 10
          {{- with $watcher.resources }}
          resources:
            {{- toYaml . | nindent 12 }}
          {{- end }}
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext:
            runAsNonRoot: true
            {{- if not (or .Values.openshift.createSCC (.Capabilities.APIVersions.Has "security.openshift.io/v1")) }}
            # OpenShift chooses the user itself.
            runAsUser: 65532
            {{- end }}
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
            seccompProfile:
              type: RuntimeDefault
{{- if .Values.podMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: {{ include "pastgrace.watcher.fullname" . }}
  namespace: {{ .Release.Namespace }}
  labels:
    {{- include "pastgrace.watcher.labelsWith" (list . .Values.podMonitor.labels) | nindent 4 }}
spec:
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels:
      {{- include "pastgrace.watcher.selectorLabels" . | nindent 6 }}
  podMetricsEndpoints:
    {{- $shared := pick .Values.podMonitor.endpoint "interval" "scrapeTimeout" "relabelings" "metricRelabelings" }}
    {{- merge (dict "port" "metrics" "honorLabels" true) $shared | list | toYaml | nindent 4 }}
{{- end }}
{{- end }}
