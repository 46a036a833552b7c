image:
  # Where you pushed the image from `make dist`.
  repository: pastgrace
  # Defaults to the chart's appVersion.
  tag: ""
  # sha256:..., which takes precedence over the tag.
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

nameOverride: ""
fullnameOverride: ""
commonLabels: {}
podLabels: {}
podAnnotations: {}

# Diagnose, log and export metrics only. No write permissions are granted.
dryRun: false
# How long a deletion may make no progress before it is reported. Empty means the agent's default, 30s.
stuckAfter: ""
# Keep the Node condition PodTeardownBlocked, for tools that reboot or replace nodes. See docs/node-repair.md.
nodeCondition:
  enabled: false
log:
  # json or text.
  format: json
  verbosity: 0
# More flags for `pastgrace agent`, such as --cri-endpoint.
extraArgs: []
env: []

# The agent reaches the API server through the `kubernetes` Service, which needs a working
# kube-proxy. Set the address that the kubelets use to remove that dependency.
apiServer:
  host: ""
  port: 443

# Metrics and health checks, on the node's own network.
metrics:
  # all: every address of the node. node: its primary address. loopback: for a proxy sidecar.
  bind: all
  port: 9757
  # CIDRs that may read /metrics, besides loopback, private and 100.64.0.0/10 addresses and the node's own pod CIDRs.
  # Add your scraper's if its address is public, as in many IPv6 clusters.
  allowFrom: []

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
# Restricts each agent to its own condition, its own node's pods and report, and its own Events.
admissionPolicy:
  enabled: true

# The default AppArmor profile and SELinux type of a container both deny /proc/1/root.
# A node ignores the setting of a module that it does not run.
appArmorProfile:
  # Unconfined, RuntimeDefault, or Localhost together with localhostProfile.
  type: Unconfined
# Empty uses the runtime's default.
seLinuxType: spc_t
# Replaces the agent's whole security context, including the two settings above.
# The default is in templates/daemonset.yaml, with the reason for each line.
securityContext: {}
openshift:
  # Create SecurityContextConstraints that allow this pod, for its ServiceAccount only.
  createSCC: false
gke:
  # Create the ResourceQuota that GKE requires for a system priority class outside kube-system. Helm creates it
  # automatically on a GKE cluster; set this for `helm template`.
  createQuota: false

resources:
  requests:
    cpu: 5m
    memory: 48Mi
  # No CPU limit: a throttled agent would mistake its own delay for a slow runtime.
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

# A Deployment that reports what agents cannot: pods on unreachable nodes, nodes without an agent, and other stuck objects.
watcher:
  enabled: false
  # One replica is the leader, and the others are on standby.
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
  # The label that identifies the cluster in a shared Prometheus. It does not have to exist.
  clusterLabel: cluster
  # Where you serve docs/runbook.md. The alert on stuck pods then links to its reason.
  runbookURL: ""
  podsStuck:
    enabled: true
    severity: warning
    for: 5m
    # Keeps the alert firing while the agent restarts.
    keepFiringFor: 2m
  # The next four count `for` from when the deletion became stuck, so a change of cause does not reset them.
  workloadStuck:
    enabled: true
    severity: warning
    for: 5m
    keepFiringFor: 2m
  # One culprit blocks pods on several nodes. It fires a minute earlier, so that it can inhibit the two above.
  sharedCause:
    enabled: true
    severity: warning
    for: 4m
    keepFiringFor: 2m
  # These three need the watcher.
  drainStalled:
    enabled: true
    severity: warning
    for: 30m
    keepFiringFor: 5m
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
  watcherBlind:
    enabled: true
    severity: warning
    for: 15m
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
