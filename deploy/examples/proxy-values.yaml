# Chart values that put the metrics behind kube-rbac-proxy. docs/security.md lists the permissions that it needs.
metrics:
  bind: loopback
extraContainers:
  - name: proxy
    # Your copy of the image.
    image: kube-rbac-proxy
    args:
      - --secure-listen-address=:9758
      - --upstream=http://127.0.0.1:9757/
      - --allow-paths=/metrics
    ports:
      - name: https
        containerPort: 9758
    securityContext:
      runAsUser: 65532
      allowPrivilegeEscalation: false
      readOnlyRootFilesystem: true
      capabilities:
        drop: [ALL]
podMonitor:
  enabled: true
  endpoint:
    port: https
    scheme: https
    # The proxy signs its own certificate unless you mount one through extraVolumes.
    tlsConfig:
      insecureSkipVerify: true
    # A Secret with the token of an account that may get /metrics.
    authorization:
      credentials:
        name: pastgrace-scraper
        key: token
