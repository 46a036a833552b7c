package cluster

import (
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
		csi, nfs := values.OrZero(values.OrZero(bound).Spec.CSI), values.OrZero(values.OrZero(bound).Spec.NFS)
		if strings.Contains(csi.Driver, "nfs") {
			nfs.Server, nfs.Path = csi.VolumeAttributes["server"], csi.VolumeAttributes["share"]
		}
		return Mount{"claim " + name, csi.Driver, nfs}
	})
}

// LacksDriver reports whether a node's CSINode was seen, and does not list a driver.
func LacksDriver(r Reader, node, driver string) bool {
	registry, _ := Get[storagev1.CSINode](r, CSINodes, "", node)
	return registry != nil && !slices.ContainsFunc(registry.Spec.Drivers, func(d storagev1.CSINodeDriver) bool { return d.Name == driver })
}
