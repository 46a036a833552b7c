package kube

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/lifecycle"
	"github.com/pastgrace/pastgrace/internal/values"
)

// addVolumes sorts a pod's volumes by whether their data outlasts it. A kind that is not known here counts as persistent.
func addVolumes(facts *evidence.Pod, pod *corev1.Pod) {
	for _, v := range pod.Spec.Volumes {
		persistent := evidence.PersistentVolume{Name: v.Name}
		switch claim := lifecycle.ClaimOf(pod.Name, v); {
		case claim != "":
			persistent = evidence.PersistentVolume{Claim: claim, InSpec: v.Name}
		case v.CSI != nil && ptr.Deref(v.CSI.ReadOnly, false):
			facts.ReadOnlyCSI = append(facts.ReadOnlyCSI, v.Name)
			fallthrough
		case isEphemeral(v.VolumeSource):
			facts.EphemeralVolumes = append(facts.EphemeralVolumes, v.Name)
			continue
		case v.CSI != nil:
			// This is the CSI plugin's makeVolumeHandle.
			persistent.Driver, persistent.Handle = v.CSI.Driver, fmt.Sprintf("csi-%x", sha256.Sum256([]byte(string(pod.UID)+v.Name)))
			persistent.Attributes = joinValues(v.CSI.VolumeAttributes)
		case v.NFS != nil:
			persistent.Server, persistent.Path = v.NFS.Server, v.NFS.Path
		default:
			persistent.Handle = inTreeDisk(corev1.PersistentVolumeSource{
				AWSElasticBlockStore: v.AWSElasticBlockStore, GCEPersistentDisk: v.GCEPersistentDisk, AzureDisk: v.AzureDisk,
				VsphereVolume: v.VsphereVolume, PortworxVolume: v.PortworxVolume,
			})
		}
		persistent.ReadOnly = isReadOnly(pod, v)
		// A pod can have one claim as two volumes.
		if same := values.Find(facts.PersistentVolumes, func(p evidence.PersistentVolume) bool { return p.Label() == persistent.Label() }); same != nil {
			same.ReadOnly = same.ReadOnly && persistent.ReadOnly
		} else {
			facts.PersistentVolumes = append(facts.PersistentVolumes, persistent)
		}
	}
}

// isReadOnly reports whether no container could write to a volume. A privileged one can mount it again for writing.
func isReadOnly(pod *corev1.Pod, v corev1.Volume) bool {
	containers := slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers)
	for _, ephemeral := range pod.Spec.EphemeralContainers {
		containers = append(containers, corev1.Container(ephemeral.EphemeralContainerCommon))
	}
	atSource := values.OrZero(v.PersistentVolumeClaim).ReadOnly || values.OrZero(v.NFS).ReadOnly
	mounted := false
	for _, container := range containers {
		security := values.OrZero(container.SecurityContext)
		canRemount := values.OrZero(security.Privileged) || slices.ContainsFunc(values.OrZero(security.Capabilities).Add, allowsMounting)
		for _, mount := range values.Filter(container.VolumeMounts, func(m corev1.VolumeMount) bool { return m.Name == v.Name }) {
			if mounted = true; canRemount || (!atSource && !mount.ReadOnly) {
				return false
			}
		}
		if slices.ContainsFunc(container.VolumeDevices, func(d corev1.VolumeDevice) bool { return d.Name == v.Name }) && (canRemount || !atSource) {
			return false
		}
	}
	return atSource || mounted
}

func allowsMounting(capability corev1.Capability) bool {
	name := strings.TrimPrefix(strings.ToUpper(string(capability)), "CAP_")
	return name == "SYS_ADMIN" || name == "ALL"
}

func joinValues(attributes map[string]string) string {
	return strings.Join(slices.Sorted(maps.Values(attributes)), " ")
}

// inTreeDisk returns the name of an in-tree volume's disk. CSI migration ends the volume's handle with it, and the iSCSI
// plugin the directory in which it stages the volume.
// https://github.com/kubernetes/csi-translation-lib/tree/v0.34.0/plugins
func inTreeDisk(source corev1.PersistentVolumeSource) string {
	if iscsi := source.ISCSI; iscsi != nil {
		return fmt.Sprintf("%s-lun-%d", iscsi.IQN, iscsi.Lun)
	}
	id := cmp.Or(
		values.OrZero(source.AWSElasticBlockStore).VolumeID, values.OrZero(source.GCEPersistentDisk).PDName,
		values.OrZero(source.AzureDisk).DataDiskURI, values.OrZero(source.Cinder).VolumeID,
		values.OrZero(source.VsphereVolume).VolumePath, values.OrZero(source.PortworxVolume).VolumeID,
	)
	return id[strings.LastIndex(id, "/")+1:]
}

func isEphemeral(v corev1.VolumeSource) bool {
	return v.EmptyDir != nil || v.HostPath != nil || v.Secret != nil || v.ConfigMap != nil ||
		v.Projected != nil || v.DownwardAPI != nil || v.Image != nil || v.GitRepo != nil
}

// FollowClaim reads a claim and its volume. It reports false for a claim that is not bound, and so has no data.
func (c *Client) FollowClaim(ctx context.Context, namespace, name string) (volume evidence.PersistentVolume, bound bool, err error) {
	var claim corev1.PersistentVolumeClaim
	if err := c.get().Namespace(namespace).Resource("persistentvolumeclaims").Name(name).Do(ctx).Into(&claim); err != nil {
		return volume, false, err
	}
	if claim.Spec.VolumeName == "" {
		return volume, false, nil
	}
	var pv corev1.PersistentVolume
	if err := c.get().Resource("persistentvolumes").Name(claim.Spec.VolumeName).Do(ctx).Into(&pv); err != nil {
		return volume, true, err
	}
	volume = evidence.PersistentVolume{Name: pv.Name, Claim: name, Block: ptr.Deref(pv.Spec.VolumeMode, "") == corev1.PersistentVolumeBlock}
	switch source := pv.Spec.PersistentVolumeSource; {
	case source.Local != nil:
		volume.Path = source.Local.Path
	case source.HostPath != nil:
		volume.Path = source.HostPath.Path
	case source.NFS != nil:
		volume.Server, volume.Path = source.NFS.Server, source.NFS.Path
	case source.CSI != nil:
		volume.Driver, volume.Handle = source.CSI.Driver, source.CSI.VolumeHandle
		volume.Attributes = joinValues(source.CSI.VolumeAttributes)
	default:
		volume.Handle = inTreeDisk(source)
	}
	volume.ManyNodes = slices.Contains(pv.Spec.AccessModes, corev1.ReadWriteMany)
	return volume, true, nil
}
