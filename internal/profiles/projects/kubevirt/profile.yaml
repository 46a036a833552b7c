name: KubeVirt
sources:
  - https://github.com/kubevirt/kubevirt/blob/v1.9.0/pkg/virt-api/webhooks/validating-webhook/admitters/pod-eviction-admitter.go
  - https://github.com/kubevirt/kubevirt/blob/v1.9.0/staging/src/kubevirt.io/api/core/v1/types.go
finalizers:
  - names: [kubevirt.io/virtualMachineControllerFinalize, "*foregroundDeleteVirtualMachine", kubevirt.io/migrationJobFinalize]
    owner: {workloads: [virt-controller]}
  - names: [kubevirt.io/virtOperatorFinalizer]
    owner: {workloads: [virt-operator]}
evictions:
  - pods: kubevirt.io=virt-launcher
    refusedWhen: {field: spec.evictionStrategy, equals: LiveMigrate}
    refusedUnless: LiveMigratable
    movesPod: [Eviction triggered evacuation]
    why: KubeVirt refuses to evict a VM that must live-migrate and cannot
    instead: Stop the VM with its owner's agreement, or change its evictionStrategy and restart it
    show: virtualmachineinstances.kubevirt.io
