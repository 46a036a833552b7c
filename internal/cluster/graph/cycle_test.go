package graph_test

import (
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/cluster/graph"
	"github.com/pastgrace/pastgrace/internal/triage"
	. "github.com/pastgrace/pastgrace/test/scene"
)

func TestEveryMemberOfACycleSaysSo(t *testing.T) {
	member := func(name, owner string) Change {
		return With(Widgets, &cluster.Generic{ObjectMeta: metav1.ObjectMeta{
			Namespace: "ns", Name: name, UID: types.UID(name), DeletionTimestamp: new(Ago(time.Hour)), Finalizers: []string{metav1.FinalizerDeleteDependents},
			OwnerReferences: []metav1.OwnerReference{{
				APIVersion: Widgets.GroupVersion().String(), Kind: Widgets.Kind, Name: owner, UID: types.UID(owner), BlockOwnerDeletion: new(true),
			}},
		}})
	}
	s := New(Offered(cluster.Resource{Kind: Widgets, Namespaced: true}), member("a", "b"), member("b", "c"), member("c", "a"))
	nodes := s.Answer(t, triage.Scope{Subjects: triage.AllKinds}).Nodes
	if roots := graph.RootCauses(nodes); len(roots) != 1 || roots[0].Reason != api.DeletionCycle || len(roots[0].Blocked) != 3 {
		t.Errorf("want one cycle of three, got %+v", roots)
	}
}

func TestAChainHasOneRootCause(t *testing.T) {
	nodes := New(Chain(500)).Answer(t, triage.Scope{Subjects: triage.AllKinds}).Nodes
	if roots := graph.RootCauses(nodes); len(roots) != 1 || roots[0].Of.Name != "w499" || len(roots[0].Blocked) != 500 {
		t.Errorf("want the last widget to block all, got %d root causes", len(roots))
	}
}
