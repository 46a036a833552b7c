apiVersion: storage.k8s.io/v1
kind: CSIDriver
metadata: {name: shared.example.com}
spec:
  attachRequired: false
  volumeLifecycleModes: [Persistent, Ephemeral]
