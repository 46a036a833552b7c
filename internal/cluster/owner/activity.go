package owner

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/lifecycle"
	"github.com/pastgrace/pastgrace/internal/profiles"
	"github.com/pastgrace/pastgrace/internal/text"
	"github.com/pastgrace/pastgrace/internal/values"
)

// bystander matches the field managers and Event sources that act on any object without owning another project's
// finalizer: people's tools, Kubernetes' own components, and pastgrace.
var bystander = regexp.MustCompile(`^(kubectl.*|oc|k9s|helm|before-first-apply|pastgrace.*|kubelet|kube-apiserver|` +
	`kube-controller-manager|(kube|default)-scheduler|cluster-autoscaler|controllermanager|horizontal-pod-autoscaler|` +
	`(garbage-collector|node|taint-eviction|attachdetach|replicaset|deployment|statefulset|daemonset|job|cronjob|endpoint|` +
	`endpoint-slice)-controller)$`)

// MayHaveWritten reports whether a message can be taken for the owner's own.
func (o Owner) MayHaveWritten(m Message, object cluster.Object, finalizer evidence.Finalizer) bool {
	if m.Author == "" || m.Author == finalizer.Manager {
		return true
	}
	terms := slices.Concat(wordsOf(finalizer.Name+" "+object.Kind.Group+" "+o.Workload.Name), specificLabels(driverOf(object, finalizer)+"."))
	if !object.IsPod() {
		terms = append(terms, strings.ToLower(object.Kind.Kind))
	}
	author := newPhrase(m.Author)
	return !bystander.MatchString(m.Author) && slices.ContainsFunc(terms, func(term string) bool {
		return author.mentions(term) && len(term) > 2 && !slices.Contains(commonWords, term) && !genericName.MatchString(term)
	})
}

// Activity describes each sign in the object itself, or in its Warning Events, that a controller has seen the delete.
// A controller may write its status under any name, so every writer counts that is not known to be a bystander.
func Activity(r cluster.Reader, object cluster.Object) []string {
	var signs []string
	clock := r.Clock()
	for _, write := range object.Writes {
		if !bystander.MatchString(write.Manager) {
			signs = append(signs, fmt.Sprintf("field manager %s wrote the object %s", text.Quote(write.Manager), clock.Relative(write.At)))
		}
	}
	for _, m := range Messages(r, object) {
		if !bystander.MatchString(m.Author) && sinceDelete(clock, object, m.At) {
			signs = append(signs, m.Attributed()+", "+clock.Relative(m.At))
		}
	}
	if at := latestStatusTime(clock, object); sinceDelete(clock, object, at) && len(signs) == 0 {
		signs = append(signs, "its status has a time of "+clock.Relative(at))
	}
	// The API server raises the generation when it accepts a delete.
	if generic := cluster.As[cluster.Generic](object); generic != nil && generic.Generation > 1 {
		current := func(condition cluster.Condition) bool { return condition.ObservedGeneration >= generic.Generation }
		if generic.Status.ObservedGeneration >= generic.Generation || slices.ContainsFunc(generic.Status.Conditions, current) {
			signs = append(signs, "its observedGeneration includes the delete")
		}
	}
	return signs
}

// latestStatusTime returns the latest time in a custom resource's status that has passed, such as that of its last reconcile.
func latestStatusTime(clock cluster.Clock, object cluster.Object) (latest time.Time) {
	if !object.Kind.IsCustom() {
		return latest
	}
	object.Content().EachMap("status", func(_ profiles.Field, fields cluster.Value) {
		for name, value := range fields.Fields {
			// A time that was set ahead, such as an expiry, can pass without anyone at work.
			if at, err := time.Parse(time.RFC3339, value.Text); err == nil && !clock.InFuture(at) && !scheduledTime.MatchString(name) {
				latest = values.Latest(latest, at)
			}
		}
	})
	return latest
}

var scheduledTime = regexp.MustCompile(`(?i)next|expir|renewal|notAfter|until|deadline`)

// signsOfLife adds to Activity what is too costly to read for every stuck object: its Normal Events, and the cluster's Leases.
func signsOfLife(r cluster.Reader, object cluster.Object, finalizer evidence.Finalizer) ([]string, cluster.Coverage) {
	signs, clock := Activity(r, object), r.Clock()
	events, eventsCoverage := cluster.EventsAbout(r, object, "")
	for _, event := range events {
		if at := cluster.LastSeen(event); !bystander.MatchString(cluster.AuthorOf(event)) && sinceDelete(clock, object, at) {
			signs = append(signs, fmt.Sprintf("%s, %s: %s", cluster.EventLabel(event), clock.Relative(at), text.Quote(event.Message)))
		}
	}
	leases, leasesCoverage := cluster.List[coordinationv1.Lease](r,
		cluster.Query{Kind: cluster.Leases, Fields: "metadata.namespace!=" + corev1.NamespaceNodeLease})
	for _, lease := range leases {
		if read := lifecycle.LeaseOnAPIClock(lease); read != nil && read.Renewed.After(object.Deadline) && heldByOwnerOf(lease, finalizer) {
			signs = append(signs, fmt.Sprintf("Lease %s/%s was renewed at %s", lease.Namespace, lease.Name, text.Timestamp(read.Renewed)))
		}
	}
	return signs, cluster.Worst(eventsCoverage, leasesCoverage)
}

// heldByOwnerOf matches a Lease by its field manager or, since many operators are just "manager", by the finalizer's domain.
func heldByOwnerOf(lease *coordinationv1.Lease, finalizer evidence.Finalizer) bool {
	manager := finalizer.Manager
	byManager := slices.ContainsFunc(lease.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool { return entry.Manager == manager }) ||
		strings.HasPrefix(values.OrZero(lease.Spec.HolderIdentity), manager)
	if byManager && manager != "" && !genericName.MatchString(manager) && !bystander.MatchString(manager) {
		return true
	}
	return newPhrase(lease.Name).mentions(projectOf(domainOf(finalizer.Name)))
}

// Check looks for the owner and for any sign of life since the delete. Clear means only that the search was complete and
// found nothing, so that the user's word may stand.
func Check(r cluster.Reader, object cluster.Object, finalizer evidence.Finalizer) api.Check {
	o := Find(r, object, finalizer)
	switch signs, coverage := signsOfLife(r, object, finalizer); {
	case len(signs) > 0:
		return api.Check{Result: api.Found, Detail: "A controller has been active since the delete: " + text.Some(signs)}
	case o.Workload.Exists():
		return api.Check{Result: api.Found, Detail: "Its " + o.Describe()}
	case !o.Coverage.Complete():
		return api.Check{Result: api.NotSeen, Detail: "The workloads could not be listed, so its owner may be running"}
	case !o.RBACCoverage.Complete():
		return api.Check{Result: api.NotSeen, Detail: "The roles and their bindings could not be listed, so its owner may be running under any name"}
	case !coverage.Complete():
		return api.Check{Result: api.NotSeen, Detail: "Events or Leases could not be listed, so its owner may have been active since the delete"}
	}
	return api.Check{Result: api.Clear, Detail: "Its owner was not found: " + o.Detail +
		". That proves nothing, since it may run under another name or outside the cluster"}
}
