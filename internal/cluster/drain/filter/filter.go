// Package filter runs kubectl drain's own pod filters on one pod, with no API server.
package filter

import (
	"context"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	typedappsv1 "k8s.io/client-go/kubernetes/typed/apps/v1"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/kubectl/pkg/drain"
)

// Flags are kubectl drain's flags of the same names.
type Flags struct{ Force, DeleteEmptyDirData, IgnoreDaemonSets bool }

// Decision is what kubectl drain does about a pod.
type Decision int

// The decisions. One pod that is refused stops the drain before any is evicted.
const (
	Skip Decision = iota
	Evict
	Refuse
)

// Decide applies the filters. daemonSetIsGone is called only for the pod of a DaemonSet.
func Decide(pod *corev1.Pod, flags Flags, daemonSetIsGone func(name string) bool) Decision {
	helper := drain.Helper{
		Client: client{pods: pods{pod: pod}, daemonSets: daemonSets{isGone: daemonSetIsGone}},
		Force:  flags.Force, DeleteEmptyDirData: flags.DeleteEmptyDirData, IgnoreAllDaemonSets: flags.IgnoreDaemonSets,
	}
	switch list, errs := helper.GetPodsForDeletion(pod.Spec.NodeName); {
	case len(errs) > 0:
		return Refuse
	case len(list.Pods()) > 0:
		return Evict
	}
	return Skip
}

// client answers the only two requests that the filters make.
type client struct {
	kubernetes.Interface
	pods       pods
	daemonSets daemonSets
}

type (
	core struct {
		typedcorev1.CoreV1Interface
		pods pods
	}
	apps struct {
		typedappsv1.AppsV1Interface
		daemonSets daemonSets
	}
	pods struct {
		typedcorev1.PodInterface
		pod *corev1.Pod
	}
	daemonSets struct {
		typedappsv1.DaemonSetInterface
		isGone func(string) bool
	}
)

func (c client) CoreV1() typedcorev1.CoreV1Interface { return core{pods: c.pods} }
func (c client) AppsV1() typedappsv1.AppsV1Interface { return apps{daemonSets: c.daemonSets} }

func (c core) Pods(string) typedcorev1.PodInterface             { return c.pods }
func (a apps) DaemonSets(string) typedappsv1.DaemonSetInterface { return a.daemonSets }

func (p pods) List(context.Context, metav1.ListOptions) (*corev1.PodList, error) {
	return &corev1.PodList{Items: []corev1.Pod{*p.pod}}, nil
}

func (d daemonSets) Get(_ context.Context, name string, _ metav1.GetOptions) (*appsv1.DaemonSet, error) {
	if d.isGone(name) {
		return nil, apierrors.NewNotFound(appsv1.Resource("daemonsets"), name)
	}
	return &appsv1.DaemonSet{}, nil
}
