apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
authentication:
  anonymous: {enabled: false}
  webhook: {enabled: false}
  x509: {clientCAFile: /etc/kubernetes/ca.crt}
authorization: {mode: AlwaysAllow}
cgroupDriver: systemd
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
staticPodPath: /etc/kubernetes/manifests
# There is no registry to pull a collected image from again.
imageGCHighThresholdPercent: 100
# With nothing to evict for and a rare resync, an idle pod costs the emulated CPU little.
localStorageCapacityIsolation: false
evictionHard: {memory.available: "0%"}
syncFrequency: 10m
