name: Flux
sources:
  - https://github.com/fluxcd/kustomize-controller/blob/v1.9.4/api/v1/kustomization_types.go
  - https://github.com/fluxcd/helm-controller/blob/v1.6.3/api/v2/helmrelease_types.go
finalizers:
  - names: [finalizers.fluxcd.io]
    kinds: [Kustomization.kustomize.toolkit.fluxcd.io]
    owner: {workloads: ["*kustomize-controller"]}
    children:
      - {field: status.inventory.entries.id}
    leavesBehind: the resources in its inventory
  - names: [finalizers.fluxcd.io]
    kinds: [HelmRelease.helm.toolkit.fluxcd.io]
    owner: {workloads: ["*helm-controller"]}
    leavesBehind: the Helm release and its resources
