package release

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/cluster/explain"
)

var (
	nothing, something = api.Check{Result: api.Clear}, api.Check{Result: api.Found}
	noEffects          = explain.Effects{Pods: nothing, Data: nothing}
)

func podWith(results map[api.CheckName]api.CheckResult) *explain.Holding {
	h := &explain.Holding{OnNode: &explain.NodeProof{}, Effects: noEffects}
	h.Object = cluster.Object{Kind: cluster.Pods, Namespace: "shop", Name: "db-0", UID: "first"}
	for _, name := range api.CheckNames() {
		result, given := results[name]
		if !given {
			result = api.Clear
		}
		h.Safety = append(h.Safety, api.Check{Name: name, Result: result, Detail: "about " + string(name)})
	}
	h.ForceDelete = h.Safety.Verdict(false)
	return h
}

func mustPlan(t *testing.T, h *explain.Holding, consent Consent) *Plan {
	t.Helper()
	plan, err := NewPlan(h, consent)
	if err != nil {
		t.Fatal(err)
	}
	return plan
}

func TestOnlyAFreshAndCleanPodIsReleased(t *testing.T) {
	random := rand.New(rand.NewPCG(15, 2))
	rarely := func() bool { return random.IntN(6) == 0 }
	allowed := 0
	for range 5000 {
		results := map[api.CheckName]api.CheckResult{}
		for rarely() || random.IntN(3) == 0 {
			results[api.CheckNames()[random.IntN(len(api.CheckNames()))]] = []api.CheckResult{api.Found, api.NotSeen, ""}[random.IntN(3)]
		}
		h, consent := podWith(results), Consent{AllowLeaks: random.IntN(2) == 0, OwnerMayBeAlive: true}
		if rarely() {
			h.Safety = h.Safety[1:]
		}
		verdict, proven := h.Safety.Verdict(false), true
		if rarely() {
			h.OnNode.NotFresh, proven = "no answer", false
		}
		if rarely() {
			h.OnNode.Silence, proven = "silent", false
		}
		if rarely() {
			h.Object.Finalizers, h.Finalizer = []evidence.Finalizer{{Name: "f"}}, &explain.FinalizerProof{Name: "f"}
			if h.ForceDelete.Reassures() {
				h.ForceDelete = api.Ineffective
			}
		}
		want := proven && (verdict == api.Safe || (verdict == api.Leaky && consent.AllowLeaks))
		if plan := mustPlan(t, h, consent); plan.Allowed != want {
			t.Fatalf("%s, with %+v and %+v: want allowed=%t, got %+v", verdict, h.OnNode, consent, want, plan.Guards)
		} else if want {
			allowed++
		}
	}
	if allowed < 500 {
		t.Errorf("only %d plans were allowed, so little was tested", allowed)
	}
}

func TestFinalizerGuards(t *testing.T) {
	gone, alive := Consent{OwnerIsGone: true}, Consent{OwnerMayBeAlive: true}
	for name, test := range map[string]struct {
		proof   explain.FinalizerProof
		consent Consent
		refused GuardName
	}{
		"owner not found":           {explain.FinalizerProof{Owner: nothing}, Consent{}, Owner},
		"owner not found, and gone": {explain.FinalizerProof{Owner: nothing}, gone, ""},
		"owner not found, and yet":  {explain.FinalizerProof{Owner: nothing}, alive, ""},
		"owner alive, called gone":  {explain.FinalizerProof{Owner: something}, gone, Owner},
		"owner not sought":          {explain.FinalizerProof{}, gone, Owner},
		"owner alive, and yet":      {explain.FinalizerProof{Owner: something}, alive, ""},
		"still protects":            {explain.FinalizerProof{Protection: &something}, alive, Protection},
		"may still protect":         {explain.FinalizerProof{Protection: &api.Check{}}, alive, Protection},
		"protects nothing":          {explain.FinalizerProof{Protection: &nothing}, alive, ""},
		"pods may run":              {explain.FinalizerProof{PodsMayRun: true}, alive, NamespacePods},
	} {
		h := &explain.Holding{Finalizer: &test.proof, Effects: noEffects}
		h.Object.Kind = cluster.Claims
		plan := mustPlan(t, h, test.consent)
		var refused GuardName
		if i := slices.IndexFunc(plan.Guards, func(g Guard) bool { return g.Result == Refused }); i >= 0 {
			refused = plan.Guards[i].Name
		}
		if refused != test.refused || plan.Allowed != (refused == "") {
			t.Errorf("%s: want %q to refuse, got %+v", name, test.refused, plan)
		}
	}
}

func TestASilentNodeGetsFencingAndNoForce(t *testing.T) {
	h := podWith(nil)
	h.Node, h.OnNode.Silence = "rack-2", "Node rack-2 is silent"
	plan := mustPlan(t, h, Consent{AllowLeaks: true, OwnerMayBeAlive: true})
	last := plan.Instead[len(plan.Instead)-1].Command
	if plan.Allowed || !strings.Contains(plan.Guards[0].Detail, "fenced") || !strings.Contains(last, "out-of-service") {
		t.Errorf("got %+v", plan)
	}
}

func TestConsentCoversOnlyWhatWasShown(t *testing.T) {
	consent := Consent{AllowLeaks: true}
	confirmed, again := mustPlan(t, podWith(nil), consent), podWith(nil)
	if err := mustPlan(t, again, consent).Follows(confirmed); err != nil {
		t.Error(err)
	}
	again.Object.UID = "second"
	if err := mustPlan(t, again, consent).Follows(confirmed); err == nil || !strings.Contains(err.Error(), "created anew") {
		t.Errorf("another pod: got %v", err)
	}
	leaky := mustPlan(t, podWith(map[api.CheckName]api.CheckResult{api.CheckNetwork: api.Found}), consent)
	if err := leaky.Follows(confirmed); !leaky.Allowed || err == nil {
		t.Errorf("a leak that was not shown: allowed=%t, %v", leaky.Allowed, err)
	}
	losing := func(claims ...string) *Plan {
		h := podWith(nil)
		h.Effects.Data, h.Effects.DataLost = something, claims
		return mustPlan(t, h, Consent{AllowDataLoss: true})
	}
	if err := losing("a", "b").Follows(losing("a")); err == nil {
		t.Error("a claim that was not shown may be deleted")
	}
}
