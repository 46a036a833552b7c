# promtool test rules deploy/monitoring/alerts_test.yaml
# The clock starts at 0.
rule_files: [alerts.yaml]
tests:
  - name: stuck pods raise one alert per node and cause, which ends after the fix
    interval: 1m
    input_series:
      - series: pastgrace_stuck_pods{node="a", blocker="Runtime", reason="RuntimeDown"}
        values: 40x10 0x10
      - series: pastgrace_stuck_pods{node="a", blocker="Kubelet", reason="KubeletDown"}
        values: "0x20"
      # Cleared by itself.
      - series: pastgrace_stuck_pods{node="b", blocker="Runtime", reason="RuntimeDown"}
        values: 1x3 0x16
    alert_rule_test:
      - {eval_time: 4m, alertname: PastgracePodsStuck}
      - eval_time: 5m
        alertname: PastgracePodsStuck
        exp_alerts:
          - exp_labels: {node: a, blocker: Runtime, reason: RuntimeDown, severity: warning}
            exp_annotations: &runtimeDown
              summary: Pods are stuck terminating.
              description: '40 pod(s) on a cannot finish terminating: RuntimeDown. "kubectl pastgrace -A" names the culprit and says whether a force delete is safe.'
              runbook: docs/runbook.md#runtimedown
      - {eval_time: 14m, alertname: PastgracePodsStuck}

  - name: a new agent pod continues the alert, though the scraper overwrites namespace and pod
    interval: 1m
    input_series:
      - series: pastgrace_stuck_pods{namespace="pastgrace", pod="old", node="a", blocker="Runtime", reason="RuntimeDown"}
        values: 40x6 stale
      - series: pastgrace_stuck_pods{namespace="pastgrace", pod="new", node="a", blocker="Runtime", reason="RuntimeDown"}
        values: _x8 40x5
    alert_rule_test:
      - &stillFiring
        eval_time: 7m
        alertname: PastgracePodsStuck
        exp_alerts:
          - exp_labels: {node: a, blocker: Runtime, reason: RuntimeDown, severity: warning}
            exp_annotations: *runtimeDown
      - {<<: *stillFiring, eval_time: 10m}

  - name: clusters that share node names are not added up, nor are two scrapers
    interval: 1m
    input_series:
      - series: pastgrace_stuck_pods{cluster="east", replica="0", node="a", blocker="Runtime", reason="RuntimeDown"}
        values: 40x10
      - series: pastgrace_stuck_pods{cluster="east", replica="1", node="a", blocker="Runtime", reason="RuntimeDown"}
        values: 40x10
      - series: pastgrace_stuck_pods{cluster="west", node="a", blocker="Runtime", reason="RuntimeDown"}
        values: 40x10
    alert_rule_test:
      - eval_time: 5m
        alertname: PastgracePodsStuck
        exp_alerts:
          - exp_labels: {cluster: east, node: a, blocker: Runtime, reason: RuntimeDown, severity: warning}
            exp_annotations: *runtimeDown
          - exp_labels: {cluster: west, node: a, blocker: Runtime, reason: RuntimeDown, severity: warning}
            exp_annotations: *runtimeDown

  - name: an agent in one cluster does not cover the same pod and node names in another
    interval: 1m
    input_series:
      - series: kube_pod_info{cluster="east", namespace="shop", pod="db-0", uid="1", node="a"}
        values: 1x20
      - series: kube_pod_deletion_timestamp{cluster="east", namespace="shop", pod="db-0", uid="1"}
        values: 30x20
      - series: pastgrace_source_success{cluster="east", node="a", source="apiserver"}
        values: 1x20
      - series: kube_pod_info{cluster="west", namespace="shop", pod="db-0", uid="2", node="a"}
        values: 1x20
      - series: kube_pod_deletion_timestamp{cluster="west", namespace="shop", pod="db-0", uid="2"}
        values: 30x20
      # No agent here either, but this db-0 is not being deleted.
      - series: kube_pod_info{cluster="north", namespace="shop", pod="db-0", uid="3", node="a"}
        values: 1x20
    alert_rule_test:
      - {eval_time: 10m, alertname: PastgraceAgentSilent}
      - eval_time: 11m
        alertname: PastgraceAgentSilent
        exp_alerts:
          - exp_labels: {cluster: west, node: a, severity: warning}
            exp_annotations: &silent
              summary: Pods are past their deletion deadline, and no agent report is available.
              description: '1 pod(s) on a are past their deletion deadline, and its agent is not scraped or cannot watch them. Their processes may still be running: check the node before any force delete.'
              runbook: docs/monitoring.md#pastgraceagentsilent

  - name: an agent that cannot watch pods is silent unless it reports some, whatever the scraper overwrites
    interval: 1m
    input_series:
      - series: kube_pod_info{namespace="monitoring", pod="ksm", exported_pod="db-0", uid="1", node="a"}
        values: 1x20
      - series: kube_pod_deletion_timestamp{namespace="monitoring", pod="ksm", exported_pod="db-0", uid="1"}
        values: 30x20
      - series: pastgrace_source_success{namespace="pastgrace", pod="agent-a", node="a", source="apiserver"}
        values: "0x20"
      - series: kube_pod_info{namespace="monitoring", pod="ksm", exported_pod="db-1", uid="2", node="b"}
        values: 1x20
      - series: kube_pod_deletion_timestamp{namespace="monitoring", pod="ksm", exported_pod="db-1", uid="2"}
        values: 30x20
      - series: pastgrace_source_success{namespace="pastgrace", pod="agent-b", node="b", source="apiserver"}
        values: "0x20"
      - series: pastgrace_stuck_pods{namespace="pastgrace", pod="agent-b", node="b", blocker="APIServer", reason="APIServerUnreachable"}
        values: 1x20
    alert_rule_test:
      - eval_time: 11m
        alertname: PastgraceAgentSilent
        exp_alerts:
          - exp_labels: {node: a, severity: warning}
            exp_annotations: *silent

  - name: neither a long grace period nor an unscheduled pod calls for an agent
    interval: 1m
    input_series:
      - series: kube_pod_info{uid="1", node="a"}
        values: 1x30
      - series: kube_pod_deletion_timestamp{uid="1"}
        values: 3600x30
      - series: kube_pod_info{uid="2"}
        values: 1x30
      - series: kube_pod_deletion_timestamp{uid="2"}
        values: 30x30
    alert_rule_test:
      - {eval_time: 30m, alertname: PastgraceAgentSilent}

  - name: a source that stays unreadable makes an agent blind
    interval: 1m
    input_series:
      - series: pastgrace_source_success{cluster="east", node="a", source="systemd"}
        values: "0x40"
      - series: pastgrace_source_success{cluster="west", node="a", source="systemd"}
        values: 1x40
      - series: pastgrace_source_success{cluster="east", node="a", source="cri"}
        values: 0x10 1x30
    alert_rule_test:
      - {eval_time: 29m, alertname: PastgraceAgentBlind}
      - eval_time: 30m
        alertname: PastgraceAgentBlind
        exp_alerts:
          - exp_labels: {cluster: east, node: a, source: systemd, severity: warning}
            exp_annotations:
              summary: An agent cannot read one of its sources.
              description: The agent on a cannot read systemd, so it may fail to explain a stuck pod. Run "pastgrace doctor" there.
              runbook: docs/monitoring.md#pastgraceagentblind

  - name: writes must keep failing, not fail once
    interval: 1m
    input_series:
      - series: pastgrace_write_failures_total{node="a", output="condition"}
        values: 0+1x20
      - series: pastgrace_write_failures_total{node="a", output="event"}
        values: 0 3x20
    alert_rule_test:
      - eval_time: 16m
        alertname: PastgraceWritesFailing
        exp_alerts:
          - exp_labels: {node: a, output: condition, severity: warning}
            exp_annotations:
              summary: An agent cannot write its findings to the cluster.
              description: The agent on a keeps failing to write the condition of a stuck pod. Its log has the finding and the error.
              runbook: docs/monitoring.md#pastgracewritesfailing
