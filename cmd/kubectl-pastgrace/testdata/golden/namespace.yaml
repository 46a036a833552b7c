findings:
- apiVersion: v1
  blocker: APIServer
  culprit:
    kind: webhook
    name: defaults.broker.example.com
  evidence:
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
  - action: Restore the pods behind Service brokers/operator
    command: kubectl -n brokers get services,endpointslices,pods -o wide
    id: restore-backend
    params:
      backend-namespace: brokers
    where: workstation
  - action: 'Or exempt this namespace in the webhook''s namespaceSelector; remove
      the webhook only if it was uninstalled for good. Risk: the webhook no longer
      checks these requests'
    command: kubectl edit mutatingwebhookconfiguration/broker
    id: exempt-from-webhook
    params:
      configuration: mutatingwebhookconfiguration/broker
    where: workstation
  origin: api
  phase: Terminating
  reason: APIServerFinalizerPending
  since: "2024-07-09T14:00:00Z"
  summary: 'Finalizer broker.example.com/drain remains on topic.broker.example.com/invoices.
    Root cause, at topic.broker.example.com/invoices: Finalizer broker.example.com/drain
    cannot be removed: webhook defaults.broker.example.com calls Service brokers/operator,
    which has no ready endpoints'
  unseen:
  - source: namespace content
    why: a dump has only the kinds that were saved
  waitsOn:
  - basis: seen
    from:
      apiVersion: v1
      kind: Namespace
      name: queues
    to:
      apiVersion: broker.example.com/v1
      kind: Topic
      name: invoices
      namespace: queues
  - basis: seen
    from:
      apiVersion: broker.example.com/v1
      kind: Topic
      name: invoices
      namespace: queues
    to:
      kind: finalizer
      name: broker.example.com/drain
  - basis: seen
    facts:
    - Webhook defaults.broker.example.com matches the update that would remove the
      finalizer, so that update fails
    - Defined in mutatingwebhookconfiguration/broker, with failurePolicy Fail
    from:
      apiVersion: broker.example.com/v1
      kind: Topic
      name: invoices
      namespace: queues
    to:
      kind: webhook
      name: defaults.broker.example.com
  - basis: seen
    facts:
    - 'Backend: Service brokers/operator, which has no ready endpoints'
    from:
      kind: webhook
      name: defaults.broker.example.com
    to:
      apiVersion: v1
      kind: Service
      name: operator
      namespace: brokers
- apiVersion: broker.example.com/v1
  blocker: APIServer
  culprit:
    kind: webhook
    name: defaults.broker.example.com
  evidence:
  - Webhook defaults.broker.example.com matches the update that would remove the finalizer,
    so that update fails
  - Defined in mutatingwebhookconfiguration/broker, with failurePolicy Fail
  - 'Backend: Service brokers/operator, which has no ready endpoints'
  kind: Topic
  name: invoices
  namespace: queues
  nextSteps:
  - action: Restore the pods behind Service brokers/operator
    command: kubectl -n brokers get services,endpointslices,pods -o wide
    id: restore-backend
    params:
      backend-namespace: brokers
    where: workstation
  - action: 'Or exempt this namespace in the webhook''s namespaceSelector; remove
      the webhook only if it was uninstalled for good. Risk: the webhook no longer
      checks these requests'
    command: kubectl edit mutatingwebhookconfiguration/broker
    id: exempt-from-webhook
    params:
      configuration: mutatingwebhookconfiguration/broker
    where: workstation
  origin: api
  owners:
  - basis: inferred
    finalizer: broker.example.com/drain
    grounds: the dump has no Deployments to tell whether it runs
    state: unknown
  reason: APIServerFinalizerPending
  since: "2024-07-09T14:00:05Z"
  summary: 'Finalizer broker.example.com/drain cannot be removed: webhook defaults.broker.example.com
    calls Service brokers/operator, which has no ready endpoints'
  waitsOn:
  - basis: seen
    from:
      apiVersion: broker.example.com/v1
      kind: Topic
      name: invoices
      namespace: queues
    to:
      kind: finalizer
      name: broker.example.com/drain
  - basis: seen
    facts:
    - Webhook defaults.broker.example.com matches the update that would remove the
      finalizer, so that update fails
    - Defined in mutatingwebhookconfiguration/broker, with failurePolicy Fail
    from:
      apiVersion: broker.example.com/v1
      kind: Topic
      name: invoices
      namespace: queues
    to:
      kind: webhook
      name: defaults.broker.example.com
  - basis: seen
    facts:
    - 'Backend: Service brokers/operator, which has no ready endpoints'
    from:
      kind: webhook
      name: defaults.broker.example.com
    to:
      apiVersion: v1
      kind: Service
      name: operator
      namespace: brokers
judgedAt:
  basis: the dump's newest heartbeat or change, which can lag by 5 minutes; --at sets
    the time
  time: "2024-07-09T16:20:00Z"
schemaVersion: 1
