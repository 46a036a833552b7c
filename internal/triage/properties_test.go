package triage_test

import (
	"errors"
	"flag"
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"k8s.io/apimachinery/pkg/util/sets"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/catalogue"
	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/cluster/drain"
	"github.com/pastgrace/pastgrace/internal/cluster/dump"
	"github.com/pastgrace/pastgrace/internal/cluster/graph"
	"github.com/pastgrace/pastgrace/internal/cluster/rules"
	"github.com/pastgrace/pastgrace/internal/forecast"
	"github.com/pastgrace/pastgrace/internal/release"
	"github.com/pastgrace/pastgrace/internal/triage"
	"github.com/pastgrace/pastgrace/internal/values"
	. "github.com/pastgrace/pastgrace/test/scene"
)

// forEachCluster runs a test over the sample dumps, served as if they were live, and over generated clusters.
func forEachCluster(t *testing.T, seeds uint64, test func(*testing.T, *Server)) {
	samples, _ := filepath.Glob("../../cmd/kubectl-pastgrace/testdata/*.yaml")
	if len(samples) == 0 {
		t.Fatal("no sample dumps")
	}
	for _, path := range append(samples, filepath.SplitList(*moreDumps)...) {
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			snapshot, err := dump.Dump{Paths: []string{path}, Kinds: rules.TypedKinds(), Now: time.Now(), Progress: func(string) {}}.Read(cluster.DefaultStuckAfter)
			if err != nil {
				t.Fatal(err)
			}
			// A dump decodes the pods that are not being deleted only once they are asked for.
			if _, err := cluster.Ask(t.Context(), snapshot, func(r cluster.Reader) ([]cluster.Object, error) {
				pods, _ := r.List(cluster.Query{Kind: cluster.Pods})
				return pods, nil
			}); err != nil {
				t.Fatal(err)
			}
			test(t, ServerOf(snapshot))
		})
	}
	if testing.Short() {
		seeds /= 6
	}
	for seed := range seeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			test(t, Generate(seed).Server())
		})
	}
}

var (
	moreDumps    = flag.String("dumps", "", "more dumps for the property tests, separated like a PATH")
	failureSeeds = flag.Uint64("seeds", 6, "the number of generated clusters in which each query is made to fail")
)

// command is one of the plugin's questions.
type command struct {
	name string
	run  func(cluster.Reader) (result, error)
}

type result struct {
	findings []api.Finding
	// passes is set when the command would exit 0.
	passes bool
}

// commandsFor lists every command that shows one of a cluster's terminating objects.
func commandsFor(t *testing.T, server *Server) []command {
	all, err := cluster.Ask(t.Context(), server.Open(), triage.Scope{Subjects: triage.AllKinds, Progressing: true}.Answer)
	if err != nil {
		t.Fatal(err)
	}
	commands := []command{
		explain("all", triage.Scope{Subjects: triage.AllKinds}), explain("overview", triage.Scope{}), explain("namespace", triage.Scope{Subjects: triage.Namespaces}),
	}
	nodes, namespaces := sets.New[string](), sets.New[string]()
	for _, n := range all.Nodes {
		nodes.Insert(n.Node)
		namespaces.Insert(n.Namespace)
		scope := triage.Scope{Subjects: triage.OneObject, Type: n.Object.Kind.GroupResource().String(), Namespace: n.Namespace, Name: n.Name}
		commands = append(commands, explain(n.Object.Located(), scope))
		if n.Object.IsPod() {
			commands = append(commands, releaseOf(n.Object, release.Question{Scope: scope}))
		}
		for _, finalizer := range n.Object.AllFinalizers() {
			commands = append(commands, releaseOf(n.Object, release.Question{Scope: scope, Finalizer: finalizer.Name}))
		}
	}
	for _, namespace := range sets.List(namespaces.Delete("")) {
		commands = append(commands, explain("-n "+namespace, triage.Scope{Namespace: namespace}),
			explain("all -n "+namespace, triage.Scope{Subjects: triage.AllKinds, Namespace: namespace}), forecastOf(namespace))
	}
	for _, node := range sets.List(nodes.Delete("")) {
		commands = append(commands, explain("node "+node, triage.Scope{Node: node}), drainOf(node))
	}
	return commands
}

func explain(name string, scope triage.Scope) command {
	return command{name, func(r cluster.Reader) (result, error) {
		answer, err := scope.Answer(r)
		if err != nil {
			return result{}, err
		}
		findings := values.Map(graph.WithBeneath(answer.Nodes), func(n *graph.Node) api.Finding { return n.Finding })
		return result{findings, !answer.Blocked() && !answer.Partial}, nil
	}}
}

// releaseOf has the user's word that an owner which was not found is gone, since without it no finalizer is ever released.
func releaseOf(object cluster.Object, question release.Question) command {
	return command{"release " + object.Located() + " " + question.Finalizer, func(r cluster.Reader) (result, error) {
		facts, err := question.Answer(r)
		if err != nil {
			return result{}, err
		}
		plan, err := release.NewPlan(facts, release.Consent{OwnerIsGone: true})
		if err != nil {
			return result{}, err
		}
		return result{[]api.Finding{plan.Finding}, plan.Allowed}, nil
	}}
}

func forecastOf(namespace string) command {
	question := forecast.Question{Subjects: []triage.Scope{{Subjects: triage.OneObject, Type: "namespaces", Name: namespace}}}
	return command{"forecast ns/" + namespace, func(r cluster.Reader) (result, error) {
		answer, err := question.Answer(r)
		if err != nil {
			return result{}, err
		}
		return result{passes: len(answer.Hangs) == 0 && !answer.Partial}, nil
	}}
}

// drainOf turns each obstacle that is a stuck pod back into a finding about its example.
func drainOf(node string) command {
	question := triage.Drains{Names: []string{node}, Options: drain.Options{Force: true, IgnoreDaemonSets: true}}
	return command{"drain " + node, func(r cluster.Reader) (result, error) {
		answer, err := question.Answer(r)
		if err != nil {
			return result{}, err
		}
		outcome := result{passes: !answer.Nodes[0].Blocked() && !answer.Partial}
		for _, o := range answer.Nodes[0].Obstacles {
			if last := len(o.NextSteps) - 1; last >= 0 && o.NextSteps[last].ID == catalogue.ExplainPod.ID && o.Objects[0].Deleting() {
				pod := o.Objects[0]
				outcome.findings = append(outcome.findings, api.Finding{
					Kind: api.KindPod, Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID,
					Reason: api.Reason(o.Reason), Culprit: o.Culprit, NextSteps: o.NextSteps[:last],
				})
			}
		}
		return outcome, nil
	}}
}

func refOf(f api.Finding) cluster.Ref {
	return cluster.Ref{Kind: string(f.Kind), Namespace: f.Namespace, Name: f.Name, UID: f.UID}
}

func TestEveryCommandGivesAnObjectTheSameAnswer(t *testing.T) {
	type gist struct {
		Reason    api.Reason
		Culprit   api.Culprit
		FirstStep []api.Step
	}
	forEachCluster(t, 100, func(t *testing.T, server *Server) {
		first, compared := map[cluster.Ref]gist{}, 0
		for _, c := range commandsFor(t, server) {
			answer, _ := cluster.Ask(t.Context(), server.Open(), c.run)
			for _, f := range answer.findings {
				got := gist{f.Reason, f.Culprit, values.First(f.NextSteps, 1)}
				if want, shown := first[refOf(f)]; !shown {
					first[refOf(f)] = got
				} else if compared++; !cmp.Equal(want, got, cmpopts.EquateEmpty()) {
					t.Errorf("%s %s (-earlier +%s):\n%s", f.Kind, f.Name, c.name, cmp.Diff(want, got))
				}
			}
		}
		if compared < len(first) {
			t.Errorf("only %d comparisons of %d objects", compared, len(first))
		}
	})
}

func TestAFailedQueryNeverClearsAnything(t *testing.T) {
	forEachCluster(t, *failureSeeds, func(t *testing.T, server *Server) {
		for _, c := range commandsFor(t, server) {
			var queries []cluster.Query
			server.Fail = func(request cluster.Request) (cluster.Coverage, bool) {
				queries = append(queries, request.Query)
				return cluster.Coverage{}, false
			}
			healthy, _ := cluster.Ask(t.Context(), server.Open(), c.run)
			for _, query := range queries {
				for _, outcome := range []cluster.Outcome{cluster.Forbidden, cluster.Unlistable, cluster.Failed} {
					server.Fail = func(request cluster.Request) (cluster.Coverage, bool) {
						return cluster.Coverage{Outcome: outcome, Err: errors.New("injected")}, request.Query == query
					}
					degraded, _ := cluster.Ask(t.Context(), server.Open(), c.run)
					if cleared := whatWasCleared(healthy, degraded); cleared != "" {
						t.Errorf("%s, with outcome %d for %s %s/%s: %s", c.name, outcome, query.Kind.Resource, query.Namespace, query.Name, cleared)
					}
				}
			}
		}
	})
}

func whatWasCleared(healthy, degraded result) string {
	if degraded.passes && !healthy.passes {
		return "it exits 0"
	}
	for _, f := range degraded.findings {
		before := values.Find(healthy.findings, func(other api.Finding) bool { return refOf(other) == refOf(f) })
		if before != nil && f.ForceDelete.Reassures() && !before.ForceDelete.Reassures() {
			return fmt.Sprintf("pod %s went from %s to %s", f.Name, before.ForceDelete, f.ForceDelete)
		}
	}
	return ""
}
