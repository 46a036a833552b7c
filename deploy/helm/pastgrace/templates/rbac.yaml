{{- if .Values.rbac.create }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "pastgrace.fullname" . }}
  labels:
    {{- include "pastgrace.labels" . | nindent 4 }}
rules:
  # To follow the pods of its node. RBAC cannot select a node, so this reads every pod's spec.
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, list, watch]
  # To read what the kubelet reported about a stuck pod.
  - apiGroups: [""]
    resources: [events]
    verbs: [list]
  # To read the conditions and the pod CIDRs of its Node.
  - apiGroups: [""]
    resources: [nodes]
    verbs: [get]
  # To locate a stuck pod's volume on the node, after the kubelet has unmounted it.
  - apiGroups: [""]
    resources: [persistentvolumeclaims, persistentvolumes]
    verbs: [get]
  # To see a refresh request in its node's report.
  - apiGroups: [pastgrace.github.io]
    resources: [nodereports]
    verbs: [get, list, watch]
  {{- if not .Values.dryRun }}
  # To set its condition. This grants much more, so the admission policy restricts it.
  - apiGroups: [""]
    resources: [pods/status]
    verbs: [patch]
  # To create its Events, and to renew them before they expire.
  - apiGroups: [events.k8s.io]
    resources: [events]
    verbs: [create, patch]
  # To create and write its node's report. The admission policy denies writes to other nodes' reports.
  - apiGroups: [pastgrace.github.io]
    resources: [nodereports]
    verbs: [create]
  - apiGroups: [pastgrace.github.io]
    resources: [nodereports/status]
    verbs: [patch, update]
  {{- if (.Values.nodeCondition).enabled }}
  # To set its Node condition. The admission policy denies any other change, and any other node.
  - apiGroups: [""]
    resources: [nodes/status]
    verbs: [patch]
  {{- end }}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ include "pastgrace.fullname" . }}
  labels:
    {{- include "pastgrace.labels" . | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: {{ include "pastgrace.fullname" . }}
subjects:
  # The ServiceAccount's username, as in the admission policy. A tool that moves or renames the account rewrites neither, so
  # the account cannot keep these permissions and escape the policy.
  - apiGroup: rbac.authorization.k8s.io
    kind: User
    name: {{ include "pastgrace.username" . }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ include "pastgrace.fullname" . }}
  namespace: kube-node-lease
  labels:
    {{- include "pastgrace.labels" . | nindent 4 }}
rules:
  # To tell from its heartbeat whether the kubelet still reaches the API server.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ include "pastgrace.fullname" . }}
  namespace: kube-node-lease
  labels:
    {{- include "pastgrace.labels" . | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: {{ include "pastgrace.fullname" . }}
subjects:
  - kind: ServiceAccount
    name: {{ include "pastgrace.serviceAccountName" . }}
    namespace: {{ .Release.Namespace }}
{{- end }}
