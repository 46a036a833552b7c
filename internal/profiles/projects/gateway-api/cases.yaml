- name: A Gateway uses the class
  command: all -A
  exit: 1
  shows: [gateway.gateway.networking.k8s.io/public]
  objects:
    - apiVersion: apps/v1
      kind: Deployment
      metadata: {namespace: kube-system, name: coredns, uid: coredns}
      spec: {replicas: 1, template: {spec: {containers: [{name: manager, image: 'rancher/mirrored-coredns-coredns:1'}]}}}
      status: {readyReplicas: 1}
    - apiVersion: gateway.networking.k8s.io/v1
      kind: GatewayClass
      metadata: {name: edge, uid: edge, deletionTimestamp: '2030-01-01T11:00:00Z', finalizers: [gateway-exists-finalizer.gateway.networking.k8s.io]}
    - apiVersion: gateway.networking.k8s.io/v1
      kind: Gateway
      metadata: {namespace: web, name: public, uid: public}
      spec: {gatewayClassName: edge}
- name: No Gateway is left
  command: all -A
  exit: 1
  shows: [release]
  neverShows: [on purpose]
  objects:
    - apiVersion: apps/v1
      kind: Deployment
      metadata: {namespace: kube-system, name: coredns, uid: coredns}
      spec: {replicas: 1, template: {spec: {containers: [{name: manager, image: 'rancher/mirrored-coredns-coredns:1'}]}}}
      status: {readyReplicas: 1}
    - apiVersion: gateway.networking.k8s.io/v1
      kind: GatewayClass
      metadata: {name: edge, uid: edge, deletionTimestamp: '2030-01-01T11:00:00Z', finalizers: [gateway-exists-finalizer.gateway.networking.k8s.io]}
