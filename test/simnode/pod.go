package simnode

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	runtimeapi "k8s.io/cri-api/pkg/apis/runtime/v1"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/evidence"
)

// Every pod has one container, which runs Command, and one persistent volume of Driver.
const (
	Command = "postgres"
	Driver  = "disk.csi.example.com"
)

// Pod is a pod on a simulated node. It moves only when the test moves it.
type Pod struct {
	Namespace, Name string
	UID             types.UID

	node             *Node
	sandbox          Sandbox
	shim, pause, app Process
	// stage is the first step of the teardown that has not been done.
	stage api.Stage
}

// Run starts a small pod.
func (n *Node) Run(name string, finalizers ...string) *Pod {
	return n.RunObject(&corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: name, Finalizers: finalizers},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "app", Image: "app", Env: []corev1.EnvVar{{Name: "PASSWORD", Value: Secret}}}}},
	})
}

// RunObject starts a pod whose container is named app.
func (n *Node) RunObject(object *corev1.Pod) *Pod {
	object.Spec.NodeName = n.Name
	object, err := n.cluster.Core.Pods(cmp.Or(object.Namespace, n.Namespace)).Create(n.tb.Context(), object, metav1.CreateOptions{})
	Must(n.tb, err)
	p := &Pod{Namespace: object.Namespace, Name: object.Name, UID: object.UID, node: n, stage: api.StageAcknowledge}
	p.sandbox = Sandbox{
		ID: p.id("sandbox"), Namespace: p.Namespace, Name: p.Name, UID: p.UID, Source: "api", Ready: true, IP: "10.244.0.7",
		Containers: []Container{{ID: p.id("app"), Name: "app", State: runtimeapi.ContainerState_CONTAINER_RUNNING}},
		Info:       fmt.Sprintf(`{"processStatus":"running","runtimeSpec":{"process":{"env":["PASSWORD=%s"]}}}`, Secret),
	}
	p.shim = n.Host.Spawn(Process{Parent: 1, Arguments: []string{"containerd-shim-runc-v2", "-id", p.sandbox.ID}, Cgroup: "/system.slice/containerd.service"})
	p.pause, p.app = p.spawn("sandbox", "/pause"), p.spawn("app", Command, "--password="+Secret)
	n.Host.write(p.VolumeData(), fmt.Sprintf(`{"driverName":%q,"volumeHandle":%q}`, Driver, Secret))
	n.Host.Mount(p.volume() + "/mount")
	n.Runtime.Put(p.sandbox)
	p.publish(corev1.PodRunning, object.Generation, `{"running":{}}`)
	return p
}

func (p *Pod) id(container string) string {
	return fmt.Sprintf("%x", sha256.Sum256([]byte(string(p.UID)+container)))
}

func (p *Pod) cgroup() string {
	return "/kubepods.slice/kubepods-burstable.slice/kubepods-burstable-pod" + strings.ReplaceAll(string(p.UID), "-", "_") + ".slice"
}

func (p *Pod) folder() string { return "/var/lib/kubelet/pods/" + string(p.UID) }
func (p *Pod) volume() string { return p.folder() + "/volumes/kubernetes.io~csi/pvc-" + p.Name }

// VolumeData is the host's path of the file that names the volume's driver.
func (p *Pod) VolumeData() string { return p.volume() + "/vol_data.json" }

// PID is that of the container's process.
func (p *Pod) PID() evidence.PID { return p.app.PID }

func (p *Pod) spawn(container string, arguments ...string) Process {
	process := p.node.Host.Spawn(Process{Parent: p.shim.PID, Arguments: arguments, Cgroup: p.cgroup() + "/cri-containerd-" + p.id(container) + ".scope"})
	p.node.Host.write("/sys/fs/cgroup"+process.Cgroup+"/cgroup.threads", process.PID.String()+"\n")
	return process
}

func (p *Pod) api() coreclient.PodInterface { return p.node.cluster.Core.Pods(p.Namespace) }

func (p *Pod) publish(phase corev1.PodPhase, generation int64, state string) {
	p.patch(fmt.Sprintf(`{"status":{"phase":%q,"observedGeneration":%d,"containerStatuses":[{"name":"app","image":"app","containerID":"containerd://%s","state":%s}]}}`,
		phase, generation, p.id("app"), state), "status")
}

func (p *Pod) patch(patch string, subresources ...string) {
	var options metav1.PatchOptions
	if slices.Contains(subresources, "status") {
		options.FieldManager = kubeletManager
	}
	_, err := p.api().Patch(p.node.tb.Context(), p.Name, types.MergePatchType, []byte(patch), options, subresources...)
	Must(p.node.tb, err)
}

// Delete asks for the pod's deletion, as a user does.
func (p *Pod) Delete(graceSeconds int64) {
	Must(p.node.tb, p.api().Delete(p.node.tb.Context(), p.Name, *metav1.NewDeleteOptions(graceSeconds)))
}

// RemoveFinalizers does what their controllers should.
func (p *Pod) RemoveFinalizers() { p.patch(`{"metadata":{"finalizers":null}}`) }

// Rewrite changes the stored pod behind the API server's back.
func (p *Pod) Rewrite(change func(*corev1.Pod)) {
	object := p.Object()
	change(object)
	p.node.cluster.Store(p.node.tb, object)
}

// Object returns the pod as stored, or nil if it is gone.
func (p *Pod) Object() *corev1.Pod {
	object, err := p.api().Get(p.node.tb.Context(), p.Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) || err == nil && object.UID != p.UID {
		return nil
	}
	Must(p.node.tb, err)
	return object
}

// Condition returns the agent's condition, which is empty if the pod has none.
func (p *Pod) Condition() corev1.PodCondition {
	if object := p.Object(); object != nil {
		conditions := object.Status.Conditions
		if i := slices.IndexFunc(conditions, func(c corev1.PodCondition) bool { return c.Type == api.ConditionType }); i >= 0 {
			return conditions[i]
		}
	}
	return corev1.PodCondition{}
}

// Events returns the agent's Events about the pod.
func (p *Pod) Events() []corev1.Event { return p.node.events(p.Namespace, p.UID) }
