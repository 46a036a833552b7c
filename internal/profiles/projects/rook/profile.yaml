name: Rook
sources:
  - https://github.com/rook/rook/blob/v1.20.6/pkg/operator/ceph/controller/finalizer.go
  - https://github.com/rook/rook/blob/v1.20.6/pkg/operator/ceph/object/bucket/util.go
  - https://github.com/rook/rook/blob/v1.20.6/pkg/operator/ceph/disruption/clusterdisruption/osd.go
finalizers:
  - names: ["*.ceph.rook.io", "ceph.rook.io/*"]
    owner: {workloads: [rook-ceph-operator]}
  - names: [objectbucket.io/finalizer]
    owner: {workloads: [rook-ceph-operator, noobaa-operator]}
    leavesBehind: the bucket and its objects
budgets:
  - pods: app=rook-ceph-osd
    why: Rook lets the OSDs of one failure domain be evicted at a time, and only while Ceph's placement groups are clean
    instead: Wait until Ceph has recovered, and finish the drain in any other failure domain. Do not edit the budget
    show: cephclusters.ceph.rook.io
