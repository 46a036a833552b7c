# Public bug reports about projects that have no profile. The objects are reconstructed, and the answers are model-labelled.
- name: The Tigera operator was uninstalled before its Installation
  source: https://github.com/tigera/operator/issues/2031
  command: all -A
  exit: 1
  shows: [was not found, --owner-is-gone]
  neverShows: [apps/calico]
  objects:
    - apiVersion: apps/v1
      kind: Deployment
      metadata: {namespace: kube-system, name: coredns, uid: coredns}
      spec: {replicas: 1, template: {spec: {containers: [{name: manager, image: 'coredns/coredns:1'}]}}}
      status: {readyReplicas: 1}
    - apiVersion: apps/v1
      kind: Deployment
      metadata: {namespace: calico-system, name: calico-kube-controllers, uid: calico-kube-controllers, ownerReferences: [{apiVersion: operator.tigera.io/v1,
            kind: Installation, name: default, uid: default, controller: true}]}
      spec: {replicas: 1, template: {spec: {containers: [{name: manager, image: 'calico/kube-controllers:v3'}]}}}
      status: {readyReplicas: 1}
    - apiVersion: apps/v1
      kind: DaemonSet
      metadata: {namespace: calico-system, name: calico-node, uid: calico-node}
      spec: {template: {spec: {containers: [{name: manager, image: 'calico/node:v3'}]}}}
      status: {desiredNumberScheduled: 1, numberReady: 1}
    - apiVersion: operator.tigera.io/v1
      kind: Installation
      metadata: {name: default, uid: default, deletionTimestamp: '2030-01-01T11:00:00Z', finalizers: [tigera.io/operator-cleanup]}
- name: A KfDef outlives the Open Data Hub operator
  source: https://github.com/opendatahub-io/opendatahub-operator/pull/140
  command: all -A
  exit: 1
  shows: [kfdef.kfdef.apps.kubeflow.org/stack, was not found, 1 root cause]
  neverShows: [apps/odh-dashboard]
  objects:
    - apiVersion: apps/v1
      kind: Deployment
      metadata: {namespace: kube-system, name: coredns, uid: coredns}
      spec: {replicas: 1, template: {spec: {containers: [{name: manager, image: 'coredns/coredns:1'}]}}}
      status: {readyReplicas: 1}
    - apiVersion: apps/v1
      kind: Deployment
      metadata: {namespace: odh, name: odh-dashboard, uid: odh-dashboard}
      spec: {replicas: 1, template: {spec: {containers: [{name: manager, image: 'odh/dashboard:1'}]}}}
      status: {readyReplicas: 1}
    - apiVersion: v1
      kind: Namespace
      metadata: {name: monitoring, uid: monitoring, deletionTimestamp: '2030-01-01T11:00:00Z', finalizers: []}
      spec: {finalizers: [kubernetes]}
      status: {phase: Terminating}
    - apiVersion: kfdef.apps.kubeflow.org/v1
      kind: KfDef
      metadata: {namespace: monitoring, name: stack, uid: stack, deletionTimestamp: '2030-01-01T11:00:00Z', finalizers: [kfdef-finalizer.kfdef.apps.kubeflow.org]}
- name: The Kabanero operator was deleted with its own namespace
  source: https://github.com/kabanero-io/kabanero-operator/issues/564
  command: all -A
  exit: 1
  shows: [deleted with the namespace]
  neverShows: [apps/tekton-operator]
  objects:
    - apiVersion: apps/v1
      kind: Deployment
      metadata: {namespace: kube-system, name: coredns, uid: coredns}
      spec: {replicas: 1, template: {spec: {containers: [{name: manager, image: 'coredns/coredns:1'}]}}}
      status: {readyReplicas: 1}
    - apiVersion: apps/v1
      kind: Deployment
      metadata: {namespace: tekton, name: tekton-operator, uid: tekton-operator}
      spec: {replicas: 1, template: {spec: {containers: [{name: manager, image: 'tektoncd/operator:1'}]}}}
      status: {readyReplicas: 1}
    - apiVersion: v1
      kind: Namespace
      metadata: {name: kabanero, uid: kabanero, deletionTimestamp: '2030-01-01T11:00:00Z', finalizers: []}
      spec: {finalizers: [kubernetes]}
      status: {phase: Terminating}
    - apiVersion: kabanero.io/v1alpha2
      kind: Kabanero
      metadata: {namespace: kabanero, name: kabanero, uid: kabanero, deletionTimestamp: '2030-01-01T11:00:00Z', finalizers: [kabanero.io.kabanero-operator]}
- name: The control plane of a private cluster cannot reach KEDA's metrics server
  source: https://github.com/kedacore/keda/issues/1231
  command: all -A
  exit: 1
  shows: [TCP port 6443]
  neverShows: [Restore the pods, delete apiservice]
  objects:
    - apiVersion: v1
      kind: Namespace
      metadata: {name: review, uid: review, deletionTimestamp: '2030-01-01T11:00:00Z', finalizers: []}
      spec: {finalizers: [kubernetes]}
      status: {phase: Terminating, conditions: [{type: NamespaceDeletionDiscoveryFailure, status: 'True', reason: DiscoveryFailed, message: 'Discovery
              failed for some groups, 1 failing: unable to retrieve the complete list of server APIs: external.metrics.k8s.io/v1beta1:
              the server is currently unable to handle the request', lastTransitionTime: '2030-01-01T11:00:00Z'}]}
    - apiVersion: apiregistration.k8s.io/v1
      kind: APIService
      metadata: {name: v1beta1.external.metrics.k8s.io, uid: v1beta1.external.metrics.k8s.io}
      spec: {service: {namespace: keda, name: keda-metrics-apiserver, port: 443}}
      status: {conditions: [{type: Available, status: 'False', reason: FailedDiscoveryCheck, message: 'failing or missing response from
              https://10.0.0.9:6443/apis/external.metrics.k8s.io/v1beta1: context deadline exceeded', lastTransitionTime: '2030-01-01T11:00:00Z'}]}
    - apiVersion: v1
      kind: Service
      metadata: {namespace: keda, name: keda-metrics-apiserver, uid: keda-metrics-apiserver}
      spec: {ports: [{name: https, port: 443, targetPort: 6443}]}
    - apiVersion: discovery.k8s.io/v1
      kind: EndpointSlice
      metadata: {namespace: keda, name: keda-metrics-apiserver, uid: keda-metrics-apiserver, labels: {kubernetes.io/service-name: keda-metrics-apiserver}}
      addressType: IPv4
      endpoints:
      - addresses:
        - 10.0.0.9
      ports:
      - name: https
        port: 6443
- name: A Kopf operator keeps its finalizer on a namespace
  source: https://github.com/rgeraskin/remove-empty-ns-operator/issues/5
  command: all -A
  exit: 1
  shows: [deployment.apps/remove-empty-ns-operator]
  neverShows: [was not found]
  objects:
    - apiVersion: apps/v1
      kind: Deployment
      metadata: {namespace: kube-system, name: coredns, uid: coredns}
      spec: {replicas: 1, template: {spec: {containers: [{name: manager, image: 'coredns/coredns:1'}]}}}
      status: {readyReplicas: 1}
    - apiVersion: apps/v1
      kind: Deployment
      metadata: {namespace: ops, name: remove-empty-ns-operator, uid: remove-empty-ns-operator}
      spec: {replicas: 1, template: {spec: {containers: [{name: manager, image: 'rgeraskin/remove-empty-ns-operator:1'}], serviceAccountName: remover}}}
      status: {readyReplicas: 1}
    - apiVersion: rbac.authorization.k8s.io/v1
      kind: ClusterRole
      metadata: {name: remover, uid: remover}
      rules:
      - apiGroups:
        - ''
        resources:
        - namespaces
        verbs:
        - list
        - watch
        - patch
        - delete
      - apiGroups:
        - zalando.org
        resources:
        - clusterkopfpeerings
        verbs:
        - list
        - patch
    - apiVersion: rbac.authorization.k8s.io/v1
      kind: ClusterRoleBinding
      metadata: {name: remover, uid: remover}
      roleRef: {kind: ClusterRole, name: remover}
      subjects:
      - kind: ServiceAccount
        namespace: ops
        name: remover
    - apiVersion: v1
      kind: Namespace
      metadata: {name: release-testing, uid: release-testing, deletionTimestamp: '2030-01-01T11:00:00Z', finalizers: [kopf.zalando.org/KopfFinalizerMarker],
        managedFields: [{manager: kopf, operation: Update, time: '2029-12-01T00:00:00Z', fieldsType: FieldsV1, fieldsV1: {'f:metadata': {
                'f:finalizers': {'v:"kopf.zalando.org/KopfFinalizerMarker"': {}}}}}]}
- name: OpenSearch's operator ran in the deleted namespace
  source: https://github.com/opensearch-project/opensearch-k8s-operator/issues/976
  command: all -A
  exit: 1
  shows: [deleted with the namespace, was not found]
  neverShows: [apps/opensearch]
  objects:
    - apiVersion: apps/v1
      kind: Deployment
      metadata: {namespace: kube-system, name: coredns, uid: coredns}
      spec: {replicas: 1, template: {spec: {containers: [{name: manager, image: 'coredns/coredns:1'}]}}}
      status: {readyReplicas: 1}
    - apiVersion: apps/v1
      kind: StatefulSet
      metadata: {namespace: logs, name: opensearch, uid: opensearch}
      spec: {replicas: 1, template: {spec: {containers: [{name: manager, image: 'opensearchproject/opensearch:2'}]}}}
      status: {readyReplicas: 1}
    - apiVersion: v1
      kind: Namespace
      metadata: {name: search, uid: search, deletionTimestamp: '2030-01-01T11:00:00Z', finalizers: []}
      spec: {finalizers: [kubernetes]}
      status: {phase: Terminating}
    - apiVersion: opensearch.opster.io/v1
      kind: OpenSearchCluster
      metadata: {namespace: search, name: main, uid: main, deletionTimestamp: '2030-01-01T11:00:00Z', finalizers: [Opster]}
- name: KEDA cannot finalize a ScaledObject whose target is gone, and says so only in its log
  source: https://github.com/kedacore/keda/issues/1470
  command: all -A
  exit: 1
  shows: [logs deployment.apps/keda-operator --, may have been deleted first, release]
  neverShows: [apps/keda-operator-metrics]
  objects:
    - apiVersion: apps/v1
      kind: Deployment
      metadata: {namespace: keda, name: keda-operator, uid: keda-operator}
      spec: {replicas: 1, template: {spec: {containers: [{name: manager, image: 'kedacore/keda:2'}]}}}
      status: {readyReplicas: 1}
    - apiVersion: apps/v1
      kind: Deployment
      metadata: {namespace: keda, name: keda-operator-metrics-apiserver, uid: keda-operator-metrics-apiserver}
      spec: {replicas: 1, template: {spec: {containers: [{name: manager, image: 'kedacore/keda-metrics-apiserver:2'}]}}}
      status: {readyReplicas: 0}
    - apiVersion: v1
      kind: Namespace
      metadata: {name: test, uid: test, deletionTimestamp: '2030-01-01T11:00:00Z', finalizers: []}
      spec: {finalizers: [kubernetes]}
      status: {phase: Terminating, conditions: [{type: NamespaceContentRemaining, status: 'True',
            message: 'Some resources are remaining: scaledobjects.keda.sh has 1 resource instances'}]}
    - apiVersion: keda.sh/v1alpha1
      kind: ScaledObject
      metadata: {namespace: test, name: lead, uid: lead, deletionTimestamp: '2030-01-01T11:00:00Z', finalizers: [finalizer.keda.sh]}
      spec: {scaleTargetRef: {name: lead-cli}}
- name: A CRD waits for an instance whose Ansible operator is gone
  source: https://github.com/IBM/ibm-spectrum-scale-csi/issues/116
  command: all -A
  exit: 1
  shows: [ibm-spectrum-scale-csi, 1 root cause, was not found]
  neverShows: [apps/ibm-licensing]
  objects:
    - apiVersion: apps/v1
      kind: Deployment
      metadata: {namespace: kube-system, name: coredns, uid: coredns}
      spec: {replicas: 1, template: {spec: {containers: [{name: manager, image: 'coredns/coredns:1'}]}}}
      status: {readyReplicas: 1}
    - apiVersion: apps/v1
      kind: Deployment
      metadata: {namespace: ibm, name: ibm-licensing-operator, uid: ibm-licensing-operator}
      spec: {replicas: 1, template: {spec: {containers: [{name: manager, image: 'ibm/licensing-operator:1'}]}}}
      status: {readyReplicas: 1}
    - apiVersion: apiextensions.k8s.io/v1
      kind: CustomResourceDefinition
      metadata: {name: csiscaleoperators.csi.ibm.com, uid: csiscaleoperators.csi.ibm.com, deletionTimestamp: '2030-01-01T11:00:00Z',
        finalizers: [customresourcecleanup.apiextensions.k8s.io]}
      spec: {group: csi.ibm.com, names: {kind: CSIScaleOperator, plural: csiscaleoperators}, versions: [{name: v1, served: true, storage: true}]}
    - apiVersion: csi.ibm.com/v1
      kind: CSIScaleOperator
      metadata: {namespace: team, name: ibm-spectrum-scale-csi, uid: ibm-spectrum-scale-csi, deletionTimestamp: '2030-01-01T11:00:00Z',
        finalizers: [finalizer.csiscaleoperators.csi.ibm.com]}
- name: A running operator tries to add its finalizer under a new name
  source: https://github.com/redhat-cop/namespace-configuration-operator/issues/119
  command: all -A
  exit: 1
  shows: [logs deployment.apps/namespace-configuration-operator, --owner-may-be-alive]
  neverShows: [was not found, apps/group-sync]
  objects:
    - apiVersion: apps/v1
      kind: Deployment
      metadata: {namespace: kube-system, name: coredns, uid: coredns}
      spec: {replicas: 1, template: {spec: {containers: [{name: manager, image: 'coredns/coredns:1'}]}}}
      status: {readyReplicas: 1}
    - apiVersion: apps/v1
      kind: Deployment
      metadata: {namespace: namespace-configuration-operator, name: namespace-configuration-operator-controller-manager, uid: namespace-configuration-operator-controller-manager}
      spec: {replicas: 1, template: {spec: {containers: [{name: manager, image: 'redhat-cop/namespace-configuration-operator:1'}]}}}
      status: {readyReplicas: 1}
    - apiVersion: apps/v1
      kind: Deployment
      metadata: {namespace: group-sync-operator, name: group-sync-operator-controller-manager, uid: group-sync-operator-controller-manager}
      spec: {replicas: 1, template: {spec: {containers: [{name: manager, image: 'redhat-cop/group-sync-operator:1'}]}}}
      status: {readyReplicas: 1}
    - apiVersion: redhatcop.redhat.io/v1alpha1
      kind: NamespaceConfig
      metadata: {name: fss-apps, uid: fss-apps, deletionTimestamp: '2030-01-01T11:00:00Z', finalizers: [namespace-config-operator]}
- name: ECK's budget allows no eviction
  source: https://github.com/elastic/cloud-on-k8s/issues/1824
  command: drain n1
  exit: 1
  shows: [elasticsearch.elasticsearch.k8s.elastic.co/es, Do not edit]
  neverShows: [edit pdb, scale the workload]
  objects:
    - apiVersion: v1
      kind: Node
      metadata: {name: n1, uid: n1}
      spec: {unschedulable: true, taints: [{key: node.kubernetes.io/unschedulable, effect: NoSchedule, timeAdded: '2030-01-01T11:00:00Z'}]}
      status: {conditions: [{type: Ready, status: 'True'}]}
    - apiVersion: v1
      kind: Pod
      metadata: {namespace: es, name: es-0, uid: es-0, labels: {elasticsearch.k8s.elastic.co/cluster-name: es}, ownerReferences: [{apiVersion: apps/v1,
            kind: StatefulSet, name: es, uid: es, controller: true}]}
      spec: {nodeName: n1}
      status: {phase: Running, conditions: [{type: Ready, status: 'True'}]}
    - apiVersion: policy/v1
      kind: PodDisruptionBudget
      metadata: {namespace: es, name: es-default, uid: es-default, ownerReferences: [{apiVersion: elasticsearch.k8s.elastic.co/v1, kind: Elasticsearch,
            name: es, uid: es, controller: true}]}
      spec: {minAvailable: 1, selector: {matchLabels: {elasticsearch.k8s.elastic.co/cluster-name: es}}}
      status: {currentHealthy: 1, desiredHealthy: 1, expectedPods: 1, disruptionsAllowed: 0}
