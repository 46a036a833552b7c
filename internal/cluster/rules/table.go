// Package rules says what blocks the deletion of one object. A rule is a function of a cluster.Reader and the object: it
// does no I/O, reads no clock, and cannot tell which command runs. Generic rules apply to every kind, and the table adds
// what is particular to one.
package rules

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/cluster/cause"
	"github.com/pastgrace/pastgrace/internal/values"
)

// kindRules is a row of the table. Every function is optional.
type kindRules struct {
	// kind has the Go type into which its objects are read.
	kind cluster.Kind
	// diagnose is for a kind that waits for more than its finalizers.
	diagnose func(cluster.Reader, cluster.Object) cause.Diagnosis
	// waitsFor says what a finalizer waits for. If it gives no cause, the generic rule looks for the finalizer's owner.
	waitsFor func(cluster.Reader, cluster.Object, evidence.Finalizer) []cause.Cause
	// protections holds, for each of Kubernetes' own finalizers, the search for what it still protects.
	protections map[string]protection
	// atStake says what removing the finalizers would lose or leave behind.
	atStake func(cluster.Reader, cluster.Object) string
	// awaits adds the deletions that an object waits for while it is not being deleted itself.
	awaits func(cluster.Reader, cluster.Object, *Awaited)
}

func table() []kindRules {
	return slices.Concat(balancerRules(), machineRules(), workloadRules(), []kindRules{
		podRules(), namespaceRules(), definitionRules(), claimRules(), volumeRules(), attachmentRules(), attributesClassRules(),
		serviceCIDRRules(), podGroupRules(), resourceClaimRules(),
	})
}

// rulesFor returns an empty row for a kind to which only the generic rules apply.
func rulesFor(r cluster.Reader, kind cluster.Kind) kindRules {
	type key struct{ schema.GroupKind }
	return cluster.Memo(r, key{kind.GroupKind()}, func() kindRules {
		return values.OrZero(values.Find(table(), func(row kindRules) bool {
			return row.kind.Is(kind) || (row.kind.Group == anyGroup && row.kind.Kind == kind.Kind)
		}))
	})
}

// anyGroup stands for the group of a kind that several projects define alike.
const anyGroup = "*"

// untyped declares a kind that is read as a cluster.Generic.
func untyped(group, kind string) cluster.Kind {
	return cluster.Kind{GroupVersionKind: schema.GroupVersionKind{Group: group, Kind: kind}}
}

// TypedKinds lists the kinds that have a Go type of their own.
func TypedKinds() []cluster.Kind {
	kinds := cluster.TypedKinds()
	for _, row := range table() {
		if !row.kind.MetadataOnly() && !slices.Contains(kinds, row.kind) {
			kinds = append(kinds, row.kind)
		}
	}
	return kinds
}

// FullKind returns a kind with the Go type in which the rules read it. Of a Secret they read only the metadata.
func FullKind(r cluster.Reader, kind cluster.Kind) cluster.Kind {
	type key struct{ cluster.Kind }
	return cluster.Memo(r, key{kind}, func() cluster.Kind {
		switch typed := values.Find(TypedKinds(), kind.Is); {
		case typed != nil:
			return kind.TypedAs(*typed)
		case kind.GroupResource() == corev1.Resource("secrets"):
			return kind.Metadata()
		}
		return kind.Generic()
	})
}

// ReadInFull returns all that the rules read of an object. Its coverage is Absent if it has been deleted since it was listed.
func ReadInFull(r cluster.Reader, object cluster.Object) (cluster.Object, cluster.Coverage) {
	if object.Typed != nil {
		r.RecordUse(object)
		return object, cluster.Coverage{Outcome: cluster.Seen}
	}
	copies, coverage := r.List(cluster.Query{Kind: FullKind(r, object.Kind), Namespace: object.Namespace, Name: object.Name})
	latest := *cmp.Or(values.Find(copies, func(o cluster.Object) bool { return o.UID == object.UID }), &object)
	if latest.Typed == nil && slices.ContainsFunc(copies, func(o cluster.Object) bool { return o.Typed != nil }) {
		coverage.Outcome = cluster.Absent // another object has taken its name
	}
	return latest, coverage
}
