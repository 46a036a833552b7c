name: Gateway API
sources:
  - https://github.com/kubernetes-sigs/gateway-api/blob/v1.6.1/apis/v1/gatewayclass_types.go
finalizers:
  - names: [gateway-exists-finalizer.gateway.networking.k8s.io]
    keptBy:
      - {kind: Gateway.gateway.networking.k8s.io, field: spec.gatewayClassName, anyNamespace: true}
