# A small Deployment's pod, as a kubelet would report it.
apiVersion: v1
kind: Pod
metadata:
  name: model
  labels: {app: web, pod-template-hash: 7c9d8b6f54}
  ownerReferences:
  - {apiVersion: apps/v1, kind: ReplicaSet, name: web-7c9d8b6f54, uid: 5a1f0c52-7d0e-4b55-9c1d-2f6a8e3b7c10, controller: true}
spec:
  nodeName: node-0
  containers:
  - name: app
    image: example.com/web:1.4.2
    ports: [{name: http, containerPort: 8080}]
    env: [{name: LOG_LEVEL, value: info}]
    resources:
      requests: {cpu: 100m, memory: 128Mi}
    volumeMounts: [{name: config, mountPath: /etc/web}]
  volumes:
  - {name: config, configMap: {name: web}}
status:
  phase: Running
  hostIP: 192.0.2.10
  podIP: 198.51.100.7
  qosClass: Burstable
  startTime: "2025-03-01T08:00:00Z"
  conditions:
  - {type: PodScheduled, status: "True", lastTransitionTime: "2025-03-01T08:00:00Z"}
  - {type: Initialized, status: "True", lastTransitionTime: "2025-03-01T08:00:00Z"}
  - {type: ContainersReady, status: "True", lastTransitionTime: "2025-03-01T08:00:04Z"}
  - {type: Ready, status: "True", lastTransitionTime: "2025-03-01T08:00:04Z"}
  containerStatuses:
  - name: app
    image: example.com/web:1.4.2
    imageID: example.com/web@sha256:3b1f6c0d9a7e4f2b8c5d1e0a9f8b7c6d5e4f3a2b1c0d9e8f7a6b5c4d3e2f1a0b
    containerID: containerd://9e8f7a6b5c4d3e2f1a0b3b1f6c0d9a7e4f2b8c5d1e0a9f8b7c6d5e4f3a2b1c0d
    ready: true
    started: true
    restartCount: 0
    state: {running: {startedAt: "2025-03-01T08:00:03Z"}}
