- name: A Machine waits for its infrastructure, whose provider is missing
  command: all -A
  exit: 1
  shows: [1 root cause, awsmachine.infrastructure]
  neverShows: [logs deployment.apps/capi-controller-manager]
  objects:
    - apiVersion: apps/v1
      kind: Deployment
      metadata: {namespace: capi-system, name: capi-controller-manager, uid: capi-controller-manager}
      spec: {replicas: 1, template: {spec: {containers: [{name: manager, image: 'cluster-api/cluster-api-controller:v1'}]}}}
      status: {readyReplicas: 1}
    - apiVersion: cluster.x-k8s.io/v1beta2
      kind: Machine
      metadata: {namespace: edge, name: m1, uid: m1, deletionTimestamp: '2030-01-01T11:00:00Z', finalizers: [machine.cluster.x-k8s.io]}
      spec: {infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: AWSMachine, name: m1-infra}}
    - apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
      kind: AWSMachine
      metadata: {namespace: edge, name: m1-infra, uid: m1-infra, deletionTimestamp: '2030-01-01T11:00:00Z', finalizers: [awsmachine.infrastructure.cluster.x-k8s.io]}
