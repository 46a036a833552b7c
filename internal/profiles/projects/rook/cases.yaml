- name: The operator provisions buckets
  command: all -A
  exit: 1
  shows: [deployment.apps/rook-ceph-operator]
  objects:
    - apiVersion: apps/v1
      kind: Deployment
      metadata: {namespace: rook-ceph, name: rook-ceph-operator, uid: rook-ceph-operator}
      spec: {replicas: 1, template: {spec: {containers: [{name: manager, image: 'rook/ceph:v1'}]}}}
      status: {readyReplicas: 1}
    - apiVersion: objectbucket.io/v1alpha1
      kind: ObjectBucketClaim
      metadata: {namespace: shop, name: photos, uid: photos, deletionTimestamp: '2030-01-01T11:00:00Z', finalizers: [objectbucket.io/finalizer]}
- name: An OSD while Ceph recovers
  command: drain n1
  exit: 1
  shows: [failure domain]
  neverShows: [edit pdb]
  objects:
    - apiVersion: v1
      kind: Node
      metadata: {name: n1, uid: n1}
      spec: {}
      status: {conditions: [{type: Ready, status: 'True'}]}
    - apiVersion: v1
      kind: Pod
      metadata: {namespace: rook-ceph, name: osd-1, uid: osd-1, labels: {app: rook-ceph-osd}, ownerReferences: [{apiVersion: apps/v1,
            kind: ReplicaSet, name: osd, uid: osd, controller: true}]}
      spec: {nodeName: n1}
      status: {phase: Running, conditions: [{type: Ready, status: 'True'}]}
    - apiVersion: policy/v1
      kind: PodDisruptionBudget
      metadata: {namespace: rook-ceph, name: rook-ceph-osd, uid: rook-ceph-osd, ownerReferences: [{apiVersion: ceph.rook.io/v1, kind: CephCluster,
            name: main, uid: main, controller: true}]}
      spec: {minAvailable: 1, selector: {matchLabels: {app: rook-ceph-osd}}}
      status: {currentHealthy: 1, desiredHealthy: 1, expectedPods: 1, disruptionsAllowed: 0}
