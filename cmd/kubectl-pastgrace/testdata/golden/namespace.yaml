findings:
- blocker: APIServer
  culprit:
    kind: webhook
    name: defaults.broker.example.com
  evidence:
  - 'Likely owner: the controller for broker.example.com'
  - Webhook defaults.broker.example.com matches the update that would remove the finalizer,
    so that update fails
  - Defined in mutatingwebhookconfiguration/broker, with failurePolicy Fail
  - 'Backend: Service brokers/operator, which has no ready endpoints'
  - 'Do not clear spec.finalizers: that would strand in etcd topics.broker.example.com
    (1), and anything that could not be listed. Stranded objects are not cleaned up,
    and reappear in a new namespace of this name'
  kind: Namespace
  name: queues
  nextSteps:
  - action: Bring back the pods behind Service brokers/operator
    command: kubectl -n brokers get services,endpointslices,pods -o wide
    id: restore-backend
    params:
      backend-namespace: brokers
    where: workstation
  - action: Or exempt this namespace in the webhook's namespaceSelector; remove the
      webhook only if it was uninstalled for good
    command: kubectl edit mutatingwebhookconfiguration/broker
    id: exempt-from-webhook
    params:
      configuration: mutatingwebhookconfiguration/broker
    where: workstation
  - action: Bring back the finalizer's owner, or see what it waits for
    command: kubectl -n queues describe topic.broker.example.com/invoices
    id: restore-object-owner
    params:
      namespace: queues
      object: topic.broker.example.com/invoices
    where: workstation
  - action: Only if its owner is gone for good, remove the finalizer; whatever cleanup
      it guards is skipped
    command: kubectl -n queues patch topic.broker.example.com/invoices --type=json
      -p '[{"op":"test","path":"/metadata/finalizers/0","value":"broker.example.com/drain"},{"op":"remove","path":"/metadata/finalizers/0"}]'
    id: remove-object-finalizer
    params:
      finalizer-patch: '[{"op":"test","path":"/metadata/finalizers/0","value":"broker.example.com/drain"},{"op":"remove","path":"/metadata/finalizers/0"}]'
      namespace: queues
      object: topic.broker.example.com/invoices
    where: workstation
  origin: api
  phase: Terminating
  reason: APIServerFinalizerPending
  since: "2024-07-09T14:00:00Z"
  summary: 'Finalizer broker.example.com/drain holds topic.broker.example.com/invoices,
    and nobody can remove it: webhook defaults.broker.example.com calls Service brokers/operator,
    which has no ready endpoints'
  unseen:
  - source: namespace content
    why: a dump holds only the kinds that were saved
judgedAt:
  basis: the dump's newest heartbeat or change, which can lag by 5 minutes; --at sets
    the time
  time: "2024-07-09T16:20:00Z"
schemaVersion: 1
unseen:
- source: namespace content
  why: a dump holds only the kinds that were saved
