# Objects that are not being deleted, and wait for one that is.
- name: a StatefulSet leads to its pod
  command: sts/db -n shop
  exit: 1
  shows: [StatefulSet db is not being deleted, pod/db-0 -n shop has been stuck, KubeletUnreachable]
  neverShows: [web-0]
  objects:
    - &lost {apiVersion: v1, kind: Node, metadata: {name: n1}, status: {conditions: [{type: Ready, status: Unknown, lastTransitionTime: "2030-01-01T10:00:00Z"}]}}
    - &set {apiVersion: apps/v1, kind: StatefulSet, metadata: {name: db, namespace: shop, uid: db}, spec: {volumeClaimTemplates: [{metadata: {name: data}}]}}
    - &old
      apiVersion: v1
      kind: Pod
      metadata:
        name: db-0
        namespace: shop
        uid: db-0
        deletionTimestamp: "2030-01-01T11:00:00Z"
        deletionGracePeriodSeconds: 30
        ownerReferences: [{apiVersion: apps/v1, kind: StatefulSet, name: db, uid: db, controller: true}]
      spec: {nodeName: n1, volumes: [{name: data, persistentVolumeClaim: {claimName: data-db-0}}]}
      status: {phase: Running}
    - apiVersion: v1
      kind: Pod
      metadata: {name: web-0, namespace: shop, uid: web-0, deletionTimestamp: "2030-01-01T11:00:00Z", deletionGracePeriodSeconds: 30}
      spec: {nodeName: n1}

- name: a custom owner leads through its StatefulSet
  command: postgres/main -n shop
  exit: 1
  shows: [pod/db-0 -n shop has been stuck, It belongs to statefulset.apps/db]
  objects:
    - *lost
    - *old
    - {apiVersion: db.acme.io/v1, kind: Postgres, metadata: {name: main, namespace: shop, uid: main}}
    - apiVersion: apps/v1
      kind: StatefulSet
      metadata: {name: db, namespace: shop, uid: db, ownerReferences: [{apiVersion: db.acme.io/v1, kind: Postgres, name: main, uid: main}]}

- name: a Pending pod leads to the last user of its claim
  command: pod/restore -n shop
  exit: 1
  shows: ["It uses claim data-db-0, which pod/restore needs", KubeletUnreachable]
  objects: &contended
    - *lost
    - *old
    - &claim {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data-db-0, namespace: shop, uid: claim}, spec: {accessModes: [ReadWriteOnce], volumeName: disk}}
    - &pending
      apiVersion: v1
      kind: Pod
      metadata: {name: restore, namespace: shop, uid: restore, creationTimestamp: "2030-01-01T11:10:00Z"}
      spec: {nodeName: n2, volumes: [{name: data, persistentVolumeClaim: {claimName: data-db-0}}]}
      status: {phase: Pending}

- {name: so does the claim, command: pvc/data-db-0 -n shop, exit: 1, shows: [pod/db-0 -n shop has been stuck], objects: *contended}
- {name: and the node, command: node/n1, exit: 1, shows: [pod/db-0 -n shop has been stuck], objects: *contended}

- name: a claim that many nodes can mount blocks nobody
  command: pod/restore -n shop
  neverShows: [db-0]
  objects:
    - *lost
    - *old
    - *pending
    - {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data-db-0, namespace: shop}, spec: {accessModes: [ReadWriteMany]}}

- name: a volume is still attached after its pod has gone
  command: pod/restore -n shop
  exit: 1
  shows: [VolumeStillAttached, still attached to node n1, reports it as still mounted, grep -F disk]
  objects:
    - *claim
    - *pending
    - {apiVersion: v1, kind: Node, metadata: {name: n1}, status: {volumesInUse: [kubernetes.io/csi/disk.acme.io^vol-1], conditions: [{type: Ready, status: "True"}]}}
    - &volume {apiVersion: v1, kind: PersistentVolume, metadata: {name: disk}, spec: {csi: {driver: disk.acme.io, volumeHandle: vol-1}}}
    - {apiVersion: storage.k8s.io/v1, kind: VolumeAttachment, metadata: {name: csi-1, uid: csi-1}, spec: {nodeName: n1, source: {persistentVolumeName: disk}}}

- name: an attachment to the pod's own node is no cause
  command: pod/restore -n shop
  neverShows: [csi-1]
  objects:
    - *claim
    - *pending
    - *volume
    - {apiVersion: storage.k8s.io/v1, kind: VolumeAttachment, metadata: {name: csi-1, uid: csi-1}, spec: {nodeName: n2, source: {persistentVolumeName: disk}}}

- name: a StatefulSet waits for a claim that is being deleted
  command: sts/db -n shop
  exit: 1
  shows: [persistentvolumeclaim/data-db-0, example.com/backup]
  objects:
    - *set
    - apiVersion: v1
      kind: PersistentVolumeClaim
      metadata: {name: data-db-0, namespace: shop, uid: claim, deletionTimestamp: "2030-01-01T11:00:00Z", finalizers: [example.com/backup]}

- name: a pod that has gone is remembered
  command: pod/db-0 -n shop
  exit: 2
  shows: [Pod db-0 is gone, "on node n1, for 20m until 30m ago", force-deleted while that was unsafe, NFS server nas, not found]
  objects:
    - *pending
    - apiVersion: pastgrace.github.io/v1alpha1
      kind: NodeReport
      metadata: {name: n1}
      status:
        resolved:
          - {namespace: shop, name: db-0, uid: db-0, reason: KubeletVolumeTeardownBlocked, summary: NFS server nas is not responding,
             forceDelete: unsafe, outcome: forced, since: "2030-01-01T11:10:00Z", resolvedAt: "2030-01-01T11:30:00Z"}
