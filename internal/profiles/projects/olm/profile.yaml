name: Operator Lifecycle Manager
sources:
  - https://github.com/operator-framework/operator-lifecycle-manager/blob/v0.46.0/pkg/controller/operators/olm/operator.go
finalizers:
  - names: [operators.coreos.com/csv-cleanup]
    owner: {workloads: [olm-operator], external: a hosted control plane}
    leavesBehind: the operator's cluster roles and webhook configurations
