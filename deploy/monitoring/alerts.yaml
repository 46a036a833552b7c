# Generated from deploy/helm/pastgrace by "make generate-deploy". Do not edit.
# Clusters share pod names, and some scrapers overwrite `namespace` and `pod`, so the rules join on `uid`.
groups:
  - name: pastgrace
    rules:
      - alert: PastgracePodsStuck
        expr: max by (cluster, node, blocker, reason) (pastgrace_stuck_pods) > 0
        for: 5m
        keep_firing_for: 2m
        labels:
          severity: "warning"
        annotations:
          summary: Pods are stuck terminating.
          description: '{{ $value }} pod(s) on {{ $labels.node }} cannot finish terminating: {{ $labels.reason }}. "kubectl pastgrace -A" names the culprit and says whether a force delete is safe.'
          runbook: "docs/runbook.md#{{ $labels.reason | toLower }}"
      # When a node dies with its agent, only kube-state-metrics still shows its pods.
      - alert: PastgraceAgentSilent
        expr: |
          count by (cluster, node) (
            group by (cluster, node, uid) (kube_pod_info{node!=""})
            and on (cluster, uid) (kube_pod_deletion_timestamp < time())
          )
          unless on (cluster, node) (
            pastgrace_source_success{source="apiserver"} == 1 or pastgrace_stuck_pods > 0
          )
        for: 10m
        labels:
          severity: "warning"
        annotations:
          summary: Pods are past their deletion deadline, and no agent report is available.
          description: '{{ $value }} pod(s) on {{ $labels.node }} are past their deletion deadline, and its agent is not scraped or cannot watch them. Their processes may still be running: check the node before any force delete.'
          runbook: docs/monitoring.md#pastgraceagentsilent
      - alert: PastgraceAgentBlind
        expr: max by (cluster, node, source) (pastgrace_source_success) == 0
        for: 30m
        labels:
          severity: "warning"
        annotations:
          summary: An agent cannot read one of its sources.
          description: 'The agent on {{ $labels.node }} cannot read {{ $labels.source }}, so it may fail to explain a stuck pod. Run "pastgrace doctor" there.'
          runbook: docs/monitoring.md#pastgraceagentblind
      - alert: PastgraceWritesFailing
        expr: max by (cluster, node, output) (increase(pastgrace_write_failures_total[10m])) > 0
        for: 15m
        labels:
          severity: "warning"
        annotations:
          summary: An agent cannot write its findings to the cluster.
          description: 'The agent on {{ $labels.node }} keeps failing to write the {{ $labels.output }} of a stuck pod. Its log has the finding and the error.'
          runbook: docs/monitoring.md#pastgracewritesfailing
      # The watcher covers every node. Without it, a target that is down is identified by its last node label.
      - alert: PastgraceAgentMissing
        expr: |
          group by (cluster, node) (
            pastgrace_node_without_agent_info
            or (last_over_time(pastgrace_build_info[1h]) and on (cluster, job, instance) up == 0)
          )
          unless on (cluster, node) pastgrace_source_success{source="apiserver"} == 1
        for: 10m
        labels:
          severity: "warning"
        annotations:
          summary: A node has no working agent.
          description: 'Stuck pods cannot be diagnosed on {{ $labels.node }}. "kubectl pastgrace doctor" says why its agent is missing.'
          runbook: docs/monitoring.md#pastgraceagentmissing
      - alert: PastgraceNoAgents
        expr: absent(pastgrace_build_info)
        for: 10m
        labels:
          severity: "warning"
        annotations:
          summary: No agent is being scraped.
          description: Alerts for stuck pods cannot fire. "kubectl pastgrace doctor" shows whether the agents are running.
          runbook: docs/monitoring.md#pastgracenoagents
      - alert: PastgraceWatcherStale
        expr: |
          group by (cluster) (last_over_time(pastgrace_watcher_build_info[1h]))
          unless on (cluster) (pastgrace_watcher_leader == 1 and pastgrace_watcher_stale == 0)
        for: 10m
        labels:
          severity: "warning"
        annotations:
          summary: No watcher has up-to-date data.
          description: Findings about unreachable nodes and stuck namespaces are missing or out of date. The watcher's log has the error.
          runbook: docs/monitoring.md#pastgracewatcherstale
      - alert: PastgraceWatcherBlind
        expr: group by (cluster, resource) (pastgrace_watcher_unreadable_info)
        for: 15m
        labels:
          severity: "warning"
        annotations:
          summary: The watcher cannot read a resource.
          description: 'The watcher cannot read {{ $labels.resource }}, so it may miss stuck objects, and its findings about them may be out of date. Its log has the error.'
          runbook: docs/monitoring.md#pastgracewatcherblind
      # The obstacle can change while the drain stays stalled, so it is not among the labels that `for` counts.
      - alert: PastgraceDrainStalled
        expr: group by (cluster, node) (pastgrace_drain_stalled_since_timestamp_seconds)
        for: 30m
        keep_firing_for: 5m
        labels:
          severity: "warning"
        annotations:
          summary: A node's drain has stalled.
          description: 'The drain of {{ $labels.node }} makes no progress. "kubectl pastgrace drain {{ $labels.node }}" names the obstacle and the fix.'
          runbook: docs/monitoring.md#pastgracedrainstalled
  - name: pastgrace-workloads
    rules:
      - record: pod:pastgrace_stuck_since_timestamp_seconds:min
        expr: |
          group by (cluster, node, namespace, uid, workload_kind, workload, reason, force_delete, culprit_kind, culprit) (
            label_replace(pastgrace_pod_stuck_detail_info, "namespace", "$1", "exported_namespace", "(.+)")
          )
          * on (cluster, uid) group_left () min by (cluster, uid) (pastgrace_pod_stuck_since_timestamp_seconds)
      # A cluster-scoped object has no namespace, even if the scraper has added that label.
      - record: object:pastgrace_stuck_since_timestamp_seconds:min
        expr: |
          min by (cluster, kind, namespace, name, reason, culprit_kind, culprit) (
            label_replace(pastgrace_object_stuck_since_timestamp_seconds, "namespace", "$1", "object_namespace", "(.*)")
          )
      - alert: PastgraceWorkloadStuck
        expr: |
          time() - min by (cluster, namespace, workload_kind, workload) (pod:pastgrace_stuck_since_timestamp_seconds:min)
          >= 300
        keep_firing_for: 2m
        labels:
          severity: "warning"
        annotations:
          summary: A pod of a workload is stuck terminating.
          description: 'A pod of {{ $labels.workload_kind }} {{ $labels.namespace }}/{{ $labels.workload }} has been stuck for {{ $value | humanizeDuration }}. "kubectl pastgrace -n {{ $labels.namespace }}" shows what to do.'
          reason: '{{ range printf "bottomk(1, pod:pastgrace_stuck_since_timestamp_seconds:min{cluster=%q,namespace=%q,workload_kind=%q,workload=%q})" $labels.cluster $labels.namespace $labels.workload_kind $labels.workload | query }}{{ .Labels.reason }}{{ end }}'
          culprit: '{{ range printf "bottomk(1, pod:pastgrace_stuck_since_timestamp_seconds:min{cluster=%q,namespace=%q,workload_kind=%q,workload=%q})" $labels.cluster $labels.namespace $labels.workload_kind $labels.workload | query }}{{ .Labels.culprit_kind }} {{ .Labels.culprit }}{{ end }}'
          force_delete: '{{ range printf "bottomk(1, pod:pastgrace_stuck_since_timestamp_seconds:min{cluster=%q,namespace=%q,workload_kind=%q,workload=%q})" $labels.cluster $labels.namespace $labels.workload_kind $labels.workload | query }}{{ .Labels.force_delete }}{{ end }}'
          runbook: docs/monitoring.md#pastgraceworkloadstuck
      # Only these kinds of culprit are the same thing on every node.
      - alert: PastgraceSharedCause
        expr: |
          time() - min by (cluster, culprit_kind, culprit, node, namespace, workload_kind, workload) (pod:pastgrace_stuck_since_timestamp_seconds:min)
          >= 240
          and on (cluster, culprit_kind, culprit) count by (cluster, culprit_kind, culprit) (
            group by (cluster, culprit_kind, culprit, node) (pod:pastgrace_stuck_since_timestamp_seconds:min{culprit_kind=~"server|driver|webhook|policy|finalizer"})
          ) > 1
        keep_firing_for: 2m
        labels:
          severity: "warning"
        annotations:
          summary: 'The {{ $labels.culprit_kind }} {{ $labels.culprit }} blocks pods on several nodes.'
          description: One fix unblocks all of them. "kubectl pastgrace -A" shows what to do.
          runbook: docs/monitoring.md#pastgracesharedcause
      - alert: PastgraceContainersOutlivePod
        expr: count by (cluster, node, namespace, workload_kind, workload) (pod:pastgrace_stuck_since_timestamp_seconds:min{reason="ContainersOutlivePod"})
        for: 1m
        labels:
          severity: "critical"
        annotations:
          summary: Containers are still running after their pod was deleted.
          description: 'Containers of {{ $labels.workload_kind }} {{ $labels.namespace }}/{{ $labels.workload }} are still running on {{ $labels.node }}, and a replacement may be running at the same time. "kubectl pastgrace -n {{ $labels.namespace }}" says how to stop them.'
          runbook: docs/monitoring.md#pastgracecontainersoutlivepod
      - alert: PastgraceVolumeAtRisk
        expr: |
          group by (cluster, node, namespace, workload_kind, workload) (
            label_replace(pastgrace_pod_volume_at_risk_info, "namespace", "$1", "exported_namespace", "(.+)")
          )
        for: 1m
        labels:
          severity: "critical"
        annotations:
          summary: A volume may have two writers.
          description: 'Node {{ $labels.node }} can still write to a volume of {{ $labels.workload_kind }} {{ $labels.namespace }}/{{ $labels.workload }}, and so may a replacement. "kubectl pastgrace -n {{ $labels.namespace }}" names the writer or the mount.'
          runbook: docs/monitoring.md#pastgracevolumeatrisk
      - alert: PastgraceNamespaceStuck
        expr: time() - min by (cluster, kind, namespace) (object:pastgrace_stuck_since_timestamp_seconds:min{kind="Namespace"}) >= 900
        keep_firing_for: 2m
        labels:
          severity: "warning"
        annotations:
          summary: A namespace is stuck terminating.
          description: 'Namespace {{ $labels.namespace }} has been stuck for {{ $value | humanizeDuration }}. "kubectl pastgrace namespace/{{ $labels.namespace }}" shows the root cause.'
          reason: '{{ range printf "bottomk(1, object:pastgrace_stuck_since_timestamp_seconds:min{cluster=%q,kind=%q,namespace=%q})" $labels.cluster $labels.kind $labels.namespace | query }}{{ .Labels.reason }}{{ end }}'
          culprit: '{{ range printf "bottomk(1, object:pastgrace_stuck_since_timestamp_seconds:min{cluster=%q,kind=%q,namespace=%q})" $labels.cluster $labels.kind $labels.namespace | query }}{{ .Labels.culprit_kind }} {{ .Labels.culprit }}{{ end }}'
          runbook: docs/monitoring.md#pastgracenamespacestuck
      # Objects in a stuck namespace are covered by that namespace's alert.
      - alert: PastgraceObjectsStuck
        expr: |
          time() - min by (cluster, kind, namespace) (object:pastgrace_stuck_since_timestamp_seconds:min) >= 1800
          unless on (cluster, namespace) object:pastgrace_stuck_since_timestamp_seconds:min{kind="Namespace"}
        keep_firing_for: 2m
        labels:
          severity: "warning"
        annotations:
          summary: Objects are stuck terminating.
          description: 'A {{ $labels.kind }} has been stuck for {{ $value | humanizeDuration }}. "kubectl pastgrace all -A" shows the root cause.'
          object: '{{ range printf "bottomk(1, object:pastgrace_stuck_since_timestamp_seconds:min{cluster=%q,kind=%q,namespace=%q})" $labels.cluster $labels.kind $labels.namespace | query }}{{ .Labels.name }}{{ end }}'
          reason: '{{ range printf "bottomk(1, object:pastgrace_stuck_since_timestamp_seconds:min{cluster=%q,kind=%q,namespace=%q})" $labels.cluster $labels.kind $labels.namespace | query }}{{ .Labels.reason }}{{ end }}'
          culprit: '{{ range printf "bottomk(1, object:pastgrace_stuck_since_timestamp_seconds:min{cluster=%q,kind=%q,namespace=%q})" $labels.cluster $labels.kind $labels.namespace | query }}{{ .Labels.culprit_kind }} {{ .Labels.culprit }}{{ end }}'
          runbook: docs/monitoring.md#pastgraceobjectsstuck
