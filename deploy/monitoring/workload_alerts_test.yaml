# promtool test rules deploy/monitoring/workload_alerts_test.yaml
# The clock starts at 0.
rule_files: [alerts.yaml]
tests:
  - name: a workload's alert keeps its clock and its labels while the cause changes, and ends after the fix
    interval: 1m
    input_series:
      - series: pastgrace_pod_stuck_detail_info{uid="1", node="a", namespace="shop", workload_kind="StatefulSet", workload="db", reason="KubeletVolumeTeardownBlocked", force_delete="unsafe", culprit_kind="server", culprit="filer"}
        values: _ _ 1 stale _ _ _ 1x2 stale
      - series: pastgrace_pod_stuck_since_timestamp_seconds{uid="1", node="a"}
        values: _ _ 60x7 stale
      - series: pastgrace_pod_stuck_detail_info{uid="1", node="a", namespace="shop", workload_kind="StatefulSet", workload="db", reason="KubeletDown", force_delete="unsafe", culprit_kind="unit", culprit="kubelet.service"}
        values: _ _ _ 1x3 stale
    alert_rule_test:
      - {eval_time: 5m, alertname: PastgraceWorkloadStuck}
      - eval_time: 6m
        alertname: PastgraceWorkloadStuck
        exp_alerts:
          - exp_labels: &db {namespace: shop, workload_kind: StatefulSet, workload: db, severity: warning}
            exp_annotations: &stuck
              summary: A pod of a workload is stuck terminating.
              description: A pod of StatefulSet shop/db has been stuck for 5m 0s. "kubectl pastgrace -n shop" shows what to do.
              reason: KubeletDown
              culprit: unit kubelet.service
              force_delete: unsafe
              runbook: docs/monitoring.md#pastgraceworkloadstuck
      - eval_time: 8m
        alertname: PastgraceWorkloadStuck
        exp_alerts:
          - exp_labels: *db
            exp_annotations:
              summary: A pod of a workload is stuck terminating.
              description: A pod of StatefulSet shop/db has been stuck for 7m 0s. "kubectl pastgrace -n shop" shows what to do.
              reason: KubeletVolumeTeardownBlocked
              culprit: server filer
              force_delete: unsafe
              runbook: docs/monitoring.md#pastgraceworkloadstuck
      - {eval_time: 13m, alertname: PastgraceWorkloadStuck}
      - {eval_time: 8m, alertname: PastgraceSharedCause}

  - name: a pod that both an agent and the watcher export is one alert, in its own namespace whatever the scraper writes
    interval: 1m
    input_series:
      - series: pastgrace_pod_stuck_detail_info{cluster="east", uid="1", node="a", namespace="pastgrace", exported_namespace="shop", workload_kind="StatefulSet", workload="db", reason="KubeletDown", force_delete="unsafe", culprit_kind="unit", culprit="kubelet.service"}
        values: 1x9
      - series: pastgrace_pod_stuck_since_timestamp_seconds{cluster="east", uid="1", node="a"}
        values: "0x9"
      - series: pastgrace_pod_stuck_detail_info{cluster="east", job="watcher", uid="1", node="a", namespace="shop", workload_kind="StatefulSet", workload="db", reason="KubeletDown", force_delete="unsafe", culprit_kind="unit", culprit="kubelet.service"}
        values: 1x9
      - series: pastgrace_pod_stuck_since_timestamp_seconds{cluster="east", job="watcher", uid="1", node="a"}
        values: "0x9"
      - series: pastgrace_pod_stuck_detail_info{cluster="west", uid="2", node="a", namespace="shop", workload_kind="StatefulSet", workload="db", reason="RuntimeDown", force_delete="leaky", culprit_kind="unit", culprit="crio.service"}
        values: _x4 1x5
      - series: pastgrace_pod_stuck_since_timestamp_seconds{cluster="west", uid="2", node="a"}
        values: _x4 200x5
    alert_rule_test:
      - eval_time: 5m
        alertname: PastgraceWorkloadStuck
        exp_alerts:
          - exp_labels: {<<: *db, cluster: east}
            exp_annotations: *stuck

  - name: a server used by two nodes is a shared cause, and the same unit on two nodes is not
    interval: 1m
    input_series:
      - series: pastgrace_pod_stuck_detail_info{uid="1", node="a", namespace="shop", workload_kind="StatefulSet", workload="db", reason="KubeletVolumeTeardownBlocked", force_delete="unsafe", culprit_kind="server", culprit="filer"}
        values: 1x9
      - series: pastgrace_pod_stuck_since_timestamp_seconds{uid="1", node="a"}
        values: "0x9"
      - series: pastgrace_pod_stuck_detail_info{uid="2", node="b", namespace="shop", workload_kind="StatefulSet", workload="db", reason="KubeletVolumeTeardownBlocked", force_delete="unsafe", culprit_kind="server", culprit="filer"}
        values: 1x9
      - series: pastgrace_pod_stuck_since_timestamp_seconds{uid="2", node="b"}
        values: "0x9"
      - series: pastgrace_pod_stuck_detail_info{uid="3", node="c", namespace="shop", workload_kind="StatefulSet", workload="web", reason="KubeletDown", force_delete="unsafe", culprit_kind="unit", culprit="kubelet.service"}
        values: 1x9
      - series: pastgrace_pod_stuck_since_timestamp_seconds{uid="3", node="c"}
        values: "0x9"
      - series: pastgrace_pod_stuck_detail_info{uid="4", node="d", namespace="shop", workload_kind="StatefulSet", workload="web", reason="KubeletDown", force_delete="unsafe", culprit_kind="unit", culprit="kubelet.service"}
        values: 1x9
      - series: pastgrace_pod_stuck_since_timestamp_seconds{uid="4", node="d"}
        values: "0x9"
    alert_rule_test:
      - {eval_time: 3m, alertname: PastgraceSharedCause}
      - eval_time: 4m
        alertname: PastgraceSharedCause
        exp_alerts:
          - exp_labels: {<<: *db, node: a, culprit_kind: server, culprit: filer}
            exp_annotations: &shared
              summary: The server filer blocks pods on several nodes.
              description: One fix unblocks all of them. "kubectl pastgrace -A" shows what to do.
              runbook: docs/monitoring.md#pastgracesharedcause
          - exp_labels: {<<: *db, node: b, culprit_kind: server, culprit: filer}
            exp_annotations: *shared

  - name: containers that outlive their pod, and a volume at risk, are critical
    interval: 1m
    input_series:
      - series: pastgrace_pod_stuck_detail_info{uid="1", node="a", namespace="shop", workload_kind="StatefulSet", workload="db", reason="ContainersOutlivePod", force_delete="unsafe", culprit_kind="container", culprit="db"}
        values: 1x2 stale
      - series: pastgrace_pod_stuck_since_timestamp_seconds{uid="1", node="a"}
        values: 0x2 stale
      - series: pastgrace_pod_volume_at_risk_info{uid="1", node="a", namespace="shop", workload_kind="StatefulSet", workload="db"}
        values: 1x2 stale
    alert_rule_test:
      - eval_time: 1m
        alertname: PastgraceContainersOutlivePod
        exp_alerts:
          - exp_labels: &critical {namespace: shop, workload_kind: StatefulSet, workload: db, node: a, severity: critical}
            exp_annotations:
              summary: Containers are still running after their pod was deleted.
              description: Containers of StatefulSet shop/db are still running on a, and a replacement may be running at the same time. "kubectl pastgrace -n shop" says how to stop them.
              runbook: docs/monitoring.md#pastgracecontainersoutlivepod
      - eval_time: 1m
        alertname: PastgraceVolumeAtRisk
        exp_alerts:
          - exp_labels: *critical
            exp_annotations:
              summary: A volume may have two writers.
              description: Node a can still write to a volume of StatefulSet shop/db, and so may a replacement. "kubectl pastgrace -n shop" names the writer or the mount.
              runbook: docs/monitoring.md#pastgracevolumeatrisk
      - {eval_time: 3m, alertname: PastgraceContainersOutlivePod}
      - {eval_time: 3m, alertname: PastgraceVolumeAtRisk}
