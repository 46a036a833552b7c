package faults

import (
	"context"
	"errors"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pastgrace/pastgrace/test/lab"
)

// Way is how a writer outlives its pod.
type Way string

// The ways; recipes says what each is.
const (
	Escaped          Way = "escaped"
	Entered          Way = "entered"
	LazyCwd          Way = "lazy-cwd"
	LazyDescriptor   Way = "lazy-descriptor"
	Inherited        Way = "inherited"
	Mapped           Way = "mapped"
	BindCwd          Way = "bind-cwd"
	BindDescriptor   Way = "bind-descriptor"
	SourceMount      Way = "source-mount"
	PrivateNamespace Way = "private-namespace"
	Zombie           Way = "zombie"
	NamedRunc        Way = "named-runc"
	Directory        Way = "directory"
	LoopFile         Way = "loop-file"
	Unflushed        Way = "unflushed"
	Detached         Way = "detached"
)

type recipe struct {
	story string
	pod   podOption
	// script starts WRITER while the pod runs. It has the variables of VolumeKind.paths.
	script string
	// lazily says that the writer blocks the kubelet's unmount, which somebody clears with umount --lazy.
	lazily bool
	// dirty says that no process is left, but a dirty page on dead storage.
	dirty bool
	// notOn lists the volumes that lack the mount which the way needs.
	notOn []VolumeKind
}

const (
	// Opening this gives a descriptor on the container's own mount, as if the container had handed it over.
	throughContainer = "/proc/$PID/root$INSIDE/$FAULT"
	mountAgain       = "mkdir -p $SECOND_MOUNT; mount --bind $VOLUME $SECOND_MOUNT; "
)

var (
	unmounted = []VolumeKind{RawBlock, CSIBlock}
	// The page cache of a filesystem that the host has mounted outlives any pod, and the next pod shares it.
	hostMounted = []VolumeKind{LocalDisk, LocalFolder}

	recipes = map[Way]recipe{
		Escaped: {
			story: "A background process of a hostPID pod is moved to another cgroup",
			pod: func(pod *v1.Pod) {
				pod.Spec.HostPID = true
				running("trap 'exit 0' TERM; /props beat-by-path $HEARTBEAT >/dev/null 2>&1 & wait")(pod)
			},
			script: "eventually pgrep -P $PID props; remember WRITER $(pgrep -P $PID props); leave_cgroup $WRITER",
		},
		Entered: {
			story:  "A host process enters the container's mount namespace",
			script: "start_writer nsenter --mount --target $PID /props beat-by-path $INSIDE/$FAULT",
		},
		LazyCwd: {
			story:  "A host process works in the volume, which is then unmounted lazily",
			script: "start_writer env --chdir $VOLUME props beat-by-path $FAULT",
			lazily: true, notOn: unmounted,
		},
		LazyDescriptor: {
			story:  "A host process has a file open in the volume, which is then unmounted lazily",
			script: "start_writer props beat-by-descriptor $VOLUME/$FAULT",
			lazily: true, notOn: unmounted,
		},
		Inherited: {
			story:  "A host process has a descriptor from the container's mount namespace",
			script: "start_writer props beat-by-descriptor " + throughContainer,
		},
		Mapped: {
			story:  "A host process has a shared memory map of a file, and no descriptor",
			script: "start_writer props beat-by-map " + throughContainer,
			notOn:  unmounted,
		},
		BindCwd: {
			story:  "A host process works in a second bind mount of the volume",
			script: mountAgain + "start_writer env --chdir $SECOND_MOUNT props beat-by-path $FAULT",
			notOn:  unmounted,
		},
		BindDescriptor: {
			story:  "A host process has a file open in a second bind mount of the volume",
			script: mountAgain + "start_writer props beat-by-descriptor $SECOND_MOUNT/$FAULT",
			notOn:  unmounted,
		},
		SourceMount: {
			story:  "A host process writes through the volume's source: its own mount, its staging mount or its device",
			script: "start_writer props beat-by-descriptor $SOURCE/$FAULT",
			notOn:  []VolumeKind{InlineCSI, UnstagedCSI, InTreeNFS},
		},
		PrivateNamespace: {
			story: "A process with a mount namespace and a bind mount of its own writes by path",
			// As a slave, the namespace keeps no mount of another pod alive.
			script: `mkdir -p $SECOND_MOUNT; start_writer unshare --mount --propagation slave sh -c \
				"mount --bind $VOLUME $SECOND_MOUNT && exec props beat-by-path $SECOND_MOUNT/$FAULT"`,
			notOn: unmounted,
		},
		Zombie: {
			story:  "A host process reads as a zombie, while one of its threads writes",
			script: "start_writer props beat-as-zombie " + throughContainer + "; eventually grep -q ^State:.Z /proc/$WRITER/status",
		},
		NamedRunc: {
			story: "A process named runc-x enters the container's mount namespace",
			pod: func(pod *v1.Pod) {
				container := &pod.Spec.Containers[0]
				container.VolumeMounts = append(container.VolumeMounts, v1.VolumeMount{Name: "props", MountPath: "/runc-x"})
			},
			script: "start_writer nsenter --mount --target $PID /runc-x beat-by-path $INSIDE/$FAULT",
		},
		Directory: {
			story:  "A host process has only a directory descriptor on the container's mount, and writes through it",
			script: "start_writer props beat-by-directory " + throughContainer,
			notOn:  unmounted,
		},
		LoopFile: {
			story: "A host process writes to a loop device on a file of the volume, which is then unmounted lazily",
			// A loop device that is detached while it is open goes when it is closed.
			script: `truncate --size 64K $VOLUME/backing; loop=$(losetup --find --show $VOLUME/backing)
				mkdir -p $DISKS/loops; ln -sf $loop $DISKS/loops/$FAULT
				start_writer props beat-by-descriptor $DISKS/loops/$FAULT; losetup --detach $loop; rm $DISKS/loops/$FAULT`,
			lazily: true, notOn: unmounted,
		},
		Unflushed: {
			story: "The storage dies under a dirty page, so an unmount hangs",
			dirty: true, notOn: slices.Concat(unmounted, hostMounted),
		},
		Detached: {
			story: "An NFS server dies under a dirty page, and its mounts are unmounted lazily",
			dirty: true,
		},
	}
)

// Story says what happens, in a sentence.
func (w Way) Story() string { return recipes[w].story }

func (w Way) worksOn(v Volume) bool {
	recipe := recipes[w]
	switch {
	case w == Detached:
		// On any other stack, the container's exit would wait for the flush.
		return v.stack() == NFS
	case recipe.dirty && (v.stack() == Loop || v.stack() == SMB):
		// A loop device cannot die, and a dirty page of a closed file does not reach an SMB server that returns.
		return false
	default:
		return !slices.Contains(recipe.notOn, v.Kind)
	}
}

func (w Way) storageStates(v Volume) []bool {
	if recipes[w].dirty {
		return []bool{true}
	}
	return aliveOrDead(v.stack() != Loop)
}

var stopWriter = onNode(`stop_writer`)

// awaitTerminalPhase waits until the kubelet has turned to the volumes, and has had time for a first try.
func awaitTerminalPhase(ctx context.Context, t *Trial) error {
	err := lab.Eventually(ctx, patience, func() error {
		pod, err := t.pods().Get(ctx, t.Pod.Name, metav1.GetOptions{})
		if err == nil && pod.Status.Phase == v1.PodRunning {
			return errors.New("the pod still runs")
		}
		return err
	})
	return errors.Join(err, linger(2*time.Second)(ctx, t))
}
