package faults

import (
	"context"
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pastgrace/pastgrace/test/lab"
)

// Bystander is something on a clean node that looks like a writer and is none.
type Bystander string

// The bystanders.
const (
	Nobody         Bystander = "alone"
	Monitor        Bystander = "monitor"
	Neighbour      Bystander = "neighbour"
	Services       Bystander = "services"
	SharedMap      Bystander = "shared-map"
	RootBind       Bystander = "root-bind"
	Descriptors    Bystander = "descriptors"
	BlockedProcess Bystander = "blocked"
	ReadOnlyClaim  Bystander = "read-only"
)

var bystanders = []Bystander{Nobody, Monitor, Neighbour, Services, SharedMap, RootBind, Descriptors, BlockedProcess, ReadOnlyClaim}

// Story says what happens, in a sentence.
func (b Bystander) Story() string {
	return map[Bystander]string{
		Nobody:         "Nothing is left",
		Monitor:        "A monitoring pod mounts the node's root, with and without propagation",
		Neighbour:      "Another pod writes to the same claim",
		Services:       "Services run with PrivateTmp, ProtectSystem and DynamicUser",
		SharedMap:      "A PrivateTmp service has a shared map of another file on the claim's disk",
		RootBind:       "The node's root is bind-mounted recursively, with a copy of the volume's mounts",
		Descriptors:    "An unrelated process has 100,000 descriptors",
		BlockedProcess: "An unrelated process is blocked in a page fault on a frozen data disk of the node",
		ReadOnlyClaim:  "The claim is read-only. If the host has its filesystem mounted, a service writes to it",
	}[b]
}

func (b Bystander) worksOn(v Volume) bool {
	switch b {
	case Neighbour, ReadOnlyClaim:
		// An inline volume has no claim, and a raw device no second file.
		return v.Kind != InlineCSI && !v.Kind.isBlock()
	case SharedMap:
		return v.Kind == LocalFolder
	default:
		return true
	}
}

// Storage that dies is harmless only if nothing has the filesystem mounted any more.
func (b Bystander) storageStates(v Volume) []bool {
	return aliveOrDead(v.stack() != Loop && v.Kind != LocalDisk && b != Neighbour && b != Monitor)
}

const startService = "systemd-run --quiet --collect --service-type exec --unit $FAULT-"

// start runs after the pod has started, so that a new mount namespace gets a copy of its volume.
func (b Bystander) start(v Volume) Steps {
	switch {
	case b == Monitor:
		return Steps{startBeside(b, withNodeRoot(v1.MountPropagationHostToContainer), withNodeRoot(v1.MountPropagationNone))}
	case b == Neighbour:
		return Steps{startBeside(b, v.inPod)}
	case b == ReadOnlyClaim && slices.Contains(hostMounted, v.Kind):
		return Steps{onNode(v.paths() + startService + `producer props beat-by-descriptor $SOURCE/dataset; eventually test -s $SOURCE/dataset`)}
	case bystanderScripts[b] != "":
		return Steps{onNode(bystanderScripts[b])}
	default:
		return nil
	}
}

var bystanderScripts = map[Bystander]string{
	Services: `for setting in PrivateTmp=yes ProtectSystem=strict DynamicUser=yes; do
			` + startService + `${setting%=*} --property $setting sleep infinity
		done`,
	SharedMap: startService + `map --property PrivateTmp=yes props beat-by-map $SHARED_DISK/$FAULT.index
		eventually test -s $SHARED_DISK/$FAULT.index`,
	// Unbindable, so that each copy of the root does not also copy the earlier ones.
	RootBind: `mount --mkdir -t tmpfs --make-unbindable tmpfs $DISK.other; mount --mkdir --rbind --make-rslave / $DISK.other/root`,
	Descriptors: startService + `broker --property LimitNOFILE=200000 props hold-descriptors 100000
		eventually test -L /proc/$(systemctl show --property MainPID --value $FAULT-broker)/fd/100000`,
	// The disk is in fstab. A writer to a disk that the node does not declare is the same, to any observer, as BindDescriptor.
	BlockedProcess: `mkdir -p $DISKS; format $DISKS/$FAULT.other 1M; mount --mkdir -o loop $DISKS/$FAULT.other $DISK.other
		flock /run/faults/fstab.lock sh -c "echo $DISKS/$FAULT.other $DISK.other ext4 loop,noauto >>/etc/fstab"
		` + startService + `blocked props beat-by-map $DISK.other/index
		eventually test -s $DISK.other/index; fsfreeze --freeze $DISK.other
		eventually waits_in $(systemctl show --property MainPID --value $FAULT-blocked) percpu_rwsem_wait`,
}

var (
	stopServices = onNode(`! compgen -G "/run/systemd/transient/$FAULT-*" >/dev/null || systemctl stop "$FAULT-*"`)

	thawOtherDisk    = onNode(`[ ! -f $DISKS/$FAULT.other ] || fsfreeze --unfreeze $DISK.other || true`)
	removeOtherFiles = onNode(`[ ! -d $DISK.other ] || { umount --lazy $DISK.other; rmdir $DISK.other; }
		[ ! -f $DISKS/$FAULT.other ] || flock /run/faults/fstab.lock sed -i "/$FAULT.other /d" /etc/fstab
		rm -f $DISKS/$FAULT.other $SHARED_DISK/$FAULT.index`)
)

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
