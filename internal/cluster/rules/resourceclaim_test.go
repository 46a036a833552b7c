package rules_test

import (
	"fmt"
	"testing"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/cluster/cause"
	"github.com/pastgrace/pastgrace/internal/cluster/rules"
	"github.com/pastgrace/pastgrace/internal/triage"
	"github.com/pastgrace/pastgrace/internal/values"
	. "github.com/pastgrace/pastgrace/test/scene"
)

func TestResourceClaims(t *testing.T) {
	const manifest = `{"apiVersion": "resource.k8s.io/v1", "kind": "ResourceClaim", "status": {"reservedFor": [%s]}, "metadata": {"namespace": "ns",
		"name": "gpu", "deletionTimestamp": "2026-05-04T11:00:00Z", "finalizers": ["resource.kubernetes.io/delete-protection"]}}`
	const forPod = `{"resource": "pods", "name": "p", "uid": "uid-p"}`
	kind := *values.Find(rules.TypedKinds(), func(k cluster.Kind) bool { return k.Kind == "ResourceClaim" })
	for name, test := range map[string]struct {
		reservedFor string
		scene       Change
		culprit     api.Culprit
		protection  api.CheckResult
	}{
		"a running pod":    {forPod, Together(Pod("p"), NotDeleted), api.Culprit{Kind: api.CulpritPod, Name: "p"}, api.Found},
		"a stuck pod":      {forPod, Together(Pod("p"), Unreachable), api.Culprit{Kind: api.CulpritNode, Name: "node"}, api.Found},
		"another consumer": {`{"resource": "jobs", "name": "j"}`, Together(), api.Culprit{Kind: api.CulpritObject, Name: "jobs/j"}, api.Found},
		"nothing":          {"", Together(), cause.Finalizer("resource.kubernetes.io/delete-protection"), api.Clear},
	} {
		claim, err := cluster.Decode(kind, fmt.Appendf(nil, manifest, test.reservedFor))
		if err != nil {
			t.Fatal(err)
		}
		s := New(test.scene, Offered(cluster.Resource{Kind: kind, Namespaced: true}))
		protection := checksOf(t, s, kind, claim.Typed).Protection.Result
		culprit := s.Answer(t, triage.Scope{Subjects: triage.OneObject, Type: "resourceclaim", Namespace: "ns", Name: "gpu"}).Nodes[0].Culprit
		if culprit != test.culprit || protection != test.protection {
			t.Errorf("%s: got culprit %+v and protection %q", name, culprit, protection)
		}
	}
}
