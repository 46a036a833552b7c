name: CSI
sources:
  - https://github.com/kubernetes-csi/external-snapshotter/blob/v8.6.0/pkg/common-controller/snapshot_controller.go
  - https://github.com/kubernetes-csi/external-provisioner/blob/v6.3.0/pkg/controller/controller.go
finalizers:
  - names: [snapshot.storage.kubernetes.io/pvc-as-source-protection]
    owner: &controller
      workloads: ["*snapshot-controller"]
    keptBy:
      - kind: VolumeSnapshot.snapshot.storage.k8s.io
        field: spec.source.persistentVolumeClaimName
        unless: {field: status.readyToUse, equals: "true"}
  - names: [snapshot.storage.kubernetes.io/volumesnapshot-as-source-protection]
    owner: *controller
    keptBy: &pendingClaims
      - kind: PersistentVolumeClaim
        field: spec.dataSource.name
        when: {field: status.phase, equals: Pending}
    children: &content
      - {field: status.boundVolumeSnapshotContentName, kind: VolumeSnapshotContent.snapshot.storage.k8s.io}
  - names: ["snapshot.storage.kubernetes.io/volumesnapshot-*", groupsnapshot.storage.kubernetes.io/volumegroupsnapshot-bound-protection]
    owner: *controller
    children: *content
  - names: [provisioner.storage.kubernetes.io/cloning-protection]
    keptBy: *pendingClaims
