name: Velero
sources:
  - https://github.com/vmware-tanzu/velero/blob/v1.18.1/pkg/controller/data_upload_controller.go
  - https://github.com/vmware-tanzu/velero/blob/v1.18.1/pkg/controller/restore_controller.go
finalizers:
  - names: [velero.io/data-upload-download-finalizer, velero.io/pod-volume-finalizer]
    owner: {workloads: ["*node-agent"]}
