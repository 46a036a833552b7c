package watcher

import (
	"cmp"
	"fmt"
	"iter"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/cluster/fleet"
	"github.com/pastgrace/pastgrace/internal/cluster/graph"
	"github.com/pastgrace/pastgrace/internal/cluster/reports"
	"github.com/pastgrace/pastgrace/internal/triage"
	"github.com/pastgrace/pastgrace/internal/values"
)

// status is what no agent can report.
type status struct {
	Clock cluster.Clock
	// Stuck holds the objects of every kind but pods, and the pods that no agent reports on.
	Stuck []*api.Finding
	// Resolutions says what has become of each earlier finding that is not among them.
	Resolutions map[types.UID]api.Outcome
	// Nodes counts those on which an agent could run, and WithoutAgent lists those of them that have no working one.
	Nodes        int
	WithoutAgent []nodeWithoutAgent
	Drains       []triage.StalledDrain
	Unseen       []api.Unseen
	// Unreadable lists what should be readable and is not. A kind that the watcher may not list is among them only while
	// it has findings, since most kinds are forbidden to it on purpose.
	Unreadable []api.Unseen
}

type nodeWithoutAgent struct {
	Name    string
	Reason  fleet.Reason
	Summary string
}

// statusSince fails where a lack would read as good news: without the pods, the namespaces, the nodes or the agents.
func statusSince(r cluster.Reader, last status) (*status, error) {
	sweep := cluster.SweepOf(r, "", cluster.Terminating)
	agents, gaps, err := fleet.Survey(r, labels.Everything())
	essential := values.Filter(sweep.Gaps, func(g cluster.Gap) bool { return g.Query.Kind.Is(cluster.Pods) || g.Query.Kind.Is(cluster.Namespaces) })
	if gap := values.Find(append(essential, gaps...), func(g cluster.Gap) bool { return !g.Complete() }); gap != nil {
		err = fmt.Errorf("cannot list %s: %w", gap.Query.Kind.Resource, gap.Err)
	}
	if err = cmp.Or(sweep.Coverage.Err, err); err != nil {
		return nil, err
	}
	// One list serves the pods of every namespace.
	reports.OutlivedPods(r, "", "")
	s := &status{Clock: r.Clock(), Resolutions: map[types.UID]api.Outcome{}, Unseen: sweep.Unseen()}
	s.findStuck(r, sweep, last.Stuck)
	var complete bool
	if s.Drains, complete = triage.StalledDrains(r); !complete {
		s.Drains = last.Drains
	}
	for _, agent := range values.Filter(agents, runsLinux) {
		s.Nodes++
		if outage := agent.Outage(); isMissing(outage) {
			s.WithoutAgent = append(s.WithoutAgent, nodeWithoutAgent{agent.Node.Name, outage.Reason, outage.Summary})
		}
	}
	s.Unreadable = cluster.OnePerSource(slices.Concat(s.Unreadable,
		values.Map(values.Filter(r.Gaps(), cluster.Gap.Errored), cluster.Gap.Unseen), values.Map(sweep.Failing, (*cluster.APIGroup).Unseen)))
	return s, nil
}

func runsLinux(agent fleet.Agent) bool {
	return cmp.Or(values.OrZero(agent.Node.Object).Labels[corev1.LabelOSStable], string(corev1.Linux)) == string(corev1.Linux)
}

// isMissing is false for an agent in a dry run, which still has its metrics and its log.
func isMissing(outage *fleet.Fault) bool {
	return outage != nil && outage.Reason != fleet.AgentInDryRun
}

// batchSize bounds the objects in one graph, which takes twice the memory of its findings.
const batchSize = 500

// follow yields the node of each object.
func follow(r cluster.Reader, objects []cluster.Object) iter.Seq[*graph.Node] {
	return func(yield func(*graph.Node) bool) {
		for batch := range slices.Chunk(objects, batchSize) {
			for _, n := range graph.Of(r.WithOwnMemos()).Follow(batch...) {
				if !yield(n) {
					return
				}
			}
		}
	}
}

func (s *status) findStuck(r cluster.Reader, sweep *cluster.Sweep, last []*api.Finding) {
	stuck, others := sets.New[types.UID](), map[types.UID]api.Outcome{}
	for n := range follow(r, sweep.Objects) {
		switch {
		case !n.Blocked():
			others[n.UID] = api.OutcomeResumed
		case n.Object.IsPod() && (n.Origin == api.OriginAgent || agentReportsOn(r, n.Node)):
			others[n.UID] = api.OutcomeHandedOver
		default:
			s.Stuck = append(s.Stuck, new(n.Finding))
			stuck.Insert(n.UID)
		}
	}
	for _, f := range values.Filter(last, func(f *api.Finding) bool { return !stuck.Has(f.UID) }) {
		switch gap := whyUnreadable(r, sweep, f); {
		case gap != nil:
			s.Stuck, s.Unreadable = append(s.Stuck, f), append(s.Unreadable, *gap)
		case others[f.UID] == "" && f.Kind == api.KindPod && reports.NodeOf(r, f.Node).Unreachable():
			s.Resolutions[f.UID] = api.OutcomeForced // no kubelet can have finished it
		default:
			s.Resolutions[f.UID] = cmp.Or(others[f.UID], api.OutcomeDeleted)
		}
	}
}

// agentReportsOn reports whether a node's pods are left to its agent. The API alone would call a pod stuck that the
// agent knows to be waiting its turn.
func agentReportsOn(r cluster.Reader, name string) bool {
	node := reports.NodeOf(r, name)
	return name != "" && !node.Unreachable() && !isMissing(fleet.AgentOn(r, node).Outage())
}

// whyUnreadable says why the absence of a finding's object proves nothing, and is nil if it does. It ignores the
// version, since the preferred one changes when a CRD gains another.
func whyUnreadable(r cluster.Reader, sweep *cluster.Sweep, f *api.Finding) *api.Unseen {
	kind := schema.FromAPIVersionAndKind(f.APIVersion, string(f.Kind)).GroupKind()
	query := cluster.Query{Kind: cluster.Definitions}
	if resource, offered := sweep.Lookup(kind); offered {
		query = cluster.Query{Kind: resource.Kind, By: cluster.Terminating}
	} else if group := sweep.FailureOf(kind.Group); group != nil {
		return new(group.Unseen())
	}
	objects, coverage := r.List(query)
	if coverage.Err != nil {
		return new(cluster.Gap{Query: query, Coverage: coverage}.Unseen())
	}
	for _, definition := range cluster.AllAs[cluster.Definition](objects) {
		if definition.Spec.Group == kind.Group && definition.Spec.Names.Kind == kind.Kind {
			return &api.Unseen{Source: api.Source(definition.Name), Why: "its CRD exists, but serves no version"}
		}
	}
	return nil
}
