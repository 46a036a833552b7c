{{- if .Values.openshift.createSCC }}
# Allows only what daemonset.yaml requests.
apiVersion: security.openshift.io/v1
kind: SecurityContextConstraints
metadata:
  name: {{ include "pastgrace.fullname" . }}
  labels:
    {{- include "pastgrace.labels" . | nindent 4 }}
users:
  - {{ include "pastgrace.username" . }}
allowHostPID: true
allowHostNetwork: true
# On the host's network every container port counts as a host port.
allowHostPorts: true
allowHostIPC: false
allowHostDirVolumePlugin: false
allowPrivilegedContainer: false
allowPrivilegeEscalation: false
readOnlyRootFilesystem: true
requiredDropCapabilities: [ALL]
allowedCapabilities: [SYS_PTRACE, SYS_CHROOT, DAC_READ_SEARCH]
seccompProfiles: [runtime/default]
runAsUser:
  type: RunAsAny
seLinuxContext:
  type: RunAsAny
fsGroup:
  type: RunAsAny
supplementalGroups:
  type: RunAsAny
# The token, and what a proxy sidecar needs.
volumes: [projected, secret, configMap]
{{- end }}
