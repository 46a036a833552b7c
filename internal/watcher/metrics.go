package watcher

import (
	"runtime"
	"slices"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"k8s.io/apimachinery/pkg/util/sets"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/telemetry"
	"github.com/pastgrace/pastgrace/internal/values"
	"github.com/pastgrace/pastgrace/internal/version"
)

// SeriesLimit caps the pods, the other objects and the nodes that get series of their own, each by itself.
const SeriesLimit = 500

func describe(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc("pastgrace_"+name, help, labels, nil)
}

var (
	leaderDesc = describe("watcher_leader", "Whether this replica holds the Lease.")
	staleDesc  = describe("watcher_stale", "Whether this replica's last refresh failed, so that its series are out of date.")
	viewDesc   = describe("watcher_view_timestamp_seconds", "When the cluster was last seen to be as the series say.")
	nodesDesc  = describe("watcher_nodes", "Nodes on which an agent could run.")

	unreadableDesc     = describe("watcher_unreadable_resources", "Resources and API groups that the watcher fails to read.")
	unreadableInfoDesc = describe("watcher_unreadable_info", "Exists while the watcher fails to read a resource or an API group.", "resource")

	withoutAgentDesc = describe("nodes_without_agent", "Nodes that have no working agent.")
	nodeInfoDesc     = describe("node_without_agent_info", "Exists while a node has no working agent.", "node", "reason")

	drainsDesc = describe("stalled_drains", "Nodes whose drain has stalled.")
	drainDesc  = describe("drain_stalled_since_timestamp_seconds", "When a drain that has stalled began, with its first obstacle.",
		"node", "by", "reason", "culprit_kind", "culprit")

	objectsDesc = describe("stuck_objects", "Objects other than pods whose deletion is blocked.", "kind")
	objectDesc  = describe("object_stuck_since_timestamp_seconds", "When a stuck object other than a pod was deleted, with its root cause.",
		// A scraper gives its own namespace to a series that has none, as that of a PersistentVolume would have.
		"kind", "object_namespace", "name", "uid", "reason", "culprit_kind", "culprit")
	objectsOmittedDesc = describe("object_series_omitted", "Stuck objects that have no series of their own, because of the cap.")
)

func newRegistry(v *view) *prometheus.Registry {
	build := prometheus.NewGauge(prometheus.GaugeOpts{
		Name: "pastgrace_watcher_build_info", Help: "The watcher's build.",
		ConstLabels: prometheus.Labels{"version": version.Version(), "commit": version.Commit(), "goversion": runtime.Version()},
	})
	build.Set(1)
	registry := prometheus.NewRegistry()
	registry.MustRegister(v, build, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return registry
}

// Describe implements prometheus.Collector.
func (v *view) Describe(descs chan<- *prometheus.Desc) {
	telemetry.DescribePods(descs)
	for _, desc := range []*prometheus.Desc{
		leaderDesc, staleDesc, viewDesc, nodesDesc, withoutAgentDesc, nodeInfoDesc, objectsDesc, objectDesc, objectsOmittedDesc,
		unreadableDesc, unreadableInfoDesc, drainsDesc, drainDesc,
	} {
		descs <- desc
	}
}

// Collect implements prometheus.Collector. Without a view it has no counts to give, and gives no zeros.
func (v *view) Collect(out chan<- prometheus.Metric) {
	series := telemetry.Series(out)
	last, leader, stale := v.state()
	series.Flag(leaderDesc, leader)
	series.Flag(staleDesc, stale)
	if last == nil {
		return
	}
	series.Gauge(viewDesc, float64(last.Clock.Now.Unix()))
	series.Gauge(nodesDesc, float64(last.Nodes))
	series.Gauge(withoutAgentDesc, float64(len(last.WithoutAgent)))
	for _, node := range values.First(last.WithoutAgent, SeriesLimit) {
		series.Gauge(nodeInfoDesc, 1, node.Name, string(node.Reason))
	}
	series.Gauge(unreadableDesc, float64(len(last.Unreadable)))
	for _, gap := range values.First(last.Unreadable, SeriesLimit) {
		series.Gauge(unreadableInfoDesc, 1, string(gap.Source))
	}
	series.Gauge(drainsDesc, float64(len(last.Drains)))
	for _, d := range values.First(last.Drains, SeriesLimit) {
		culprit := d.Obstacle.Culprit
		series.Gauge(drainDesc, float64(d.Since.Unix()), d.Node, string(d.By), string(d.Obstacle.Reason), telemetry.Label(string(culprit.Kind)), telemetry.Label(culprit.Name))
	}
	isPod := func(f *api.Finding) bool { return f.Kind == api.KindPod && f.APIVersion == "v1" }
	collectPods(series, values.Filter(last.Stuck, isPod))
	collectObjects(series, slices.DeleteFunc(slices.Clone(last.Stuck), isPod))
}

func collectPods(series telemetry.Series, pods []*api.Finding) {
	type group struct {
		node   string
		reason api.Reason
	}
	counts := map[group]int{}
	for _, f := range pods {
		g := group{f.Node, f.Reason}
		if counts[g] == 0 && len(counts) >= SeriesLimit {
			g.node = "" // the sum stays right
		}
		counts[g]++
	}
	for g, count := range counts {
		series.StuckPods(g.node, g.reason, count)
	}
	type workload struct {
		namespace string
		api.Workload
	}
	shown := spread(pods, func(f *api.Finding) workload { return workload{f.Namespace, telemetry.WorkloadOf(*f)} })
	for _, f := range shown {
		series.Pod(f.Node, *f)
	}
	series.PodsOmitted("", len(pods)-len(shown))
}

func collectObjects(series telemetry.Series, objects []*api.Finding) {
	// A namespace counts as in itself, so that its alert goes to its owners.
	namespaceOf := func(f *api.Finding) string {
		if f.Kind == api.KindNamespace {
			return f.Name
		}
		return f.Namespace
	}
	counts := map[api.Kind]int{api.KindNamespace: 0}
	for _, f := range objects {
		counts[f.Kind]++
	}
	for kind, count := range counts {
		series.Gauge(objectsDesc, float64(count), string(kind))
	}
	shown := spread(objects, func(f *api.Finding) [2]string { return [2]string{string(f.Kind), namespaceOf(f)} })
	for _, f := range shown {
		series.Gauge(objectDesc, float64(f.Since.Unix()), string(f.Kind), namespaceOf(f), telemetry.Label(f.Name), string(f.UID),
			string(f.Reason), telemetry.Label(string(f.Culprit.Kind)), telemetry.Label(f.Culprit.Name))
	}
	series.Gauge(objectsOmittedDesc, float64(len(objects)-len(shown)))
}

// spread chooses findings up to the limit, the first of each group before any second, so that one crowd hides no other alert.
func spread[Group comparable](findings []*api.Finding, groupOf func(*api.Finding) Group) []*api.Finding {
	var first, further []*api.Finding
	met := sets.New[Group]()
	for _, f := range findings {
		if group := groupOf(f); met.Has(group) {
			further = append(further, f)
		} else {
			first = append(first, f)
			met.Insert(group)
		}
	}
	return values.First(append(first, further...), SeriesLimit)
}
