name: Istio
sources:
  - https://github.com/istio-ecosystem/sail-operator/blob/1.30.3/pkg/constants/constants.go
finalizers:
  - names: [sailoperator.io/sail-operator]
    owner: {workloads: ["*sail-operator", "servicemesh-operator*"]}
    leavesBehind: the control plane that it has installed, with its webhooks
