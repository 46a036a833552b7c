- name: The operator is installed under the name of a distribution
  command: all -A
  exit: 1
  shows: [scale deployment.apps/servicemesh-operator3]
  objects:
    - apiVersion: apps/v1
      kind: Deployment
      metadata: {namespace: openshift-operators, name: servicemesh-operator3, uid: servicemesh-operator3}
      spec: {replicas: 0, template: {spec: {containers: [{name: manager, image: 'mesh/istio-rhel9-operator:3'}]}}}
      status: {readyReplicas: 0}
    - apiVersion: sailoperator.io/v1
      kind: IstioRevision
      metadata: {name: default, uid: default, deletionTimestamp: '2030-01-01T11:00:00Z', finalizers: [sailoperator.io/sail-operator]}
