# Generated from api/v1alpha1 by "make generate-deploy". Do not edit.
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
