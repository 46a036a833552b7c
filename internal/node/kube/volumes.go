package kube

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/lifecycle"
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
		case v.NFS != nil:
			persistent.Server, persistent.Path = v.NFS.Server, v.NFS.Path
		}
		if !slices.ContainsFunc(facts.PersistentVolumes, func(p evidence.PersistentVolume) bool { return p.Label() == persistent.Label() }) {
			facts.PersistentVolumes = append(facts.PersistentVolumes, persistent)
		}
	}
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
	}
	return volume, true, nil
}
