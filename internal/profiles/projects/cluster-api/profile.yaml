name: Cluster API
sources:
  - https://github.com/kubernetes-sigs/cluster-api/blob/v1.14.0/core/reconcilers/machine/machine_controller.go
  - https://github.com/kubernetes-sigs/cluster-api/blob/v1.14.0/api/core/v1beta2/cluster_types.go
finalizers:
  - names: [machine.cluster.x-k8s.io, cluster.cluster.x-k8s.io, "cluster.x-k8s.io/*"]
    owner: {workloads: [capi-controller-manager, cluster-api-controller]}
    children:
      - {field: spec.infrastructureRef}
      - {field: spec.controlPlaneRef}
      - {field: spec.bootstrap.configRef}
  - names: [kubeadm.controlplane.cluster.x-k8s.io]
    owner: {workloads: ["*kubeadm-control-plane-controller*"]}
