- name: The cloud provider runs Karpenter
  command: all -A
  exit: 1
  shows: [cloud provider]
  neverShows: [coredns]
  objects:
    - apiVersion: apps/v1
      kind: Deployment
      metadata: {namespace: kube-system, name: coredns, uid: coredns}
      spec: {replicas: 1, template: {spec: {containers: [{name: manager, image: 'coredns:1'}]}}}
      status: {readyReplicas: 1}
    - apiVersion: v1
      kind: Node
      metadata: {name: n1, uid: n1, deletionTimestamp: '2030-01-01T11:00:00Z', finalizers: [karpenter.sh/termination]}
