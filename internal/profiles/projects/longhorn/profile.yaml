name: Longhorn
sources:
  - https://github.com/longhorn/longhorn-manager/blob/v1.12.1/controller/instance_manager_controller.go
  - https://github.com/longhorn/longhorn-manager/blob/v1.12.1/datastore/longhorn.go
finalizers:
  - names: [longhorn.io]
    owner: {workloads: [longhorn-manager]}
budgets:
  - pods: longhorn.io/component=instance-manager
    liftedByDrain: true
    why: >-
      Longhorn deletes it once the node is cordoned, no volume is attached there, and its node-drain-policy is met. By default
      that takes a healthy replica of each volume on another node
    instead: >-
      Give each volume a healthy replica on another node, and detach what is attached here. Do not edit or bypass the budget: if
      the node is replaced, a volume's only replica is lost
    show: replicas.longhorn.io
    copies: {kind: Replica.longhorn.io, node: spec.nodeID, of: spec.volumeName}
