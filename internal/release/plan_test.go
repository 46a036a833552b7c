package release

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/cluster/graph"
)

var (
	nothing, something = api.Check{Result: api.Clear}, api.Check{Result: api.Found}
	noEffects          = Effects{Pods: nothing, Data: nothing}
)

func podWith(results map[api.CheckName]api.CheckResult) *Facts {
	facts := &Facts{Node: &graph.Node{}, OnNode: &NodeChecks{Reachable: nothing, Refreshed: nothing}, Effects: noEffects}
	facts.Object = cluster.Object{Kind: cluster.Pods, Namespace: "shop", Name: "db-0", UID: "first"}
	for _, name := range api.CheckNames() {
		result, given := results[name]
		if !given {
			result = api.Clear
		}
		facts.Safety = append(facts.Safety, api.Check{Name: name, Result: result, Detail: "about " + string(name)})
	}
	facts.ForceDelete = facts.Safety.Verdict(false)
	return facts
}

func mustPlan(t *testing.T, facts *Facts, consent Consent) *Plan {
	t.Helper()
	plan, err := NewPlan(facts, consent)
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
		facts, consent := podWith(results), Consent{AllowLeaks: random.IntN(2) == 0, OwnerMayBeAlive: true}
		if rarely() {
			facts.Safety = facts.Safety[1:]
		}
		verdict, proven := facts.Safety.Verdict(false), true
		if rarely() {
			facts.OnNode.Refreshed, proven = api.Check{}, false
		}
		if rarely() {
			facts.OnNode.Reachable, proven = something, false
		}
		if rarely() {
			facts.Object.Finalizers, facts.Finalizer = []evidence.Finalizer{{Name: "f"}}, &FinalizerChecks{Name: "f", NamespacePods: nothing}
			if facts.ForceDelete.Reassures() {
				facts.ForceDelete = api.Ineffective
			}
		}
		want := proven && (verdict == api.Safe || (verdict == api.Leaky && consent.AllowLeaks))
		if plan := mustPlan(t, facts, consent); plan.Allowed != want {
			t.Fatalf("%s, with %+v and %+v: want allowed=%t, got %+v", verdict, facts.OnNode, consent, want, plan.Guards)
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
		checks  FinalizerChecks
		consent Consent
		refused GuardName
	}{
		"owner not found":           {FinalizerChecks{Owner: nothing}, Consent{}, Owner},
		"owner not found, and gone": {FinalizerChecks{Owner: nothing}, gone, ""},
		"owner not found, and yet":  {FinalizerChecks{Owner: nothing}, alive, ""},
		"owner alive, called gone":  {FinalizerChecks{Owner: something}, gone, Owner},
		"owner not sought":          {FinalizerChecks{}, gone, Owner},
		"owner alive, and yet":      {FinalizerChecks{Owner: something}, alive, ""},
		"still protects":            {FinalizerChecks{Protection: &something}, alive, Protection},
		"may still protect":         {FinalizerChecks{Protection: &api.Check{}}, alive, Protection},
		"protects nothing":          {FinalizerChecks{Protection: &nothing}, alive, ""},
		"pods may run":              {FinalizerChecks{NamespacePods: something}, alive, NamespacePods},
	} {
		test.checks.NamespacePods = cmp.Or(test.checks.NamespacePods, nothing)
		facts := &Facts{Node: &graph.Node{}, Finalizer: &test.checks, Effects: noEffects}
		facts.Object.Kind = cluster.Claims
		plan := mustPlan(t, facts, test.consent)
		var refused GuardName
		if i := slices.IndexFunc(plan.Guards, func(g Guard) bool { return g.Result == Refused }); i >= 0 {
			refused = plan.Guards[i].Name
		}
		if refused != test.refused || plan.Allowed != (refused == "") {
			t.Errorf("%s: want %q to refuse, got %+v", name, test.refused, plan)
		}
	}
}

func TestAnUnreachableNodeGetsFencingAndNoForce(t *testing.T) {
	facts := podWith(nil)
	facts.Finding.Node, facts.OnNode.Reachable = "rack-2", something
	plan := mustPlan(t, facts, Consent{AllowLeaks: true, OwnerMayBeAlive: true})
	last := plan.Instead[len(plan.Instead)-1].Command
	if plan.Allowed || plan.Guards[0].Result != Refused || !strings.Contains(last, "out-of-service") {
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
	if err := mustPlan(t, again, consent).Follows(confirmed); err == nil || !strings.Contains(err.Error(), "recreated") {
		t.Errorf("another pod: got %v", err)
	}
	leaky := mustPlan(t, podWith(map[api.CheckName]api.CheckResult{api.CheckNetwork: api.Found}), consent)
	if err := leaky.Follows(confirmed); !leaky.Allowed || err == nil {
		t.Errorf("a leak that was not shown: allowed=%t, %v", leaky.Allowed, err)
	}
	losing := func(claims ...string) *Plan {
		facts := podWith(nil)
		facts.Effects.Data, facts.Effects.DataLost = something, claims
		return mustPlan(t, facts, Consent{AllowDataLoss: true})
	}
	if err := losing("a", "b").Follows(losing("a")); err == nil {
		t.Error("a claim that was not shown may be deleted")
	}
}
