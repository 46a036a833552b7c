package explain

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/catalogue"
	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/text"
	"github.com/pastgrace/pastgrace/internal/values"
)

// Drain asks what holds the drain of some nodes, or what would. Each node is judged as if it alone were drained.
type Drain struct {
	// Names or else Selector chooses the nodes.
	Names    []string
	Selector labels.Selector
	// By is who drains. Empty means whoever is seen to be at it, or else kubectl.
	By Drainer
	// These are kubectl drain's flags of the same names. A Timeout of 0 is none.
	Force, DeleteEmptyDirData, IgnoreDaemonSets bool
	Timeout                                     time.Duration
}

// Forecast is the answer to a Drain.
type Forecast struct {
	SchemaVersion int            `json:"schemaVersion"`
	Clock         cluster.Clock  `json:"judgedAt"`
	Nodes         []NodeForecast `json:"nodes"`
	Looks         []Look         `json:"looks,omitempty"`
	Unseen        []api.Unseen   `json:"unseen,omitempty"`
	// Partial is set when a read failed, so that the lack of obstacles proves nothing.
	Partial bool `json:"partial,omitempty"`
}

// Held reports whether anything holds a drain, or would.
func (f *Forecast) Held() bool {
	return slices.ContainsFunc(f.Nodes, func(node NodeForecast) bool { return len(node.Obstacles) > 0 })
}

// NodeForecast is one node's drain.
type NodeForecast struct {
	Name     string  `json:"name"`
	By       Drainer `json:"by"`
	UnderWay bool    `json:"underWay"`
	// Pods counts those that the drain has to remove.
	Pods int `json:"pods"`
	// SeenByAgent is set when the node's agent has just looked at its kubelet, its runtime and its pods.
	SeenByAgent bool       `json:"seenByAgent"`
	Obstacles   []Obstacle `json:"obstacles"`
	// Risks may slow or hold the drain, or would hold another drainer's.
	Risks []Obstacle `json:"risks,omitempty"`
	// Unseen lists what that agent could not read beneath the running pods.
	Unseen []api.Unseen `json:"unseen,omitempty"`
}

// Obstacle is one thing in a drain's way. The steps take the first of its pods as their example.
type Obstacle struct {
	Reason  ObstacleReason `json:"reason"`
	Summary string         `json:"summary"`
	Culprit api.Culprit    `json:"culprit,omitzero"`
	// Pods are written namespace/name.
	Pods      []string   `json:"pods,omitempty"`
	NextSteps []api.Step `json:"nextSteps,omitempty"`

	// onlyRisk marks what is not known to hold this drain.
	onlyRisk bool
}

// ObstacleReason is one of the constants below or, for a pod that is stuck or would be, the reason of that finding.
type ObstacleReason string

// The obstacles that only a drain has.
const (
	DrainRefusesPod       ObstacleReason = "DrainRefusesPod"
	DisruptionOptedOut    ObstacleReason = "DisruptionOptedOut"
	BudgetsOverlap        ObstacleReason = "BudgetsOverlap"
	BudgetAllowsNone      ObstacleReason = "BudgetAllowsNone"
	BudgetRunsOut         ObstacleReason = "BudgetRunsOut"
	GraceOutlastsDrain    ObstacleReason = "GraceOutlastsDrain"
	WebhookDown           ObstacleReason = "WebhookDown"
	WebhookOnlyOnNode     ObstacleReason = "WebhookOnlyOnNode"
	AdmissionMayRefuse    ObstacleReason = "AdmissionMayRefuse"
	FinalizerWithoutOwner ObstacleReason = "FinalizerWithoutOwner"
	CSIDriverMissing      ObstacleReason = "CSIDriverMissing"
	CSIDriverEvictedFirst ObstacleReason = "CSIDriverEvictedFirst"
	NodeFaulty            ObstacleReason = "NodeFaulty"
	DrainStalled          ObstacleReason = "DrainStalled"
)

// drainRules follow a drain in order: its start, each eviction, the teardown on the node, and the object's removal.
var drainRules = []func(drainCase) []Obstacle{
	drainCase.refusedPods,
	drainCase.optedOut,
	drainCase.budgets,
	drainCase.faultyNode,
	drainCase.stuckPods,
	drainCase.hazards,
	drainCase.longGrace,
	drainCase.csiDrivers,
	drainCase.admission,
	drainCase.ownerlessFinalizers,
}

// fewNodes is the number up to which a request for each costs the API server less than one list of everything.
const fewNodes = 8

// drainCase is one node and its pods.
type drainCase struct {
	*Inquiry
	Drain
	node node
	// underWay is set once the node is cordoned or tainted for removal.
	underWay bool
	// pods holds all on the node, and leaving those that the drain has to remove.
	pods, leaving []*corev1.Pod
	budgetIndex   budgetIndex
	allNodes      []*corev1.Node
}

// nodes returns the Nodes that the question selects, in order.
func (d Drain) nodes(snapshot *cluster.Snapshot) []string {
	var names []string
	for _, node := range snapshot.Objects(cluster.Nodes, "") {
		if slices.Contains(d.Names, node.Name) || (d.Selector != nil && d.Selector.Matches(labels.Set(node.Labels))) {
			names = append(names, node.Name)
		}
	}
	return slices.Compact(names)
}

func drainedPodsQueries(nodes []string) []cluster.Query {
	if len(nodes) > fewNodes {
		return []cluster.Query{{Kind: cluster.Pods}}
	}
	var queries []cluster.Query
	for _, node := range nodes {
		queries = append(queries, podsOn(node))
	}
	return queries
}

func (d Drain) cases(q *Inquiry) []drainCase {
	onNode, budgets := map[string][]*corev1.Pod{}, q.budgets()
	for _, pod := range cluster.List[corev1.Pod](q.Snapshot, cluster.Pods, "") {
		onNode[pod.Spec.NodeName] = append(onNode[pod.Spec.NodeName], pod)
	}
	allNodes := cluster.List[corev1.Node](q.Snapshot, cluster.Nodes, "")
	var cases []drainCase
	for _, name := range d.nodes(q.Snapshot) {
		c := drainCase{Inquiry: q, Drain: d, node: q.node(name), pods: onNode[name], budgetIndex: budgets, allNodes: allNodes}
		if c.node.object == nil {
			continue
		}
		seenBy := drainerAt(c.node.object)
		c.By, c.underWay = cmp.Or(d.By, seenBy, Kubectl), seenBy != ""
		c.leaving = values.Filter(c.pods, c.By.removes)
		cases = append(cases, c)
	}
	return cases
}

// Needs is a cluster.Needs. Beyond a few nodes, its requests do not grow with their number.
func (d Drain) Needs(snapshot *cluster.Snapshot) []cluster.Query {
	q, nodes := newInquiry(snapshot), d.nodes(snapshot)
	if len(nodes) == 0 {
		return []cluster.Query{allNodesQuery}
	}
	queries := slices.Concat(drainedPodsQueries(nodes), webhookQueries, []cluster.Query{
		{Kind: cluster.Budgets}, {Kind: cluster.Namespaces}, q.reportsQuery(), daemonSetsQuery, policiesQuery,
	})
	if len(nodes) > fewNodes && q.Outcome(allNodesQuery) == cluster.Seen {
		queries = append(queries, cluster.Query{Kind: cluster.Leases, Namespace: corev1.NamespaceNodeLease})
	} else {
		for _, node := range nodes {
			queries = append(queries, leaseQuery(node))
		}
	}
	for _, c := range d.cases(q) {
		queries = append(queries, slices.Concat(c.stuckPodNeeds(), c.csiNeeds(), c.admissionNeeds())...)
		// These ask as they go, and are run for that alone.
		c.stuckPods()
		c.stalled()
		c.ownerlessFinalizers()
	}
	return append(queries, q.wanted...)
}

// Concerned lists the nodes that have an agent to ask.
func (d Drain) Concerned(snapshot *cluster.Snapshot) []string {
	q := newInquiry(snapshot)
	return values.Filter(d.nodes(snapshot), func(node string) bool { return q.report(node) != nil })
}

// Forecast fails if it could not read the nodes or their pods.
func (d Drain) Forecast(snapshot *cluster.Snapshot) (*Forecast, error) {
	q := newInquiry(snapshot)
	cases := d.cases(q)
	if err := d.unanswerable(q, cases); err != nil {
		return nil, err
	}
	forecast := &Forecast{SchemaVersion: api.SchemaVersion, Clock: q.Clock, Looks: q.looks()}
	for _, c := range cases {
		forecast.Nodes = append(forecast.Nodes, c.forecast())
	}
	forecast.Unseen = cleanUnseen(slices.Concat(q.gaps(), q.Unread))
	forecast.Partial = len(q.Unread) > 0 || slices.ContainsFunc(q.Asked(), func(query cluster.Query) bool { return q.Outcome(query).Failed() })
	if q.Gap != nil && !forecast.Held() {
		return nil, q.Gap
	}
	return forecast, nil
}

func (d Drain) unanswerable(q *Inquiry, cases []drainCase) error {
	for _, query := range append([]cluster.Query{allNodesQuery}, drainedPodsQueries(d.nodes(q.Snapshot))...) {
		if err := q.Coverage(query).Err; err != nil {
			return fmt.Errorf("cannot list %s: %w", query.Kind.Resource, err)
		}
	}
	for _, name := range d.Names {
		if q.node(name).object == nil {
			return fmt.Errorf("node %q not found", name)
		}
	}
	if len(cases) == 0 {
		return errors.New("no node matches the selector")
	}
	return nil
}

func (c drainCase) forecast() NodeForecast {
	f := NodeForecast{
		Name: text.Clean(c.node.name), By: c.By, UnderWay: c.underWay, Pods: len(c.leaving),
		SeenByAgent: c.Looks.Answered(c.node.name), Obstacles: []Obstacle{}, Unseen: c.hazardGaps(),
	}
	var found []Obstacle
	for _, rule := range drainRules {
		found = append(found, rule(c)...)
	}
	if !slices.ContainsFunc(found, func(o Obstacle) bool { return !o.onlyRisk }) {
		found = append(found, c.stalled()...)
	}
	for _, group := range groupBy(found, func(o Obstacle) string { return o.Summary }) {
		o := group[0]
		o.Summary, o.Pods = text.Clean(o.Summary), nil
		o.Culprit.Name = text.Clean(o.Culprit.Name)
		for _, same := range group {
			o.Pods = append(o.Pods, same.Pods...)
		}
		if o.Pods = slices.Compact(o.Pods); o.onlyRisk {
			f.Risks = append(f.Risks, o)
		} else {
			f.Obstacles = append(f.Obstacles, o)
		}
	}
	return f
}

// obstacle makes one for a pod, or with nil for the node. Those of one summary are merged afterwards.
func (c drainCase) obstacle(pod *corev1.Pod, reason ObstacleReason, summary string, steps ...api.Step) Obstacle {
	o := Obstacle{Reason: reason, Summary: summary, NextSteps: steps}
	if pod != nil {
		o.Pods = []string{text.Clean(pod.Namespace + "/" + pod.Name)}
	}
	return o
}

func (o Obstacle) by(kind api.CulpritKind, name string) Obstacle {
	o.Culprit = api.Culprit{Kind: kind, Name: name}
	return o
}

func (o Obstacle) riskIf(onlyRisk bool) Obstacle {
	o.onlyRisk = onlyRisk
	return o
}

// params names the node and, unless it is nil, a pod.
func (c drainCase) params(pod *corev1.Pod) api.StepParams {
	params := api.StepParams{catalogue.Node: c.node.name}
	if pod != nil {
		params[catalogue.Namespace], params[catalogue.Pod], params[catalogue.UID] = pod.Namespace, pod.Name, string(pod.UID)
	}
	return params
}

func (c drainCase) stepWith(template catalogue.Template, pod *corev1.Pod, name api.StepParam, value string) api.Step {
	params := c.params(pod)
	params[name] = value
	return template.Step(params)
}
