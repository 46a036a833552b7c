apiVersion: storage.k8s.io/v1
kind: CSIDriver
metadata: {name: staged.example.com}
spec:
  attachRequired: false
  volumeLifecycleModes: [Persistent, Ephemeral]
---
apiVersion: storage.k8s.io/v1
kind: CSIDriver
metadata: {name: nested.example.com}
spec: {attachRequired: false}
---
apiVersion: storage.k8s.io/v1
kind: CSIDriver
metadata: {name: unstaged.example.com}
spec: {attachRequired: false}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: csi-node, namespace: kube-system}
spec:
  selector:
    matchLabels: {app: csi-node}
  template:
    metadata:
      labels: {app: csi-node}
    spec:
      hostNetwork: true
      automountServiceAccountToken: false
      dnsPolicy: Default
      tolerations: [{operator: Exists}]
      containers:
        - name: driver
          image: lab.invalid/busybox:static
          imagePullPolicy: Never
          command: [/csi-plugin, csi-driver, "staged.example.com,nested.example.com,unstaged.example.com"]
          securityContext: {privileged: true}
          volumeMounts:
            - {name: program, mountPath: /csi-plugin}
            - {name: kubelet, mountPath: /var/lib/kubelet, mountPropagation: Bidirectional}
            - {name: dev, mountPath: /dev}
            - {name: disks, mountPath: /run/faults/disks}
      volumes:
        - {name: program, hostPath: {path: /usr/local/bin/props}}
        - {name: kubelet, hostPath: {path: /var/lib/kubelet}}
        - {name: dev, hostPath: {path: /dev}}
        - {name: disks, hostPath: {path: /run/faults/disks, type: DirectoryOrCreate}}
