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
    app.kubernetes.io/version: 0.1.0
# Only a pod that asks for the token gets it.
automountServiceAccountToken: false
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: pastgrace
  labels:
    app.kubernetes.io/instance: pastgrace
    app.kubernetes.io/name: pastgrace
    app.kubernetes.io/version: 0.1.0
rules:
  # To follow the pods of its node. RBAC cannot select a node, so this reads every pod's spec.
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, list, watch]
  # To read what the kubelet reported about a stuck pod.
  - apiGroups: [""]
    resources: [events]
    verbs: [list]
  # To read the conditions of its Node.
  - apiGroups: [""]
    resources: [nodes]
    verbs: [get]
  # To set its condition. This reaches far more, which the admission policy takes back.
  - apiGroups: [""]
    resources: [pods/status]
    verbs: [patch]
  # To create its Events, and to renew them before they expire.
  - apiGroups: [events.k8s.io]
    resources: [events]
    verbs: [create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: pastgrace
  labels:
    app.kubernetes.io/instance: pastgrace
    app.kubernetes.io/name: pastgrace
    app.kubernetes.io/version: 0.1.0
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: pastgrace
subjects:
  # The ServiceAccount, spelled as the admission policy spells it. A tool that moves or
  # renames the account rewrites neither, so it cannot keep the rights and lose the policy.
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
    app.kubernetes.io/version: 0.1.0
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
    app.kubernetes.io/version: 0.1.0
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
    app.kubernetes.io/version: 0.1.0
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
        app.kubernetes.io/version: 0.1.0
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
          image: pastgrace:0.1.0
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
          # Both probes ask only whether the agent's loop turns, so a sick runtime
          # or API server neither restarts the agent nor holds up a rollout.
          livenessProbe:
            httpGet:
              path: /healthz
              port: metrics
            timeoutSeconds: 10
            failureThreshold: 6
            periodSeconds: 30
          readinessProbe:
            httpGet:
              path: /readyz
              port: metrics
            timeoutSeconds: 10
            failureThreshold: 6
            periodSeconds: 10
          resources:
            limits:
              memory: 128Mi
            requests:
              cpu: 5m
              memory: 32Mi
          # Shows why the agent exited, such as a taken port, in `kubectl describe`.
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext:
            # The CRI socket and systemd's private socket admit only root.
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
                # To read folders that belong to other users.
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
    app.kubernetes.io/version: 0.1.0
spec:
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [pods/status]
        operations: [UPDATE]
  failurePolicy: Fail
  # Everybody else's requests end here.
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
    - message: pastgrace may change nothing in a pod's status but its condition
      reason: Forbidden
      expression: |-
        [dyn(object.status), dyn(oldObject.status)].all(side, side.all(field,
          field in ["conditions"] ||
          dyn(object.status)[?field] == dyn(oldObject.status)[?field]))
    - message: pastgrace may change no condition but pastgrace/TerminationBlocked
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
    app.kubernetes.io/version: 0.1.0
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
  # Everybody else's requests end here.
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
    - message: pastgrace may write only Warnings
      reason: Forbidden
      expression: object.?type.orValue('') == 'Warning'
    # Without dyn, the type checker of Kubernetes 1.30 trips over a field called namespace.
    - message: pastgrace may write Events only about a pod, in its namespace, or about its own Node, in kube-system
      reason: Forbidden
      expression: >-
        object.regarding.?kind.orValue('') == 'Pod' ?
        dyn(object.regarding).?namespace.orValue('') == request.namespace :
        object.regarding.?kind.orValue('') == 'Node' &&
        object.regarding.?name.orValue('') == variables.node && request.namespace == 'kube-system'
    # Either could hold up the deletion of something else.
    - message: pastgrace may not give an Event a finalizer or an owner
      reason: Forbidden
      expression: "!has(object.metadata.finalizers) && !has(object.metadata.ownerReferences)"
    - message: pastgrace may change nothing in an Event but its series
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
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: pastgrace-condition
  labels:
    app.kubernetes.io/instance: pastgrace
    app.kubernetes.io/name: pastgrace
    app.kubernetes.io/version: 0.1.0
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
    app.kubernetes.io/version: 0.1.0
spec:
  policyName: pastgrace-events
  validationActions: [Deny]
