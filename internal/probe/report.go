package probe

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/node/diagnosis"
	"github.com/pastgrace/pastgrace/internal/node/kube"
	"github.com/pastgrace/pastgrace/internal/values"
)

// reportOf diagnoses a probe's evidence, after it has corrected what the probe had to presume of the API.
func reportOf(seen evidence.Evidence, lease *evidence.Lease, pods *kube.Pods) *cluster.Report {
	departed := sets.New(values.Map(pods.TakeDepartures(), func(d kube.Departure) string { return string(d.UID) })...)
	for _, sample := range []*evidence.Sample{&seen.Earlier, &seen.Current} {
		// A pod that was created after the briefing, as the probe itself was, looked like one whose object is gone.
		sample.Pods = slices.DeleteFunc(sample.Pods, func(pod evidence.Pod) bool {
			return pod.Presence == evidence.Gone && (pods.Get(pod.UID) != nil || departed.Has(string(pod.UID)))
		})
		if sample.API == nil {
			continue
		}
		sample.API.Lease = lease
		// Only the plugin's watch has seen what the kubelet finished meanwhile, and its clock is not the node's.
		if !pods.LastFinished().IsZero() {
			sample.API.LastFinished = sample.Time
		}
	}
	result := diagnosis.Diagnose(seen)
	return &cluster.Report{ObjectMeta: metav1.ObjectMeta{Name: seen.Node}, Status: api.NodeReportStatus{
		ObservedAt: seen.Current.Time.Add(values.OrZero(seen.Current.API).Skew), NodeProblem: result.NodeProblem,
		Findings: result.Findings, Stuck: len(values.Filter(result.Findings, api.Finding.Blocked)),
	}}
}
