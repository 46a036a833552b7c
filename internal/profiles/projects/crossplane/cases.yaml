- name: One provider of a family is down
  command: all -A
  exit: 1
  shows: [provider-gcp-sql-1a2b, no ready pod]
  neverShows: [provider-gcp-dns]
  objects:
    - apiVersion: apps/v1
      kind: Deployment
      metadata: {namespace: xp, name: provider-gcp-sql-1a2b, uid: provider-gcp-sql-1a2b}
      spec: {replicas: 1, template: {spec: {containers: [{name: manager, image: 'upbound/provider-gcp-sql:v1'}]}}}
      status: {readyReplicas: 0}
    - apiVersion: apps/v1
      kind: Deployment
      metadata: {namespace: xp, name: provider-gcp-dns-3c4d, uid: provider-gcp-dns-3c4d}
      spec: {replicas: 1, template: {spec: {containers: [{name: manager, image: 'upbound/provider-gcp-dns:v1'}]}}}
      status: {readyReplicas: 1}
    - apiVersion: sql.gcp.upbound.io/v1beta1
      kind: DatabaseInstance
      metadata: {name: main, uid: main, deletionTimestamp: '2030-01-01T11:00:00Z', finalizers: [finalizer.managedresource.crossplane.io]}
