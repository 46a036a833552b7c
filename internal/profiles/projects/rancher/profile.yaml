name: Rancher
sources:
  - https://github.com/rancher/rancher/blob/v2.15.0/pkg/controllers/managementuser/rbac/namespace_handler.go
  - https://github.com/k3s-io/k3s/blob/0663681a3d6bc7b5cecb4e46ae75dfcae056a108/pkg/etcd/member_controller.go
finalizers:
  - names: [wrangler.cattle.io/managed-etcd-controller]
    owner: {workloads: [k3s, rke2], external: the k3s or RKE2 server process}
    leavesBehind: the node's etcd member, which still counts towards the quorum
  - names: ["controller.cattle.io/*", "clusterscoped.controller.cattle.io/*"]
    owner: {workloads: [rancher, cattle-cluster-agent]}
