package faults

import (
	"context"
	"errors"
	"fmt"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"

	"github.com/pastgrace/pastgrace/test/lab"
)

// nfsOptions retry every 5 s, so that a restored server is soon noticed. With no cached attributes of the
// directory, a stat of the mount point blocks at once, as it otherwise does when the server has been away for a minute.
var nfsOptions = []string{"hard", "vers=4.2", "timeo=50", "acdirmin=0", "acdirmax=0"}

// createClaim creates the PersistentVolume and its claim, once the storage exists.
func (v Volume) createClaim(ctx context.Context, t *Trial) error {
	var options []volumeOption
	switch v.Kind {
	case LocalDisk:
		options = append(options, localSource("/mnt/"))
	case LocalFolder:
		options = append(options, localSource(sharedDisk))
	case LocalDevice:
		options = append(options, localSource(devices), func(volume *v1.PersistentVolume) { volume.Spec.Local.FSType = new(v.fsType()) })
	case RawBlock:
		options = append(options, localSource(devices))
	case InTreeNFS:
	default:
		options = append(options, v.csiSource(v.Kind.driver()))
	}
	if v.stack().isShare() {
		server, err := t.output(ctx, `echo $SERVER`)
		if err != nil {
			return err
		}
		options = append(options, v.shareOn(server))
	}
	if v.Kind.isBlock() {
		options = append(options, asBlock)
	}
	if v.ReadOnly && v.Kind.driver() != "" {
		options = append(options, func(volume *v1.PersistentVolume) { volume.Spec.MountOptions = append(volume.Spec.MountOptions, "ro") })
	}
	return createClaim(options...)(ctx, t)
}

func (v Volume) fsType() string {
	switch v.stack() {
	case NFS:
		return "nfs"
	case SMB:
		return "cifs"
	default:
		return string(v.filesystem())
	}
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

func (v Volume) csiSource(driver string) volumeOption {
	return func(volume *v1.PersistentVolume) {
		// The kubelet may still be unstaging the volume of an earlier run.
		handle := volume.Name + "-" + rand.String(5)
		volume.Spec.CSI = &v1.CSIPersistentVolumeSource{
			Driver: driver, VolumeHandle: handle, FSType: v.fsType(), ReadOnly: v.ReadOnly, VolumeAttributes: sourceAttribute(devices + volume.Name),
		}
	}
}

func sourceAttribute(source string) map[string]string { return map[string]string{"source": source} }

// shareOn points the volume at its server. The CSI driver has no mount helper to turn a name into an address.
func (v Volume) shareOn(server string) volumeOption {
	return func(volume *v1.PersistentVolume) {
		switch spec := &volume.Spec; {
		case v.Kind == InTreeNFS:
			spec.NFS, spec.MountOptions = &v1.NFSVolumeSource{Server: server, Path: "/" + volume.Name}, nfsOptions
		case v.stack() == NFS:
			spec.CSI.VolumeAttributes = sourceAttribute(server + ":/" + volume.Name)
			spec.MountOptions = append([]string{"addr=" + server}, nfsOptions...)
		default:
			spec.CSI.VolumeAttributes = sourceAttribute("//" + server + "/" + volume.Name)
			spec.MountOptions = []string{"ip=" + server, "hard", "vers=3.0", "sec=none", "echo_interval=10"}
		}
	}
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
