- name: A claim is being restored from the snapshot
  command: all -A
  exit: 1
  shows: [persistentvolumeclaim/restored, on purpose]
  objects:
    - apiVersion: apps/v1
      kind: Deployment
      metadata: {namespace: kube-system, name: snapshot-controller, uid: snapshot-controller}
      spec: {replicas: 1, template: {spec: {containers: [{name: manager, image: 'sig-storage/snapshot-controller:v8'}]}}}
      status: {readyReplicas: 1}
    - apiVersion: snapshot.storage.k8s.io/v1
      kind: VolumeSnapshot
      metadata: {namespace: db, name: nightly, uid: nightly, deletionTimestamp: '2030-01-01T11:00:00Z', finalizers: [snapshot.storage.kubernetes.io/volumesnapshot-as-source-protection]}
    - apiVersion: v1
      kind: PersistentVolumeClaim
      metadata: {namespace: db, name: restored, uid: restored}
      spec: {dataSource: {kind: VolumeSnapshot, name: nightly}}
      status: {phase: Pending}
- name: A snapshot waits for its content, whose sidecar is down
  command: all -A
  exit: 1
  shows: [1 root cause, scale deployment.apps/disk-csi-controller]
  objects:
    - apiVersion: apps/v1
      kind: Deployment
      metadata: {namespace: kube-system, name: snapshot-controller, uid: snapshot-controller}
      spec: {replicas: 1, template: {spec: {containers: [{name: manager, image: 'sig-storage/snapshot-controller:v8'}]}}}
      status: {readyReplicas: 1}
    - apiVersion: apps/v1
      kind: Deployment
      metadata: {namespace: kube-system, name: disk-csi-controller, uid: disk-csi-controller}
      spec: {replicas: 0, template: {spec: {containers: [{name: manager, image: 'acme/disk-csi:1'}]}}}
      status: {readyReplicas: 0}
    - apiVersion: snapshot.storage.k8s.io/v1
      kind: VolumeSnapshot
      metadata: {namespace: db, name: nightly, uid: nightly, deletionTimestamp: '2030-01-01T11:00:00Z', finalizers: [snapshot.storage.kubernetes.io/volumesnapshot-bound-protection]}
      status: {boundVolumeSnapshotContentName: content-1}
    - apiVersion: snapshot.storage.k8s.io/v1
      kind: VolumeSnapshotContent
      metadata: {name: content-1, uid: content-1, deletionTimestamp: '2030-01-01T11:00:00Z', finalizers: [snapshot.storage.kubernetes.io/volumesnapshotcontent-bound-protection]}
      spec: {driver: disk.csi.acme.io}
- name: A group snapshot
  command: all -A
  exit: 1
  shows: [deployment.apps/snapshot-controller]
  objects:
    - apiVersion: apps/v1
      kind: Deployment
      metadata: {namespace: kube-system, name: snapshot-controller, uid: snapshot-controller}
      spec: {replicas: 1, template: {spec: {containers: [{name: manager, image: 'sig-storage/snapshot-controller:v8'}]}}}
      status: {readyReplicas: 1}
    - apiVersion: groupsnapshot.storage.k8s.io/v1beta2
      kind: VolumeGroupSnapshot
      metadata: {namespace: db, name: all, uid: all, deletionTimestamp: '2030-01-01T11:00:00Z', finalizers: [groupsnapshot.storage.kubernetes.io/volumegroupsnapshot-bound-protection]}
