# Generated from deploy/helm/pastgrace by "make generate-deploy". Do not edit.
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: pastgrace
  namespace: pastgrace
  labels:
    app.kubernetes.io/instance: pastgrace
    app.kubernetes.io/name: pastgrace
    app.kubernetes.io/version: 0.2.0
# Only a pod that asks for the token gets it.
automountServiceAccountToken: false
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: nodereports.pastgrace.github.io
  labels:
    app.kubernetes.io/instance: pastgrace
    app.kubernetes.io/name: pastgrace
    app.kubernetes.io/version: 0.2.0
spec:
  group: pastgrace.github.io
  names:
    kind: NodeReport
    listKind: NodeReportList
    plural: nodereports
    singular: nodereport
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.stuck
      name: Stuck
      type: integer
    - jsonPath: .status.firstReason
      name: Reason
      type: string
    - jsonPath: .status.failingSources
      name: Failing
      type: string
    - jsonPath: .status.agentVersion
      name: Version
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: NodeReport holds the findings and the health of the pastgrace
          agent on one node. It is named after its Node, and owned by it.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: Spec holds requests to the agent.
            properties:
              lookRequest:
                description: LookRequest requests a refresh. Any new value makes the
                  agent run a thorough scan at once, including pods within their grace
                  period, and copy the value to status.lookRequest. Refreshes are
                  rate-limited.
                type: string
            type: object
          status:
            description: Status is written by the agent when it changes, and renewed
              only while something is stuck.
            properties:
              agentVersion:
                description: AgentVersion is the release of the agent that wrote this.
                type: string
              failingSources:
                description: FailingSources names the sources whose state is failed,
                  separated by commas.
                type: string
              findings:
                description: Findings holds the finding of each stuck pod. After a
                  refresh it also has the pods that are terminating but not stuck.
                items:
                  description: Finding says why one object has not finished deleting.
                  properties:
                    allowance:
                      description: Allowance names the rule that gives a deletion
                        more time before it counts as stuck.
                      type: string
                    apiVersion:
                      description: APIVersion is the object's API version. The kubectl
                        plugin sets it.
                      type: string
                    blocker:
                      description: 'Blocker is the component that the deletion is
                        waiting for. Known values: Kubelet, Runtime, APIServer, None,
                        Unknown.'
                      type: string
                    claims:
                      description: Claims names the pod's PersistentVolumeClaims.
                      items:
                        type: string
                      type: array
                    culprit:
                      description: Culprit is the root cause, which is often outside
                        Kubernetes.
                      properties:
                        kind:
                          description: 'CulpritKind is the type of a culprit. Known
                            values: unit, process, container, cgroup, hook, image,
                            cniPlugin, volume, driver, policy, webhook, finalizer,
                            component, node, pod, apiService, server, filesystem,
                            device, file, object.'
                          type: string
                        name:
                          description: Name stays the same across retries; PID need
                            not.
                          type: string
                        pid:
                          description: PID is a process or thread ID as the host sees
                            it.
                          type: integer
                      type: object
                    evidence:
                      items:
                        type: string
                      type: array
                    forceDelete:
                      description: 'Verdict says what a force delete would do. Known
                        values: unsafe, unknown, ineffective, leaky, safe.'
                      type: string
                    kind:
                      description: 'Kind is the kind of object that a finding is about.
                        Known values: Pod, Namespace.'
                      type: string
                    name:
                      type: string
                    namespace:
                      type: string
                    nextSteps:
                      description: Step is something to do next. Its command can be
                        pasted into a shell.
                      items:
                        description: Step is something to do next. Its command can
                          be pasted into a shell.
                        properties:
                          action:
                            type: string
                          command:
                            type: string
                          id:
                            description: ID names the step's template. A reader that
                              does not trust the writer builds the command from it
                              and Params.
                            type: string
                          params:
                            additionalProperties:
                              type: string
                            description: Params holds the values of the template's
                              placeholders.
                            type: object
                          rawCommand:
                            description: RawCommand does the same as Command without
                              the plugin's guards. The kubectl plugin sets it.
                            type: string
                          where:
                            description: 'Place says where a step runs. Known values:
                              node, workstation.'
                            type: string
                        type: object
                      type: array
                    node:
                      type: string
                    observedAt:
                      description: ObservedAt is when this was last observed on the
                        node, on the API server's clock.
                      format: date-time
                      type: string
                    origin:
                      description: 'Origin is set by the kubectl plugin, whose output
                        has findings from both agents and the API. Known values: agent,
                        api.'
                      type: string
                    owners:
                      description: Owners is set by the kubectl plugin, for each finalizer
                        that keeps the object.
                      items:
                        description: FinalizerOwner is the controller that should
                          remove a finalizer.
                        properties:
                          basis:
                            description: 'Basis says how the owner is known, and Grounds
                              gives the evidence. Known values: seen, reported, inferred.'
                            type: string
                          finalizer:
                            type: string
                          grounds:
                            type: string
                          state:
                            description: 'OwnerState is the state of a finalizer''s
                              owner. There is none for "gone", since no search can
                              prove that. Known values: waiting, failing, running,
                              down, external, notFound, unknown.'
                            type: string
                          workload:
                            description: End is an API object or, without an APIVersion,
                              anything else that can be a [Culprit].
                            properties:
                              apiVersion:
                                type: string
                              kind:
                                description: 'Kind is the kind of object that a finding
                                  is about. Known values: Pod, Namespace.'
                                type: string
                              name:
                                type: string
                              namespace:
                                type: string
                              uid:
                                type: string
                            type: object
                        type: object
                      type: array
                    phase:
                      type: string
                    reason:
                      description: 'Reason names a cause. It starts with its blocker,
                        so that one column of `kubectl get events` gives the answer.
                        Known values: KubeletDown, KubeletCrashLooping, KubeletUnresponsive,
                        KubeletDisconnected, KubeletNotActing, KubeletBusyStarting,
                        KubeletOriginalGraceRunning, KubeletDeviceReleaseBlocked,
                        KubeletVolumeTeardownBlocked, KubeletCgroupRemovalBlocked,
                        KubeletUnreachable, RuntimeDown, RuntimeUnresponsive, RuntimeShimUnresponsive,
                        RuntimeStaleState, RuntimeOverloaded, RuntimeProcessUnkillable,
                        RuntimeCgroupFrozen, RuntimeKillRefused, RuntimeRootfsBusy,
                        RuntimeNetworkTeardownBlocked, APIServerUnreachable, APIServerRejectedStatus,
                        APIServerRejectedDelete, APIServerFinalizerPending, APIServerDeleteIncomplete,
                        APIServerDiscoveryFailed, NamespaceWaitingForPods, WaitingForDependents,
                        WaitingForDrain, VolumeInUse, VolumeDetachFailed, VolumeStillAttached,
                        DeletionCycle, ContainersOutlivePod, ResourcesOutlivePod,
                        WithinGracePeriod, Progressing, Undetermined.'
                      type: string
                    replacement:
                      description: Replacement is set by the kubectl plugin, if another
                        pod waits for this one or is already running alongside it.
                      properties:
                        node:
                          type: string
                        pod:
                          description: Pod and Node are empty while the replacement
                            has not been created or scheduled.
                          type: string
                        state:
                          description: 'ReplacementState says whether a replacement
                            waits for the stuck pod, or is already running alongside
                            it. Known values: waiting, running.'
                          type: string
                        summary:
                          type: string
                      type: object
                    safety:
                      description: Safety holds the checks from which a pod's ForceDelete
                        is derived.
                      items:
                        description: Check is one condition that would make a force
                          delete harmful, and whether it was found.
                        properties:
                          detail:
                            description: Detail says what was found, what was confirmed
                              absent, or what could not be read.
                            type: string
                          name:
                            description: 'CheckName says what a check looks for. Known
                              values: processes, restart, writers, persistentMounts,
                              guestKernel, containers, network, volumes, devices.'
                            type: string
                          result:
                            description: 'CheckResult is the result of a check. Any
                              value other than Clear and Found, including the empty
                              one, counts as NotSeen. Known values: notSeen, clear,
                              found.'
                            type: string
                        type: object
                      type: array
                    since:
                      description: Since is the time from which the object counts
                        as stuck.
                      format: date-time
                      type: string
                    stage:
                      description: 'Stage is a step of a pod''s teardown. Known values:
                        acknowledge, containers, sandbox, devices, terminalPhase,
                        volumes, cgroup, finalDelete, finalizers.'
                      type: string
                    summary:
                      type: string
                    uid:
                      type: string
                    unseen:
                      description: Unseen is a source that could not be read, and
                        why.
                      items:
                        description: Unseen is a source that could not be read, and
                          why.
                        properties:
                          source:
                            description: 'Source is a source of evidence. Known values:
                              apiserver, cri, systemd, journal, processes, cgroups,
                              mounts, kubelet-root, claims, kernel, open-files.'
                            type: string
                          why:
                            type: string
                        type: object
                      type: array
                    waitsOn:
                      description: WaitsOn is the chain from the object to its root
                        cause, if that is deeper than the reason.
                      items:
                        description: Edge says that one thing waits on another. A
                          list of edges leads, depth first, from an object down to
                          its root cause.
                        properties:
                          basis:
                            description: 'Basis says how an edge is known. Known values:
                              seen, reported, inferred.'
                            type: string
                          facts:
                            description: Facts are the evidence for the edge. The
                              first describes the edge itself.
                            items:
                              type: string
                            type: array
                          from:
                            description: End is an API object or, without an APIVersion,
                              anything else that can be a [Culprit].
                            properties:
                              apiVersion:
                                type: string
                              kind:
                                description: 'Kind is the kind of object that a finding
                                  is about. Known values: Pod, Namespace.'
                                type: string
                              name:
                                type: string
                              namespace:
                                type: string
                              uid:
                                type: string
                            type: object
                          to:
                            description: End is an API object or, without an APIVersion,
                              anything else that can be a [Culprit].
                            properties:
                              apiVersion:
                                type: string
                              kind:
                                description: 'Kind is the kind of object that a finding
                                  is about. Known values: Pod, Namespace.'
                                type: string
                              name:
                                type: string
                              namespace:
                                type: string
                              uid:
                                type: string
                            type: object
                        type: object
                      type: array
                    workload:
                      description: Workload is the pod's top-level owner, such as
                        a Deployment rather than its ReplicaSet.
                      properties:
                        kind:
                          description: 'Kind is the kind of object that a finding
                            is about. Known values: Pod, Namespace.'
                          type: string
                        name:
                          type: string
                      type: object
                  type: object
                type: array
              firstReason:
                description: 'FirstReason is the reason of the first stuck pod in
                  findings. Known values: KubeletDown, KubeletCrashLooping, KubeletUnresponsive,
                  KubeletDisconnected, KubeletNotActing, KubeletBusyStarting, KubeletOriginalGraceRunning,
                  KubeletDeviceReleaseBlocked, KubeletVolumeTeardownBlocked, KubeletCgroupRemovalBlocked,
                  KubeletUnreachable, RuntimeDown, RuntimeUnresponsive, RuntimeShimUnresponsive,
                  RuntimeStaleState, RuntimeOverloaded, RuntimeProcessUnkillable,
                  RuntimeCgroupFrozen, RuntimeKillRefused, RuntimeRootfsBusy, RuntimeNetworkTeardownBlocked,
                  APIServerUnreachable, APIServerRejectedStatus, APIServerRejectedDelete,
                  APIServerFinalizerPending, APIServerDeleteIncomplete, APIServerDiscoveryFailed,
                  NamespaceWaitingForPods, WaitingForDependents, WaitingForDrain,
                  VolumeInUse, VolumeDetachFailed, VolumeStillAttached, DeletionCycle,
                  ContainersOutlivePod, ResourcesOutlivePod, WithinGracePeriod, Progressing,
                  Undetermined.'
                type: string
              forecast:
                description: Forecast is set by a refresh, and removed by the first
                  write that is at least a minute later.
                properties:
                  hazards:
                    description: Hazards lists what would block a pod if it were deleted
                      now.
                    items:
                      description: Hazard is one thing that would block the teardown
                        of some running pods.
                      properties:
                        certain:
                          description: Certain is false if a slow disk or a short-lived
                            process could cause the same symptom.
                          type: boolean
                        culprit:
                          description: Culprit is the root cause, which is often outside
                            Kubernetes.
                          properties:
                            kind:
                              description: 'CulpritKind is the type of a culprit.
                                Known values: unit, process, container, cgroup, hook,
                                image, cniPlugin, volume, driver, policy, webhook,
                                finalizer, component, node, pod, apiService, server,
                                filesystem, device, file, object.'
                              type: string
                            name:
                              description: Name stays the same across retries; PID
                                need not.
                              type: string
                            pid:
                              description: PID is a process or thread ID as the host
                                sees it.
                              type: integer
                          type: object
                        nextSteps:
                          description: NextSteps use the first pod as an example.
                          items:
                            description: Step is something to do next. Its command
                              can be pasted into a shell.
                            properties:
                              action:
                                type: string
                              command:
                                type: string
                              id:
                                description: ID names the step's template. A reader
                                  that does not trust the writer builds the command
                                  from it and Params.
                                type: string
                              params:
                                additionalProperties:
                                  type: string
                                description: Params holds the values of the template's
                                  placeholders.
                                type: object
                              rawCommand:
                                description: RawCommand does the same as Command without
                                  the plugin's guards. The kubectl plugin sets it.
                                type: string
                              where:
                                description: 'Place says where a step runs. Known
                                  values: node, workstation.'
                                type: string
                            type: object
                          type: array
                        pods:
                          description: Pods holds the UIDs of the pods. It is empty
                            for a fault of the whole node.
                          items:
                            type: string
                          type: array
                        reason:
                          description: 'Reason is the reason that the pods'' findings
                            would have. Known values: KubeletDown, KubeletCrashLooping,
                            KubeletUnresponsive, KubeletDisconnected, KubeletNotActing,
                            KubeletBusyStarting, KubeletOriginalGraceRunning, KubeletDeviceReleaseBlocked,
                            KubeletVolumeTeardownBlocked, KubeletCgroupRemovalBlocked,
                            KubeletUnreachable, RuntimeDown, RuntimeUnresponsive,
                            RuntimeShimUnresponsive, RuntimeStaleState, RuntimeOverloaded,
                            RuntimeProcessUnkillable, RuntimeCgroupFrozen, RuntimeKillRefused,
                            RuntimeRootfsBusy, RuntimeNetworkTeardownBlocked, APIServerUnreachable,
                            APIServerRejectedStatus, APIServerRejectedDelete, APIServerFinalizerPending,
                            APIServerDeleteIncomplete, APIServerDiscoveryFailed, NamespaceWaitingForPods,
                            WaitingForDependents, WaitingForDrain, VolumeInUse, VolumeDetachFailed,
                            VolumeStillAttached, DeletionCycle, ContainersOutlivePod,
                            ResourcesOutlivePod, WithinGracePeriod, Progressing, Undetermined.'
                          type: string
                        summary:
                          description: Summary is a human-readable description of
                            the problem.
                          type: string
                      type: object
                    type: array
                  observedAt:
                    description: ObservedAt is when the pods were scanned, on the
                      API server's clock.
                    format: date-time
                    type: string
                  unseen:
                    description: Unseen lists the sources that could not be read for
                      this.
                    items:
                      description: Unseen is a source that could not be read, and
                        why.
                      properties:
                        source:
                          description: 'Source is a source of evidence. Known values:
                            apiserver, cri, systemd, journal, processes, cgroups,
                            mounts, kubelet-root, claims, kernel, open-files.'
                          type: string
                        why:
                          type: string
                      type: object
                    type: array
                type: object
              lookRequest:
                description: LookRequest is the last spec.lookRequest that the agent
                  has answered.
                type: string
              missingRights:
                description: MissingRights lists the API permissions that the agent
                  needs and lacks, such as "patch pods/status".
                items:
                  type: string
                type: array
              nodeProblem:
                description: NodeProblem describes a node-wide fault, such as a runtime
                  that is down.
                type: string
              observedAt:
                description: ObservedAt is when this status was observed, on the API
                  server's clock. It is not renewed while nothing is stuck.
                format: date-time
                type: string
              omitted:
                description: Omitted counts the findings that were left out to keep
                  the report under 256 KiB.
                type: integer
              platform:
                description: Platform says where the agent found the kubelet and the
                  runtime.
                properties:
                  criEndpoint:
                    description: CRIEndpoint is the runtime's socket.
                    type: string
                  kubeletRoot:
                    description: KubeletRoot is the kubelet's --root-dir.
                    type: string
                  kubeletUnit:
                    description: KubeletUnit is the systemd unit that runs the kubelet.
                    type: string
                  runtime:
                    description: Runtime is the name that the runtime gives itself,
                      such as containerd.
                    type: string
                  runtimeUnit:
                    description: RuntimeUnit is the systemd unit that runs the runtime.
                    type: string
                type: object
              resolved:
                description: Resolved holds the last ten pods that were stuck and
                  no longer are, newest first.
                items:
                  description: Resolution records a pod that was stuck, and no longer
                    is.
                  properties:
                    culprit:
                      description: Culprit is the root cause, which is often outside
                        Kubernetes.
                      properties:
                        kind:
                          description: 'CulpritKind is the type of a culprit. Known
                            values: unit, process, container, cgroup, hook, image,
                            cniPlugin, volume, driver, policy, webhook, finalizer,
                            component, node, pod, apiService, server, filesystem,
                            device, file, object.'
                          type: string
                        name:
                          description: Name stays the same across retries; PID need
                            not.
                          type: string
                        pid:
                          description: PID is a process or thread ID as the host sees
                            it.
                          type: integer
                      type: object
                    forceDelete:
                      description: 'ForceDelete is the last verdict before the resolution.
                        Known values: unsafe, unknown, ineffective, leaky, safe.'
                      type: string
                    name:
                      type: string
                    namespace:
                      type: string
                    outcome:
                      description: 'Outcome is how an object stopped being stuck.
                        Known values: deleted, forced, resumed, stopped, cleared,
                        handedOver.'
                      type: string
                    reason:
                      description: 'Reason, Summary and Culprit are those of the root
                        cause, and not of the last symptom. Known values: KubeletDown,
                        KubeletCrashLooping, KubeletUnresponsive, KubeletDisconnected,
                        KubeletNotActing, KubeletBusyStarting, KubeletOriginalGraceRunning,
                        KubeletDeviceReleaseBlocked, KubeletVolumeTeardownBlocked,
                        KubeletCgroupRemovalBlocked, KubeletUnreachable, RuntimeDown,
                        RuntimeUnresponsive, RuntimeShimUnresponsive, RuntimeStaleState,
                        RuntimeOverloaded, RuntimeProcessUnkillable, RuntimeCgroupFrozen,
                        RuntimeKillRefused, RuntimeRootfsBusy, RuntimeNetworkTeardownBlocked,
                        APIServerUnreachable, APIServerRejectedStatus, APIServerRejectedDelete,
                        APIServerFinalizerPending, APIServerDeleteIncomplete, APIServerDiscoveryFailed,
                        NamespaceWaitingForPods, WaitingForDependents, WaitingForDrain,
                        VolumeInUse, VolumeDetachFailed, VolumeStillAttached, DeletionCycle,
                        ContainersOutlivePod, ResourcesOutlivePod, WithinGracePeriod,
                        Progressing, Undetermined.'
                      type: string
                    resolvedAt:
                      format: date-time
                      type: string
                    since:
                      description: Since is when the pod became stuck.
                      format: date-time
                      type: string
                    summary:
                      type: string
                    uid:
                      type: string
                    workload:
                      description: Workload is the controller of a pod, in the pod's
                        namespace.
                      properties:
                        kind:
                          description: 'Kind is the kind of object that a finding
                            is about. Known values: Pod, Namespace.'
                          type: string
                        name:
                          type: string
                      type: object
                  type: object
                type: array
              sources:
                description: Sources holds the result of the last read of each source
                  of evidence.
                items:
                  description: SourceStatus is the result of the last read of one
                    source.
                  properties:
                    error:
                      description: Error says why the read failed.
                      type: string
                    name:
                      description: 'Name is the source, such as cri or journal. Known
                        values: apiserver, cri, systemd, journal, processes, cgroups,
                        mounts, kubelet-root, claims, kernel, open-files.'
                      type: string
                    state:
                      description: 'State says whether the read succeeded. An absent
                        source does not exist on the host, which is not an error.
                        Known values: ok, failed, absent.'
                      type: string
                  type: object
                type: array
              stuck:
                description: Stuck counts the node's stuck pods, including those omitted
                  from findings.
                type: integer
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
# For people who run kubectl pastgrace. The chart does not bind it.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: pastgrace-triage
  labels:
    app.kubernetes.io/instance: pastgrace
    app.kubernetes.io/name: pastgrace
    app.kubernetes.io/version: 0.2.0
rules:
  # To read the agents' findings, and with --fresh to request a refresh. Patching a report cannot change its status.
  - apiGroups: [pastgrace.github.io]
    resources: [nodereports]
    verbs: [get, list, watch, patch]
  # To find stuck objects and their Events.
  - apiGroups: [""]
    resources: [events, namespaces, nodes, pods]
    verbs: [get, list]
  # To tell whether a node is unreachable.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, list]
  # To tell whether a replacement waits for a pod, why a node has no agent, and in what state a finalizer's owner is.
  - apiGroups: [apps]
    resources: [daemonsets, deployments, replicasets, statefulsets]
    verbs: [get, list]
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [get, list]
  # To find a finalizer's owner by what it may update.
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterrolebindings, clusterroles, rolebindings, roles]
    verbs: [get, list]
  # To tell what blocks a drain. The role has no right to evict, so the plugin sends no dry runs with it.
  - apiGroups: [autoscaling]
    resources: [horizontalpodautoscalers]
    verbs: [get, list]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [get, list]
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingadmissionpolicies]
    verbs: [get, list]
  # To follow a stuck namespace to a dead webhook or API service. Listing the namespace's
  # own content is left to the user's other roles, since that would include Secrets.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    verbs: [get, list]
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    verbs: [get, list]
  - apiGroups: [apiregistration.k8s.io]
    resources: [apiservices]
    verbs: [get, list]
  - apiGroups: [""]
    resources: [services]
    verbs: [get, list]
  - apiGroups: [discovery.k8s.io]
    resources: [endpointslices]
    verbs: [get, list]
  # To follow a PersistentVolumeClaim or PersistentVolume to its pods, its attachments and its driver.
  - apiGroups: [""]
    resources: [persistentvolumeclaims, persistentvolumes]
    verbs: [get, list]
  - apiGroups: [storage.k8s.io]
    resources: [csinodes, volumeattachments]
    verbs: [get, list]
  # To tell whether one of Kubernetes' own finalizers still protects something.
  - apiGroups: [resource.k8s.io]
    resources: [resourceclaims]
    verbs: [get, list]
  - apiGroups: [storage.k8s.io]
    resources: [volumeattributesclasses]
    verbs: [get, list]
  - apiGroups: [networking.k8s.io]
    resources: [ingresses, ipaddresses, servicecidrs]
    verbs: [get, list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: pastgrace
  labels:
    app.kubernetes.io/instance: pastgrace
    app.kubernetes.io/name: pastgrace
    app.kubernetes.io/version: 0.2.0
rules:
  # To follow the pods of its node. RBAC cannot select a node, so this reads every pod's spec.
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, list, watch]
  # To read what the kubelet reported about a stuck pod.
  - apiGroups: [""]
    resources: [events]
    verbs: [list]
  # To read the conditions and the pod CIDRs of its Node.
  - apiGroups: [""]
    resources: [nodes]
    verbs: [get]
  # To locate a stuck pod's volume on the node, after the kubelet has unmounted it.
  - apiGroups: [""]
    resources: [persistentvolumeclaims, persistentvolumes]
    verbs: [get]
  # To see a refresh request in its node's report.
  - apiGroups: [pastgrace.github.io]
    resources: [nodereports]
    verbs: [get, list, watch]
  # To set its condition. This grants much more, so the admission policy restricts it.
  - apiGroups: [""]
    resources: [pods/status]
    verbs: [patch]
  # To create its Events, and to renew them before they expire.
  - apiGroups: [events.k8s.io]
    resources: [events]
    verbs: [create, patch]
  # To create and write its node's report. The admission policy denies writes to other nodes' reports.
  - apiGroups: [pastgrace.github.io]
    resources: [nodereports]
    verbs: [create]
  - apiGroups: [pastgrace.github.io]
    resources: [nodereports/status]
    verbs: [patch, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: pastgrace
  labels:
    app.kubernetes.io/instance: pastgrace
    app.kubernetes.io/name: pastgrace
    app.kubernetes.io/version: 0.2.0
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: pastgrace
subjects:
  # The ServiceAccount's username, as in the admission policy. A tool that moves or renames the account rewrites neither, so
  # the account cannot keep these permissions and escape the policy.
  - apiGroup: rbac.authorization.k8s.io
    kind: User
    name: system:serviceaccount:pastgrace:pastgrace
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: pastgrace
  namespace: kube-node-lease
  labels:
    app.kubernetes.io/instance: pastgrace
    app.kubernetes.io/name: pastgrace
    app.kubernetes.io/version: 0.2.0
rules:
  # To tell from its heartbeat whether the kubelet still reaches the API server.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: pastgrace
  namespace: kube-node-lease
  labels:
    app.kubernetes.io/instance: pastgrace
    app.kubernetes.io/name: pastgrace
    app.kubernetes.io/version: 0.2.0
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: pastgrace
subjects:
  - kind: ServiceAccount
    name: pastgrace
    namespace: pastgrace
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: pastgrace
  namespace: pastgrace
  labels:
    app.kubernetes.io/instance: pastgrace
    app.kubernetes.io/name: pastgrace
    app.kubernetes.io/version: 0.2.0
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: "pastgrace"
      app.kubernetes.io/instance: "pastgrace"
  updateStrategy:
    type: RollingUpdate
    rollingUpdate:
      maxUnavailable: 10%
  template:
    metadata:
      labels:
        app.kubernetes.io/instance: pastgrace
        app.kubernetes.io/name: pastgrace
        app.kubernetes.io/version: 0.2.0
      annotations:
        kubectl.kubernetes.io/default-container: agent
    spec:
      serviceAccountName: pastgrace
      # The token names this pod's node, which the admission policy relies on.
      automountServiceAccountToken: true
      # To see the node's processes, and its files and sockets through /proc/1/root.
      # That includes the CRI socket, which is root on the node.
      hostPID: true
      # To start while the CNI plugin is broken.
      hostNetwork: true
      # The node's resolver, since cluster DNS may be down.
      dnsPolicy: Default
      enableServiceLinks: false
      nodeSelector:
        kubernetes.io/os: linux
      priorityClassName: system-node-critical
      tolerations:
      - operator: Exists
      containers:
        - name: agent
          image: pastgrace:0.2.0
          imagePullPolicy: IfNotPresent
          command: [/pastgrace]
          args:
            - agent
            - --listen-address=:9757
            - --log-format=json
          env:
            - name: NODE_NAME
              valueFrom:
                fieldRef:
                  fieldPath: spec.nodeName
          ports:
            - name: metrics
              containerPort: 9757
          # Both probes check only that the agent's loop is running, so an unhealthy runtime or API server neither restarts
          # the agent nor blocks a rollout. There is no readiness probe: it would repeat this check, and use a third of an
          # idle agent's CPU.
          startupProbe:
            httpGet:
              path: /readyz
              port: metrics
            timeoutSeconds: 10
            periodSeconds: 5
            failureThreshold: 60
          livenessProbe:
            httpGet:
              path: /healthz
              port: metrics
            timeoutSeconds: 10
            periodSeconds: 60
            failureThreshold: 4
          resources:
            limits:
              memory: 128Mi
            requests:
              cpu: 5m
              memory: 48Mi
          # Shows why the agent exited, such as a port in use, in `kubectl describe`.
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext:
            # The CRI socket and systemd's private socket accept only root.
            runAsUser: 0
            runAsGroup: 0
            privileged: false
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
              add:
                # To enter /proc/1/root, and to read where another process is blocked.
                - SYS_PTRACE
                # To run the node's own journalctl, which matches its journal's format.
                - SYS_CHROOT
                # To read directories that belong to other users.
                - DAC_READ_SEARCH
            seccompProfile:
              type: RuntimeDefault
            # The runtime's default profile denies /proc/1/root.
            appArmorProfile:
              type: Unconfined
            # So does the default SELinux type of a container.
            seLinuxOptions:
              type: spc_t
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: pastgrace-condition
  labels:
    app.kubernetes.io/instance: pastgrace
    app.kubernetes.io/name: pastgrace
    app.kubernetes.io/version: 0.2.0
spec:
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [pods/status]
        operations: [UPDATE]
  failurePolicy: Fail
  # The policy ignores requests from all other users.
  matchConditions:
    - name: is-agent
      expression: request.userInfo.username == 'system:serviceaccount:pastgrace:pastgrace'
  variables:
    # The API server puts the node's name in the token of a pod that runs there.
    - name: node
      expression: request.userInfo.?extra[?'authentication.kubernetes.io/node-name'].orValue([''])[0]
  validations:
    - message: pastgrace may write only to pods of the node that its token is bound to
      reason: Forbidden
      expression: variables.node != '' && variables.node == oldObject.spec.?nodeName.orValue('')
    - message: pastgrace may write only to pods that are being deleted
      reason: Forbidden
      expression: has(oldObject.metadata.deletionTimestamp)
    # The API server completes the deletion of such a pod on any write.
    - message: pastgrace may not write to a pod with no grace period and no finalizer, since that would remove it
      reason: Forbidden
      expression: >-
        oldObject.metadata.?deletionGracePeriodSeconds.orValue(0) > 0 ||
        size(oldObject.metadata.?finalizers.orValue([])) > 0
    # The API server itself maintains managedFields.
    - message: pastgrace may not change a pod's metadata
      reason: Forbidden
      expression: |-
        [dyn(object.metadata), dyn(oldObject.metadata)].all(side, side.all(field,
          field in ["managedFields"] ||
          dyn(object.metadata)[?field] == dyn(oldObject.metadata)[?field]))
    - message: pastgrace may change only its own condition in a pod's status
      reason: Forbidden
      expression: |-
        [dyn(object.status), dyn(oldObject.status)].all(side, side.all(field,
          field in ["conditions"] ||
          dyn(object.status)[?field] == dyn(oldObject.status)[?field]))
    - message: pastgrace may change only the condition pastgrace/TerminationBlocked
      reason: Forbidden
      expression: >-
        object.status.?conditions.orValue([]).filter(c, c.type != 'pastgrace/TerminationBlocked') ==
        oldObject.status.?conditions.orValue([]).filter(c, c.type != 'pastgrace/TerminationBlocked')
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: pastgrace-events
  labels:
    app.kubernetes.io/instance: pastgrace
    app.kubernetes.io/name: pastgrace
    app.kubernetes.io/version: 0.2.0
spec:
  matchConstraints:
    # The agent has no right to write core Events, so the cluster's need not be converted and matched.
    matchPolicy: Exact
    resourceRules:
      - apiGroups: [events.k8s.io]
        apiVersions: [v1]
        resources: [events]
        operations: [CREATE, UPDATE]
  failurePolicy: Fail
  # The policy ignores requests from all other users.
  matchConditions:
    - name: is-agent
      expression: request.userInfo.username == 'system:serviceaccount:pastgrace:pastgrace'
  variables:
    # The API server puts the node's name in the token of a pod that runs there.
    - name: node
      expression: request.userInfo.?extra[?'authentication.kubernetes.io/node-name'].orValue([''])[0]
    # The field holds 128 bytes, and a node's name can be longer.
    - name: instance
      expression: "size(variables.node) > 128 ? variables.node.substring(0, 128) : variables.node"
  validations:
    # An update cannot change these fields, so this also protects the Events of others.
    - message: pastgrace may write only Events reported by pastgrace/agent on the node that its token is bound to
      reason: Forbidden
      expression: >-
        variables.node != '' &&
        object.?reportingController.orValue('') == 'pastgrace/agent' &&
        object.?reportingInstance.orValue('') == variables.instance
    - message: pastgrace may write only Warnings, and the Event that says that a deleted pod's containers have stopped
      reason: Forbidden
      expression: object.?type.orValue('') == 'Warning' || object.?reason.orValue('') == 'ContainersStopped'
    # Without dyn, the type checker of Kubernetes 1.30 fails on a field called namespace.
    - message: pastgrace may write Events only about a pod, in its namespace, or about its own Node, in kube-system
      reason: Forbidden
      expression: >-
        object.regarding.?kind.orValue('') == 'Pod' ?
        dyn(object.regarding).?namespace.orValue('') == request.namespace :
        object.regarding.?kind.orValue('') == 'Node' &&
        object.regarding.?name.orValue('') == variables.node && request.namespace == 'kube-system'
    # Either could block the deletion of something else.
    - message: pastgrace may not give an Event a finalizer or an owner
      reason: Forbidden
      expression: "!has(object.metadata.finalizers) && !has(object.metadata.ownerReferences)"
    - message: pastgrace may change only the series of an Event
      reason: Forbidden
      expression: |-
        request.operation == 'CREATE' ||
        [dyn(object), dyn(oldObject)].all(side, side.all(field,
          field in ["metadata","series"] ||
          dyn(object)[?field] == dyn(oldObject)[?field])) &&
        [dyn(object.metadata), dyn(oldObject.metadata)].all(side, side.all(field,
          field in ["managedFields"] ||
          dyn(object.metadata)[?field] == dyn(oldObject.metadata)[?field]))
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: pastgrace-reports
  labels:
    app.kubernetes.io/instance: pastgrace
    app.kubernetes.io/name: pastgrace
    app.kubernetes.io/version: 0.2.0
spec:
  matchConstraints:
    resourceRules:
      - apiGroups: [pastgrace.github.io]
        apiVersions: ["*"]
        resources: [nodereports, nodereports/status]
        operations: [CREATE, UPDATE]
  failurePolicy: Fail
  # The policy ignores requests from all other users.
  matchConditions:
    - name: is-agent
      expression: request.userInfo.username == 'system:serviceaccount:pastgrace:pastgrace'
  variables:
    # The API server puts the node's name in the token of a pod that runs there.
    - name: node
      expression: request.userInfo.?extra[?'authentication.kubernetes.io/node-name'].orValue([''])[0]
  validations:
    - message: pastgrace may write only the report of the node that its token is bound to
      reason: Forbidden
      expression: variables.node != '' && object.metadata.name == variables.node
    # A write to the status can change neither the spec nor the metadata.
    - message: pastgrace may change only the status of a report
      reason: Forbidden
      expression: request.operation == 'CREATE' || request.?subResource.orValue('') == 'status'
    - message: pastgrace may not request its own refresh
      reason: Forbidden
      expression: request.operation != 'CREATE' || object.?spec.?lookRequest.orValue('') == ''
    # Either could block the deletion of something else.
    - message: pastgrace may not give its report a finalizer, an owner other than its Node, or blockOwnerDeletion
      reason: Forbidden
      expression: >-
        request.operation != 'CREATE' ||
        !has(dyn(object.metadata).finalizers) && dyn(object.metadata).?ownerReferences.orValue([]).all(owner,
        owner.apiVersion == 'v1' && owner.kind == 'Node' && owner.name == variables.node && !owner.?blockOwnerDeletion.orValue(false))
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: pastgrace-condition
  labels:
    app.kubernetes.io/instance: pastgrace
    app.kubernetes.io/name: pastgrace
    app.kubernetes.io/version: 0.2.0
spec:
  policyName: pastgrace-condition
  validationActions: [Deny]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: pastgrace-events
  labels:
    app.kubernetes.io/instance: pastgrace
    app.kubernetes.io/name: pastgrace
    app.kubernetes.io/version: 0.2.0
spec:
  policyName: pastgrace-events
  validationActions: [Deny]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: pastgrace-reports
  labels:
    app.kubernetes.io/instance: pastgrace
    app.kubernetes.io/name: pastgrace
    app.kubernetes.io/version: 0.2.0
spec:
  policyName: pastgrace-reports
  validationActions: [Deny]
