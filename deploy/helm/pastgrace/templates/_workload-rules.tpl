{{/* Takes a selector, and gives its series the labels that a scraper has moved to exported_*. */}}
{{- define "pastgrace.ownNamespace" -}}
label_replace({{ . }}, "namespace", "$1", "exported_namespace", "(.+)")
{{- end }}

{{/*
Takes the cluster's label, a recorded series, and the labels that an alert shares with it. Begins a template over that
series' longest-stuck sample. What it adds to an annotation can change without making the alert a new one.
*/}}
{{- define "pastgrace.withOldest" -}}
{{- $matchers := list }}{{ $values := list }}
{{- range prepend (slice . 2) (index . 0) }}
{{- $matchers = append $matchers (printf "%s=%%q" .) }}{{ $values = append $values (printf "$labels.%s" .) }}
{{- end }}
{{- printf "{{ range printf \"bottomk(1, %s{%s})\" %s | query }}" (index . 1) (join "," $matchers) (join " " $values) }}
{{- end }}

{{/* The rules that name a namespace, by which an alert can be routed to its owners. */}}
{{- define "pastgrace.workloadRules" -}}
{{- $cluster := .Values.alerts.clusterLabel }}
{{- $pods := "pod:pastgrace_stuck_since_timestamp_seconds:min" }}
{{- $objects := "object:pastgrace_stuck_since_timestamp_seconds:min" -}}
- name: pastgrace-workloads
  rules:
    - record: {{ $pods }}
      expr: |
        group by ({{ $cluster }}, node, namespace, uid, workload_kind, workload, reason, force_delete, culprit_kind, culprit) (
          {{ include "pastgrace.ownNamespace" "pastgrace_pod_stuck_detail_info" }}
        )
        * on ({{ $cluster }}, uid) group_left () min by ({{ $cluster }}, uid) (pastgrace_pod_stuck_since_timestamp_seconds)
    # An object of the whole cluster has no namespace, whatever the scraper has put there.
    - record: {{ $objects }}
      expr: |
        min by ({{ $cluster }}, kind, namespace, name, reason, culprit_kind, culprit) (
          label_replace(pastgrace_object_stuck_since_timestamp_seconds, "namespace", "$1", "object_namespace", "(.*)")
        )
    {{- with .Values.alerts.workloadStuck }}
    {{- if .enabled }}
    {{- $oldest := include "pastgrace.withOldest" (list $cluster $pods "namespace" "workload_kind" "workload") }}
    - alert: PastgraceWorkloadStuck
      expr: |
        time() - min by ({{ $cluster }}, namespace, workload_kind, workload) ({{ $pods }})
        >= {{ include "pastgrace.seconds" .for }}
      keep_firing_for: {{ .keepFiringFor }}
      labels:
        severity: {{ quote .severity }}
      annotations:
        summary: A pod of a workload is stuck terminating.
        description: {{ `'A pod of {{ $labels.workload_kind }} {{ $labels.namespace }}/{{ $labels.workload }} has been stuck for {{ $value | humanizeDuration }}. "kubectl pastgrace -n {{ $labels.namespace }}" has the steps.'` }}
        reason: '{{ $oldest }}{{ `{{ .Labels.reason }}{{ end }}` }}'
        culprit: '{{ $oldest }}{{ `{{ .Labels.culprit_kind }} {{ .Labels.culprit }}{{ end }}` }}'
        force_delete: '{{ $oldest }}{{ `{{ .Labels.force_delete }}{{ end }}` }}'
        runbook: docs/monitoring.md#pastgraceworkloadstuck
    {{- end }}
    {{- end }}
    {{- with .Values.alerts.sharedCause }}
    {{- if .enabled }}
    # Only these kinds of culprit are the same thing on every node.
    - alert: PastgraceSharedCause
      expr: |
        time() - min by ({{ $cluster }}, culprit_kind, culprit, node, namespace, workload_kind, workload) ({{ $pods }})
        >= {{ include "pastgrace.seconds" .for }}
        and on ({{ $cluster }}, culprit_kind, culprit) count by ({{ $cluster }}, culprit_kind, culprit) (
          group by ({{ $cluster }}, culprit_kind, culprit, node) ({{ $pods }}{culprit_kind=~"server|driver|webhook|policy|finalizer"})
        ) > 1
      keep_firing_for: {{ .keepFiringFor }}
      labels:
        severity: {{ quote .severity }}
      annotations:
        summary: {{ `'The {{ $labels.culprit_kind }} {{ $labels.culprit }} holds pods on several nodes.'` }}
        description: One repair frees them all. "kubectl pastgrace -A" has the steps.
        runbook: docs/monitoring.md#pastgracesharedcause
    {{- end }}
    {{- end }}
    {{- with .Values.alerts.containersOutlivePod }}
    {{- if .enabled }}
    - alert: PastgraceContainersOutlivePod
      expr: count by ({{ $cluster }}, node, namespace, workload_kind, workload) ({{ $pods }}{reason="ContainersOutlivePod"})
      for: {{ .for }}
      labels:
        severity: {{ quote .severity }}
      annotations:
        summary: Containers still run although their pod is gone.
        description: {{ `'Containers of {{ $labels.workload_kind }} {{ $labels.namespace }}/{{ $labels.workload }} still run on {{ $labels.node }}, and a replacement may run beside them. "kubectl pastgrace -n {{ $labels.namespace }}" says how to stop them.'` }}
        runbook: docs/monitoring.md#pastgracecontainersoutlivepod
    {{- end }}
    {{- end }}
    {{- with .Values.alerts.volumeAtRisk }}
    {{- if .enabled }}
    - alert: PastgraceVolumeAtRisk
      expr: |
        group by ({{ $cluster }}, node, namespace, workload_kind, workload) (
          {{ include "pastgrace.ownNamespace" "pastgrace_pod_volume_at_risk_info" }}
        )
      for: {{ .for }}
      labels:
        severity: {{ quote .severity }}
      annotations:
        summary: A volume may have two writers.
        description: {{ `'Node {{ $labels.node }} can still write to a volume of {{ $labels.workload_kind }} {{ $labels.namespace }}/{{ $labels.workload }}, and so may a replacement. "kubectl pastgrace -n {{ $labels.namespace }}" names the writer or the mount.'` }}
        runbook: docs/monitoring.md#pastgracevolumeatrisk
    {{- end }}
    {{- end }}
    {{- with .Values.alerts.namespaceStuck }}
    {{- if .enabled }}
    {{- $oldest := include "pastgrace.withOldest" (list $cluster $objects "kind" "namespace") }}
    - alert: PastgraceNamespaceStuck
      expr: time() - min by ({{ $cluster }}, kind, namespace) ({{ $objects }}{kind="Namespace"}) >= {{ include "pastgrace.seconds" .for }}
      keep_firing_for: {{ .keepFiringFor }}
      labels:
        severity: {{ quote .severity }}
      annotations:
        summary: A namespace is stuck terminating.
        description: {{ `'Namespace {{ $labels.namespace }} has been stuck for {{ $value | humanizeDuration }}. "kubectl pastgrace namespace/{{ $labels.namespace }}" follows it to its root cause.'` }}
        reason: '{{ $oldest }}{{ `{{ .Labels.reason }}{{ end }}` }}'
        culprit: '{{ $oldest }}{{ `{{ .Labels.culprit_kind }} {{ .Labels.culprit }}{{ end }}` }}'
        runbook: docs/monitoring.md#pastgracenamespacestuck
    {{- end }}
    {{- end }}
    {{- with .Values.alerts.objectsStuck }}
    {{- if .enabled }}
    {{- $oldest := include "pastgrace.withOldest" (list $cluster $objects "kind" "namespace") }}
    # What a stuck namespace holds is left to that namespace's alert.
    - alert: PastgraceObjectsStuck
      expr: |
        time() - min by ({{ $cluster }}, kind, namespace) ({{ $objects }}) >= {{ include "pastgrace.seconds" .for }}
        unless on ({{ $cluster }}, namespace) {{ $objects }}{kind="Namespace"}
      keep_firing_for: {{ .keepFiringFor }}
      labels:
        severity: {{ quote .severity }}
      annotations:
        summary: Objects are stuck terminating.
        description: {{ `'A {{ $labels.kind }} has been stuck for {{ $value | humanizeDuration }}. "kubectl pastgrace all -A" follows it to its root cause.'` }}
        object: '{{ $oldest }}{{ `{{ .Labels.name }}{{ end }}` }}'
        reason: '{{ $oldest }}{{ `{{ .Labels.reason }}{{ end }}` }}'
        culprit: '{{ $oldest }}{{ `{{ .Labels.culprit_kind }} {{ .Labels.culprit }}{{ end }}` }}'
        runbook: docs/monitoring.md#pastgraceobjectsstuck
    {{- end }}
    {{- end }}
{{- end }}
