- name: Rancher has been uninstalled from k3s
  command: all -A
  exit: 1
  shows: [was not found, --owner-is-gone]
  neverShows: [coredns, helm-controller]
  objects:
    - apiVersion: apps/v1
      kind: Deployment
      metadata: {namespace: kube-system, name: coredns, uid: coredns}
      spec: {replicas: 1, template: {spec: {containers: [{name: manager, image: 'rancher/mirrored-coredns-coredns:1'}]}}}
      status: {readyReplicas: 1}
    - apiVersion: apps/v1
      kind: Deployment
      metadata: {namespace: kube-system, name: helm-controller, uid: helm-controller}
      spec: {replicas: 1, template: {spec: {containers: [{name: manager, image: 'rancher/helm-controller:1'}]}}}
      status: {readyReplicas: 1}
    - apiVersion: v1
      kind: Namespace
      metadata: {name: team, uid: team, deletionTimestamp: '2030-01-01T11:00:00Z', finalizers: [controller.cattle.io/namespace-auth]}
- name: A server node of k3s
  command: all -A
  exit: 1
  shows: [k3s or RKE2 server]
  neverShows: [coredns]
  objects:
    - apiVersion: apps/v1
      kind: Deployment
      metadata: {namespace: kube-system, name: coredns, uid: coredns}
      spec: {replicas: 1, template: {spec: {containers: [{name: manager, image: 'rancher/mirrored-coredns-coredns:1'}]}}}
      status: {readyReplicas: 1}
    - apiVersion: v1
      kind: Node
      metadata: {name: server-2, uid: server-2, deletionTimestamp: '2030-01-01T11:00:00Z', finalizers: [wrangler.cattle.io/managed-etcd-controller]}
