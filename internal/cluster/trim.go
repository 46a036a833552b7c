package cluster

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/pastgrace/pastgrace/internal/values"
)

// Trim drops the large fields that no rule reads, including the environments of containers.
func (o Object) Trim() {
	if o.Typed == nil {
		return
	}
	delete(o.Typed.GetAnnotations(), corev1.LastAppliedConfigAnnotation)
	switch typed := o.Typed.(type) {
	case *corev1.Node:
		if typed.Status.Images = nil; typed.Spec.Unschedulable {
			return // managed fields date the cordon
		}
	case *corev1.Pod:
		trimContainers(&typed.Spec)
	case *appsv1.Deployment:
		trimContainers(&typed.Spec.Template.Spec)
	case *appsv1.StatefulSet:
		trimContainers(&typed.Spec.Template.Spec)
	case *batchv1.Job:
		trimContainers(&typed.Spec.Template.Spec)
	case *appsv1.DaemonSet:
		// An agent's command and arguments say how it runs.
		for _, containers := range [][]corev1.Container{typed.Spec.Template.Spec.Containers, typed.Spec.Template.Spec.InitContainers} {
			for i := range containers {
				containers[i].Env, containers[i].EnvFrom = nil, nil
			}
		}
	case *corev1.Event:
	default:
		// Managed fields date a Lease's renewal, and a controller's last write.
		return
	}
	o.Typed.SetManagedFields(nil)
}

func trimContainers(spec *corev1.PodSpec) {
	spec.EphemeralContainers = nil
	for _, containers := range [][]corev1.Container{spec.Containers, spec.InitContainers} {
		for i, container := range containers {
			containers[i] = corev1.Container{Name: container.Name, Image: container.Image, Command: slices.Clone(values.First(container.Command, 1))}
		}
	}
}
