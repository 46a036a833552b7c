name: Zalando Postgres operator
sources:
  - https://github.com/zalando/postgres-operator/blob/v2.0.1/pkg/cluster/k8sres.go
  - https://github.com/zalando/postgres-operator/blob/v2.0.1/pkg/cluster/cluster.go
finalizers:
  - names: [postgres-operator.acid.zalan.do]
    owner: {workloads: ["*postgres-operator"]}
budgets:
  - pods: spilo-role=master
    why: The Postgres operator protects the primary, wherever it runs
    instead: Switch the primary over to a replica on another node, with patronictl switchover. Do not edit the budget
    show: postgresqls.acid.zalan.do
