package faults

import (
	"context"
	"fmt"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pastgrace/pastgrace/test/lab"
)

// Bystander is something on a clean node that looks like a writer and is none.
type Bystander string

// The bystanders.
const (
	Nobody    Bystander = "alone"
	Monitor   Bystander = "monitor"
	Neighbour Bystander = "neighbour"
	Services  Bystander = "services"
)

var bystanders = []Bystander{Nobody, Monitor, Neighbour, Services}

// Story says what happens, in a sentence.
func (b Bystander) Story() string {
	return map[Bystander]string{
		Nobody:    "Nothing is left",
		Monitor:   "A monitoring pod mounts the node's root, with and without propagation",
		Neighbour: "Another pod writes to the same claim",
		Services:  "Services run with PrivateTmp, ProtectSystem and DynamicUser",
	}[b]
}

// An inline volume has no claim to share, and a raw device no second file.
func (b Bystander) worksOn(kind VolumeKind) bool {
	return b != Neighbour || (kind != InlineCSI && kind != RawBlock)
}

// start runs after the pod has started, so that a new mount namespace gets a copy of its volume.
func (b Bystander) start(kind VolumeKind) Steps {
	switch b {
	case Monitor:
		return Steps{startBeside(b, withNodeRoot(v1.MountPropagationHostToContainer), withNodeRoot(v1.MountPropagationNone))}
	case Neighbour:
		return Steps{startBeside(b, kind.inPod)}
	case Services:
		return Steps{onNode(`for setting in PrivateTmp=yes ProtectSystem=strict DynamicUser=yes; do
			systemd-run --quiet --collect --service-type exec --unit $FAULT-${setting%=*} --property $setting sleep infinity
		done`)}
	default:
		return nil
	}
}

var stopServices = onNode(`! compgen -G "/run/systemd/transient/$FAULT-*" >/dev/null || systemctl stop "$FAULT-*"`)

func withNodeRoot(propagation v1.MountPropagationMode) podOption {
	return func(pod *v1.Pod) {
		name := fmt.Sprint("root-", len(pod.Spec.Volumes))
		withVolume(name, "/"+name, v1.VolumeSource{HostPath: &v1.HostPathVolumeSource{Path: "/"}})(pod)
		mounts := pod.Spec.Containers[0].VolumeMounts
		mounts[len(mounts)-1].ReadOnly, mounts[len(mounts)-1].MountPropagation = true, &propagation
	}
}

func (b Bystander) podName(t *Trial) string { return string(b) + "-of-" + t.Fault.Name }

// createBeside creates a second pod, which is not the victim.
func createBeside(b Bystander, options ...podOption) Step {
	return func(ctx context.Context, t *Trial) error {
		named := func(pod *v1.Pod) { pod.Name = b.podName(t) }
		_, err := t.pods().Create(ctx, t.newPod(append([]podOption{named, quickToStart}, options...)...), metav1.CreateOptions{})
		return err
	}
}

// startBeside also waits until that pod runs.
func startBeside(b Bystander, options ...podOption) Step {
	return func(ctx context.Context, t *Trial) error {
		if err := createBeside(b, options...)(ctx, t); err != nil {
			return err
		}
		return lab.Eventually(ctx, patience, func() error {
			pod, err := t.pods().Get(ctx, b.podName(t), metav1.GetOptions{})
			if err == nil && pod.Status.Phase != v1.PodRunning {
				return fmt.Errorf("%s is %s", pod.Name, pod.Status.Phase)
			}
			return err
		})
	}
}

func deleteBeside(b Bystander) Step {
	return func(ctx context.Context, t *Trial) error {
		return ignoreNotFound(t.pods().Delete(ctx, b.podName(t), metav1.DeleteOptions{}))
	}
}
