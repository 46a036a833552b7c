- name: The OLM operator is down
  command: all -A
  exit: 1
  shows: [deployment.apps/olm-operator]
  neverShows: [catalog-operator]
  objects:
    - apiVersion: apps/v1
      kind: Deployment
      metadata: {namespace: olm, name: olm-operator, uid: olm-operator}
      spec: {replicas: 1, template: {spec: {containers: [{name: manager, image: 'operator-framework/olm:v0'}]}}}
      status: {readyReplicas: 0}
    - apiVersion: apps/v1
      kind: Deployment
      metadata: {namespace: olm, name: catalog-operator, uid: catalog-operator}
      spec: {replicas: 1, template: {spec: {containers: [{name: manager, image: 'operator-framework/olm:v0'}]}}}
      status: {readyReplicas: 1}
    - apiVersion: operators.coreos.com/v1alpha1
      kind: ClusterServiceVersion
      metadata: {namespace: ops, name: etcd.v1, uid: etcd.v1, deletionTimestamp: '2030-01-01T11:00:00Z', finalizers: [operators.coreos.com/csv-cleanup]}
