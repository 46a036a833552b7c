- name: Before a drain the budget is only a risk
  command: drain n1
  exit: 0
  shows: ['Risk, BudgetAllowsNone', only copy of single]
  neverShows: [edit pdb, mirrored]
  objects:
    - apiVersion: v1
      kind: Node
      metadata: {name: n1, uid: n1}
      spec: {}
      status: {conditions: [{type: Ready, status: 'True'}]}
    - apiVersion: v1
      kind: Pod
      metadata: {namespace: longhorn-system, name: im-1, uid: im-1, labels: {longhorn.io/component: instance-manager}, ownerReferences: [
          {apiVersion: longhorn.io/v1beta2, kind: InstanceManager, name: im-1, uid: im-1, controller: true}]}
      spec: {nodeName: n1}
      status: {phase: Running, conditions: [{type: Ready, status: 'True'}]}
    - apiVersion: policy/v1
      kind: PodDisruptionBudget
      metadata: {namespace: longhorn-system, name: im-1, uid: im-1}
      spec: {minAvailable: 1, selector: {matchLabels: {longhorn.io/component: instance-manager}}}
      status: {currentHealthy: 1, desiredHealthy: 1, expectedPods: 1, disruptionsAllowed: 0}
    - apiVersion: longhorn.io/v1beta2
      kind: Replica
      metadata: {namespace: longhorn-system, name: single-n1, uid: single-n1}
      spec: {nodeID: n1, volumeName: single}
    - apiVersion: longhorn.io/v1beta2
      kind: Replica
      metadata: {namespace: longhorn-system, name: mirrored-n1, uid: mirrored-n1}
      spec: {nodeID: n1, volumeName: mirrored}
    - apiVersion: longhorn.io/v1beta2
      kind: Replica
      metadata: {namespace: longhorn-system, name: mirrored-n2, uid: mirrored-n2}
      spec: {nodeID: n2, volumeName: mirrored}
- name: An hour into the drain it is an obstacle
  command: drain n1
  exit: 1
  shows: [only copy of single]
  neverShows: [edit pdb]
  objects:
    - apiVersion: v1
      kind: Node
      metadata: {name: n1, uid: n1}
      spec: {unschedulable: true, taints: [{key: node.kubernetes.io/unschedulable, effect: NoSchedule, timeAdded: '2030-01-01T11:00:00Z'}]}
      status: {conditions: [{type: Ready, status: 'True'}]}
    - apiVersion: v1
      kind: Pod
      metadata: {namespace: longhorn-system, name: im-1, uid: im-1, labels: {longhorn.io/component: instance-manager}, ownerReferences: [
          {apiVersion: longhorn.io/v1beta2, kind: InstanceManager, name: im-1, uid: im-1, controller: true}]}
      spec: {nodeName: n1}
      status: {phase: Running, conditions: [{type: Ready, status: 'True'}]}
    - apiVersion: policy/v1
      kind: PodDisruptionBudget
      metadata: {namespace: longhorn-system, name: im-1, uid: im-1}
      spec: {minAvailable: 1, selector: {matchLabels: {longhorn.io/component: instance-manager}}}
      status: {currentHealthy: 1, desiredHealthy: 1, expectedPods: 1, disruptionsAllowed: 0}
    - apiVersion: longhorn.io/v1beta2
      kind: Replica
      metadata: {namespace: longhorn-system, name: single-n1, uid: single-n1}
      spec: {nodeID: n1, volumeName: single}
    - apiVersion: longhorn.io/v1beta2
      kind: Replica
      metadata: {namespace: longhorn-system, name: mirrored-n1, uid: mirrored-n1}
      spec: {nodeID: n1, volumeName: mirrored}
    - apiVersion: longhorn.io/v1beta2
      kind: Replica
      metadata: {namespace: longhorn-system, name: mirrored-n2, uid: mirrored-n2}
      spec: {nodeID: n2, volumeName: mirrored}
