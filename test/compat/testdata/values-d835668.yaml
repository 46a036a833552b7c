image:
  # Where you pushed the image from `make dist`.
  repository: pastgrace
  # Defaults to the chart's appVersion.
  tag: ""
  # sha256:..., which wins over the tag.
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

nameOverride: ""
fullnameOverride: ""
commonLabels: {}
podLabels: {}
podAnnotations: {}

# Diagnose, log and export metrics only. The rights to write are not granted.
dryRun: false
# How long a deletion may stand still before it is reported. Empty means the agent's default, 30s.
stuckAfter: ""
log:
  # json or text.
  format: json
  verbosity: 0
# More flags for `pastgrace agent`, such as --cri-endpoint.
extraArgs: []
env: []

# The agent reaches the API server through the `kubernetes` Service, which needs a working
# kube-proxy. Give the address that the kubelets use and it shares only their faults.
apiServer:
  host: ""
  port: 443

# Metrics and health checks, on the node's own network.
metrics:
  # all: every address of the node. node: its primary address. loopback: for a proxy sidecar.
  bind: all
  port: 9757

serviceAccount:
  create: true
  # Defaults to the release's full name. Required when create is false.
  name: ""
  annotations: {}
rbac:
  create: true
# The CustomResourceDefinition of NodeReports. Only one release in a cluster can own it.
crd:
  create: true
# Holds each agent to its own condition, its own node's pods and report, and its own Events.
admissionPolicy:
  enabled: true

# The default AppArmor profile and SELinux type of a container both deny /proc/1/root.
# A node ignores the setting of a module that it does not run.
appArmorProfile:
  # Unconfined, RuntimeDefault, or Localhost together with localhostProfile.
  type: Unconfined
# Empty leaves the choice to the runtime.
seLinuxType: spc_t
# Replaces the agent's whole security context, the two settings above included.
# The default is in templates/daemonset.yaml, with the reason for each line.
securityContext: {}
openshift:
  # Create SecurityContextConstraints that admit this pod, for its ServiceAccount alone.
  createSCC: false
gke:
  # Create the ResourceQuota without which GKE refuses a system priority class outside kube-system. Helm does so by
  # itself when it talks to a GKE cluster; set this for `helm template`.
  createQuota: false

resources:
  requests:
    cpu: 5m
    memory: 40Mi
  # No CPU limit: a throttled agent would take its own delay for the runtime's.
  limits:
    memory: 128Mi
nodeSelector:
  kubernetes.io/os: linux
affinity: {}
# Tainted nodes are where pods get stuck.
tolerations:
  - operator: Exists
priorityClassName: system-node-critical
updateStrategy:
  # RollingUpdate or OnDelete.
  type: RollingUpdate
  rollingUpdate:
    maxUnavailable: 10%

# For a proxy in front of the metrics.
extraContainers: []
extraVolumes: []

# A Deployment for what no agent can say: pods of silent nodes, nodes without an agent, stuck namespaces and other objects.
watcher:
  enabled: false
  # One leads, and the others stand by.
  replicas: 2
  # More kinds to watch, such as {apiGroup: kafka.strimzi.io, resources: ["*"]}.
  extraResources: []
  extraArgs: []
  resources:
    requests:
      cpu: 20m
      memory: 96Mi
    limits:
      memory: 512Mi
  nodeSelector:
    kubernetes.io/os: linux
  affinity: {}
  tolerations: []
  priorityClassName: ""

# Needs the Prometheus Operator.
podMonitor:
  enabled: false
  labels: {}
  # Merged into the PodMonitor's one endpoint: interval, port, scheme, tlsConfig, relabelings...
  endpoint: {}

# Needs the Prometheus Operator.
prometheusRule:
  enabled: false
  labels: {}
alerts:
  # The label that tells clusters apart in a shared Prometheus. It need not exist.
  clusterLabel: cluster
  # Where you serve docs/runbook.md. The alert on stuck pods then links to its reason.
  runbookURL: ""
  podsStuck:
    enabled: true
    severity: warning
    for: 5m
    # Rides out a restart of the agent.
    keepFiringFor: 2m
  # The next four count `for` from when the deletion became stuck, so no change of its cause starts the clock again.
  workloadStuck:
    enabled: true
    severity: warning
    for: 5m
    keepFiringFor: 2m
  # One culprit holds pods on several nodes. It comes a minute early, so that it can inhibit the two above.
  sharedCause:
    enabled: true
    severity: warning
    for: 4m
    keepFiringFor: 2m
  # These two need the watcher.
  namespaceStuck:
    enabled: true
    severity: warning
    for: 15m
    keepFiringFor: 2m
  objectsStuck:
    enabled: true
    severity: warning
    for: 30m
    keepFiringFor: 2m
  containersOutlivePod:
    enabled: true
    severity: critical
    for: 1m
  volumeAtRisk:
    enabled: true
    severity: critical
    for: 1m
  agentMissing:
    enabled: true
    severity: warning
    for: 10m
  watcherStale:
    enabled: true
    severity: warning
    for: 10m
  # Needs kube-state-metrics.
  agentSilent:
    enabled: true
    severity: warning
    for: 10m
  agentBlind:
    enabled: true
    severity: warning
    for: 30m
  writesFailing:
    enabled: true
    severity: warning
    for: 15m

# The Grafana dashboard, as a ConfigMap for Grafana's sidecar to load.
dashboard:
  enabled: false
  labels:
    grafana_dashboard: "1"
  annotations: {}
