package cluster

import (
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
)

// The kinds that run pods, and those behind their volumes. A snapshot holds one Go type for each kind.
var (
	Deployments  = KindOf[appsv1.Deployment]("apps/v1", "Deployment", "deployments")
	StatefulSets = KindOf[appsv1.StatefulSet]("apps/v1", "StatefulSet", "statefulsets")
	DaemonSets   = KindOf[appsv1.DaemonSet]("apps/v1", "DaemonSet", "daemonsets")
	Jobs         = KindOf[batchv1.Job]("batch/v1", "Job", "jobs")

	Claims      = KindOf[corev1.PersistentVolumeClaim]("v1", "PersistentVolumeClaim", "persistentvolumeclaims")
	Volumes     = KindOf[corev1.PersistentVolume]("v1", "PersistentVolume", "persistentvolumes")
	Attachments = KindOf[storagev1.VolumeAttachment]("storage.k8s.io/v1", "VolumeAttachment", "volumeattachments")
	CSINodes    = KindOf[storagev1.CSINode]("storage.k8s.io/v1", "CSINode", "csinodes")
)
