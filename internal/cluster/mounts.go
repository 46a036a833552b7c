package cluster

import (
	"cmp"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"

	"github.com/pastgrace/pastgrace/internal/lifecycle"
	"github.com/pastgrace/pastgrace/internal/values"
)

// Mount is a volume of a pod, with what has to release it besides the kubelet.
type Mount struct {
	// Name is such as "claim data".
	Name   string
	Driver string
	NFS    corev1.NFSVolumeSource
}

// MountsOf follows a pod's claims to their volumes.
func MountsOf(r Reader, pod *corev1.Pod) []Mount {
	return values.Map(pod.Spec.Volumes, func(volume corev1.Volume) Mount {
		name := lifecycle.ClaimOf(pod.Name, volume)
		if name == "" {
			return Mount{"volume " + volume.Name, values.OrZero(volume.CSI).Driver, values.OrZero(volume.NFS)}
		}
		claim, _ := Get[corev1.PersistentVolumeClaim](r, Claims, pod.Namespace, name)
		bound, _ := Get[corev1.PersistentVolume](r, Volumes, "", values.OrZero(claim).Spec.VolumeName)
		mount := MountOf(cmp.Or(bound, &corev1.PersistentVolume{}))
		mount.Name = "claim " + name
		return mount
	})
}

// MountOf describes a PersistentVolume. The result has no name.
func MountOf(volume *corev1.PersistentVolume) Mount {
	csi, nfs := values.OrZero(volume.Spec.CSI), values.OrZero(volume.Spec.NFS)
	if strings.Contains(csi.Driver, "nfs") {
		nfs.Server, nfs.Path = csi.VolumeAttributes["server"], csi.VolumeAttributes["share"]
	}
	return Mount{Driver: csi.Driver, NFS: nfs}
}

// DriversOf recognises a CSI node plugin by the kubelet directory that holds its socket, which by convention has the driver's name.
func DriversOf(pod corev1.PodSpec) (drivers []string) {
	for _, volume := range pod.Volumes {
		if parent, name := path.Split(path.Clean(values.OrZero(volume.HostPath).Path)); strings.HasSuffix(parent, "/plugins/") {
			drivers = append(drivers, name)
		}
	}
	return drivers
}

// LacksDriver reports whether a node's CSINode was seen, and does not list a driver.
func LacksDriver(r Reader, node, driver string) bool {
	registry, _ := Get[storagev1.CSINode](r, CSINodes, "", node)
	return registry != nil && !slices.ContainsFunc(registry.Spec.Drivers, func(d storagev1.CSINodeDriver) bool { return d.Name == driver })
}
