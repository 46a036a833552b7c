# Generated from deploy/helm/pastgrace by "make generate-deploy". Do not edit.
# No rule reads `namespace` or `pod`: clusters share pod names, and some scrapers overwrite both.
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
          summary: Pods are past their deletion deadline, and no agent explains why.
          description: '{{ $value }} pod(s) on {{ $labels.node }} are past their deletion deadline, and its agent is not scraped or cannot watch them. Their processes may still run: check the node before any force delete.'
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
