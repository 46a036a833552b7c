- name: A Kustomization that waits for an object of its inventory
  command: all -A
  exit: 1
  shows: [1 root cause, acme.io/drain]
  objects:
    - apiVersion: apps/v1
      kind: Deployment
      metadata: {namespace: flux-system, name: kustomize-controller, uid: kustomize-controller}
      spec: {replicas: 1, template: {spec: {containers: [{name: manager, image: 'fluxcd/kustomize-controller:v1'}]}}}
      status: {readyReplicas: 1}
    - apiVersion: kustomize.toolkit.fluxcd.io/v1
      kind: Kustomization
      metadata: {namespace: flux-system, name: apps, uid: apps, deletionTimestamp: '2030-01-01T11:00:00Z', finalizers: [finalizers.fluxcd.io]}
      status: {inventory: {entries: [{id: shop_orders_mq.acme.io_Queue, v: v1}]}}
    - apiVersion: mq.acme.io/v1
      kind: Queue
      metadata: {namespace: shop, name: orders, uid: orders, deletionTimestamp: '2030-01-01T11:00:00Z', finalizers: [acme.io/drain]}
- name: The Helm controller is scaled to zero
  command: all -A
  exit: 1
  shows: [scale deployment.apps/helm-controller]
  neverShows: [logs deployment.apps/kustomize]
  objects:
    - apiVersion: apps/v1
      kind: Deployment
      metadata: {namespace: flux-system, name: kustomize-controller, uid: kustomize-controller}
      spec: {replicas: 1, template: {spec: {containers: [{name: manager, image: 'fluxcd/kustomize-controller:v1'}]}}}
      status: {readyReplicas: 1}
    - apiVersion: apps/v1
      kind: Deployment
      metadata: {namespace: flux-system, name: helm-controller, uid: helm-controller}
      spec: {replicas: 0, template: {spec: {containers: [{name: manager, image: 'fluxcd/helm-controller:v1'}]}}}
      status: {readyReplicas: 0}
    - apiVersion: helm.toolkit.fluxcd.io/v2
      kind: HelmRelease
      metadata: {namespace: shop, name: web, uid: web, deletionTimestamp: '2030-01-01T11:00:00Z', finalizers: [finalizers.fluxcd.io]}
