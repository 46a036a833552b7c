{{/* Takes a selector, and restores the labels that a scraper has renamed to exported_*. */}}
{{- define "pastgrace.ownNamespace" -}}
label_replace({{ . }}, "namespace", "$1", "exported_namespace", "(.+)")
{{- end }}

{{/*
Takes the cluster's label, a recorded series, and the labels that an alert shares with it. Opens a template over that
series' longest-stuck sample. Its values go in annotations, so they can change without creating a new alert.
*/}}
{{- define "pastgrace.withOldest" -}}
{{- $matchers := list }}{{ $values := list }}
{{- range prepend (slice . 2) (index . 0) }}
{{- $matchers = append $matchers (printf "%s=%%q" .) }}{{ $values = append $values (printf "$labels.%s" .) }}
{{- end }}
{{- printf "{{ range printf \"bottomk(1, %s{%s})\" %s | query }}" (index . 1) (join "," $matchers) (join " " $values) }}
{{- end }}

{{/* The rules with a namespace label, which can route an alert to the namespace's owners. */}}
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
    # A cluster-scoped object has no namespace, even if the scraper has added that label.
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
        description: {{ `'A pod of {{ $labels.workload_kind }} {{ $labels.namespace }}/{{ $labels.workload }} has been stuck for {{ $value | humanizeDuration }}. "kubectl pastgrace -n {{ $labels.namespace }}" shows what to do.'` }}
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
        summary: {{ `'The {{ $labels.culprit_kind }} {{ $labels.culprit }} blocks pods on several nodes.'` }}
        description: One fix unblocks all of them. "kubectl pastgrace -A" shows what to do.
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
        summary: Containers are still running after their pod was deleted.
        description: {{ `'Containers of {{ $labels.workload_kind }} {{ $labels.namespace }}/{{ $labels.workload }} are still running on {{ $labels.node }}, and a replacement may be running at the same time. "kubectl pastgrace -n {{ $labels.namespace }}" says how to stop them.'` }}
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
        description: {{ `'Namespace {{ $labels.namespace }} has been stuck for {{ $value | humanizeDuration }}. "kubectl pastgrace namespace/{{ $labels.namespace }}" shows the root cause.'` }}
        reason: '{{ $oldest }}{{ `{{ .Labels.reason }}{{ end }}` }}'
        culprit: '{{ $oldest }}{{ `{{ .Labels.culprit_kind }} {{ .Labels.culprit }}{{ end }}` }}'
        runbook: docs/monitoring.md#pastgracenamespacestuck
    {{- end }}
    {{- end }}
    {{- with .Values.alerts.objectsStuck }}
    {{- if .enabled }}
    {{- $oldest := include "pastgrace.withOldest" (list $cluster $objects "kind" "namespace") }}
    # Objects in a stuck namespace are covered by that namespace's alert.
    - alert: PastgraceObjectsStuck
      expr: |
        time() - min by ({{ $cluster }}, kind, namespace) ({{ $objects }}) >= {{ include "pastgrace.seconds" .for }}
        unless on ({{ $cluster }}, namespace) {{ $objects }}{kind="Namespace"}
      keep_firing_for: {{ .keepFiringFor }}
      labels:
        severity: {{ quote .severity }}
      annotations:
        summary: Objects are stuck terminating.
        description: {{ `'A {{ $labels.kind }} has been stuck for {{ $value | humanizeDuration }}. "kubectl pastgrace all -A" shows the root cause.'` }}
        object: '{{ $oldest }}{{ `{{ .Labels.name }}{{ end }}` }}'
        reason: '{{ $oldest }}{{ `{{ .Labels.reason }}{{ end }}` }}'
        culprit: '{{ $oldest }}{{ `{{ .Labels.culprit_kind }} {{ .Labels.culprit }}{{ end }}` }}'
        runbook: docs/monitoring.md#pastgraceobjectsstuck
    {{- end }}
    {{- end }}
{{- end }}
