- name: The primary is on the node
  command: drain n1
  exit: 1
  shows: [patronictl switchover]
  objects:
    - apiVersion: v1
      kind: Node
      metadata: {name: n1, uid: n1}
      spec: {}
      status: {conditions: [{type: Ready, status: 'True'}]}
    - apiVersion: v1
      kind: Pod
      metadata: {namespace: db, name: main-0, uid: main-0, labels: {spilo-role: master}, ownerReferences: [{apiVersion: apps/v1, kind: StatefulSet,
            name: main, uid: main, controller: true}]}
      spec: {nodeName: n1}
      status: {phase: Running, conditions: [{type: Ready, status: 'True'}]}
    - apiVersion: policy/v1
      kind: PodDisruptionBudget
      metadata: {namespace: db, name: postgres-main-pdb, uid: postgres-main-pdb}
      spec: {minAvailable: 1, selector: {matchLabels: {spilo-role: master}}}
      status: {currentHealthy: 1, desiredHealthy: 1, expectedPods: 1, disruptionsAllowed: 0}
