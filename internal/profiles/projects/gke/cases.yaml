- name: The controller runs on the control plane
  command: all -A
  exit: 1
  shows: [cloud provider]
  objects:
    - apiVersion: apps/v1
      kind: Deployment
      metadata: {namespace: ops, name: gke-cost-operator, uid: gke-cost-operator}
      spec: {replicas: 1, template: {spec: {containers: [{name: manager, image: 'acme/gke-cost-operator:1'}]}}}
      status: {readyReplicas: 1}
    - apiVersion: networking.k8s.io/v1
      kind: Ingress
      metadata: {namespace: shop, name: web, uid: web, deletionTimestamp: '2030-01-01T11:00:00Z', finalizers: [networking.gke.io/ingress-finalizer-V2]}
