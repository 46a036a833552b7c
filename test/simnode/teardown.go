package simnode

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	runtimeapi "k8s.io/cri-api/pkg/apis/runtime/v1"

	"github.com/pastgrace/pastgrace/internal/diagnosis"
)

// deletedGeneration is that of a pod whose only change has been its delete.
const deletedGeneration = 2

// TearDownUntil takes the kubelet's steps for a deleted pod, and stops before that of stage.
func (p *Pod) TearDownUntil(stage diagnosis.Stage) {
	host := p.node.Host
	steps := map[diagnosis.Stage]func(){
		diagnosis.StageAcknowledge: func() { p.publish(corev1.PodRunning, deletedGeneration, `{"running":{}}`) },
		diagnosis.StageContainers:  p.StopContainer,
		diagnosis.StageSandbox:     p.stopSandbox,
		diagnosis.StageDevices:     func() {},
		diagnosis.StageTerminalPhase: func() {
			p.publish(corev1.PodSucceeded, deletedGeneration, `{"running":null,"terminated":{"exitCode":0}}`)
		},
		diagnosis.StageVolumes:     func() { host.unmountBelow(p.folder()); host.remove(p.folder()) },
		diagnosis.StageCgroup:      func() { host.remove("/sys/fs/cgroup" + p.cgroup()) },
		diagnosis.StageFinalDelete: func() { p.Delete(0); p.node.Runtime.Remove(p.sandbox.ID) },
	}
	stages := diagnosis.Stages()
	for _, step := range stages[slices.Index(stages, p.stage):slices.Index(stages, stage)] {
		steps[step]()
	}
	p.stage = stage
}

// TearDown takes all the kubelet's remaining steps.
func (p *Pod) TearDown() { p.TearDownUntil(diagnosis.StageFinalizers) }

// BlockInKernel has the container's process survive SIGKILL.
func (p *Pod) BlockInKernel() {
	p.app.Unkillable = true
	p.node.Host.Spawn(p.app)
}

// StopContainer ends the container's process, with no word to the API server.
func (p *Pod) StopContainer() {
	p.reap(p.app)
	p.sandbox.Containers[0].State, p.sandbox.Containers[0].Finished = runtimeapi.ContainerState_CONTAINER_EXITED, time.Now()
	p.node.Runtime.Put(p.sandbox)
}

func (p *Pod) stopSandbox() {
	p.reap(p.pause)
	p.node.Host.remove("/proc/" + p.shim.PID.String())
	p.sandbox.Ready, p.sandbox.IP = false, ""
	p.node.Runtime.Put(p.sandbox)
}

func (p *Pod) reap(process Process) {
	p.node.Host.remove("/proc/" + process.PID.String())
	p.node.Host.remove("/sys/fs/cgroup" + process.Cgroup)
}
