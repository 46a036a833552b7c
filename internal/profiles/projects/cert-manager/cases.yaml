- name: The CA injector is down, and is not the owner
  command: all -A
  exit: 1
  shows: [deployment.apps/cert-manager -n]
  neverShows: [cainjector]
  objects:
    - apiVersion: apps/v1
      kind: Deployment
      metadata: {namespace: cm, name: cert-manager, uid: cert-manager}
      spec: {replicas: 1, template: {spec: {containers: [{name: manager, image: 'jetstack/cert-manager-controller:v1'}]}}}
      status: {readyReplicas: 1}
    - apiVersion: apps/v1
      kind: Deployment
      metadata: {namespace: cm, name: cert-manager-cainjector, uid: cert-manager-cainjector}
      spec: {replicas: 1, template: {spec: {containers: [{name: manager, image: 'jetstack/cert-manager-cainjector:v1'}]}}}
      status: {readyReplicas: 0}
    - apiVersion: acme.cert-manager.io/v1
      kind: Challenge
      metadata: {namespace: web, name: tls-1, uid: tls-1, deletionTimestamp: '2030-01-01T11:00:00Z', finalizers: [acme.cert-manager.io/finalizer]}
