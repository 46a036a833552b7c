- name: A single instance never switches over
  command: drain n1
  exit: 1
  shows: [spec.instances]
  neverShows: [edit pdb]
  objects:
    - apiVersion: v1
      kind: Node
      metadata: {name: n1, uid: n1}
      spec: {unschedulable: true, taints: [{key: node.kubernetes.io/unschedulable, effect: NoSchedule, timeAdded: '2030-01-01T11:00:00Z'}]}
      status: {conditions: [{type: Ready, status: 'True'}]}
    - apiVersion: v1
      kind: Pod
      metadata: {namespace: db, name: main-1, uid: main-1, labels: {cnpg.io/instanceRole: primary}, ownerReferences: [{apiVersion: postgresql.cnpg.io/v1,
            kind: Cluster, name: main, uid: main, controller: true}]}
      spec: {nodeName: n1}
      status: {phase: Running, conditions: [{type: Ready, status: 'True'}]}
    - apiVersion: policy/v1
      kind: PodDisruptionBudget
      metadata: {namespace: db, name: main-primary, uid: main-primary}
      spec: {minAvailable: 1, selector: {matchLabels: {cnpg.io/instanceRole: primary}}}
      status: {currentHealthy: 1, desiredHealthy: 1, expectedPods: 1, disruptionsAllowed: 0}
