# promtool test rules deploy/monitoring/watcher_alerts_test.yaml
# The clock starts at 0. No test here has kube-state-metrics.
rule_files: [alerts.yaml]
tests:
  - name: a stuck namespace covers its content, and a volume is in no namespace
    interval: 1m
    input_series:
      - series: pastgrace_object_stuck_since_timestamp_seconds{namespace="pastgrace", kind="Namespace", object_namespace="shop", name="shop", reason="NamespaceWaitingForPods", culprit_kind="server", culprit="filer"}
        values: 0x35 stale
      - series: pastgrace_object_stuck_since_timestamp_seconds{namespace="pastgrace", kind="PersistentVolumeClaim", object_namespace="shop", name="data", reason="VolumeInUse"}
        values: 0x35 stale
      - series: pastgrace_object_stuck_since_timestamp_seconds{namespace="pastgrace", kind="PersistentVolume", name="pv-1", reason="VolumeDetachFailed", culprit_kind="driver", culprit="disk.example.com"}
        values: 0x35 stale
    alert_rule_test:
      - {eval_time: 14m, alertname: PastgraceNamespaceStuck}
      - eval_time: 15m
        alertname: PastgraceNamespaceStuck
        exp_alerts:
          - exp_labels: {kind: Namespace, namespace: shop, severity: warning}
            exp_annotations:
              summary: A namespace is stuck terminating.
              description: Namespace shop has been stuck for 15m 0s. "kubectl pastgrace namespace/shop" shows the root cause.
              reason: NamespaceWaitingForPods
              culprit: server filer
              runbook: docs/monitoring.md#pastgracenamespacestuck
      - eval_time: 30m
        alertname: PastgraceObjectsStuck
        exp_alerts:
          - exp_labels: {kind: PersistentVolume, severity: warning}
            exp_annotations:
              summary: Objects are stuck terminating.
              description: A PersistentVolume has been stuck for 30m 0s. "kubectl pastgrace all -A" shows the root cause.
              object: pv-1
              reason: VolumeDetachFailed
              culprit: driver disk.example.com
              runbook: docs/monitoring.md#pastgraceobjectsstuck
      - {eval_time: 40m, alertname: PastgraceNamespaceStuck}
      - {eval_time: 40m, alertname: PastgraceObjectsStuck}

  - name: a missing agent shows through the watcher, but not one that works while its kubelet is down
    interval: 1m
    input_series:
      - series: pastgrace_node_without_agent_info{node="a", reason="AgentImageMissing"}
        values: 1x4 stale
      - series: pastgrace_node_without_agent_info{node="a", reason="AgentCrashing"}
        values: _x5 1x10
      - series: pastgrace_node_without_agent_info{node="b", reason="AgentOnSilentNode"}
        values: 1x15
      - series: pastgrace_source_success{node="b", source="apiserver"}
        values: 1x15
    alert_rule_test:
      - eval_time: 10m
        alertname: PastgraceAgentMissing
        exp_alerts: &missing
          - exp_labels: {node: a, severity: warning}
            exp_annotations:
              summary: A node has no working agent.
              description: Stuck pods cannot be diagnosed on a. "kubectl pastgrace doctor" says why its agent is missing.
              runbook: docs/monitoring.md#pastgraceagentmissing

  - name: without the watcher, a target that is down is missing, and one that was scaled away is not
    interval: 1m
    input_series:
      - {series: 'pastgrace_build_info{job="pastgrace", instance="1", node="a"}', values: 1 stale}
      - {series: 'up{job="pastgrace", instance="1"}', values: 1 0x15}
      - {series: 'pastgrace_build_info{job="pastgrace", instance="2", node="b"}', values: 1 stale}
      - {series: 'up{job="pastgrace", instance="2"}', values: 1 stale}
    alert_rule_test:
      - {eval_time: 11m, alertname: PastgraceAgentMissing, exp_alerts: *missing}
      - {eval_time: 10m, alertname: PastgraceNoAgents}
      - eval_time: 11m
        alertname: PastgraceNoAgents
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: No agent is being scraped.
              description: Alerts for stuck pods cannot fire. "kubectl pastgrace doctor" shows whether the agents are running.
              runbook: docs/monitoring.md#pastgracenoagents
      - {eval_time: 15m, alertname: PastgraceWatcherStale}

  - name: a replica that stands by does not excuse a stale leader
    interval: 1m
    input_series:
      - {series: 'pastgrace_watcher_build_info{instance="1"}', values: 1x30}
      - {series: 'pastgrace_watcher_leader{instance="1"}', values: 1x30}
      - {series: 'pastgrace_watcher_stale{instance="1"}', values: 0x11 1x18}
      - {series: 'pastgrace_watcher_leader{instance="2"}', values: "0x30"}
      - {series: 'pastgrace_watcher_stale{instance="2"}', values: "0x30"}
    alert_rule_test:
      - {eval_time: 21m, alertname: PastgraceWatcherStale}
      - eval_time: 22m
        alertname: PastgraceWatcherStale
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: No watcher has up-to-date data.
              description: Findings about unreachable nodes and stuck namespaces are missing or out of date. The watcher's log has the error.
              runbook: docs/monitoring.md#pastgracewatcherstale

  - name: a resource that stays unreadable raises an alert, across a change of leader, and a brief failure does not
    interval: 1m
    input_series:
      - {series: 'pastgrace_watcher_unreadable_info{instance="1", resource="widgets.example.com"}', values: 1x7 stale}
      - {series: 'pastgrace_watcher_unreadable_info{instance="2", resource="widgets.example.com"}', values: _x8 1x12 stale}
      - {series: 'pastgrace_watcher_unreadable_info{instance="2", resource="metrics.k8s.io/v1beta1"}', values: _x10 1x7 stale}
    alert_rule_test:
      - {eval_time: 14m, alertname: PastgraceWatcherBlind}
      - eval_time: 15m
        alertname: PastgraceWatcherBlind
        exp_alerts:
          - exp_labels: {resource: widgets.example.com, severity: warning}
            exp_annotations:
              summary: The watcher cannot read a resource.
              description: The watcher cannot read widgets.example.com, so it may miss stuck objects, and its findings about them may be out of date. Its log has the error.
              runbook: docs/monitoring.md#pastgracewatcherblind
      - {eval_time: 25m, alertname: PastgraceWatcherBlind}

  - name: a stalled drain raises one alert, although its obstacle changes
    interval: 1m
    input_series:
      - {series: 'pastgrace_drain_stalled_since_timestamp_seconds{node="a", reason="BudgetAllowsNone"}', values: 1x19 stale}
      - {series: 'pastgrace_drain_stalled_since_timestamp_seconds{node="a", reason="KubeletDown"}', values: _x20 1x20 stale}
      - {series: 'pastgrace_drain_stalled_since_timestamp_seconds{node="b", reason="BudgetAllowsNone"}', values: _x15 1x10 stale}
    alert_rule_test:
      - {eval_time: 29m, alertname: PastgraceDrainStalled}
      - eval_time: 30m
        alertname: PastgraceDrainStalled
        exp_alerts:
          - exp_labels: {node: a, severity: warning}
            exp_annotations:
              summary: A node's drain has stalled.
              description: The drain of a makes no progress. "kubectl pastgrace drain a" names the obstacle and the fix.
              runbook: docs/monitoring.md#pastgracedrainstalled
      - {eval_time: 50m, alertname: PastgraceDrainStalled}
