- name: A VM with a host device
  command: drain n1
  exit: 1
  shows: [EvictionRefused, PCI host device]
  objects:
    - apiVersion: v1
      kind: Node
      metadata: {name: n1, uid: n1}
      spec: {}
      status: {conditions: [{type: Ready, status: 'True'}]}
    - apiVersion: v1
      kind: Pod
      metadata: {namespace: vms, name: virt-launcher-cad, uid: virt-launcher-cad, labels: {kubevirt.io: virt-launcher}, ownerReferences: [
          {apiVersion: kubevirt.io/v1, kind: VirtualMachineInstance, name: cad, uid: cad, controller: true}]}
      spec: {nodeName: n1}
      status: {phase: Running, conditions: [{type: Ready, status: 'True'}]}
    - apiVersion: kubevirt.io/v1
      kind: VirtualMachineInstance
      metadata: {namespace: vms, name: cad, uid: cad}
      spec: {evictionStrategy: LiveMigrate}
      status: {conditions: [{type: LiveMigratable, status: 'False', reason: HostDeviceNotLiveMigratable, message: VMI uses a PCI host
              device, lastTransitionTime: '2030-01-01T11:00:00Z'}]}
