# Two clusters with the same node and pod names, for TestDashboardQueries. East is scraped twice.
# West's scraper overwrites namespace and pod, and its node b has no agent. Queries run at 10m.
series:
  pastgrace_build_info{cluster="east", node="a"}: 1x10
  pastgrace_build_info{cluster="west", node="a", namespace="pastgrace", pod="agent"}: 1x10
  kube_node_info{cluster="east", node="a"}: 1x10
  kube_node_info{cluster="west", node="a"}: 1x10
  kube_node_info{cluster="west", node="b"}: 1x10
  pastgrace_source_success{cluster="east", node="a", source="cri"}: "0x10"
  pastgrace_source_success{cluster="east", node="a", source="journal"}: "0x10"
  pastgrace_source_success{cluster="west", node="a", source="cri"}: 1x10

  pastgrace_stuck_pods{cluster="east", replica="0", node="a", blocker="Runtime", reason="RuntimeDown"}: 5x10
  pastgrace_stuck_pods{cluster="east", replica="1", node="a", blocker="Runtime", reason="RuntimeDown"}: 5x10
  pastgrace_stuck_pods{cluster="east", node="a", blocker="Kubelet", reason="KubeletDown"}: "0x10"
  pastgrace_stuck_pods{cluster="west", node="a", blocker="APIServer", reason="APIServerFinalizerPending"}: 1x10
  pastgrace_pod_series_omitted{cluster="east", node="a"}: 3x10
  pastgrace_outliving_containers{cluster="east", node="a"}: 4x10

  pastgrace_pod_stuck_info{cluster="east", replica="0", node="a", namespace="shop", pod="db-0", uid="1", reason="RuntimeDown", force_delete="unsafe"}: 1x10
  pastgrace_pod_stuck_info{cluster="east", replica="1", node="a", namespace="shop", pod="db-0", uid="1", reason="RuntimeDown", force_delete="unsafe"}: 1x10
  pastgrace_pod_stuck_info{cluster="east", node="a", namespace="ci", pod="job", uid="2", reason="RuntimeDown", force_delete="unsafe"}: 1x10
  pastgrace_pod_stuck_info{cluster="west", node="a", namespace="pastgrace", pod="agent", exported_namespace="shop", exported_pod="db-0", uid="3", reason="APIServerFinalizerPending", force_delete="ineffective"}: 1x10
  pastgrace_pod_stuck_since_timestamp_seconds{cluster="east", replica="0", uid="1"}: 100x10
  pastgrace_pod_stuck_since_timestamp_seconds{cluster="east", replica="1", uid="1"}: 100x10
  pastgrace_pod_stuck_since_timestamp_seconds{cluster="east", uid="2"}: 200x10
  pastgrace_pod_stuck_since_timestamp_seconds{cluster="west", uid="3"}: 300x10

  pastgrace_teardown_duration_seconds_bucket{cluster="east", le="100"}: 0+60x10
  pastgrace_teardown_duration_seconds_bucket{cluster="east", le="+Inf"}: 0+60x10
  pastgrace_write_failures_total{cluster="east", output="event"}: 0+60x10

views:
  - selection: {cluster: ".*", namespace: ".*"}
    want:
      $cluster: {'{cluster="east"}': 1, '{cluster="west"}': 1}
      $namespace: {'{namespace="shop"}': 1, '{namespace="ci"}': 1}
      Stuck pods/A: {"{}": 6}
      Unsafe to force delete/A: {"{}": 2}
      Containers without a pod/A: {"{}": 4}
      Nodes without a working agent/A: {"{}": 2}
      By blocker/A: {'{blocker="Runtime"}': 5, '{blocker="Kubelet"}': 0, '{blocker="APIServer"}': 1}
      By reason/A: {'{reason="RuntimeDown"}': 5, '{reason="APIServerFinalizerPending"}': 1}
      Worst nodes/A: {'{cluster="east", node="a"}': 5, '{cluster="west", node="a"}': 1}
      Stuck pods and verdicts/A:
        '{cluster="east", node="a", namespace="shop", pod="db-0", uid="1", reason="RuntimeDown", force_delete="unsafe"}': 500
        '{cluster="east", node="a", namespace="ci", pod="job", uid="2", reason="RuntimeDown", force_delete="unsafe"}': 400
        '{cluster="west", node="a", namespace="shop", pod="db-0", uid="3", reason="APIServerFinalizerPending", force_delete="ineffective"}': 300
      Pods not listed/A: {"{}": 3}
      Teardown time/A: {"{}": 50}
      Teardown time/B: {"{}": 90}
      Teardown time/C: {"{}": 99}
      Agents that cannot see/A:
        '{cluster="east", node="a", source="cri"}': 0
        '{cluster="east", node="a", source="journal"}': 0
        '{cluster="west", node="b", source="no agent"}': 1
      Failed writes/A: {'{output="event"}': 1}
  - selection: {cluster: ".*", namespace: ci}
    want:
      Unsafe to force delete/A: {"{}": 1}
      Stuck pods and verdicts/A:
        '{cluster="east", node="a", namespace="ci", pod="job", uid="2", reason="RuntimeDown", force_delete="unsafe"}': 400
  - selection: {cluster: west, namespace: shop}
    want:
      $namespace: {'{namespace="shop"}': 1}
      Stuck pods/A: {"{}": 1}
      Unsafe to force delete/A: {"{}": 0}
      Nodes without a working agent/A: {"{}": 1}
      Stuck pods and verdicts/A:
        '{cluster="west", node="a", namespace="shop", pod="db-0", uid="3", reason="APIServerFinalizerPending", force_delete="ineffective"}': 300
  # The agent's own namespace holds no stuck pod, whatever the scraper wrote.
  - selection: {cluster: west, namespace: pastgrace}
    want:
      Stuck pods and verdicts/A: {}
