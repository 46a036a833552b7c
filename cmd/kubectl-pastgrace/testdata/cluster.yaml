# A silent node, a node being drained, and three stuck namespaces.
apiVersion: v1
kind: NodeList
items:
- metadata: {name: rack-1}
  spec: {unschedulable: true}
  status:
    conditions: [{type: Ready, status: "True", lastHeartbeatTime: "2024-07-09T16:20:00Z", lastTransitionTime: "2024-07-01T08:00:00Z"}]
- metadata: {name: rack-2}
  status:
    conditions: [{type: Ready, status: Unknown, lastHeartbeatTime: "2024-07-09T15:48:00Z", lastTransitionTime: "2024-07-09T15:50:00Z"}]
---
apiVersion: v1
kind: PodList
items:
- metadata: {namespace: mail, name: relay-0, uid: relay-0-uid, deletionTimestamp: "2024-07-09T16:00:00Z", deletionGracePeriodSeconds: 30}
  spec: {nodeName: rack-2}
  status: &running
    phase: Running
    conditions: [{type: Ready, status: "True"}]
    containerStatuses: [{name: app, state: {running: {}}}]
- {metadata: {namespace: mail, name: relay-1, uid: relay-1-uid, deletionTimestamp: "2024-07-09T16:00:00Z"}, spec: {nodeName: rack-2}, status: *running}
- {metadata: {namespace: web, name: front-1, uid: front-1-uid, deletionTimestamp: "2024-07-09T15:56:00Z"}, spec: {nodeName: rack-2}, status: *running}
- {metadata: {namespace: web, name: front-2, uid: front-2-uid, deletionTimestamp: "2024-07-09T15:56:00Z"}, spec: {nodeName: rack-2}, status: *running}
- {metadata: {namespace: web, name: front-3, uid: front-3-uid, deletionTimestamp: "2024-07-09T15:56:00Z"}, spec: {nodeName: rack-2}, status: *running}
- {metadata: {namespace: web, name: front-4, uid: front-4-uid, deletionTimestamp: "2024-07-09T15:56:00Z"}, spec: {nodeName: rack-2}, status: *running}
- {metadata: {namespace: web, name: front-5, uid: front-5-uid, deletionTimestamp: "2024-07-09T15:56:00Z"}, spec: {nodeName: rack-2}, status: *running}
- metadata: {namespace: web, name: cache-0, uid: cache-0-uid, labels: {app: cache}}
  spec: {nodeName: rack-1}
  status: *running
- metadata: {namespace: jobs, name: render, uid: render-uid, deletionTimestamp: "2024-07-09T17:10:00Z", deletionGracePeriodSeconds: 3600}
  spec: {nodeName: rack-1}
  status: *running
- metadata: {namespace: jobs, name: export, uid: export-uid, deletionTimestamp: "2024-07-09T16:12:00Z", deletionGracePeriodSeconds: 30}
  spec: {nodeName: rack-1}
  status:
    phase: Succeeded
    containerStatuses: [{name: app, state: {terminated: {exitCode: 0, reason: Completed}}}]
    conditions:
    - type: pastgrace/TerminationBlocked
      status: "True"
      reason: KubeletVolumeTeardownBlocked
      message: "Force delete: leaky. Volume scratch cannot be unmounted: process \e[2Jbackup\u009b\u202e (PID 812) holds it. Because: volume scratch is still mounted. Next: Terminate the process that holds it. The start-time check guards against a reused PID (on the node): [ \"$(sed 's/.*) //' /proc/812/stat | cut -d' ' -f20)\" = 4711 ] && kill -TERM 812"
      lastProbeTime: "2024-07-09T16:13:00Z"
      lastTransitionTime: "2024-07-09T16:13:00Z"
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {namespace: web, name: cache}
spec: {selector: {matchLabels: {app: cache}}}
status: {disruptionsAllowed: 0, currentHealthy: 2, desiredHealthy: 2}
---
apiVersion: v1
kind: NamespaceList
items:
- {metadata: {name: web}, spec: {finalizers: [kubernetes]}, status: {phase: Active}}
- {metadata: {name: mail, deletionTimestamp: "2024-07-09T15:59:25Z"}, spec: {finalizers: [kubernetes]}, status: {phase: Terminating}}
- {metadata: {name: queues, deletionTimestamp: "2024-07-09T14:00:00Z"}, spec: {finalizers: [kubernetes]}, status: {phase: Terminating}}
- metadata: {name: trial, deletionTimestamp: "2024-07-09T13:00:00Z"}
  spec: {finalizers: [kubernetes]}
  status:
    phase: Terminating
    conditions:
    - type: NamespaceDeletionContentFailure
      status: "True"
      message: 'Failed to delete all resource types, 1 remaining: admission webhook "retain.example.com" denied the request: no backup yet'
---
apiVersion: broker.example.com/v1
kind: Topic
metadata: {namespace: queues, name: invoices, deletionTimestamp: "2024-07-09T14:00:05Z", finalizers: [broker.example.com/drain]}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: broker}
webhooks:
- name: defaults.broker.example.com
  clientConfig: {service: {namespace: brokers, name: operator}}
  rules: [{operations: [CREATE, UPDATE], apiGroups: [broker.example.com], apiVersions: [v1], resources: [topics]}]
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {namespace: brokers, name: operator-x7k2p, labels: {kubernetes.io/service-name: operator}}
endpoints: []
