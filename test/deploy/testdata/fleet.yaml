# Two clusters with the same node and pod names, for TestDashboardQueries. East is scraped twice.
# West's scraper overwrites namespace and pod, and its node b has no agent. Queries run at 10m.
series:
  pastgrace_build_info{cluster="east", node="a"}: 1x10
  pastgrace_build_info{cluster="west", node="a", namespace="pastgrace", pod="agent"}: 1x10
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

  pastgrace_pod_stuck_detail_info{cluster="east", node="a", namespace="ci", pod="job", uid="2", reason="RuntimeDown", force_delete="unsafe"}: 1x10
  pastgrace_pod_stuck_detail_info{cluster="east", node="a", namespace="shop", pod="db-0", uid="1", reason="RuntimeDown", force_delete="unsafe", workload_kind="StatefulSet", workload="db", culprit_kind="unit", culprit="crio"}: 1x10
  pastgrace_pod_stuck_detail_info{cluster="west", node="a", namespace="pastgrace", pod="agent", exported_namespace="shop", exported_pod="db-0", uid="3", reason="APIServerFinalizerPending", force_delete="ineffective", workload_kind="StatefulSet", workload="db", culprit_kind="finalizer", culprit="hold"}: 1x10
  pastgrace_pod_series_omitted{cluster="west", node="a"}: "0x10"

  pastgrace_teardown_duration_seconds_bucket{cluster="east", le="100"}: 0+60x10
  pastgrace_teardown_duration_seconds_bucket{cluster="east", le="+Inf"}: 0+60x10
  pastgrace_write_failures_total{cluster="east", output="event"}: 0+60x10

optional:
  kube-state-metrics:
    kube_node_info{cluster="east", node="a"}: 1x10
    kube_node_info{cluster="west", node="a"}: 1x10
    kube_node_info{cluster="west", node="b"}: 1x10
  watcher:
    pastgrace_watcher_build_info{cluster="west"}: 1x10
    pastgrace_watcher_view_timestamp_seconds{cluster="west"}: 580x10
    pastgrace_stalled_drains{cluster="west"}: 1x10
    pastgrace_drain_stalled_since_timestamp_seconds{cluster="west", node="a", reason="BudgetAllowsNone", culprit_kind="budget", culprit="db"}: 50x10
    pastgrace_watcher_nodes{cluster="west"}: 2x10
    pastgrace_node_without_agent_info{cluster="west", node="b", reason="AgentOnSilentNode"}: 1x10
    pastgrace_stuck_pods{cluster="west", node="b", blocker="Kubelet", reason="KubeletUnreachable"}: 2x10
    pastgrace_stuck_objects{cluster="west", kind="Namespace"}: 1x10
    pastgrace_object_stuck_since_timestamp_seconds{cluster="west", namespace="pastgrace", object_namespace="old", kind="Namespace", name="old", reason="NamespaceWaitingForPods", culprit_kind="node", culprit="b"}: 100x10

# A view that builds on another expects the same of each query that it does not name.
views:
  - selection: {cluster: ".*", namespace: ".*"}
    with: [kube-state-metrics]
    want:
      Stuck namespaces/A: {}
      Other stuck objects/A: {}
      Pods on unreachable nodes/A: {}
      Age of the watcher's data/A: {}
      Stuck objects/A: {}
      Why a node has no agent/A: {}
      Stalled drains/A: {}
      Obstacles/A: {}
      Culprits/A:
        '{cluster="east", culprit_kind="unit", culprit="crio"}': 1
        '{cluster="east"}': 1
        '{cluster="west", culprit_kind="finalizer", culprit="hold"}': 1
      Workloads/A:
        '{cluster="east", namespace="shop", workload_kind="StatefulSet", workload="db"}': 1
        '{cluster="east", namespace="ci"}': 1
        '{cluster="west", namespace="shop", workload_kind="StatefulSet", workload="db"}': 1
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
        '{cluster="east", node="a", namespace="shop", pod="db-0", uid="1", reason="RuntimeDown", force_delete="unsafe", workload_kind="StatefulSet", workload="db", culprit_kind="unit", culprit="crio"}': 500
        '{cluster="east", node="a", namespace="ci", pod="job", uid="2", reason="RuntimeDown", force_delete="unsafe"}': 400
        '{cluster="west", node="a", namespace="shop", pod="db-0", uid="3", reason="APIServerFinalizerPending", force_delete="ineffective", workload_kind="StatefulSet", workload="db", culprit_kind="finalizer", culprit="hold"}': 300
      Pods not listed/A: {"{}": 3}
      Teardown time/A: {"{}": 50}
      Teardown time/B: {"{}": 90}
      Teardown time/C: {"{}": 99}
      Failing agent sources/A:
        '{cluster="east", node="a", source="cri"}': 0
        '{cluster="east", node="a", source="journal"}': 0
        '{cluster="west", node="b", source="no agent"}': 1
      Failed writes/A: {'{output="event"}': 1}
  - selection: {cluster: ".*", namespace: ".*"}
    buildsOn: 0
    want:
      Nodes without a working agent/A: {"{}": 1}
      Failing agent sources/A:
        '{cluster="east", node="a", source="cri"}': 0
        '{cluster="east", node="a", source="journal"}': 0
  - selection: {cluster: ".*", namespace: ".*"}
    with: [watcher]
    buildsOn: 0
    want:
      $namespace: {'{namespace="shop"}': 1, '{namespace="ci"}': 1, '{namespace="old"}': 1}
      Stuck pods/A: {"{}": 8}
      By blocker/A: {'{blocker="Runtime"}': 5, '{blocker="Kubelet"}': 2, '{blocker="APIServer"}': 1}
      By reason/A: {'{reason="RuntimeDown"}': 5, '{reason="APIServerFinalizerPending"}': 1, '{reason="KubeletUnreachable"}': 2}
      Worst nodes/A: {'{cluster="east", node="a"}': 5, '{cluster="west", node="a"}': 1, '{cluster="west", node="b"}': 2}
      Stuck namespaces/A: {"{}": 1}
      Other stuck objects/A: {"{}": 0}
      Pods on unreachable nodes/A: {"{}": 2}
      Age of the watcher's data/A: {"{}": 20}
      Stuck objects/A:
        '{cluster="west", namespace="old", kind="Namespace", name="old", reason="NamespaceWaitingForPods", culprit_kind="node", culprit="b"}': 500
      Why a node has no agent/A: {'{cluster="west", node="b", reason="AgentOnSilentNode"}': 1}
      Stalled drains/A: {"{}": 1}
      Obstacles/A: {'{cluster="west", node="a", reason="BudgetAllowsNone", culprit_kind="budget", culprit="db"}': 550}
  - selection: {cluster: ".*", namespace: ".*"}
    with: [kube-state-metrics, watcher]
    buildsOn: 2
  # Where nothing lists the nodes, no fault in sight is not a count of 0.
  - selection: {cluster: west, namespace: ".*"}
    want:
      Nodes without a working agent/A: {}
  - selection: {cluster: unscraped, namespace: ".*"}
    want:
      Stuck pods/A: {}
      Unsafe to force delete/A: {}
      Containers without a pod/A: {}
      Pods not listed/A: {}
  - selection: {cluster: ".*", namespace: ci}
    want:
      Unsafe to force delete/A: {"{}": 1}
      Stuck pods and verdicts/A:
        '{cluster="east", node="a", namespace="ci", pod="job", uid="2", reason="RuntimeDown", force_delete="unsafe"}': 400
  - selection: {cluster: west, namespace: shop}
    with: [kube-state-metrics]
    want:
      $namespace: {'{namespace="shop"}': 1}
      Stuck pods/A: {"{}": 1}
      Unsafe to force delete/A: {"{}": 0}
      Nodes without a working agent/A: {"{}": 1}
      Stuck pods and verdicts/A:
        '{cluster="west", node="a", namespace="shop", pod="db-0", uid="3", reason="APIServerFinalizerPending", force_delete="ineffective", workload_kind="StatefulSet", workload="db", culprit_kind="finalizer", culprit="hold"}': 300
  # The agent's own namespace holds no stuck pod, whatever the scraper wrote.
  - selection: {cluster: west, namespace: pastgrace}
    want:
      Stuck pods and verdicts/A: {}
