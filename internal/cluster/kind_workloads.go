package cluster

import (
	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	storagev1 "k8s.io/api/storage/v1"
)

// The kinds that run pods, those that give them rights, and those behind their volumes. A snapshot holds one Go type for each kind.
var (
	Deployments  = KindOf[appsv1.Deployment]("apps/v1", "Deployment", "deployments")
	StatefulSets = KindOf[appsv1.StatefulSet]("apps/v1", "StatefulSet", "statefulsets")
	DaemonSets   = KindOf[appsv1.DaemonSet]("apps/v1", "DaemonSet", "daemonsets")
	Jobs         = KindOf[batchv1.Job]("batch/v1", "Job", "jobs")
	ReplicaSets  = KindOf[appsv1.ReplicaSet]("apps/v1", "ReplicaSet", "replicasets").Metadata()
	Autoscalers  = KindOf[autoscalingv2.HorizontalPodAutoscaler]("autoscaling/v2", "HorizontalPodAutoscaler", "horizontalpodautoscalers")

	Roles               = KindOf[rbacv1.Role]("rbac.authorization.k8s.io/v1", "Role", "roles")
	ClusterRoles        = KindOf[rbacv1.ClusterRole]("rbac.authorization.k8s.io/v1", "ClusterRole", "clusterroles")
	RoleBindings        = KindOf[rbacv1.RoleBinding]("rbac.authorization.k8s.io/v1", "RoleBinding", "rolebindings")
	ClusterRoleBindings = KindOf[rbacv1.ClusterRoleBinding]("rbac.authorization.k8s.io/v1", "ClusterRoleBinding", "clusterrolebindings")

	Claims      = KindOf[corev1.PersistentVolumeClaim]("v1", "PersistentVolumeClaim", "persistentvolumeclaims")
	Volumes     = KindOf[corev1.PersistentVolume]("v1", "PersistentVolume", "persistentvolumes")
	Attachments = KindOf[storagev1.VolumeAttachment]("storage.k8s.io/v1", "VolumeAttachment", "volumeattachments")
	CSINodes    = KindOf[storagev1.CSINode]("storage.k8s.io/v1", "CSINode", "csinodes")
)
