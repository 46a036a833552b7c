{{- if .Values.prometheusRule.enabled }}
{{- $cluster := .Values.alerts.clusterLabel }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ include "pastgrace.fullname" . }}
  namespace: {{ .Release.Namespace }}
  labels:
    {{- include "pastgrace.labelsWith" (list . .Values.prometheusRule.labels) | nindent 4 }}
spec:
  # Clusters share pod names, and some scrapers overwrite `namespace` and `pod`, so the rules join on `uid`.
  groups:
    - name: pastgrace
      rules:
        {{- with .Values.alerts.podsStuck }}
        {{- if .enabled }}
        - alert: PastgracePodsStuck
          expr: max by ({{ $cluster }}, node, blocker, reason) (pastgrace_stuck_pods) > 0
          for: {{ .for }}
          keep_firing_for: {{ .keepFiringFor }}
          labels:
            severity: {{ quote .severity }}
          annotations:
            summary: Pods are stuck terminating.
            description: {{ `'{{ $value }} pod(s) on {{ $labels.node }} cannot finish terminating: {{ $labels.reason }}. "kubectl pastgrace -A" names the culprit and says whether a force delete is safe.'` }}
            {{- if $.Values.alerts.runbookURL }}
            runbook_url: {{ print $.Values.alerts.runbookURL "#{{ $labels.reason | toLower }}" | quote }}
            {{- else }}
            runbook: {{ quote "docs/runbook.md#{{ $labels.reason | toLower }}" }}
            {{- end }}
        {{- end }}
        {{- end }}
        {{- with .Values.alerts.agentSilent }}
        {{- if .enabled }}
        # When a node dies with its agent, only kube-state-metrics still shows its pods.
        - alert: PastgraceAgentSilent
          expr: |
            count by ({{ $cluster }}, node) (
              group by ({{ $cluster }}, node, uid) (kube_pod_info{node!=""})
              and on ({{ $cluster }}, uid) (kube_pod_deletion_timestamp < time())
            )
            unless on ({{ $cluster }}, node) (
              pastgrace_source_success{source="apiserver"} == 1 or pastgrace_stuck_pods > 0
            )
          for: {{ .for }}
          labels:
            severity: {{ quote .severity }}
          annotations:
            summary: Pods are past their deletion deadline, and no agent report is available.
            description: {{ `'{{ $value }} pod(s) on {{ $labels.node }} are past their deletion deadline, and its agent is not scraped or cannot watch them. Their processes may still be running: check the node before any force delete.'` }}
            runbook: docs/monitoring.md#pastgraceagentsilent
        {{- end }}
        {{- end }}
        {{- with .Values.alerts.agentBlind }}
        {{- if .enabled }}
        - alert: PastgraceAgentBlind
          expr: max by ({{ $cluster }}, node, source) (pastgrace_source_success) == 0
          for: {{ .for }}
          labels:
            severity: {{ quote .severity }}
          annotations:
            summary: An agent cannot read one of its sources.
            description: {{ `'The agent on {{ $labels.node }} cannot read {{ $labels.source }}, so it may fail to explain a stuck pod. Run "pastgrace doctor" there.'` }}
            runbook: docs/monitoring.md#pastgraceagentblind
        {{- end }}
        {{- end }}
        {{- with .Values.alerts.writesFailing }}
        {{- if .enabled }}
        - alert: PastgraceWritesFailing
          expr: max by ({{ $cluster }}, node, output) (increase(pastgrace_write_failures_total[10m])) > 0
          for: {{ .for }}
          labels:
            severity: {{ quote .severity }}
          annotations:
            summary: An agent cannot write its findings to the cluster.
            description: {{ `'The agent on {{ $labels.node }} keeps failing to write the {{ $labels.output }} of a stuck pod. Its log has the finding and the error.'` }}
            runbook: docs/monitoring.md#pastgracewritesfailing
        {{- end }}
        {{- end }}
        {{- with .Values.alerts.agentMissing }}
        {{- if .enabled }}
        # The watcher covers every node. Without it, a target that is down is identified by its last node label.
        - alert: PastgraceAgentMissing
          expr: |
            group by ({{ $cluster }}, node) (
              pastgrace_node_without_agent_info
              or (last_over_time(pastgrace_build_info[1h]) and on ({{ $cluster }}, job, instance) up == 0)
            )
            unless on ({{ $cluster }}, node) pastgrace_source_success{source="apiserver"} == 1
          for: {{ .for }}
          labels:
            severity: {{ quote .severity }}
          annotations:
            summary: A node has no working agent.
            description: {{ `'Stuck pods cannot be diagnosed on {{ $labels.node }}. "kubectl pastgrace doctor" says why its agent is missing.'` }}
            runbook: docs/monitoring.md#pastgraceagentmissing
        - alert: PastgraceNoAgents
          expr: absent(pastgrace_build_info)
          for: {{ .for }}
          labels:
            severity: {{ quote .severity }}
          annotations:
            summary: No agent is being scraped.
            description: Alerts for stuck pods cannot fire. "kubectl pastgrace doctor" shows whether the agents are running.
            runbook: docs/monitoring.md#pastgracenoagents
        {{- end }}
        {{- end }}
        {{- with .Values.alerts.watcherStale }}
        {{- if .enabled }}
        - alert: PastgraceWatcherStale
          expr: |
            group by ({{ $cluster }}) (last_over_time(pastgrace_watcher_build_info[1h]))
            unless on ({{ $cluster }}) (pastgrace_watcher_leader == 1 and pastgrace_watcher_stale == 0)
          for: {{ .for }}
          labels:
            severity: {{ quote .severity }}
          annotations:
            summary: No watcher has up-to-date data.
            description: Findings about unreachable nodes and stuck namespaces are missing or out of date. The watcher's log has the error.
            runbook: docs/monitoring.md#pastgracewatcherstale
        {{- end }}
        {{- end }}
        {{- with .Values.alerts.watcherBlind }}
        {{- if .enabled }}
        - alert: PastgraceWatcherBlind
          expr: group by ({{ $cluster }}, resource) (pastgrace_watcher_unreadable_info)
          for: {{ .for }}
          labels:
            severity: {{ quote .severity }}
          annotations:
            summary: The watcher cannot read a resource.
            description: {{ `'The watcher cannot read {{ $labels.resource }}, so it may miss stuck objects, and its findings about them may be out of date. Its log has the error.'` }}
            runbook: docs/monitoring.md#pastgracewatcherblind
        {{- end }}
        {{- end }}
        {{- with .Values.alerts.drainStalled }}
        {{- if .enabled }}
        # The obstacle can change while the drain stays stalled, so it is not among the labels that `for` counts.
        - alert: PastgraceDrainStalled
          expr: group by ({{ $cluster }}, node) (pastgrace_drain_stalled_since_timestamp_seconds)
          for: {{ .for }}
          keep_firing_for: {{ .keepFiringFor }}
          labels:
            severity: {{ quote .severity }}
          annotations:
            summary: A node's drain has stalled.
            description: {{ `'The drain of {{ $labels.node }} makes no progress. "kubectl pastgrace drain {{ $labels.node }}" names the obstacle and the fix.'` }}
            runbook: docs/monitoring.md#pastgracedrainstalled
        {{- end }}
        {{- end }}
    {{- include "pastgrace.workloadRules" . | nindent 4 }}
{{- end }}
