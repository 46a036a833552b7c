package rules

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/cluster/reports"
	"github.com/pastgrace/pastgrace/internal/values"
)

// content is what a namespace contains. Its conditions would be cheaper to read, but they can report success while pods remain.
type content struct {
	*cluster.Sweep
	objects []cluster.Object
	// unseen names what could not be listed, through no proven fault of the cluster.
	unseen []api.Unseen
	// answered is set when discovery and every list gave this user what they give the namespace controller.
	answered bool
}

func contentOf(r cluster.Reader, namespace string) content {
	sweep := cluster.SweepOf(r, namespace, nil)
	c := content{Sweep: sweep, objects: sweep.Objects, unseen: sweep.Coverage.Unseen(cluster.Discovery)}
	if sweep.Coverage.Saved() {
		// The controller removes Events early, so those in a dump that took a while prove nothing.
		c.objects = values.Filter(c.objects, func(o cluster.Object) bool { return !o.Kind.Is(cluster.Events) })
		c.unseen = []api.Unseen{{Source: cluster.SourceContent, Why: "a dump has only the kinds that were saved"}}
	}
	for _, gap := range sweep.Gaps {
		if gap.Outcome != cluster.Forbidden && gap.Outcome != cluster.Broken {
			c.unseen = append(c.unseen, gap.Unseen())
		}
	}
	if forbidden := sweep.Forbidden(); len(forbidden) > 0 {
		c.unseen = append(c.unseen, api.Unseen{Source: cluster.SourceContent, Why: "you may not list " + strings.Join(forbidden, ", ")})
	}
	if len(sweep.Closed) > 0 {
		c.unseen = append(c.unseen, api.Unseen{Source: cluster.Discovery.Source(), Why: sweep.Closed[0].Err.Error()})
	}
	c.answered = sweep.Listed+len(sweep.Gaps) > 0 && len(c.unseen) == 0
	return c
}

// stranded says what the usual shortcut, clearing spec.finalizers, would cost.
func (n terminatingNamespace) stranded() string {
	var left []string
	if len(n.content.objects) > 0 {
		left = append(left, inventory(n.content.objects))
	}
	if !n.content.Complete() {
		left = append(left, "anything that could not be listed")
	}
	switch {
	case !n.awaitsController():
		return ""
	case len(left) == 0:
		return "Clearing spec.finalizers would strand nothing in etcd: every resource was listed, and is empty"
	}
	warning := "Do not clear spec.finalizers: that would strand in etcd " + strings.Join(left, ", and ") +
		". Stranded objects are not cleaned up, and reappear in a new namespace of this name"
	if slices.ContainsFunc(n.content.objects, cluster.Object.IsPod) {
		warning += ". It stops no pod"
	}
	return warning
}

// inventory counts objects, as in "pods (2), widgets.example.com (1)".
func inventory(objects []cluster.Object) string {
	groups := values.GroupBy(objects, func(o cluster.Object) schema.GroupResource { return o.Kind.GroupResource() })
	return strings.Join(values.Map(groups, func(g []cluster.Object) string { return fmt.Sprintf("%s (%d)", g[0].Kind.GroupResource(), len(g)) }), ", ")
}

// hasNoPods reports whether a namespace is known to have no pod, and no container of a pod that is gone.
func hasNoPods(r cluster.Reader, namespace cluster.Object) bool {
	type key struct{ name string }
	return cluster.Memo(r, key{namespace.Name}, func() bool {
		pods, coverage := r.List(cluster.Query{Kind: cluster.Pods.Metadata(), Namespace: namespace.Name})
		// The namespace controller counts what remains, so its condition stands in for pods that were not saved.
		counted := conditionOf(cluster.As[corev1.Namespace](namespace), corev1.NamespaceContentRemaining)
		listed := coverage.Outcome == cluster.Seen || (coverage.Saved() && counted != "")
		return listed && len(pods) == 0 && !remainingPods.MatchString(counted) && !reports.MayRunIn(r, namespace.Name)
	})
}

// CheckNamespacePods looks for a pod that may still use an object of a terminating namespace.
func CheckNamespacePods(r cluster.Reader, object cluster.Object) api.Check {
	namespace, _ := r.Get(cluster.Namespaces, "", object.Namespace)
	if object.Namespace == "" || object.IsPod() ||
		(namespace.Exists() && (!namespace.Deleting() || (hasNoPods(r, namespace) && reports.AllRead(r, namespace.Name)))) {
		return api.Check{Result: api.Clear}
	}
	return api.Check{Detail: "The namespace is or may be terminating, and was not seen to be without pods. One may still use what the finalizer protects"}
}
