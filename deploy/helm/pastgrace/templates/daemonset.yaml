apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: {{ include "pastgrace.fullname" . }}
  namespace: {{ .Release.Namespace }}
  labels:
    {{- include "pastgrace.labels" . | nindent 4 }}
spec:
  selector:
    matchLabels:
      {{- include "pastgrace.selectorLabels" . | nindent 6 }}
  updateStrategy:
    type: {{ .Values.updateStrategy.type }}
    {{- if eq .Values.updateStrategy.type "RollingUpdate" }}
    rollingUpdate:
      {{- toYaml .Values.updateStrategy.rollingUpdate | nindent 6 }}
    {{- end }}
  template:
    metadata:
      labels:
        {{- include "pastgrace.labelsWith" (list . .Values.podLabels) | nindent 8 }}
      annotations:
        {{- merge (dict) .Values.podAnnotations (dict "kubectl.kubernetes.io/default-container" "agent") | toYaml | nindent 8 }}
    spec:
      serviceAccountName: {{ include "pastgrace.serviceAccountName" . }}
      # The token names this pod's node, which the admission policy relies on.
      automountServiceAccountToken: true
      # To see the node's processes, and its files and sockets through /proc/1/root.
      # That includes the CRI socket, which is root on the node.
      hostPID: true
      # To start while the CNI plugin is broken.
      hostNetwork: true
      # The node's resolver, since cluster DNS may be down.
      dnsPolicy: Default
      enableServiceLinks: false
      {{- range $field, $value := pick .Values "priorityClassName" "nodeSelector" "affinity" "tolerations" "imagePullSecrets" }}
      {{- if $value }}
      {{- dict $field $value | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
      containers:
        - name: agent
          image: {{ include "pastgrace.image" . }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          command: [/pastgrace]
          args:
            - agent
            - --listen-address={{ include "pastgrace.listenAddress" . }}
            {{- with .Values.metrics.allowFrom }}
            - {{ print "--metrics-allow-from=" (join "," .) | quote }}
            {{- end }}
            - --log-format={{ .Values.log.format }}
            {{- with .Values.log.verbosity }}
            - -v={{ . }}
            {{- end }}
            {{- with .Values.stuckAfter }}
            - --stuck-after={{ . }}
            {{- end }}
            {{- if .Values.dryRun }}
            - --dry-run
            {{- end }}
            {{- if (.Values.nodeCondition).enabled }}
            - --node-condition
            {{- end }}
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          env:
            - name: NODE_NAME
              valueFrom:
                fieldRef:
                  fieldPath: spec.nodeName
            {{- if eq .Values.metrics.bind "node" }}
            - name: NODE_IP
              valueFrom:
                fieldRef:
                  fieldPath: status.hostIP
            {{- end }}
            {{- if .Values.apiServer.host }}
            - name: KUBERNETES_SERVICE_HOST
              value: {{ quote .Values.apiServer.host }}
            - name: KUBERNETES_SERVICE_PORT
              value: {{ quote .Values.apiServer.port }}
            {{- end }}
            {{- with .Values.env }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          ports:
            - name: metrics
              containerPort: {{ .Values.metrics.port }}
          # Both probes check only that the agent's loop is running, so an unhealthy runtime or API server neither restarts
          # the agent nor blocks a rollout. There is no readiness probe: it would repeat this check, and use a third of an
          # idle agent's CPU.
          startupProbe:
            {{- include "pastgrace.probe" (list . "/readyz") | nindent 12 }}
            periodSeconds: 5
            failureThreshold: 60
          livenessProbe:
            {{- include "pastgrace.probe" (list . "/healthz") | nindent 12 }}
            periodSeconds: 60
            failureThreshold: 4
          resources:
            {{- toYaml .Values.resources | nindent 12 }}
          # Shows why the agent exited, such as a port in use, in `kubectl describe`.
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext:
            {{- if .Values.securityContext }}
            {{- toYaml .Values.securityContext | nindent 12 }}
            {{- else }}
            # The CRI socket and systemd's private socket accept only root.
            runAsUser: 0
            runAsGroup: 0
            privileged: false
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
              add:
                # To enter /proc/1/root, and to read where another process is blocked.
                - SYS_PTRACE
                # To run the node's own journalctl, which matches its journal's format.
                - SYS_CHROOT
                # To read directories that belong to other users.
                - DAC_READ_SEARCH
            seccompProfile:
              type: RuntimeDefault
            # The runtime's default profile denies /proc/1/root.
            appArmorProfile:
              {{- toYaml .Values.appArmorProfile | nindent 14 }}
            {{- with .Values.seLinuxType }}
            # So does the default SELinux type of a container.
            seLinuxOptions:
              type: {{ . }}
            {{- end }}
            {{- end }}
        {{- with .Values.extraContainers }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      {{- with .Values.extraVolumes }}
      volumes:
        {{- toYaml . | nindent 8 }}
      {{- end }}
