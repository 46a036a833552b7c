{{- if and (.Values.watcher).enabled .Values.rbac.create }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- include "pastgrace.watcher.metadata" . | nindent 2 }}
# No wildcard, since that would include Secrets. A kind that is not here is not watched.
rules:
  # To see what is being deleted, and which nodes have an agent.
  - apiGroups: [""]
    resources: [namespaces, nodes, persistentvolumeclaims, persistentvolumes, pods, services]
    verbs: [get, list, watch]
  - apiGroups: [apps]
    resources: [daemonsets, deployments, replicasets, statefulsets]
    verbs: [get, list, watch]
  - apiGroups: [batch]
    resources: [cronjobs, jobs]
    verbs: [get, list, watch]
  - apiGroups: [networking.k8s.io]
    resources: [ingresses]
    verbs: [get, list, watch]
  - apiGroups: [storage.k8s.io]
    resources: [volumeattachments]
    verbs: [get, list, watch]
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    verbs: [get, list, watch]
  - apiGroups: [pastgrace.github.io]
    resources: [nodereports]
    verbs: [get, list, watch]
  # To follow something that is stuck to its root cause.
  - apiGroups: [""]
    resources: [events]
    verbs: [list]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, list]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterrolebindings, clusterroles, rolebindings, roles]
    verbs: [get, list]
  - apiGroups: [autoscaling]
    resources: [horizontalpodautoscalers]
    verbs: [get, list]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [get, list]
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingadmissionpolicies, validatingwebhookconfigurations]
    verbs: [get, list]
  - apiGroups: [apiregistration.k8s.io]
    resources: [apiservices]
    verbs: [get, list]
  - apiGroups: [discovery.k8s.io]
    resources: [endpointslices]
    verbs: [get, list]
  - apiGroups: [storage.k8s.io]
    resources: [csinodes]
    verbs: [get, list]
  {{- range .Values.watcher.extraResources }}
  - apiGroups: [{{ quote .apiGroup }}]
    resources: {{ toJson .resources }}
    verbs: [get, list, watch]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "pastgrace.watcher.metadata" . | nindent 2 }}
  namespace: {{ .Release.Namespace }}
rules:
  # Its only write.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [{{ include "pastgrace.watcher.fullname" . }}]
    verbs: [update]
{{- range $role := list "ClusterRole" "Role" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $role }}Binding
metadata:
  {{- include "pastgrace.watcher.metadata" $ | nindent 2 }}
  {{- if eq $role "Role" }}
  namespace: {{ $.Release.Namespace }}
  {{- end }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ $role }}
  name: {{ include "pastgrace.watcher.fullname" $ }}
subjects:
  - kind: ServiceAccount
    name: {{ include "pastgrace.watcher.fullname" $ }}
    namespace: {{ $.Release.Namespace }}
{{- end }}
{{- end }}
