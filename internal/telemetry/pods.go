package telemetry

import (
	"cmp"
	"regexp"
	"slices"

	"github.com/prometheus/client_golang/prometheus"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/catalogue"
)

func podDesc(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc(name, help, append([]string{"node", "namespace", "pod", "uid"}, labels...), nil)
}

var (
	stuckPods = prometheus.NewDesc("pastgrace_stuck_pods",
		"Pods on this node whose deletion is blocked.", []string{"node", "blocker", "reason"}, nil)
	podsOmitted = prometheus.NewDesc("pastgrace_pod_series_omitted",
		"Stuck pods that have no per-pod series because the limit was reached.", []string{"node"}, nil)

	podInfo   = podDesc("pastgrace_pod_stuck_info", "Exists while a pod is stuck, with its finding.", "blocker", "reason", "force_delete")
	podSince  = podDesc("pastgrace_pod_stuck_since_timestamp_seconds", "The time from which a pod counts as stuck.")
	podDetail = podDesc("pastgrace_pod_stuck_detail_info", "Exists while a pod is stuck, with its workload and its root cause.",
		"workload_kind", "workload", "reason", "force_delete", "culprit_kind", "culprit")
	podWriters = podDesc("pastgrace_pod_volume_at_risk_info", "Exists while a stuck pod's persistent volume may have two writers.",
		"workload_kind", "workload")
)

// DescribePods sends the descriptions of all the pod metrics.
func DescribePods(descs chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{stuckPods, podsOmitted, podInfo, podSince, podDetail, podWriters} {
		descs <- desc
	}
}

// Series collects the series of one scrape.
type Series chan<- prometheus.Metric

// Gauge adds a gauge.
func (s Series) Gauge(desc *prometheus.Desc, value float64, labels ...string) {
	s <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, labels...)
}

// Flag adds a gauge that is 1 or 0.
func (s Series) Flag(desc *prometheus.Desc, set bool) {
	value := 0.0
	if set {
		value = 1
	}
	s.Gauge(desc, value)
}

// StuckPods counts a node's pods that have one reason.
func (s Series) StuckPods(node string, reason api.Reason, count int) {
	s.Gauge(stuckPods, float64(count), node, string(catalogue.Lookup(reason).Blocker), string(reason))
}

// PodsOmitted counts the pods for which Pod was not called.
func (s Series) PodsOmitted(node string, count int) { s.Gauge(podsOmitted, float64(count), node) }

// Pod adds a stuck pod's own series.
func (s Series) Pod(node string, f api.Finding) {
	gauge := func(desc *prometheus.Desc, value float64, labels ...string) {
		s.Gauge(desc, value, append([]string{node, f.Namespace, f.Name, string(f.UID)}, labels...)...)
	}
	workload := WorkloadOf(f)
	kind, name := Label(string(workload.Kind)), Label(workload.Name)
	gauge(podInfo, 1, string(f.Blocker), string(f.Reason), string(f.ForceDelete))
	gauge(podSince, float64(f.Since.Unix()))
	gauge(podDetail, 1, kind, name, string(f.Reason), string(f.ForceDelete), Label(string(f.Culprit.Kind)), Label(f.Culprit.Name))
	if volumeAtRisk(f) {
		gauge(podWriters, 1, kind, name)
	}
}

// WorkloadOf counts a pod without a controller as its own workload.
func WorkloadOf(f api.Finding) api.Workload {
	return cmp.Or(f.Workload, api.Workload{Kind: api.KindPod, Name: f.Name})
}

// volumeAtRisk is true if an unexpected process can write to the volume, or if the pod's object is gone, so that a
// replacement can start, while this node can still write.
func volumeAtRisk(f api.Finding) bool {
	found := func(name api.CheckName) bool {
		return slices.ContainsFunc(f.Safety, func(c api.Check) bool { return c.Name == name && c.Result == api.Found })
	}
	canWrite := found(api.CheckPersistentMounts) || (len(f.Claims) > 0 && found(api.CheckProcesses))
	return found(api.CheckWriters) || (catalogue.Lookup(f.Reason).ObjectGone && canWrite)
}

var invalidLabelChars = regexp.MustCompile(`[^\w.:/@~+-]+`)

// Label replaces the characters that a name cannot have, because label values end up in alerts, queries and links.
func Label(name string) string {
	const maxLength = 253
	name = invalidLabelChars.ReplaceAllString(name, "_")
	return name[:min(len(name), maxLength)]
}
