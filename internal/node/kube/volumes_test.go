package kube

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/pastgrace/pastgrace/evidence"
)

func TestAClaimIsReadOnlyIfNoContainerCouldWriteToIt(t *testing.T) {
	mounting := func(readOnly bool) corev1.Container {
		return corev1.Container{VolumeMounts: []corev1.VolumeMount{{Name: "data", ReadOnly: readOnly}}}
	}
	privileged := mounting(true)
	privileged.SecurityContext = &corev1.SecurityContext{Privileged: new(true)}
	for name, c := range map[string]struct {
		atSource   bool
		containers []corev1.Container
		want       bool
	}{
		"in the volume":               {true, []corev1.Container{mounting(false)}, true},
		"in every mount":              {false, []corev1.Container{mounting(true), mounting(true)}, true},
		"in one mount of two":         {false, []corev1.Container{mounting(true), mounting(false)}, false},
		"for a privileged container":  {true, []corev1.Container{privileged}, false},
		"as a raw device for writing": {false, []corev1.Container{{VolumeDevices: []corev1.VolumeDevice{{Name: "data"}}}}, false},
	} {
		claim := &corev1.PersistentVolumeClaimVolumeSource{ClaimName: "db", ReadOnly: c.atSource}
		var facts evidence.Pod
		addVolumes(&facts, &corev1.Pod{Spec: corev1.PodSpec{
			Containers: c.containers, Volumes: []corev1.Volume{{Name: "data", VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: claim}}},
		}})
		if got := facts.PersistentVolumes[0].ReadOnly; got != c.want {
			t.Errorf("%s: read-only is %t", name, got)
		}
	}
}

func TestAnInTreeVolumeKeepsTheNameOfItsDisk(t *testing.T) {
	for want, source := range map[string]corev1.PersistentVolumeSource{
		"vol-0a1b":  {AWSElasticBlockStore: &corev1.AWSElasticBlockStoreVolumeSource{VolumeID: "aws://eu-west-1a/vol-0a1b"}},
		"db":        {GCEPersistentDisk: &corev1.GCEPersistentDiskVolumeSource{PDName: "db"}},
		"disk-1":    {AzureDisk: &corev1.AzureDiskVolumeSource{DataDiskURI: "/subscriptions/1/providers/Microsoft.Compute/disks/disk-1"}},
		"iqn-lun-2": {ISCSI: &corev1.ISCSIPersistentVolumeSource{IQN: "iqn", Lun: 2}},
	} {
		if got := inTreeDisk(source); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
