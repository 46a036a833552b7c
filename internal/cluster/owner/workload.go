package owner

import (
	"regexp"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/text"
	"github.com/pastgrace/pastgrace/internal/values"
)

// workload is a Deployment, StatefulSet or DaemonSet that may own a finalizer.
type workload struct {
	cluster.Object
	selector       *metav1.LabelSelector
	desired, ready int32
	// names holds its own name and those of its containers. about adds its usual labels and its images.
	names       string
	name, about phrase
}

type workloadList struct {
	all      []*workload
	coverage cluster.Coverage
}

func workloads(r cluster.Reader) workloadList {
	type key struct{}
	return cluster.Memo(r, key{}, func() workloadList {
		deployments, coverage := r.List(cluster.Query{Kind: cluster.Deployments})
		statefulSets, second := r.List(cluster.Query{Kind: cluster.StatefulSets})
		daemonSets, third := r.List(cluster.Query{Kind: cluster.DaemonSets})
		return workloadList{values.Map(slices.Concat(deployments, statefulSets, daemonSets), newWorkload), cluster.Worst(coverage, second, third)}
	})
}

var imageRepository = regexp.MustCompile(`^(?:[^/]*[.:][^/]*/)?([^:@]+)`)

func newWorkload(object cluster.Object) *workload {
	w, about := &workload{Object: object, names: object.Name, name: newPhrase(object.Name)}, ""
	var pod corev1.PodSpec
	switch o := object.Typed.(type) {
	case *appsv1.Deployment:
		w.selector, pod, w.desired, w.ready = o.Spec.Selector, o.Spec.Template.Spec, ptr.Deref(o.Spec.Replicas, 1), o.Status.ReadyReplicas
	case *appsv1.StatefulSet:
		w.selector, pod, w.desired, w.ready = o.Spec.Selector, o.Spec.Template.Spec, ptr.Deref(o.Spec.Replicas, 1), o.Status.ReadyReplicas
	case *appsv1.DaemonSet:
		w.selector, pod, w.desired, w.ready = o.Spec.Selector, o.Spec.Template.Spec, o.Status.DesiredNumberScheduled, o.Status.NumberReady
	}
	for _, container := range pod.Containers {
		w.names += " " + container.Name
		about += " " + text.Submatch(imageRepository, container.Image)
	}
	for _, label := range []string{"app", "k8s-app", "app.kubernetes.io/name", "app.kubernetes.io/part-of"} {
		about += " " + object.Labels[label]
	}
	if genericName.MatchString(object.Name) {
		about += " " + object.Namespace
	}
	w.about = newPhrase(w.names + about)
	return w
}
