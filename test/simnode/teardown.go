package simnode

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"
	runtimeapi "k8s.io/cri-api/pkg/apis/runtime/v1"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
)

// deletedGeneration is that of a pod whose only change has been its delete.
const deletedGeneration = 2

// TearDownUntil takes the kubelet's steps for a deleted pod, and stops before that of stage.
func (p *Pod) TearDownUntil(stage api.Stage) {
	host := p.node.Host
	steps := map[api.Stage]func(){
		api.StageAcknowledge: func() { p.publish(corev1.PodRunning, deletedGeneration, `{"running":{}}`) },
		api.StageContainers:  p.StopContainer,
		api.StageSandbox:     p.stopSandbox,
		api.StageDevices:     func() {},
		api.StageTerminalPhase: func() {
			p.publish(corev1.PodSucceeded, deletedGeneration, `{"running":null,"terminated":{"exitCode":0}}`)
		},
		api.StageVolumes:     func() { host.unmountBelow(p.folder()); host.remove(p.folder()) },
		api.StageCgroup:      func() { host.remove("/sys/fs/cgroup" + p.cgroup()) },
		api.StageFinalDelete: p.deleteForGood,
	}
	stages := api.Stages()
	for _, step := range stages[slices.Index(stages, p.stage):slices.Index(stages, stage)] {
		steps[step]()
	}
	p.stage = stage
}

// TearDown takes all the kubelet's remaining steps.
func (p *Pod) TearDown() { p.TearDownUntil(api.StageFinalizers) }

// TearDownAsDeleted is the kubelet of some pods: it tears each down once
// somebody has deleted it, and returns when none is left.
func (n *Node) TearDownAsDeleted(pods []*Pod) {
	waiting := map[types.UID]*Pod{}
	for _, pod := range pods {
		waiting[pod.UID] = pod
	}
	onNode := cache.NewListWatchFromClient(n.cluster.Core.RESTClient(), "pods", corev1.NamespaceAll, fields.OneTermEqualSelector("spec.nodeName", n.Name))
	_, err := watchtools.UntilWithSync(n.tb.Context(), onNode, &corev1.Pod{}, nil, func(event watch.Event) (bool, error) {
		if object, ok := event.Object.(*corev1.Pod); ok && object.DeletionTimestamp != nil && waiting[object.UID] != nil {
			waiting[object.UID].TearDown()
			delete(waiting, object.UID)
		}
		return len(waiting) == 0, nil
	})
	Must(n.tb, err)
}

// BlockInKernel has the container's process survive SIGKILL.
func (p *Pod) BlockInKernel() {
	p.app.Unkillable = true
	p.node.Host.Spawn(p.app)
}

// Stick deletes a pod that cannot be killed, with a second of grace. The finding
// is the same at each step, however slowly they are taken.
func (p *Pod) Stick() *Pod {
	p.BlockInKernel()
	p.Delete(1)
	p.TearDownUntil(api.StageContainers)
	return p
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

// The namespace controller deletes a terminal pod without grace, and may have come first.
func (p *Pod) deleteForGood() {
	if err := p.api().Delete(p.node.tb.Context(), p.Name, *metav1.NewDeleteOptions(0)); !apierrors.IsNotFound(err) {
		Must(p.node.tb, err)
	}
	p.node.Runtime.Remove(p.sandbox.ID)
}

func (p *Pod) reap(process Process) {
	p.node.Host.remove("/proc/" + process.PID.String())
	p.node.Host.remove("/sys/fs/cgroup" + process.Cgroup)
}
