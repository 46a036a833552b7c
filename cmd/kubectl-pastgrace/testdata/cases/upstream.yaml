# One case for each rule that mirrors another project.
- name: RBAC names the owner, whatever it is called
  command: all -A
  exit: 1
  shows: ['its owner, deployment.apps/blue', its roles let it update]
  neverShows: [apps/acme-operator]
  objects:
    - apiVersion: mq.acme.io/v1
      kind: Queue
      metadata: {namespace: shop, name: orders, uid: orders, deletionTimestamp: '2030-01-01T11:00:00Z', finalizers: [acme.io/drain]}
    - apiVersion: apps/v1
      kind: Deployment
      metadata: {namespace: ops, name: blue, uid: blue}
      spec: {replicas: 0, template: {spec: {containers: [{name: manager, image: 'x/y:1'}], serviceAccountName: blue}}}
      status: {readyReplicas: 0}
    - apiVersion: apps/v1
      kind: Deployment
      metadata: {namespace: ops, name: acme-operator, uid: acme-operator}
      spec: {replicas: 1, template: {spec: {containers: [{name: manager, image: 'x/z:1'}]}}}
      status: {readyReplicas: 1}
    - apiVersion: rbac.authorization.k8s.io/v1
      kind: ClusterRole
      metadata: {name: blue, uid: blue}
      rules:
      - apiGroups:
        - mq.acme.io
        resources:
        - queues
        - queues/status
        verbs:
        - get
        - update
    - apiVersion: rbac.authorization.k8s.io/v1
      kind: ClusterRoleBinding
      metadata: {name: blue, uid: blue}
      roleRef: {kind: ClusterRole, name: blue}
      subjects:
      - kind: ServiceAccount
        namespace: ops
        name: blue
- name: A wildcard grant names nobody
  command: all -A
  exit: 1
  shows: [was not found]
  neverShows: [apps/gitops]
  objects:
    - apiVersion: mq.acme.io/v1
      kind: Queue
      metadata: {namespace: shop, name: orders, uid: orders, deletionTimestamp: '2030-01-01T11:00:00Z', finalizers: [acme.io/drain]}
    - apiVersion: apps/v1
      kind: Deployment
      metadata: {namespace: ops, name: gitops-controller, uid: gitops-controller}
      spec: {replicas: 1, template: {spec: {containers: [{name: manager, image: 'x/y:1'}], serviceAccountName: gitops}}}
      status: {readyReplicas: 1}
    - apiVersion: rbac.authorization.k8s.io/v1
      kind: ClusterRole
      metadata: {name: gitops, uid: gitops}
      rules:
      - apiGroups:
        - '*'
        resources:
        - '*'
        verbs:
        - get
        - update
    - apiVersion: rbac.authorization.k8s.io/v1
      kind: ClusterRoleBinding
      metadata: {name: gitops, uid: gitops}
      roleRef: {kind: ClusterRole, name: gitops}
      subjects:
      - kind: ServiceAccount
        namespace: ops
        name: gitops
- name: A kind's controller does not own another project's finalizer
  command: all -A
  exit: 1
  shows: [was not found]
  neverShows: [apps/acme-operator]
  objects:
    - apiVersion: mq.acme.io/v1
      kind: Queue
      metadata: {namespace: shop, name: orders, uid: orders, deletionTimestamp: '2030-01-01T11:00:00Z', finalizers: [backup.example.org/snapshot]}
    - apiVersion: apps/v1
      kind: Deployment
      metadata: {namespace: ops, name: acme-operator, uid: acme-operator}
      spec: {replicas: 1, template: {spec: {containers: [{name: manager, image: 'x/y:1'}], serviceAccountName: acme}}}
      status: {readyReplicas: 1}
    - apiVersion: rbac.authorization.k8s.io/v1
      kind: ClusterRole
      metadata: {name: acme, uid: acme}
      rules:
      - apiGroups:
        - mq.acme.io
        resources:
        - '*'
        verbs:
        - get
        - update
    - apiVersion: rbac.authorization.k8s.io/v1
      kind: ClusterRoleBinding
      metadata: {name: acme, uid: acme}
      roleRef: {kind: ClusterRole, name: acme}
      subjects:
      - kind: ServiceAccount
        namespace: ops
        name: acme
- name: The field manager names the program
  command: all -A
  exit: 1
  shows: [deployment.apps/kube-apiserver-operator]
  neverShows: [apps/openshift-apiserver-operator]
  objects:
    - apiVersion: v1
      kind: Secret
      metadata: {namespace: ops, name: key, uid: key, deletionTimestamp: '2030-01-01T11:00:00Z', finalizers: [encryption.apiserver.operator.openshift.io/deletion-protection],
        managedFields: [{manager: cluster-kube-apiserver-operator, operation: Update, time: '2029-12-01T00:00:00Z', fieldsType: FieldsV1,
            fieldsV1: {'f:metadata': {'f:finalizers': {'v:"encryption.apiserver.operator.openshift.io/deletion-protection"': {}}}}}]}
    - apiVersion: apps/v1
      kind: Deployment
      metadata: {namespace: a, name: openshift-apiserver-operator, uid: openshift-apiserver-operator}
      spec: {replicas: 1, template: {spec: {containers: [{name: manager, image: 'release@sha256:1'}]}}}
      status: {readyReplicas: 1}
    - apiVersion: apps/v1
      kind: Deployment
      metadata: {namespace: b, name: kube-apiserver-operator, uid: kube-apiserver-operator}
      spec: {replicas: 1, template: {spec: {containers: [{name: manager, image: 'release@sha256:2'}]}}}
      status: {readyReplicas: 1}
- name: The Helm release of the CRD names the owner
  command: all -A
  exit: 1
  shows: [deployment.apps/bus -n, Helm release]
  neverShows: [bus-webhook]
  objects:
    - apiVersion: mq.acme.io/v1
      kind: Queue
      metadata: {namespace: shop, name: orders, uid: orders, deletionTimestamp: '2030-01-01T11:00:00Z', finalizers: [acme.io/drain]}
    - apiVersion: apiextensions.k8s.io/v1
      kind: CustomResourceDefinition
      metadata: {name: queues.mq.acme.io, uid: queues.mq.acme.io, annotations: {meta.helm.sh/release-name: bus, meta.helm.sh/release-namespace: ops}}
      spec: {group: mq.acme.io, names: {kind: Queue, plural: queues}, versions: [{name: v1, served: true, storage: true}]}
    - apiVersion: apps/v1
      kind: Deployment
      metadata: {namespace: ops, name: bus, uid: bus, annotations: {meta.helm.sh/release-name: bus, meta.helm.sh/release-namespace: ops}}
      spec: {replicas: 1, template: {spec: {containers: [{name: manager, image: 'x/y:1'}]}}}
      status: {readyReplicas: 0}
    - apiVersion: apps/v1
      kind: Deployment
      metadata: {namespace: ops, name: bus-webhook, uid: bus-webhook, annotations: {meta.helm.sh/release-name: bus, meta.helm.sh/release-namespace: ops}}
      spec: {replicas: 1, template: {spec: {containers: [{name: manager, image: 'x/y:1'}]}}}
      status: {readyReplicas: 1}
- name: A vendor in an image's path is no match
  command: all -A
  exit: 1
  shows: [was not found]
  neverShows: [apps/dns-controller]
  objects:
    - apiVersion: mq.acme.io/v1
      kind: Queue
      metadata: {namespace: shop, name: orders, uid: orders, deletionTimestamp: '2030-01-01T11:00:00Z', finalizers: [acme.io/drain]}
    - apiVersion: apps/v1
      kind: Deployment
      metadata: {namespace: ops, name: dns-controller, uid: dns-controller}
      spec: {replicas: 1, template: {spec: {containers: [{name: manager, image: 'acme/dns-controller:1'}]}}}
      status: {readyReplicas: 1}
- name: A release name does not hide the controller, nor a helper that it is down
  command: all -A
  exit: 1
  shows: [scale deployment.apps/prod-acme --]
  neverShows: [cert-controller]
  objects:
    - apiVersion: mq.acme.io/v1
      kind: Queue
      metadata: {namespace: shop, name: orders, uid: orders, deletionTimestamp: '2030-01-01T11:00:00Z', finalizers: [acme.io/drain]}
    - apiVersion: apps/v1
      kind: Deployment
      metadata: {namespace: ops, name: prod-acme, uid: prod-acme}
      spec: {replicas: 0, template: {spec: {containers: [{name: acme, image: 'x/acme:1'}]}}}
      status: {readyReplicas: 0}
    - apiVersion: apps/v1
      kind: Deployment
      metadata: {namespace: ops, name: prod-acme-cert-controller, uid: prod-acme-cert-controller}
      spec: {replicas: 1, template: {spec: {containers: [{name: manager, image: 'x/acme:1'}]}}}
      status: {readyReplicas: 1}
- name: A tie is reported as one
  command: all -A
  exit: 1
  shows: [one of these, acme-east-operator -n ops has no ready pod, logs deployment.apps/acme-west-operator]
  neverShows: [--owner-is-gone]
  objects:
    - apiVersion: mq.acme.io/v1
      kind: Queue
      metadata: {namespace: shop, name: orders, uid: orders, deletionTimestamp: '2030-01-01T11:00:00Z', finalizers: [acme.io/drain]}
    - apiVersion: apps/v1
      kind: Deployment
      metadata: {namespace: ops, name: acme-east-operator, uid: acme-east-operator}
      spec: {replicas: 1, template: {spec: {containers: [{name: manager, image: 'x/y:1'}]}}}
      status: {readyReplicas: 0}
    - apiVersion: apps/v1
      kind: Deployment
      metadata: {namespace: ops, name: acme-west-operator, uid: acme-west-operator}
      spec: {replicas: 1, template: {spec: {containers: [{name: manager, image: 'x/y:1'}]}}}
      status: {readyReplicas: 1}
- name: A time in the status is a sign of life
  command: all -A
  exit: 1
  shows: [active since the delete]
  neverShows: [--owner-is-gone]
  objects:
    - apiVersion: mq.acme.io/v1
      kind: Queue
      metadata: {namespace: shop, name: orders, uid: orders, deletionTimestamp: '2030-01-01T11:00:00Z', finalizers: [acme.io/drain]}
      status: {reconciledAt: '2030-01-01T11:58:00Z'}
    - apiVersion: apps/v1
      kind: Deployment
      metadata: {namespace: kube-system, name: coredns, uid: coredns}
      spec: {replicas: 1, template: {spec: {containers: [{name: manager, image: 'coredns/coredns:1'}]}}}
      status: {readyReplicas: 1}
- name: An error that began at the delete still counts an hour later
  command: all -A
  exit: 1
  shows: [AccessDenied]
  neverShows: [--owner-is-gone]
  objects:
    - apiVersion: mq.acme.io/v1
      kind: Queue
      metadata: {namespace: shop, name: orders, uid: orders, deletionTimestamp: '2030-01-01T11:00:00Z', finalizers: [acme.io/drain]}
      status: {conditions: [{type: Synced, status: 'False', reason: Error, message: AccessDenied, lastTransitionTime: '2030-01-01T11:00:00Z'}]}
    - apiVersion: apps/v1
      kind: Deployment
      metadata: {namespace: kube-system, name: coredns, uid: coredns}
      spec: {replicas: 1, template: {spec: {containers: [{name: manager, image: 'coredns/coredns:1'}]}}}
      status: {readyReplicas: 1}
- name: An unknown protection belongs to Kubernetes
  command: all -A
  exit: 1
  shows: [Kubernetes keeps]
  neverShows: [release, was not found]
  objects:
    - apiVersion: scheduling.k8s.io/v9
      kind: Gang
      metadata: {namespace: shop, name: g, uid: g, deletionTimestamp: '2030-01-01T11:00:00Z', finalizers: [scheduling.k8s.io/gang-protection]}
    - apiVersion: apps/v1
      kind: Deployment
      metadata: {namespace: kube-system, name: coredns, uid: coredns}
      spec: {replicas: 1, template: {spec: {containers: [{name: manager, image: 'coredns/coredns:1'}]}}}
      status: {readyReplicas: 1}
- name: A PodGroup waits for its pod
  command: all -A
  exit: 1
  shows: [pod/web]
  neverShows: [release]
  objects:
    - apiVersion: scheduling.k8s.io/v1alpha3
      kind: PodGroup
      metadata: {namespace: shop, name: g, uid: g, deletionTimestamp: '2030-01-01T11:00:00Z', finalizers: [scheduling.k8s.io/podgroup-protection]}
    - apiVersion: v1
      kind: Node
      metadata: {name: n1, uid: n1}
      spec: {}
      status: {conditions: [{type: Ready, status: 'True'}]}
    - apiVersion: v1
      kind: Pod
      metadata: {namespace: shop, name: web, uid: web, labels: {app: web}, ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet,
            name: web, uid: web, controller: true}]}
      spec: {nodeName: n1, schedulingGroup: {podGroupName: g}}
      status: {phase: Running, conditions: [{type: Ready, status: 'True'}]}
- name: An object of the same project names it
  command: all -A
  exit: 1
  shows: [probably kept on purpose, queue.mq.acme.io/orders]
  neverShows: [/other, /far, release]
  objects:
    - apiVersion: mq.acme.io/v1
      kind: Broker
      metadata: {namespace: shop, name: main, uid: main, deletionTimestamp: '2030-01-01T11:00:00Z', finalizers: [acme.io/drain]}
    - apiVersion: apps/v1
      kind: Deployment
      metadata: {namespace: ops, name: acme-operator, uid: acme-operator}
      spec: {replicas: 1, template: {spec: {containers: [{name: manager, image: 'x/y:1'}]}}}
      status: {readyReplicas: 1}
    - apiVersion: mq.acme.io/v1
      kind: Queue
      metadata: {namespace: shop, name: orders, uid: orders}
      spec: {brokerRef: {name: main}}
    - apiVersion: mq.acme.io/v1
      kind: Queue
      metadata: {namespace: shop, name: other, uid: other}
      spec: {branch: main}
    - apiVersion: mq.acme.io/v1
      kind: Queue
      metadata: {namespace: away, name: far, uid: far}
      spec: {broker: main}
- name: A webhook with ready pods times out
  command: all -A
  exit: 1
  shows: [TCP port 9443]
  neverShows: [Restore the pods]
  objects:
    - apiVersion: mq.acme.io/v1
      kind: Queue
      metadata: {namespace: shop, name: orders, uid: orders, deletionTimestamp: '2030-01-01T11:00:00Z', finalizers: [acme.io/drain]}
    - apiVersion: apps/v1
      kind: Deployment
      metadata: {namespace: ops, name: acme-operator, uid: acme-operator}
      spec: {replicas: 1, template: {spec: {containers: [{name: manager, image: 'x/y:1'}]}}}
      status: {readyReplicas: 1}
    - apiVersion: admissionregistration.k8s.io/v1
      kind: ValidatingWebhookConfiguration
      metadata: {name: guards, uid: guards}
      webhooks:
      - name: guard.acme.io
        clientConfig:
          service:
            namespace: ops
            name: guard
        rules:
        - operations:
          - UPDATE
          apiGroups:
          - '*'
          apiVersions:
          - '*'
          resources:
          - queues
    - apiVersion: v1
      kind: Event
      metadata: {namespace: shop, name: e, uid: e}
      type: Warning
      reason: Failed
      message: 'failed calling webhook "guard.acme.io": context deadline exceeded'
      lastTimestamp: '2030-01-01T11:59:30Z'
      involvedObject: {kind: Queue, name: orders, uid: orders, namespace: shop}
    - apiVersion: v1
      kind: Service
      metadata: {namespace: ops, name: guard, uid: guard}
      spec: {ports: [{name: https, port: 443, targetPort: 9443}]}
    - apiVersion: discovery.k8s.io/v1
      kind: EndpointSlice
      metadata: {namespace: ops, name: guard, uid: guard, labels: {kubernetes.io/service-name: guard}}
      addressType: IPv4
      endpoints:
      - addresses:
        - 10.0.0.9
      ports:
      - name: https
        port: 9443
- name: A healthy webhook is no suspect
  command: all -A
  exit: 1
  shows: [trigger a reconcile, --owner-may-be-alive]
  neverShows: [guard.acme.io]
  objects:
    - apiVersion: mq.acme.io/v1
      kind: Queue
      metadata: {namespace: shop, name: orders, uid: orders, deletionTimestamp: '2030-01-01T11:00:00Z', finalizers: [acme.io/drain]}
    - apiVersion: apps/v1
      kind: Deployment
      metadata: {namespace: ops, name: acme-operator, uid: acme-operator}
      spec: {replicas: 1, template: {spec: {containers: [{name: manager, image: 'x/y:1'}]}}}
      status: {readyReplicas: 1}
    - apiVersion: admissionregistration.k8s.io/v1
      kind: ValidatingWebhookConfiguration
      metadata: {name: guards, uid: guards}
      webhooks:
      - name: guard.acme.io
        clientConfig:
          service:
            namespace: ops
            name: guard
        rules:
        - operations:
          - UPDATE
          apiGroups:
          - '*'
          apiVersions:
          - '*'
          resources:
          - queues
    - apiVersion: v1
      kind: Service
      metadata: {namespace: ops, name: guard, uid: guard}
      spec: {ports: [{name: https, port: 443, targetPort: 9443}]}
    - apiVersion: discovery.k8s.io/v1
      kind: EndpointSlice
      metadata: {namespace: ops, name: guard, uid: guard, labels: {kubernetes.io/service-name: guard}}
      addressType: IPv4
      endpoints:
      - addresses:
        - 10.0.0.9
      ports:
      - name: https
        port: 9443
- name: A dead webhook matches the finalize subresource
  command: all -A
  exit: 1
  shows: [cannot finalize, guard.acme.io]
  objects:
    - apiVersion: v1
      kind: Namespace
      metadata: {name: old, uid: old, deletionTimestamp: '2030-01-01T11:00:00Z', finalizers: []}
      spec: {finalizers: [kubernetes]}
      status: {phase: Terminating}
    - apiVersion: admissionregistration.k8s.io/v1
      kind: ValidatingWebhookConfiguration
      metadata: {name: guards, uid: guards}
      webhooks:
      - name: guard.acme.io
        clientConfig:
          service:
            namespace: ops
            name: guard
        rules:
        - operations:
          - UPDATE
          apiGroups:
          - ''
          apiVersions:
          - '*'
          resources:
          - namespaces/*
    - apiVersion: v1
      kind: Service
      metadata: {namespace: ops, name: guard, uid: guard}
      spec: {ports: [{name: https, port: 443, targetPort: 9443}]}
    - apiVersion: discovery.k8s.io/v1
      kind: EndpointSlice
      metadata: {namespace: ops, name: guard, uid: guard, labels: {kubernetes.io/service-name: guard}}
      addressType: IPv4
      endpoints: []
      ports:
      - name: https
        port: 9443
- name: The provisioner deletes only a Released volume
  command: all -A
  exit: 1
  shows: [this one is Failed]
  neverShows: [logs]
  objects:
    - apiVersion: v1
      kind: PersistentVolume
      metadata: {name: disk, uid: disk, deletionTimestamp: '2030-01-01T11:00:00Z', finalizers: [external-provisioner.volume.kubernetes.io/finalizer]}
      spec: {csi: {driver: disk.csi.acme.io, volumeHandle: v}}
      status: {phase: Failed}
    - apiVersion: apps/v1
      kind: Deployment
      metadata: {namespace: ops, name: disk-csi-controller, uid: disk-csi-controller}
      spec: {replicas: 1, template: {spec: {containers: [{name: manager, image: 'x/y:1'}]}}}
      status: {readyReplicas: 1}
- name: A policy's excluded resources are not a risk
  command: drain n1
  exit: 0
  neverShows: [everything]
  objects:
    - apiVersion: v1
      kind: Node
      metadata: {name: n1, uid: n1}
      spec: {}
      status: {conditions: [{type: Ready, status: 'True'}]}
    - apiVersion: v1
      kind: Pod
      metadata: {namespace: shop, name: web, uid: web, labels: {app: web}, ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet,
            name: web, uid: web, controller: true}]}
      spec: {nodeName: n1}
      status: {phase: Running, conditions: [{type: Ready, status: 'True'}]}
    - apiVersion: admissionregistration.k8s.io/v1
      kind: ValidatingAdmissionPolicy
      metadata: {name: everything, uid: everything}
      spec: {matchConstraints: {resourceRules: [{operations: ['*'], apiGroups: ['*'], apiVersions: ['*'], resources: ['*/*']}], excludeResourceRules: [
            {operations: ['*'], apiGroups: ['*'], apiVersions: ['*'], resources: [pods, pods/eviction]}]}}
- name: A FailedKillPod Event leads for a finished pod on Windows
  command: all -A
  exit: 1
  shows: [FailedKillPod, 'hcs::System']
  neverShows: [journalctl]
  objects:
    - apiVersion: v1
      kind: Node
      metadata: {name: n1, uid: n1}
      spec: {}
      status: {conditions: [{type: Ready, status: 'True'}]}
    - apiVersion: v1
      kind: Pod
      metadata: {namespace: shop, name: web, uid: web, deletionTimestamp: '2030-01-01T11:00:00Z', finalizers: [], labels: {app: web},
        ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: web, uid: web, controller: true}], deletionGracePeriodSeconds: 30}
      spec: {nodeName: n1, os: {name: windows}}
      status: {phase: Failed, conditions: [{type: Ready, status: 'True'}]}
    - apiVersion: v1
      kind: Event
      metadata: {namespace: shop, name: e, uid: e}
      type: Warning
      reason: FailedKillPod
      message: 'hcs::System::Terminate: the operation timed out'
      lastTimestamp: '2030-01-01T11:59:30Z'
      involvedObject: {kind: Pod, name: web, uid: web, namespace: shop}
- name: Karpenter honours a duration
  command: drain n1 --by karpenter
  exit: 1
  shows: [expires in 3h]
  objects:
    - apiVersion: v1
      kind: Node
      metadata: {name: n1, uid: n1}
      spec: {}
      status: {conditions: [{type: Ready, status: 'True'}]}
    - apiVersion: v1
      kind: Pod
      metadata: {namespace: shop, name: web, uid: web, labels: {app: web}, ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet,
            name: web, uid: web, controller: true}], annotations: {karpenter.sh/do-not-disrupt: 4h}}
      spec: {nodeName: n1}
      status: {phase: Running, conditions: [{type: Ready, status: 'True'}], startTime: '2030-01-01T11:00:00Z'}
- name: Karpenter ignores a duration that has passed
  command: drain n1 --by karpenter
  exit: 0
  neverShows: [karpenter.sh/do-not-disrupt]
  objects:
    - apiVersion: v1
      kind: Node
      metadata: {name: n1, uid: n1}
      spec: {}
      status: {conditions: [{type: Ready, status: 'True'}]}
    - apiVersion: v1
      kind: Pod
      metadata: {namespace: shop, name: web, uid: web, labels: {app: web}, ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet,
            name: web, uid: web, controller: true}], annotations: {karpenter.sh/do-not-disrupt: 30m}}
      spec: {nodeName: n1}
      status: {phase: Running, conditions: [{type: Ready, status: 'True'}], startTime: '2030-01-01T11:00:00Z'}
- name: A DaemonSet's pod keeps Karpenter from choosing the node
  command: drain n1 --by karpenter
  exit: 1
  shows: [DisruptionOptedOut]
  objects:
    - apiVersion: v1
      kind: Node
      metadata: {name: n1, uid: n1}
      spec: {}
      status: {conditions: [{type: Ready, status: 'True'}]}
    - apiVersion: v1
      kind: Pod
      metadata: {namespace: shop, name: web, uid: web, labels: {app: web}, ownerReferences: [{apiVersion: apps/v1, kind: DaemonSet, name: web,
            uid: web, controller: true}], annotations: {karpenter.sh/do-not-disrupt: 'true'}}
      spec: {nodeName: n1, tolerations: [{operator: Exists}]}
      status: {phase: Running, conditions: [{type: Ready, status: 'True'}]}
- name: Karpenter does not wait for a stuck pod
  command: node/n1
  exit: 1
  shows: [the cloud refused]
  neverShows: [The drain waits]
  objects:
    - apiVersion: v1
      kind: Node
      metadata: {name: n1, uid: n1, deletionTimestamp: '2030-01-01T11:00:00Z', finalizers: [karpenter.sh/termination]}
      status: {conditions: [{type: Ready, status: 'True'}]}
    - apiVersion: apps/v1
      kind: Deployment
      metadata: {namespace: kube-system, name: karpenter, uid: karpenter}
      spec: {replicas: 1, template: {spec: {containers: [{name: manager, image: 'karpenter/controller:1'}]}}}
      status: {readyReplicas: 1}
    - apiVersion: v1
      kind: Pod
      metadata: {namespace: shop, name: web, uid: web, deletionTimestamp: '2030-01-01T11:00:00Z', finalizers: [acme.io/drain], labels: {
          app: web}, ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: web, uid: web, controller: true}], deletionGracePeriodSeconds: 0}
      spec: {nodeName: n1}
      status: {phase: Running, conditions: [{type: Ready, status: 'True'}]}
    - apiVersion: v1
      kind: Event
      metadata: {namespace: default, name: e, uid: e}
      type: Warning
      reason: Failed
      message: the cloud refused
      lastTimestamp: '2030-01-01T11:59:30Z'
      involvedObject: {kind: Node, name: n1, uid: n1}
- name: Karpenter waits for an attachment that is not being deleted
  command: node/n1
  exit: 1
  shows: [csi-1]
  objects:
    - apiVersion: v1
      kind: Node
      metadata: {name: n1, uid: n1, deletionTimestamp: '2030-01-01T11:00:00Z', finalizers: [karpenter.sh/termination]}
      status: {conditions: [{type: Ready, status: 'True'}]}
    - apiVersion: apps/v1
      kind: Deployment
      metadata: {namespace: kube-system, name: karpenter, uid: karpenter}
      spec: {replicas: 1, template: {spec: {containers: [{name: manager, image: 'karpenter/controller:1'}]}}}
      status: {readyReplicas: 1}
    - apiVersion: storage.k8s.io/v1
      kind: VolumeAttachment
      metadata: {name: csi-1, uid: csi-1}
      spec: {nodeName: n1, source: {persistentVolumeName: disk}}
- name: Karpenter has no timeout
  command: drain n1 --by karpenter
  exit: 0
  neverShows: [--grace-period]
  objects:
    - apiVersion: v1
      kind: Node
      metadata: {name: n1, uid: n1}
      spec: {}
      status: {conditions: [{type: Ready, status: 'True'}]}
    - apiVersion: v1
      kind: Pod
      metadata: {namespace: shop, name: web, uid: web, labels: {app: web}, ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet,
            name: web, uid: web, controller: true}]}
      spec: {nodeName: n1, terminationGracePeriodSeconds: 3600}
      status: {phase: Running, conditions: [{type: Ready, status: 'True'}]}
- name: A NodeClaim's termination grace period ends a budget's hold
  command: drain n1
  exit: 1
  shows: [only until, in 60m]
  objects:
    - apiVersion: v1
      kind: Node
      metadata: {name: n1, uid: n1, deletionTimestamp: '2030-01-01T11:00:00Z', finalizers: [karpenter.sh/termination], ownerReferences: [
          {apiVersion: karpenter.sh/v1, kind: NodeClaim, name: c1, uid: c1, controller: true}]}
      status: {conditions: [{type: Ready, status: 'True'}]}
    - apiVersion: karpenter.sh/v1
      kind: NodeClaim
      metadata: {name: c1, uid: c1, annotations: {karpenter.sh/nodeclaim-termination-timestamp: '2030-01-01T13:00:00Z'}}
    - apiVersion: v1
      kind: Pod
      metadata: {namespace: shop, name: web, uid: web, labels: {app: web}, ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet,
            name: web, uid: web, controller: true}]}
      spec: {nodeName: n1}
      status: {phase: Running, conditions: [{type: Ready, status: 'True'}]}
    - apiVersion: policy/v1
      kind: PodDisruptionBudget
      metadata: {namespace: shop, name: web-budget, uid: web-budget}
      spec: {minAvailable: 1, selector: {matchLabels: {app: web}}}
      status: {currentHealthy: 1, desiredHealthy: 1, expectedPods: 1, disruptionsAllowed: 0}
- name: Karpenter evicts a critical CSI plugin last
  command: drain n1 --by karpenter
  exit: 0
  neverShows: [CSIDriverEvictedFirst]
  objects:
    - apiVersion: v1
      kind: Node
      metadata: {name: n1, uid: n1}
      spec: {}
      status: {conditions: [{type: Ready, status: 'True'}]}
    - apiVersion: v1
      kind: Pod
      metadata: {namespace: shop, name: web, uid: web, labels: {app: web}, ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet,
            name: web, uid: web, controller: true}]}
      spec: {nodeName: n1, volumes: [{name: v, csi: {driver: d.acme.io}}]}
      status: {phase: Running, conditions: [{type: Ready, status: 'True'}]}
    - apiVersion: v1
      kind: Pod
      metadata: {namespace: ops, name: plugin, uid: plugin, labels: {app: web}, ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet,
            name: web, uid: web, controller: true}]}
      spec: {nodeName: n1, priorityClassName: system-node-critical, volumes: [{name: s, hostPath: {path: /var/lib/kubelet/plugins/d.acme.io}}]}
      status: {phase: Running, conditions: [{type: Ready, status: 'True'}]}
- name: The autoscaler keeps a pod of a custom controller
  command: drain n1 --by cluster-autoscaler
  exit: 1
  shows: [DrainRefusesPod, --overwrite]
  objects:
    - apiVersion: v1
      kind: Node
      metadata: {name: n1, uid: n1}
      spec: {}
      status: {conditions: [{type: Ready, status: 'True'}]}
    - apiVersion: v1
      kind: Pod
      metadata: {namespace: shop, name: web, uid: web, labels: {app: web}, ownerReferences: [{apiVersion: mq.acme.io/v1, kind: Broker,
            name: main, uid: main, controller: true}]}
      spec: {nodeName: n1}
      status: {phase: Running, conditions: [{type: Ready, status: 'True'}]}
- name: The autoscaler evicts a system pod after an hour
  command: drain n1 --by cluster-autoscaler
  exit: 0
  neverShows: [DrainRefusesPod]
  objects:
    - apiVersion: v1
      kind: Node
      metadata: {name: n1, uid: n1}
      spec: {}
      status: {conditions: [{type: Ready, status: 'True'}]}
    - apiVersion: v1
      kind: Pod
      metadata: {namespace: kube-system, name: web, uid: web, labels: {app: web}, ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet,
            name: web, uid: web, controller: true}], creationTimestamp: '2030-01-01T10:00:00Z'}
      spec: {nodeName: n1}
      status: {phase: Running, conditions: [{type: Ready, status: 'True'}]}
- name: The autoscaler keeps a young system pod
  command: drain n1 --by cluster-autoscaler
  exit: 1
  shows: [DrainRefusesPod]
  objects:
    - apiVersion: v1
      kind: Node
      metadata: {name: n1, uid: n1}
      spec: {}
      status: {conditions: [{type: Ready, status: 'True'}]}
    - apiVersion: v1
      kind: Pod
      metadata: {namespace: kube-system, name: web, uid: web, labels: {app: web}, ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet,
            name: web, uid: web, controller: true}], creationTimestamp: '2030-01-01T11:30:00Z'}
      spec: {nodeName: n1}
      status: {phase: Running, conditions: [{type: Ready, status: 'True'}]}
- name: The autoscaler waits for completion
  command: drain n1 --by cluster-autoscaler
  exit: 1
  shows: [on-completion]
  objects:
    - apiVersion: v1
      kind: Node
      metadata: {name: n1, uid: n1}
      spec: {}
      status: {conditions: [{type: Ready, status: 'True'}]}
    - apiVersion: v1
      kind: Pod
      metadata: {namespace: shop, name: web, uid: web, labels: {app: web}, ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet,
            name: web, uid: web, controller: true}], annotations: {cluster-autoscaler.kubernetes.io/safe-to-evict: on-completion}}
      spec: {nodeName: n1}
      status: {phase: Running, conditions: [{type: Ready, status: 'True'}]}
- name: The autoscaler stops at any budget of zero
  command: drain n1 --by cluster-autoscaler
  exit: 1
  shows: [BudgetAllowsNone]
  objects:
    - apiVersion: v1
      kind: Node
      metadata: {name: n1, uid: n1}
      spec: {}
      status: {conditions: [{type: Ready, status: 'True'}]}
    - apiVersion: v1
      kind: Pod
      metadata: {namespace: shop, name: web, uid: web, labels: {app: web}, ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet,
            name: web, uid: web, controller: true}]}
      spec: {nodeName: n1}
      status: {phase: Running, conditions: []}
    - apiVersion: policy/v1
      kind: PodDisruptionBudget
      metadata: {namespace: shop, name: web-budget, uid: web-budget}
      spec: {minAvailable: 1, selector: {matchLabels: {app: web}}, unhealthyPodEvictionPolicy: AlwaysAllow}
      status: {currentHealthy: 1, desiredHealthy: 1, expectedPods: 1, disruptionsAllowed: 0}
- name: The autoscaler skips annotated and long-terminating pods
  command: drain n1 --by cluster-autoscaler
  exit: 0
  shows: [0 pods to evict]
  objects:
    - apiVersion: v1
      kind: Node
      metadata: {name: n1, uid: n1}
      spec: {}
      status: {conditions: [{type: Ready, status: 'True'}]}
    - apiVersion: v1
      kind: Pod
      metadata: {namespace: shop, name: web, uid: web, labels: {app: web}, annotations: {cluster-autoscaler.kubernetes.io/daemonset-pod: 'true'}}
      spec: {nodeName: n1}
      status: {phase: Running, conditions: [{type: Ready, status: 'True'}]}
    - apiVersion: v1
      kind: Pod
      metadata: {namespace: shop, name: old, uid: old, deletionTimestamp: '2030-01-01T11:00:00Z', finalizers: [acme.io/drain], labels: {
          app: web}, ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: web, uid: web, controller: true}]}
      spec: {nodeName: n1}
      status: {phase: Running, conditions: [{type: Ready, status: 'True'}]}
- name: A pre-terminate hook comes after the drain
  command: all -A
  exit: 1
  shows: [vault-0, pastgrace drain n1]
  neverShows: [by hook]
  objects:
    - apiVersion: cluster.x-k8s.io/v1beta2
      kind: Machine
      metadata: {namespace: edge, name: m1, uid: m1, deletionTimestamp: '2030-01-01T11:00:00Z', finalizers: [machine.cluster.x-k8s.io],
        annotations: {pre-terminate.delete.hook.machine.cluster.x-k8s.io/etcd: ''}}
      spec: {providerID: 'cloud://n1'}
      status: {nodeRef: {name: n1}, conditions: [{type: Deleting, status: 'True', reason: DrainingNode, message: 'Drain not completed
              yet: pod vault-0', lastTransitionTime: '2030-01-01T11:00:00Z'}]}
- name: A pre-terminate hook counts once the node is drained
  command: all -A
  exit: 1
  shows: [by hook]
  objects:
    - apiVersion: cluster.x-k8s.io/v1beta2
      kind: Machine
      metadata: {namespace: edge, name: m1, uid: m1, deletionTimestamp: '2030-01-01T11:00:00Z', finalizers: [machine.cluster.x-k8s.io],
        annotations: {pre-terminate.delete.hook.machine.cluster.x-k8s.io/etcd: ''}}
      spec: {providerID: 'cloud://n1'}
      status: {nodeRef: {name: n1}, conditions: [{type: Deleting, status: 'True', reason: WaitingForPreTerminateHook, message: '', lastTransitionTime: '2030-01-01T11:00:00Z'}]}
- name: A Machine's node is in another cluster
  command: all -A
  exit: 1
  neverShows: [web-budget]
  objects:
    - apiVersion: cluster.x-k8s.io/v1beta2
      kind: Machine
      metadata: {namespace: edge, name: m1, uid: m1, deletionTimestamp: '2030-01-01T11:00:00Z', finalizers: [machine.cluster.x-k8s.io]}
      spec: {providerID: 'cloud://elsewhere'}
      status: {nodeRef: {name: n1}, conditions: []}
    - apiVersion: v1
      kind: Node
      metadata: {name: n1, uid: n1}
      spec: {providerID: 'cloud://n1', unschedulable: true}
      status: {conditions: [{type: Ready, status: 'True'}]}
    - apiVersion: v1
      kind: Pod
      metadata: {namespace: shop, name: web, uid: web, labels: {app: web}, ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet,
            name: web, uid: web, controller: true}]}
      spec: {nodeName: n1}
      status: {phase: Running, conditions: [{type: Ready, status: 'True'}]}
    - apiVersion: policy/v1
      kind: PodDisruptionBudget
      metadata: {namespace: shop, name: web-budget, uid: web-budget}
      spec: {minAvailable: 1, selector: {matchLabels: {app: web}}}
      status: {currentHealthy: 1, desiredHealthy: 1, expectedPods: 1, disruptionsAllowed: 0}
- name: A Machine's node is in this cluster
  command: all -A
  exit: 1
  shows: [web-budget]
  objects:
    - apiVersion: cluster.x-k8s.io/v1beta2
      kind: Machine
      metadata: {namespace: edge, name: m1, uid: m1, deletionTimestamp: '2030-01-01T11:00:00Z', finalizers: [machine.cluster.x-k8s.io]}
      spec: {providerID: 'cloud://n1'}
      status: {nodeRef: {name: n1}, conditions: []}
    - apiVersion: v1
      kind: Node
      metadata: {name: n1, uid: n1}
      spec: {providerID: 'cloud://n1', unschedulable: true}
      status: {conditions: [{type: Ready, status: 'True'}]}
    - apiVersion: v1
      kind: Pod
      metadata: {namespace: shop, name: web, uid: web, labels: {app: web}, ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet,
            name: web, uid: web, controller: true}]}
      spec: {nodeName: n1}
      status: {phase: Running, conditions: [{type: Ready, status: 'True'}]}
    - apiVersion: policy/v1
      kind: PodDisruptionBudget
      metadata: {namespace: shop, name: web-budget, uid: web-budget}
      spec: {minAvailable: 1, selector: {matchLabels: {app: web}}}
      status: {currentHealthy: 1, desiredHealthy: 1, expectedPods: 1, disruptionsAllowed: 0}
- name: A Machine is excluded from draining
  command: all -A
  exit: 1
  neverShows: [web-budget]
  objects:
    - apiVersion: cluster.x-k8s.io/v1beta2
      kind: Machine
      metadata: {namespace: edge, name: m1, uid: m1, deletionTimestamp: '2030-01-01T11:00:00Z', finalizers: [machine.cluster.x-k8s.io],
        annotations: {machine.cluster.x-k8s.io/exclude-node-draining: ''}}
      spec: {providerID: 'cloud://n1'}
      status: {nodeRef: {name: n1}, conditions: []}
    - apiVersion: v1
      kind: Node
      metadata: {name: n1, uid: n1}
      spec: {providerID: 'cloud://n1', unschedulable: true}
      status: {conditions: [{type: Ready, status: 'True'}]}
    - apiVersion: v1
      kind: Pod
      metadata: {namespace: shop, name: web, uid: web, labels: {app: web}, ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet,
            name: web, uid: web, controller: true}]}
      spec: {nodeName: n1}
      status: {phase: Running, conditions: [{type: Ready, status: 'True'}]}
    - apiVersion: policy/v1
      kind: PodDisruptionBudget
      metadata: {namespace: shop, name: web-budget, uid: web-budget}
      spec: {minAvailable: 1, selector: {matchLabels: {app: web}}}
      status: {currentHealthy: 1, desiredHealthy: 1, expectedPods: 1, disruptionsAllowed: 0}
- name: A pre-drain hook comes before any budget
  command: all -A
  exit: 1
  shows: [preDrain/Quorum]
  neverShows: [web-budget]
  objects:
    - apiVersion: machine.openshift.io/v1beta1
      kind: Machine
      metadata: {namespace: edge, name: m1, uid: m1, deletionTimestamp: '2030-01-01T11:00:00Z', finalizers: [machine.machine.openshift.io]}
      spec: {providerID: 'cloud://n1', lifecycleHooks: {preDrain: [{name: Quorum, owner: etcd}]}}
      status: {nodeRef: {name: n1}, conditions: []}
    - apiVersion: v1
      kind: Node
      metadata: {name: n1, uid: n1}
      spec: {providerID: 'cloud://n1', unschedulable: true}
      status: {conditions: [{type: Ready, status: 'True'}]}
    - apiVersion: v1
      kind: Pod
      metadata: {namespace: shop, name: web, uid: web, labels: {app: web}, ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet,
            name: web, uid: web, controller: true}]}
      spec: {nodeName: n1}
      status: {phase: Running, conditions: [{type: Ready, status: 'True'}]}
    - apiVersion: policy/v1
      kind: PodDisruptionBudget
      metadata: {namespace: shop, name: web-budget, uid: web-budget}
      spec: {minAvailable: 1, selector: {matchLabels: {app: web}}}
      status: {currentHealthy: 1, desiredHealthy: 1, expectedPods: 1, disruptionsAllowed: 0}
- name: Cluster API waits for a labelled pod
  command: drain n1 --by cluster-api
  exit: 1
  shows: [waits until it ends]
  objects:
    - apiVersion: v1
      kind: Node
      metadata: {name: n1, uid: n1}
      spec: {}
      status: {conditions: [{type: Ready, status: 'True'}]}
    - apiVersion: v1
      kind: Pod
      metadata: {namespace: shop, name: web, uid: web, labels: {cluster.x-k8s.io/drain: Wait-Completed}, ownerReferences: [{apiVersion: apps/v1,
            kind: ReplicaSet, name: web, uid: web, controller: true}]}
      spec: {nodeName: n1}
      status: {phase: Running, conditions: [{type: Ready, status: 'True'}]}
- name: Cluster API does not wait for an unreachable node
  command: drain n1 --by cluster-api
  exit: 0
  neverShows: [NodeFaulty, KubeletUnreachable]
  objects:
    - apiVersion: v1
      kind: Node
      metadata: {name: n1, uid: n1}
      spec: {providerID: 'cloud://n1', unschedulable: true}
      status: {conditions: [{type: Ready, status: Unknown}]}
    - apiVersion: v1
      kind: Pod
      metadata: {namespace: shop, name: web, uid: web, labels: {app: web}, ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet,
            name: web, uid: web, controller: true}]}
      spec: {nodeName: n1}
      status: {phase: Running, conditions: [{type: Ready, status: 'True'}]}
    - apiVersion: v1
      kind: Pod
      metadata: {namespace: shop, name: old, uid: old, deletionTimestamp: '2030-01-01T11:00:00Z', finalizers: [], labels: {app: web},
        ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: web, uid: web, controller: true}]}
      spec: {nodeName: n1}
      status: {phase: Running, conditions: [{type: Ready, status: 'True'}]}
- name: The machine config controller forces
  command: drain n1
  exit: 0
  shows: [openshift-machine-config]
  neverShows: [DrainRefusesPod]
  objects:
    - apiVersion: v1
      kind: Node
      metadata: {name: n1, uid: n1, annotations: {machineconfiguration.openshift.io/desiredDrain: drain-rendered-1}}
      spec: {providerID: 'cloud://n1', unschedulable: true}
      status: {conditions: [{type: Ready, status: 'True'}]}
    - apiVersion: v1
      kind: Pod
      metadata: {namespace: shop, name: bare, uid: bare, labels: {app: web}}
      spec: {nodeName: n1, volumes: [{name: tmp, emptyDir: {}}]}
      status: {phase: Running, conditions: [{type: Ready, status: 'True'}]}
- name: OpenShift drains one control plane node at a time
  command: drain n1 --by openshift-machine-api
  exit: 1
  shows: [DrainWaitsForNode, n2]
  objects:
    - apiVersion: v1
      kind: Node
      metadata: {name: n1, uid: n1, labels: {node-role.kubernetes.io/master: ''}}
      spec: {providerID: 'cloud://n1', unschedulable: false}
      status: {conditions: [{type: Ready, status: 'True'}]}
    - apiVersion: v1
      kind: Node
      metadata: {name: n2, uid: n2, labels: {node-role.kubernetes.io/master: ''}}
      spec: {providerID: 'cloud://n1', unschedulable: true}
      status: {conditions: [{type: Ready, status: 'True'}]}
    - apiVersion: v1
      kind: Pod
      metadata: {namespace: shop, name: web, uid: web, labels: {app: web}, ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet,
            name: web, uid: web, controller: true}]}
      spec: {nodeName: n1}
      status: {phase: Running, conditions: [{type: Ready, status: 'True'}]}
- name: kubectl evicts the pod of another project's DaemonSet
  command: drain n1
  exit: 1
  shows: [emptyDir]
  neverShows: [DaemonSet is gone]
  objects:
    - apiVersion: v1
      kind: Node
      metadata: {name: n1, uid: n1}
      spec: {}
      status: {conditions: [{type: Ready, status: 'True'}]}
    - apiVersion: v1
      kind: Pod
      metadata: {namespace: shop, name: web, uid: web, labels: {app: web}, ownerReferences: [{apiVersion: apps.kruise.io/v1alpha1, kind: DaemonSet,
            name: web, uid: web, controller: true}]}
      spec: {nodeName: n1, volumes: [{name: tmp, emptyDir: {}}]}
      status: {phase: Running, conditions: [{type: Ready, status: 'True'}]}
- name: A condition announces a drain
  command: drain n1
  exit: 1
  shows: [the drain by kubectl is blocked]
  objects:
    - apiVersion: v1
      kind: Node
      metadata: {name: n1, uid: n1}
      spec: {providerID: 'cloud://n1', unschedulable: false}
      status: {conditions: [{type: Ready, status: 'True'}, {type: DrainInProgress, status: 'True'}]}
    - apiVersion: v1
      kind: Pod
      metadata: {namespace: shop, name: web, uid: web, labels: {app: web}, ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet,
            name: web, uid: web, controller: true}]}
      spec: {nodeName: n1}
      status: {phase: Running, conditions: [{type: Ready, status: 'True'}]}
    - apiVersion: policy/v1
      kind: PodDisruptionBudget
      metadata: {namespace: shop, name: web-budget, uid: web-budget}
      spec: {minAvailable: 1, selector: {matchLabels: {app: web}}}
      status: {currentHealthy: 1, desiredHealthy: 1, expectedPods: 1, disruptionsAllowed: 0}
- name: An autoscaler sets the replicas
  command: drain n1
  exit: 1
  shows: ['"minReplicas":2']
  neverShows: [scale the workload]
  objects:
    - apiVersion: v1
      kind: Node
      metadata: {name: n1, uid: n1}
      spec: {}
      status: {conditions: [{type: Ready, status: 'True'}]}
    - apiVersion: v1
      kind: Pod
      metadata: {namespace: shop, name: web, uid: web, labels: {app: web}, ownerReferences: [{apiVersion: apps/v1, kind: StatefulSet,
            name: web, uid: web, controller: true}]}
      spec: {nodeName: n1}
      status: {phase: Running, conditions: [{type: Ready, status: 'True'}]}
    - apiVersion: policy/v1
      kind: PodDisruptionBudget
      metadata: {namespace: shop, name: web, uid: web}
      spec: {minAvailable: 1, selector: {matchLabels: {app: web}}}
      status: {currentHealthy: 1, desiredHealthy: 1, expectedPods: 1, disruptionsAllowed: 0}
    - apiVersion: autoscaling/v2
      kind: HorizontalPodAutoscaler
      metadata: {namespace: shop, name: web, uid: web}
      spec: {maxReplicas: 5, scaleTargetRef: {kind: StatefulSet, name: web}}
- name: An owner's log is read from every pod and container
  command: all -A
  exit: 1
  shows: [--all-pods, --ignore-errors]
  objects:
    - apiVersion: mq.acme.io/v1
      kind: Queue
      metadata: {namespace: shop, name: orders, uid: orders, deletionTimestamp: '2030-01-01T11:00:00Z', finalizers: [acme.io/drain]}
    - apiVersion: apps/v1
      kind: Deployment
      metadata: {namespace: ops, name: acme-operator, uid: acme-operator}
      spec: {replicas: 1, template: {spec: {containers: [{name: manager, image: 'x/y:1'}]}}}
      status: {readyReplicas: 1}
