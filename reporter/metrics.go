package reporter

import (
	"net/http"
	"runtime"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/catalogue"
	"github.com/pastgrace/pastgrace/internal/telemetry"
	"github.com/pastgrace/pastgrace/internal/version"
)

// podSeriesLimit caps the number of pods with their own series. Those that have been stuck longest come first.
const podSeriesLimit = 100

type metrics struct {
	node           string
	registry       *prometheus.Registry
	blocked        func() []api.Finding
	outliving      prometheus.Gauge
	teardowns      prometheus.Histogram
	sourceSuccess  *prometheus.GaugeVec
	sourceDuration *prometheus.GaugeVec
	writeFailures  *prometheus.CounterVec
	failing        map[api.Source]bool
}

func newMetrics(node string, blocked func() []api.Finding) *metrics {
	m := &metrics{
		node:     node,
		registry: prometheus.NewRegistry(),
		blocked:  blocked,
		failing:  map[api.Source]bool{},
		outliving: prometheus.NewGauge(prometheus.GaugeOpts{
			Name: "pastgrace_outliving_containers", Help: "Containers that are still running after their pod was removed from the API server.",
		}),
		teardowns: prometheus.NewHistogram(prometheus.HistogramOpts{
			Name: "pastgrace_teardown_duration_seconds", Help: "Time from a pod's first delete to the removal of its object.",
			Buckets: []float64{1, 2.5, 5, 10, 20, 35, 60, 120, 300, 900, 3600, 14400},
		}),
		sourceSuccess: prometheus.NewGaugeVec(prometheus.GaugeOpts{
			Name: "pastgrace_source_success", Help: "Whether the last read of a source of evidence succeeded.",
		}, []string{"source"}),
		sourceDuration: prometheus.NewGaugeVec(prometheus.GaugeOpts{
			Name: "pastgrace_source_duration_seconds", Help: "How long the last read of a source of evidence took.",
		}, []string{"source"}),
		writeFailures: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "pastgrace_write_failures_total", Help: "Writes to the API server that failed.",
		}, []string{"output"}),
	}
	build := prometheus.NewGauge(prometheus.GaugeOpts{
		Name: "pastgrace_build_info", Help: "The agent's build.",
		ConstLabels: prometheus.Labels{"version": version.Version(), "commit": version.Commit(), "goversion": runtime.Version()},
	})
	build.Set(1)
	for _, output := range []outputName{outputCondition, outputEvent, outputReport} {
		m.writeFailures.WithLabelValues(string(output))
	}
	prometheus.WrapRegistererWith(prometheus.Labels{"node": node}, m.registry).
		MustRegister(m.outliving, m.teardowns, m.sourceSuccess, m.sourceDuration, m.writeFailures, build)
	m.registry.MustRegister(m, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return m
}

func (m *metrics) handler() http.Handler {
	// Compression would use a megabyte of memory to save a few kilobytes per scrape.
	return promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{DisableCompression: true, MaxRequestsInFlight: 4})
}

// recordProbe reports whether the source has started or stopped failing.
func (m *metrics) recordProbe(probe evidence.Probe) (changed bool) {
	source, failing := string(probe.Source), probe.Failure != "" && !probe.Absent
	changed, m.failing[probe.Source] = m.failing[probe.Source] != failing, failing
	if probe.Absent {
		m.sourceSuccess.DeleteLabelValues(source)
		m.sourceDuration.DeleteLabelValues(source)
		return false
	}
	success := 1.0
	if failing {
		success = 0
	}
	m.sourceSuccess.WithLabelValues(source).Set(success)
	m.sourceDuration.WithLabelValues(source).Set(probe.Duration.Seconds())
	return changed
}

// Describe implements prometheus.Collector.
func (m *metrics) Describe(descs chan<- *prometheus.Desc) { telemetry.DescribePods(descs) }

// Collect implements prometheus.Collector. Series are made from the findings at
// each scrape, so none can outlive its pod.
func (m *metrics) Collect(out chan<- prometheus.Metric) {
	series, findings := telemetry.Series(out), m.blocked()
	counts := map[api.Reason]int{}
	for i, f := range findings {
		counts[f.Reason]++
		if i < podSeriesLimit {
			series.Pod(m.node, f)
		}
	}
	series.PodsOmitted(m.node, max(0, len(findings)-podSeriesLimit))
	for _, entry := range catalogue.Entries() {
		if !entry.PluginOnly && entry.Blocker != api.BlockerNone {
			series.StuckPods(m.node, entry.Reason, counts[entry.Reason])
		}
	}
}
