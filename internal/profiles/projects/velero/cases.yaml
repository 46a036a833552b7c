- name: The node agent owns an upload
  command: all -A
  exit: 1
  shows: [daemonset.apps/node-agent]
  objects:
    - apiVersion: apps/v1
      kind: Deployment
      metadata: {namespace: velero, name: velero, uid: velero}
      spec: {replicas: 1, template: {spec: {containers: [{name: manager, image: 'velero/velero:v1'}]}}}
      status: {readyReplicas: 1}
    - apiVersion: apps/v1
      kind: DaemonSet
      metadata: {namespace: velero, name: node-agent, uid: node-agent}
      spec: {template: {spec: {containers: [{name: manager, image: 'velero/velero:v1'}]}}}
      status: {desiredNumberScheduled: 2, numberReady: 0}
    - apiVersion: velero.io/v2alpha1
      kind: DataUpload
      metadata: {namespace: velero, name: nightly-1, uid: nightly-1, deletionTimestamp: '2030-01-01T11:00:00Z', finalizers: [velero.io/data-upload-download-finalizer]}
