{{- if .Values.rbac.create }}
# For people who run kubectl pastgrace. The chart does not bind it.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "pastgrace.fullname" . }}-triage
  labels:
    {{- include "pastgrace.labels" . | nindent 4 }}
rules:
  # To read the agents' findings, and with --fresh to request a refresh. Patching a report cannot change its status.
  - apiGroups: [pastgrace.github.io]
    resources: [nodereports]
    verbs: [get, list, watch, patch]
  # To find stuck objects and their Events.
  - apiGroups: [""]
    resources: [events, namespaces, nodes, pods]
    verbs: [get, list]
  # To tell whether a node is unreachable.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, list]
  # To tell whether a replacement waits for a pod, why a node has no agent, and in what state a finalizer's owner is.
  - apiGroups: [apps]
    resources: [daemonsets, deployments, replicasets, statefulsets]
    verbs: [get, list]
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [get, list]
  # To find a finalizer's owner by what it may update.
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterrolebindings, clusterroles, rolebindings, roles]
    verbs: [get, list]
  # To tell what blocks a drain. The role has no right to evict, so the plugin sends no dry runs with it.
  - apiGroups: [autoscaling]
    resources: [horizontalpodautoscalers]
    verbs: [get, list]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [get, list]
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingadmissionpolicies]
    verbs: [get, list]
  # To follow a stuck namespace to a dead webhook or API service. Listing the namespace's
  # own content is left to the user's other roles, since that would include Secrets.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    verbs: [get, list]
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    verbs: [get, list]
  - apiGroups: [apiregistration.k8s.io]
    resources: [apiservices]
    verbs: [get, list]
  - apiGroups: [""]
    resources: [services]
    verbs: [get, list]
  - apiGroups: [discovery.k8s.io]
    resources: [endpointslices]
    verbs: [get, list]
  # To follow a PersistentVolumeClaim or PersistentVolume to its pods, its attachments and its driver.
  - apiGroups: [""]
    resources: [persistentvolumeclaims, persistentvolumes]
    verbs: [get, list]
  - apiGroups: [storage.k8s.io]
    resources: [csinodes, volumeattachments]
    verbs: [get, list]
  # To tell whether one of Kubernetes' own finalizers still protects something.
  - apiGroups: [resource.k8s.io]
    resources: [resourceclaims]
    verbs: [get, list]
  - apiGroups: [storage.k8s.io]
    resources: [volumeattributesclasses]
    verbs: [get, list]
  - apiGroups: [networking.k8s.io]
    resources: [ingresses, ipaddresses, servicecidrs]
    verbs: [get, list]
{{- end }}
