package faults

import (
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pastgrace/pastgrace/test/lab"
)

const (
	containerName = "worker"
	volumeName    = "scratch"
	holdFinalizer = "example.com/hold"
	anHour        = 3600
)

// podOption changes the plain pod, which has 5 s of grace and exits on SIGTERM.
type podOption func(*v1.Pod)

func (t *Trial) newPod(options ...podOption) *v1.Pod {
	pod := &v1.Pod{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Pod"},
		ObjectMeta: metav1.ObjectMeta{Namespace: t.Namespace, Name: t.Fault.Name, Labels: map[string]string{faultLabel: t.Fault.Name}},
		Spec: v1.PodSpec{
			Containers:                    []v1.Container{plainContainer()},
			TerminationGracePeriodSeconds: new(int64(5)),
			DNSPolicy:                     v1.DNSDefault,
			// Pods that wait their turn must sit out the node-wide faults before it.
			Tolerations: []v1.Toleration{{Operator: v1.TolerationOpExists}},
		},
	}
	for _, option := range options {
		option(pod)
	}
	return pod
}

func shell(name, script string) v1.Container {
	return v1.Container{Name: name, Image: lab.BusyboxImage, ImagePullPolicy: v1.PullNever, Command: []string{"/bin/sh", "-c", script}}
}

func running(script string) podOption {
	return func(pod *v1.Pod) { pod.Spec.Containers[0].Command[2] = script }
}

// onCue runs script only once the step cue has run, so that the fault can be set first.
func onCue(script string) podOption {
	return running("mkfifo /dev/shm/cue; read cue </dev/shm/cue; " + script)
}

var cue = onNode(`eventually test -p /proc/$PID/root/dev/shm/cue; echo >/proc/$PID/root/dev/shm/cue`)

// The first process of a PID namespace gets no signal that it does not handle.
var ignoringSIGTERM = running("exec /bin/sleep 1000d")

func grace(seconds int64) podOption {
	return func(pod *v1.Pod) { pod.Spec.TerminationGracePeriodSeconds = &seconds }
}

func withFinalizer(pod *v1.Pod) { pod.Finalizers = []string{holdFinalizer} }

// boundToNode leaves the scheduler out, so that the kubelet learns of the pod before whatever is sent next.
func boundToNode(pod *v1.Pod) { pod.Spec.NodeName = lab.NodeName }

// runOnce lets the pod finish, as a Job's does.
func runOnce(pod *v1.Pod) { pod.Spec.RestartPolicy = v1.RestartPolicyNever }

func onHostNetwork(pod *v1.Pod) { pod.Spec.HostNetwork = true }

func withVolume(name, mountPath string, source v1.VolumeSource) podOption {
	return func(pod *v1.Pod) {
		pod.Spec.Volumes = append(pod.Spec.Volumes, v1.Volume{Name: name, VolumeSource: source})
		container := &pod.Spec.Containers[0]
		container.VolumeMounts = append(container.VolumeMounts, v1.VolumeMount{Name: name, MountPath: mountPath})
	}
}

func withEmptyDir(medium v1.StorageMedium) podOption {
	return withVolume(volumeName, "/data", v1.VolumeSource{EmptyDir: &v1.EmptyDirVolumeSource{Medium: medium}})
}

// withDisk mounts the node's $DISK at /data.
func withDisk(pod *v1.Pod) {
	withVolume("disk", "/data", v1.VolumeSource{HostPath: &v1.HostPathVolumeSource{Path: "/mnt/" + pod.Name}})(pod)
}

var withProps = withVolume("props", "/props", v1.VolumeSource{HostPath: &v1.HostPathVolumeSource{Path: "/usr/local/bin/props"}})

// asSidecar turns the container described so far into the sidecar of a plain one.
func asSidecar(pod *v1.Pod) {
	sidecar := pod.Spec.Containers[0]
	sidecar.Name, sidecar.RestartPolicy = "sidecar", new(v1.ContainerRestartPolicyAlways)
	pod.Spec.InitContainers = []v1.Container{sidecar}
	pod.Spec.Containers = []v1.Container{plainContainer()}
}

func plainContainer() v1.Container {
	return shell(containerName, "trap 'exit 0' TERM; sleep 1000d & wait")
}

func sleepingHook(seconds string) *v1.LifecycleHandler {
	return &v1.LifecycleHandler{Exec: &v1.ExecAction{Command: []string{"/bin/sleep", seconds}}}
}

func withHooks(hooks v1.Lifecycle) podOption {
	return func(pod *v1.Pod) { pod.Spec.Containers[0].Lifecycle = &hooks }
}
