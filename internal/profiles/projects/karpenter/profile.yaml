name: Karpenter
sources:
  - https://github.com/kubernetes-sigs/karpenter/blob/v1.14.1/pkg/controllers/node/termination/controller.go
finalizers:
  - names: [karpenter.sh/termination]
    owner: {workloads: ["*karpenter"], external: the cloud provider}
