package explain

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/cluster/words"
	"github.com/pastgrace/pastgrace/internal/lifecycle"
	"github.com/pastgrace/pastgrace/internal/values"
)

// notAnOwner matches the field managers and Event sources that act on any object without owning another project's
// finalizer: people's tools, Kubernetes' own components, and pastgrace.
var notAnOwner = regexp.MustCompile(`^(kubectl.*|oc|k9s|helm|before-first-apply|pastgrace.*|kubelet|kube-apiserver|` +
	`kube-controller-manager|(kube|default)-scheduler|cluster-autoscaler|controllermanager|horizontal-pod-autoscaler|` +
	`(garbage-collector|node|taint-eviction|attachdetach|replicaset|deployment|statefulset|daemonset|job|cronjob|endpoint|` +
	`endpoint-slice)-controller)$`)

// mayBeOwner reports whether the writer of a remark can be taken for a finalizer's owner. An empty author is the object's
// own status, or an Event that names none.
func (c objectCase) mayBeOwner(author string, finalizer evidence.Finalizer, owner Owner) bool {
	if author == "" || author == finalizer.Manager {
		return true
	}
	terms := separator.Split(strings.ToLower(finalizer.Name+" "+c.object.Kind.Group+" "+owner.Workload.Name), -1)
	if !c.object.Kind.Is(cluster.Pods) {
		terms = append(terms, strings.ToLower(c.object.Kind.Kind))
	}
	terms = append(terms, tellingLabels(c.driverBehind(finalizer))...)
	return !notAnOwner.MatchString(author) && slices.ContainsFunc(terms, func(term string) bool {
		return !slices.Contains(commonWords, term) && !genericName.MatchString(term) && mentions(strings.ToLower(author), term)
	})
}

// activitySinceDelete words each sign in the object itself, or in its Warning Events, that a controller has seen the delete.
// A controller may write its status under any name, so every writer counts that is not known to be a bystander.
func (c objectCase) activitySinceDelete() []string {
	var signs []string
	for _, write := range c.object.Writes {
		if !notAnOwner.MatchString(write.Manager) {
			signs = append(signs, fmt.Sprintf("field manager %s wrote the object %s", words.Quote(write.Manager), c.Clock.Relative(write.At)))
		}
	}
	for _, r := range c.remarks() {
		if !notAnOwner.MatchString(r.author) && c.sinceDelete(r.at) {
			signs = append(signs, r.attributed()+", "+c.Clock.Relative(r.at))
		}
	}
	// The API server raises the generation when it accepts a delete.
	if generic := cluster.As[cluster.Generic](c.object); generic != nil && generic.Generation > 1 {
		current := func(condition cluster.Condition) bool { return condition.ObservedGeneration >= generic.Generation }
		if generic.Status.ObservedGeneration >= generic.Generation || slices.ContainsFunc(generic.Status.Conditions, current) {
			signs = append(signs, "its observedGeneration includes the delete")
		}
	}
	return signs
}

// signsOfLife adds what is too costly to read for every stuck object: its Normal Events, and the cluster's Leases.
// complete is false if any of them could not be read.
func (c objectCase) signsOfLife(finalizer evidence.Finalizer) (signs []string, complete bool) {
	home := cmp.Or(c.object.Namespace, metav1.NamespaceDefault)
	events := eventQuery(home, "involvedObject.uid", string(c.object.UID), cluster.Everything)
	leases := cluster.Query{Kind: cluster.Leases, Fields: fields.OneTermNotEqualSelector("metadata.namespace", corev1.NamespaceNodeLease).String()}
	c.read(events, leases)
	signs = c.activitySinceDelete()
	for _, event := range cluster.List[corev1.Event](c.Snapshot, cluster.Events, home) {
		at := cluster.LastSeen(event)
		if event.InvolvedObject.UID == c.object.UID && !notAnOwner.MatchString(cluster.AuthorOf(event)) && c.sinceDelete(at) {
			signs = append(signs, fmt.Sprintf("%s, %s: %s", eventLabel(event), c.Clock.Relative(at), words.Quote(event.Message)))
		}
	}
	for _, lease := range cluster.List[coordinationv1.Lease](c.Snapshot, cluster.Leases, "") {
		if read := lifecycle.LeaseOnAPIClock(lease); read != nil && read.Renewed.After(c.object.Deadline) && heldByOwnerOf(lease, finalizer) {
			signs = append(signs, fmt.Sprintf("Lease %s/%s was renewed %s", lease.Namespace, lease.Name, c.Clock.Relative(read.Renewed)))
		}
	}
	return signs, c.seenAll(events, leases)
}

// heldByOwnerOf matches a Lease by its field manager or, since many operators are just "manager", by the finalizer's domain.
func heldByOwnerOf(lease *coordinationv1.Lease, finalizer evidence.Finalizer) bool {
	telling := finalizer.Manager != "" && !genericName.MatchString(finalizer.Manager) && !notAnOwner.MatchString(finalizer.Manager)
	byManager := func(entry metav1.ManagedFieldsEntry) bool { return entry.Manager == finalizer.Manager }
	if telling && (slices.ContainsFunc(lease.ManagedFields, byManager) || strings.HasPrefix(values.OrZero(lease.Spec.HolderIdentity), finalizer.Manager)) {
		return true
	}
	domain, _, _ := strings.Cut(finalizer.Name, "/")
	labels := tellingLabels(domain)
	return len(labels) > 0 && strings.Contains(domain, ".") && mentions(lease.Name, labels[len(labels)-1])
}

// ownerCheck is clear only in the sense that the user's word may stand: the search was complete and found nothing.
func (c objectCase) ownerCheck(finalizer evidence.Finalizer) api.Check {
	owner, _ := c.ownerOf(ownerQuestion{finalizer.Name, finalizer.Manager, c.object.Kind.Metadata(), c.driverBehind(finalizer)})
	signs, complete := c.signsOfLife(finalizer)
	switch {
	case len(signs) > 0:
		return api.Check{Result: api.Found, Detail: "A controller has been active since the delete: " + words.Some(signs)}
	case owner.found():
		return api.Check{Result: api.Found, Detail: "Its likely owner, " + owner.Workload.Located() + ", " + owner.detail}
	case !c.seenAll(controllerQueries...):
		return api.Check{Result: api.NotSeen, Detail: "The workloads could not be listed, so its owner may be running"}
	case !complete:
		return api.Check{Result: api.NotSeen, Detail: "Events or Leases could not be listed, so its owner may have been active since the delete"}
	}
	return api.Check{Result: api.Clear, Detail: "Its owner was not found: " + owner.detail +
		". That proves nothing, since it may run under another name or outside the cluster"}
}
