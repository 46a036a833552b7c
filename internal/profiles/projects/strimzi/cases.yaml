- name: A broker under a budget of zero
  command: drain n1
  exit: 1
  shows: [Drain Cleaner]
  neverShows: [edit pdb]
  objects:
    - apiVersion: v1
      kind: Node
      metadata: {name: n1, uid: n1}
      spec: {}
      status: {conditions: [{type: Ready, status: 'True'}]}
    - apiVersion: v1
      kind: Pod
      metadata: {namespace: bus, name: main-kafka-0, uid: main-kafka-0, labels: {strimzi.io/kind: Kafka}, ownerReferences: [{apiVersion: core.strimzi.io/v1beta2,
            kind: StrimziPodSet, name: main-kafka, uid: main-kafka, controller: true}]}
      spec: {nodeName: n1}
      status: {phase: Running, conditions: [{type: Ready, status: 'True'}]}
    - apiVersion: policy/v1
      kind: PodDisruptionBudget
      metadata: {namespace: bus, name: main-kafka, uid: main-kafka}
      spec: {minAvailable: 1, selector: {matchLabels: {strimzi.io/kind: Kafka}}}
      status: {currentHealthy: 1, desiredHealthy: 1, expectedPods: 1, disruptionsAllowed: 0}
