package faults

import (
	"context"
	"errors"
	"fmt"

	v1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"

	"github.com/pastgrace/pastgrace/test/lab"
)

// VolumeKind is a kind of persistent volume. The volume, its claim and its heartbeat file are named after the fault.
type VolumeKind string

// The kinds of volume.
const (
	LocalDisk   VolumeKind = "local disk"
	LocalFolder VolumeKind = "local folder"
	CSIVolume   VolumeKind = "CSI volume"
	InlineCSI   VolumeKind = "inline CSI volume"
	RawBlock    VolumeKind = "raw block device"
)

var volumeKinds = []VolumeKind{LocalDisk, LocalFolder, CSIVolume, InlineCSI, RawBlock}

const (
	// These repeat volumes.sh.
	devices    = "/run/faults/disks/"
	sharedDisk = "/mnt/shared/"

	sharedDriverName    = "shared.example.com"
	persistentInPodSpec = "data"
)

const sharedDriver manifest = "shared-csi-driver"

// create makes the volume on the node and in the API.
func (k VolumeKind) create() Steps {
	switch k {
	case LocalDisk:
		return Steps{onNode(`make_filesystem; mkdir -p $DISK; mount $DEVICE $DISK`), createClaim(localSource("/mnt/"))}
	case LocalFolder:
		return Steps{onNode(`make_folder`), createClaim(localSource(sharedDisk))}
	case CSIVolume:
		return Steps{startSharedDriver, onNode(`make_filesystem`), createClaim(csiSource(sharedDriverName))}
	case InlineCSI:
		return Steps{startSharedDriver, onNode(`make_filesystem`)}
	default:
		return Steps{onNode(`make_device`), createClaim(localSource(devices), asBlock)}
	}
}

// paths is a script that says where the node has the volume: VOLUME is the pod's
// mount, SOURCE the folder that it was made from, and INSIDE the container's folder.
func (k VolumeKind) paths() string {
	const volumes = "VOLUME=$POD_FOLDER/volumes/kubernetes.io~"
	return "INSIDE=" + k.folderInPod() + "\n" + map[VolumeKind]string{
		LocalDisk:   volumes + "local-volume/$FAULT SOURCE=$DISK",
		LocalFolder: volumes + "local-volume/$FAULT SOURCE=$SHARED_DISK/$FAULT",
		CSIVolume:   volumes + "csi/$FAULT/mount SOURCE=$(findmnt -no TARGET $(readlink $DEVICE) | grep globalmount)",
		InlineCSI:   volumes + "csi/" + persistentInPodSpec + "/mount",
		RawBlock:    "SOURCE=$DISKS",
	}[k] + "\n"
}

func (k VolumeKind) folderInPod() string {
	if k == RawBlock {
		return "/dev"
	}
	return "/d"
}

// inPod gives the pod the volume, and has its container write the heartbeat until it is told to stop.
func (k VolumeKind) inPod(pod *v1.Pod) {
	fault, container := pod.Labels[faultLabel], &pod.Spec.Containers[0]
	// A second pod on the claim writes a file of its own.
	heartbeat := k.folderInPod() + "/" + pod.Name
	claim := v1.VolumeSource{PersistentVolumeClaim: &v1.PersistentVolumeClaimVolumeSource{ClaimName: fault}}
	switch k {
	case InlineCSI:
		inline := &v1.CSIVolumeSource{Driver: sharedDriverName, VolumeAttributes: deviceAttribute(fault)}
		withVolume(persistentInPodSpec, k.folderInPod(), v1.VolumeSource{CSI: inline})(pod)
	case RawBlock:
		pod.Spec.Volumes = append(pod.Spec.Volumes, v1.Volume{Name: persistentInPodSpec, VolumeSource: claim})
		container.VolumeDevices = []v1.VolumeDevice{{Name: persistentInPodSpec, DevicePath: heartbeat}}
	default:
		withVolume(persistentInPodSpec, k.folderInPod(), claim)(pod)
	}
	withProps(pod)
	container.Env = append(container.Env, v1.EnvVar{Name: "HEARTBEAT", Value: heartbeat})
	running("exec /props beat-by-descriptor $HEARTBEAT")(pod)
}

// volumeOption changes a PersistentVolume.
type volumeOption func(*v1.PersistentVolume)

func localSource(parent string) volumeOption {
	return func(volume *v1.PersistentVolume) {
		volume.Spec.Local = &v1.LocalVolumeSource{Path: parent + volume.Name}
		onTheNode := []v1.NodeSelectorRequirement{{Key: v1.LabelHostname, Operator: v1.NodeSelectorOpIn, Values: []string{lab.NodeName}}}
		volume.Spec.NodeAffinity = &v1.VolumeNodeAffinity{
			Required: &v1.NodeSelector{NodeSelectorTerms: []v1.NodeSelectorTerm{{MatchExpressions: onTheNode}}},
		}
	}
}

func csiSource(driver string) volumeOption {
	return func(volume *v1.PersistentVolume) {
		// The kubelet may still be unstaging the volume of an earlier run.
		handle := volume.Name + "-" + rand.String(5)
		volume.Spec.CSI = &v1.CSIPersistentVolumeSource{Driver: driver, VolumeHandle: handle, VolumeAttributes: deviceAttribute(volume.Name)}
	}
}

func deviceAttribute(fault string) map[string]string {
	return map[string]string{"device": devices + fault}
}

func asBlock(volume *v1.PersistentVolume) { volume.Spec.VolumeMode = new(v1.PersistentVolumeBlock) }

// createClaim creates a volume and its claim, and waits until they are bound.
func createClaim(options ...volumeOption) Step {
	return func(ctx context.Context, t *Trial) error {
		name, size := metav1.ObjectMeta{Name: t.Fault.Name}, v1.ResourceList{v1.ResourceStorage: resource.MustParse("1Mi")}
		modes := []v1.PersistentVolumeAccessMode{v1.ReadWriteOnce}
		volume := &v1.PersistentVolume{ObjectMeta: name, Spec: v1.PersistentVolumeSpec{AccessModes: modes, Capacity: size}}
		for _, option := range options {
			option(volume)
		}
		if _, err := t.lab.Core.PersistentVolumes().Create(ctx, volume, metav1.CreateOptions{}); err != nil {
			return err
		}
		claims := t.lab.Core.PersistentVolumeClaims(t.Namespace)
		if _, err := claims.Create(ctx, &v1.PersistentVolumeClaim{ObjectMeta: name, Spec: v1.PersistentVolumeClaimSpec{
			AccessModes: modes, VolumeName: volume.Name, VolumeMode: volume.Spec.VolumeMode,
			Resources: v1.VolumeResourceRequirements{Requests: size},
		}}, metav1.CreateOptions{}); err != nil {
			return err
		}
		return lab.Eventually(ctx, patience, func() error {
			claim, err := claims.Get(ctx, name.Name, metav1.GetOptions{})
			if err == nil && claim.Status.Phase != v1.ClaimBound {
				return fmt.Errorf("the claim is %s", claim.Status.Phase)
			}
			return err
		})
	}
}

func removeVolume(ctx context.Context, t *Trial) error {
	return errors.Join(
		ignoreNotFound(t.lab.Core.PersistentVolumeClaims(t.Namespace).Delete(ctx, t.Fault.Name, metav1.DeleteOptions{})),
		ignoreNotFound(t.lab.Core.PersistentVolumes().Delete(ctx, t.Fault.Name, metav1.DeleteOptions{})),
		onNode(`remove_volume`)(ctx, t),
	)
}

// startSharedDriver starts the CSI driver of the faults that do not break it. It stays until the lab ends.
func startSharedDriver(ctx context.Context, t *Trial) error {
	start := onNode(`flock /run/faults/driver.lock sh -c 'systemctl is-active --quiet shared-driver ||
		systemd-run --quiet --collect --unit shared-driver props csi-driver ` + sharedDriverName + `'`)
	if err := t.run(ctx, "start the driver of", Steps{sharedDriver.apply(), start}); err != nil {
		return err
	}
	return lab.Eventually(ctx, patience, func() error {
		var node storagev1.CSINode
		err := t.lab.Core.RESTClient().Get().AbsPath("/apis/storage.k8s.io/v1/csinodes", lab.NodeName).Do(ctx).Into(&node)
		for _, driver := range node.Spec.Drivers {
			if driver.Name == sharedDriverName {
				return nil
			}
		}
		return errors.Join(errors.New("the driver has not registered"), err)
	})
}
