name: GKE
sources:
  - https://github.com/kubernetes/ingress-gce/blob/v1.41.1/pkg/utils/common/finalizer.go
finalizers:
  - names: ["networking.gke.io/*finalizer*", "gke.networking.io/*"]
    owner: {workloads: [glbc, l7-lb-controller], external: the cloud provider}
