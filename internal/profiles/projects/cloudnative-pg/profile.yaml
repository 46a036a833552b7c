name: CloudNativePG
sources:
  - https://github.com/cloudnative-pg/cloudnative-pg/blob/v1.30.0/pkg/specs/poddisruptionbudget.go
  - https://github.com/cloudnative-pg/cloudnative-pg/blob/v1.30.0/internal/controller/replicas.go
budgets:
  - pods: cnpg.io/instanceRole=primary
    liftedByDrain: true
    why: >-
      CloudNativePG protects the primary. Once the node is cordoned it switches over to a ready replica on another node, if the
      cluster has one
    instead: >-
      Give the cluster a ready replica on another node, by raising spec.instances. For a single instance whose downtime is
      acceptable, set spec.enablePDB to false
    show: clusters.postgresql.cnpg.io
