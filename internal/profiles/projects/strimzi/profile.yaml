name: Strimzi
sources:
  - https://github.com/strimzi/drain-cleaner/blob/1.6.0/src/main/java/io/strimzi/ValidatingWebhook.java
budgets:
  - pods: strimzi.io/kind=Kafka
    why: >-
      Strimzi manages it, to keep Kafka's partitions available. With the Drain Cleaner it may allow no eviction at all, and the
      operator restarts the pods instead
    instead: Fix the Kafka pods that are not ready. If all are, check that the Drain Cleaner and the operator run. Do not edit the budget
    show: kafkas.kafka.strimzi.io
evictions:
  - pods: strimzi.io/kind=Kafka
    movesPod: [will be rolled by the Strimzi Cluster Operator]
    why: The Drain Cleaner refuses the eviction, and asks the operator to restart the pod
    instead: Check that the Strimzi operator runs
    show: kafkas.kafka.strimzi.io
