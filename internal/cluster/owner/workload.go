package owner

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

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
	// user is its ServiceAccount, as RBAC names it.
	user string
	// programs holds its own name and, for each container, the name, the command and the last part of the image.
	programs []string
	// about adds its usual labels. vendors holds the rest of the images' paths, which alone are no match.
	name, about, images, vendors phrase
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
		read := values.Filter(slices.Concat(deployments, statefulSets, daemonSets), func(o cluster.Object) bool { return o.Typed != nil })
		return workloadList{values.Map(read, newWorkload), cluster.Worst(coverage, second, third)}
	})
}

var imageRepository = regexp.MustCompile(`^(?:[^/]*[.:][^/]*/)?([^:@]+)`)

func newWorkload(object cluster.Object) *workload {
	w := &workload{Object: object, programs: []string{object.Name}, name: newPhrase(object.Name)}
	var pod corev1.PodSpec
	switch o := object.Typed.(type) {
	case *appsv1.Deployment:
		w.selector, pod, w.desired, w.ready = o.Spec.Selector, o.Spec.Template.Spec, ptr.Deref(o.Spec.Replicas, 1), o.Status.ReadyReplicas
	case *appsv1.StatefulSet:
		w.selector, pod, w.desired, w.ready = o.Spec.Selector, o.Spec.Template.Spec, ptr.Deref(o.Spec.Replicas, 1), o.Status.ReadyReplicas
	case *appsv1.DaemonSet:
		w.selector, pod, w.desired, w.ready = o.Spec.Selector, o.Spec.Template.Spec, o.Status.DesiredNumberScheduled, o.Status.NumberReady
	}
	var images, vendors, about string
	for _, container := range pod.Containers {
		vendor, image := path.Split(text.Submatch(imageRepository, container.Image))
		images, vendors = images+" "+image, vendors+" "+vendor
		w.programs = slices.Concat(w.programs, []string{container.Name, image}, values.Map(values.First(container.Command, 1), path.Base))
	}
	for _, label := range []string{"app", "k8s-app", "app.kubernetes.io/name", "app.kubernetes.io/part-of"} {
		about += " " + object.Labels[label]
	}
	if genericName.MatchString(object.Name) {
		about += " " + object.Namespace
	}
	w.user = userOf(object.Namespace, cmp.Or(pod.ServiceAccountName, "default"))
	w.about, w.images, w.vendors = newPhrase(strings.Join(w.programs, " ")+about), newPhrase(images), newPhrase(vendors)
	return w
}

// mayBeController goes by its names, or by a package manager's owner reference.
func (w *workload) mayBeController() bool {
	return controllerName.MatchString(strings.Join(w.programs, " ")) || (w.Kind.Is(cluster.Deployments) && len(w.Owners) > 0)
}
