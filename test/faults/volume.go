package faults

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"
)

// Volume is a persistent volume. The volume, its claim and its heartbeat file are named after the fault.
type Volume struct {
	Kind  VolumeKind
	Stack Stack
	// Filesystem does not apply to a raw block volume or a network filesystem.
	Filesystem Filesystem
	// ReadOnly mounts the claim read-only. The pod then writes no heartbeat.
	ReadOnly bool
}

// VolumeKind is how a volume reaches its pod.
type VolumeKind string

// The kinds of volume.
const (
	// LocalDisk is a local volume on a filesystem that the host has mounted at $DISK.
	LocalDisk VolumeKind = "local disk"
	// LocalFolder is a local volume in a directory of a filesystem that several faults share.
	LocalFolder VolumeKind = "local folder"
	// LocalDevice is a local volume whose path is a device, which the kubelet stages.
	LocalDevice VolumeKind = "local device"
	// RawBlock is a local volume with volumeMode Block.
	RawBlock VolumeKind = "raw block device"
	// CSIVolume is staged at globalmount.
	CSIVolume VolumeKind = "CSI volume"
	// NestedCSI is staged at globalmount/<volume ID>, as by ceph-csi.
	NestedCSI VolumeKind = "CSI volume staged in a subdirectory"
	// UnstagedCSI has no mount but the pod's, as with TopoLVM and csi-driver-nfs.
	UnstagedCSI VolumeKind = "unstaged CSI volume"
	// InlineCSI is declared in the pod's spec, and has no claim.
	InlineCSI VolumeKind = "inline CSI volume"
	// CSIBlock is a CSI volume with volumeMode Block.
	CSIBlock VolumeKind = "CSI block volume"
	// InTreeNFS is mounted by the kubelet.
	InTreeNFS VolumeKind = "in-tree NFS volume"
)

var volumeKinds = []VolumeKind{LocalDisk, LocalFolder, LocalDevice, RawBlock, CSIVolume, NestedCSI, UnstagedCSI, InlineCSI, CSIBlock, InTreeNFS}

const (
	// These repeat volumes.sh.
	devices    = "/run/faults/disks/"
	sharedDisk = "/mnt/shared/"

	persistentInPodSpec = "data"
)

func (k VolumeKind) isBlock() bool { return k == RawBlock || k == CSIBlock }

// supports reports whether a volume of this kind can lie on the stack.
func (k VolumeKind) supports(stack Stack) bool {
	switch k {
	case LocalFolder:
		return stack == Loop
	case InTreeNFS:
		return stack == NFS
	case CSIVolume, NestedCSI, UnstagedCSI:
		return true
	default:
		return !stack.isShare()
	}
}

// A kind alone stands for a volume with the default stack and filesystem.
func (k VolumeKind) create() Steps     { return Volume{Kind: k}.create() }
func (k VolumeKind) paths() string     { return Volume{Kind: k}.paths() }
func (k VolumeKind) inPod(pod *v1.Pod) { Volume{Kind: k}.inPod(pod) }

func (v Volume) stack() Stack {
	if v.Kind == InTreeNFS {
		return cmp.Or(v.Stack, NFS)
	}
	return cmp.Or(v.Stack, Loop)
}

func (v Volume) hasOwnFilesystem() bool {
	return !v.Kind.isBlock() && v.Kind != LocalFolder && !v.stack().isShare()
}

func (v Volume) filesystem() Filesystem { return cmp.Or(v.Filesystem, Ext4) }

func (v Volume) String() string {
	if v.hasOwnFilesystem() {
		return fmt.Sprintf("%s with %s on %s", v.Kind, v.filesystem(), v.stack())
	}
	return fmt.Sprintf("%s on %s", v.Kind, v.stack())
}

// create makes the volume on the node and in the API.
func (v Volume) create() Steps {
	if !v.Kind.supports(v.stack()) {
		return Steps{func(context.Context, *Trial) error { return fmt.Errorf("there is no %s", v) }}
	}
	steps := Steps{onNode(v.script())}
	if v.Kind.driver() != "" {
		steps = append(steps, startDriverPod)
	}
	if v.Kind != InlineCSI {
		steps = append(steps, v.createClaim)
	}
	return slices.Clip(steps)
}

func (v Volume) script() string {
	if v.Kind == LocalFolder {
		return "make_folder"
	}
	// Reading the heartbeat reads the whole image, so it is as small as its filesystem allows.
	size := "4M"
	switch {
	case v.filesystem() != Ext4:
		size = "20M"
	case v.stack() == Loop:
		size = "1M"
	}
	script := fmt.Sprintf("make_stack %s %s\n", v.stack(), size)
	if v.hasOwnFilesystem() {
		script += fmt.Sprintf("format_%s\n", v.filesystem())
	}
	if v.Kind == LocalDisk {
		script += "mkdir -p $DISK; mount $DEVICE $DISK\n"
	}
	return script
}

// paths is a script that says where the node has the volume: VOLUME is the pod's
// mount, SOURCE the folder that it was made from, and INSIDE the container's folder.
func (v Volume) paths() string {
	const (
		volumes = "VOLUME=$POD_FOLDER/volumes/kubernetes.io~"
		staged  = " SOURCE=$(mounts_of_volume | grep /plugins/ || true)"
	)
	return "INSIDE=" + v.folderInPod() + "\n" + map[VolumeKind]string{
		LocalDisk:   volumes + "local-volume/$FAULT SOURCE=$DISK",
		LocalFolder: volumes + "local-volume/$FAULT SOURCE=$SHARED_DISK/$FAULT",
		LocalDevice: volumes + "local-volume/$FAULT" + staged,
		CSIVolume:   volumes + "csi/$FAULT/mount" + staged,
		NestedCSI:   volumes + "csi/$FAULT/mount" + staged,
		UnstagedCSI: volumes + "csi/$FAULT/mount",
		InlineCSI:   volumes + "csi/" + persistentInPodSpec + "/mount",
		InTreeNFS:   volumes + "nfs/$FAULT",
		RawBlock:    "SOURCE=$DISKS",
		CSIBlock:    "SOURCE=$DISKS",
	}[v.Kind] + "\n"
}

// detach runs umount --lazy on each of the host's mounts of the volume.
func (Volume) detach() Step { return onNode(`detach_volume`) }

func (v Volume) folderInPod() string {
	if v.Kind.isBlock() {
		return "/dev"
	}
	return "/d"
}

// inPod gives the pod the volume, and has its container write the heartbeat until it is told to stop.
func (v Volume) inPod(pod *v1.Pod) {
	v.attach(pod)
	if !v.ReadOnly {
		running("exec /props beat-by-descriptor $HEARTBEAT")(pod)
	}
}

// idleInPod writes a single heartbeat, so that the container has no write in progress when its storage is killed.
func (v Volume) idleInPod(pod *v1.Pod) {
	v.attach(pod)
	if !v.ReadOnly {
		running("echo heartbeat:" + pod.Name + ":$(date +%s)000 | dd of=$HEARTBEAT conv=fsync; " + plainContainer().Command[2])(pod)
	}
}

func (v Volume) attach(pod *v1.Pod) {
	fault, container := pod.Labels[faultLabel], &pod.Spec.Containers[0]
	// A second pod on the claim writes a file of its own.
	heartbeat := v.folderInPod() + "/" + pod.Name
	claim := v1.VolumeSource{PersistentVolumeClaim: &v1.PersistentVolumeClaimVolumeSource{ClaimName: fault, ReadOnly: v.ReadOnly}}
	switch {
	case v.Kind == InlineCSI:
		withVolume(persistentInPodSpec, v.folderInPod(), v1.VolumeSource{CSI: &v1.CSIVolumeSource{
			Driver: v.Kind.driver(), FSType: new(v.fsType()), ReadOnly: &v.ReadOnly, VolumeAttributes: sourceAttribute(devices + fault),
		}})(pod)
	case v.Kind.isBlock():
		pod.Spec.Volumes = append(pod.Spec.Volumes, v1.Volume{Name: persistentInPodSpec, VolumeSource: claim})
		container.VolumeDevices = []v1.VolumeDevice{{Name: persistentInPodSpec, DevicePath: heartbeat}}
	default:
		withVolume(persistentInPodSpec, v.folderInPod(), claim)(pod)
	}
	withProps(pod)
	container.Env = append(container.Env, v1.EnvVar{Name: "HEARTBEAT", Value: heartbeat})
}
