# What the test control plane cannot run. test/plugin/forecast_test.go has the rest, against real controllers.
- name: an operator in the namespace of its objects
  command: forecast ns/shop
  exit: 1
  shows: ["Risk of a hang: OwnerDeletedTogether", "delete --cascade=foreground --ignore-not-found queue.mq.acme.io/orders", delete namespace/shop]
  objects:
    - &namespace {apiVersion: v1, kind: Namespace, metadata: {name: shop, uid: shop}}
    - {apiVersion: mq.acme.io/v1, kind: Queue, metadata: {name: orders, namespace: shop, uid: orders, finalizers: [mq.acme.io/drain]}}
    - {apiVersion: apps/v1, kind: Deployment, metadata: {name: acme-operator, namespace: shop, uid: operator}, status: {readyReplicas: 1}}

- name: credentials that are deleted with the object
  command: forecast ns/shop
  shows: ["To check: OwnerLosesAccess", secret/broker-admin, "queue.mq.acme.io/orders -n shop: its external resource"]
  objects:
    - *namespace
    - apiVersion: mq.acme.io/v1
      kind: Queue
      metadata: {name: orders, namespace: shop, uid: orders, finalizers: [mq.acme.io/drain]}
      spec: {deletionPolicy: Delete, auth: {secretRef: {name: broker-admin}}}
    - {apiVersion: v1, kind: Secret, metadata: {name: broker-admin, namespace: shop, uid: secret}}
    - &operator {apiVersion: apps/v1, kind: Deployment, metadata: {name: acme-operator, namespace: ops, uid: operator}, status: {readyReplicas: 1}}

- name: a CRD takes its instances along
  command: forecast crd/queues.mq.acme.io
  shows: [Nothing that would hang, "1 instance of CRD queues.mq.acme.io: queue.mq.acme.io/orders -n shop"]
  neverShows: [An order]
  objects:
    - *operator
    - {apiVersion: mq.acme.io/v1, kind: Queue, metadata: {name: orders, namespace: shop, uid: orders, finalizers: [mq.acme.io/drain]}}
    - apiVersion: apiextensions.k8s.io/v1
      kind: CustomResourceDefinition
      metadata: {name: queues.mq.acme.io, uid: crd}
      spec: {group: mq.acme.io, names: {kind: Queue, plural: queues}, versions: [{name: v1, served: true, storage: true}]}

- name: an APIService and a conversion webhook lose their backend
  command: forecast ns/shop
  exit: 1
  shows:
    - apiservice.apiregistration.k8s.io/v1.metrics.acme.io would stay without its backend
    - deletion of every namespace
    - "1 CRD would stay without a conversion webhook, Service shop/api: queues.mq.acme.io"
    - kubectl delete --ignore-not-found apiservice.apiregistration.k8s.io/v1.metrics.acme.io
  neverShows: [--ignore-not-found customresourcedefinition]
  objects:
    - *namespace
    - {apiVersion: v1, kind: Service, metadata: {name: api, namespace: shop, uid: api}}
    - {apiVersion: apiregistration.k8s.io/v1, kind: APIService, metadata: {name: v1.metrics.acme.io, uid: metrics}, spec: {service: {namespace: shop, name: api}}}
    - apiVersion: apiextensions.k8s.io/v1
      kind: CustomResourceDefinition
      metadata: {name: queues.mq.acme.io, uid: crd}
      spec:
        group: mq.acme.io
        names: {kind: Queue, plural: queues}
        versions: [{name: v1, served: true, storage: true}, {name: v2, served: true}]
        conversion: {webhook: {clientConfig: {service: {namespace: shop, name: api}}}}

- name: pods lose their NFS server
  command: forecast ns/shop
  exit: 1
  shows:
    - "Risk of a hang: StorageServiceDeleted"
    - delete --cascade=foreground --ignore-not-found statefulset.apps/web
    - "would stay without their NFS server, service/nfs -n shop"
    - the data of volume share (reclaim policy Delete)
  objects:
    - *namespace
    - {apiVersion: v1, kind: Service, metadata: {name: nfs, namespace: shop, uid: nfs}, spec: {clusterIP: 10.96.0.9, ports: [{port: 2049}]}}
    - {apiVersion: apps/v1, kind: StatefulSet, metadata: {name: web, namespace: shop, uid: web}}
    - apiVersion: v1
      kind: Pod
      metadata: {name: web-0, namespace: shop, uid: web-0, ownerReferences: [{apiVersion: apps/v1, kind: StatefulSet, name: web, uid: web, controller: true}]}
      spec: {nodeName: n1, volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]}
    - {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data, namespace: shop, uid: data}, spec: {volumeName: share}}
    - apiVersion: v1
      kind: PersistentVolume
      metadata: {name: share, uid: share}
      spec: {persistentVolumeReclaimPolicy: Delete, claimRef: {namespace: shop, name: data}, nfs: {server: 10.96.0.9, path: /web}}
    - &reader {apiVersion: v1, kind: Pod, metadata: {name: reader, namespace: mail, uid: reader}, spec: {nodeName: n1, volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]}}
    - &spool {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data, namespace: mail, uid: spool}, spec: {volumeName: spool}}
    - {apiVersion: v1, kind: PersistentVolume, metadata: {name: spool}, spec: {claimRef: {namespace: mail, name: data}, nfs: {server: nfs.shop.svc.cluster.local, path: /mail}}}

- name: pods lose their CSI driver
  command: forecast ds/disk-node -n ops
  exit: 1
  shows: ["Would hang: StorageServiceDeleted", CSI node plugin, pod/reader -n mail]
  objects:
    - *reader
    - *spool
    - {apiVersion: v1, kind: PersistentVolume, metadata: {name: spool}, spec: {claimRef: {namespace: mail, name: data}, csi: {driver: disk.acme.io}}}
    - apiVersion: apps/v1
      kind: DaemonSet
      metadata: {name: disk-node, namespace: ops, uid: plugin}
      spec: {template: {spec: {volumes: [{name: socket, hostPath: {path: /var/lib/kubelet/plugins/disk.acme.io/}}]}}}

- name: a pod on an unreachable node
  command: forecast ns/mail
  exit: 1
  shows: ["Would hang: NodeFaulty", pod/reader -n mail]
  objects:
    - *reader
    - {apiVersion: v1, kind: Namespace, metadata: {name: mail, uid: mail}}
    - {apiVersion: v1, kind: Node, metadata: {name: n1}, status: {conditions: [{type: Ready, status: Unknown}]}}
