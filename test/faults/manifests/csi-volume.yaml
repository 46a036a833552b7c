apiVersion: storage.k8s.io/v1
kind: CSIDriver
metadata: {name: disk.example.com}
spec: {attachRequired: false}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: $FAULT}
spec:
  accessModes: [ReadWriteOnce]
  capacity: {storage: 1Mi}
  csi: {driver: disk.example.com, volumeHandle: volume-1}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {namespace: $NAMESPACE, name: data}
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 1Mi}
  volumeName: $FAULT
