# Routes for pastgrace's alerts. Merge them into your own configuration, and fill in the receivers.
route:
  receiver: platform
  routes:
    # One dead server is one notification, however many nodes and workloads it blocks.
    - matchers: [alertname = PastgraceSharedCause]
      group_by: [cluster, culprit_kind, culprit]
    # Data may be at risk, so page someone.
    - matchers: [alertname =~ "Pastgrace.*", severity = critical]
      receiver: pager
      group_by: [cluster, namespace, workload]
    # Send each team the alerts for its namespaces. Add one route per team.
    - matchers: [alertname =~ "Pastgrace(Workload|Namespace|Objects)Stuck", namespace =~ "shop|shop-.*"]
      receiver: shop-team
      group_by: [cluster, namespace]
    - matchers: [alertname =~ "Pastgrace.*"]
      group_by: [cluster, alertname]

# While a shared cause is firing, suppress the alerts for the nodes and workloads that it affects.
inhibit_rules:
  - source_matchers: [alertname = PastgraceSharedCause]
    target_matchers: [alertname = PastgracePodsStuck]
    equal: [cluster, node]
  - source_matchers: [alertname = PastgraceSharedCause]
    target_matchers: [alertname = PastgraceWorkloadStuck]
    equal: [cluster, namespace, workload_kind, workload]

receivers:
  - name: platform
  - name: pager
  - name: shop-team
