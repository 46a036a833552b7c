name: cert-manager
sources:
  - https://github.com/cert-manager/cert-manager/blob/v1.21.1/pkg/apis/acme/v1/const.go
finalizers:
  - names: [acme.cert-manager.io/finalizer, finalizer.acme.cert-manager.io]
    owner: {workloads: [cert-manager, cert-manager-controller]}
    leavesBehind: the challenge's DNS record, or its solver pod and Ingress
