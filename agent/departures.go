package agent

import (
	"slices"
	"time"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/catalogue"
	"github.com/pastgrace/pastgrace/internal/node/diagnosis"
	"github.com/pastgrace/pastgrace/internal/node/kube"
	"github.com/pastgrace/pastgrace/internal/values"
)

// takeDepartures handles the pods whose object is gone. A stuck pod in a terminal phase may have been unblocked or force
// deleted. Only a scan of the node can tell which, so its log record waits for the next one.
func (l *loop) takeDepartures() {
	for _, departure := range l.pods.TakeDepartures() {
		pod, stuck := departure.Pod, l.outputs.Blocked(departure.UID)
		pod.GoneSince, pod.Unfinished = departure.At, departure.Forced || stuck
		l.collector.Departed(pod)
		if stuck && !departure.Forced && pod.StaticUID == "" {
			l.unclassified = append(l.unclassified, departure)
		} else {
			l.outputs.Removed(departure.UID, departure.Took, departure.Forced)
		}
	}
}

// classifyDepartures resolves the departures that the pass has classified, and those that have waited too long.
func (l *loop) classifyDepartures(report diagnosis.Report) {
	const maxWait = time.Minute
	l.collector.Cleared(report.Cleared...)
	l.unclassified = slices.DeleteFunc(l.unclassified, func(departure kube.Departure) bool {
		unclean := slices.Contains(report.Unclean, departure.UID)
		decided := unclean || slices.Contains(report.Cleared, departure.UID) || time.Since(departure.At) > maxWait
		if decided {
			l.outputs.Removed(departure.UID, departure.Took, unclean)
		}
		return decided
	})
	if len(l.unclassified) == 0 {
		l.unclassified = nil // frees the array, which a mass deletion makes large
	}
}

// inherit keeps tracking the leftovers that a previous agent reported. There is no other record of their pods.
func (l *loop) inherit(findings []api.Finding) {
	for _, f := range values.Filter(findings, func(f api.Finding) bool { return catalogue.Lookup(f.Reason).ObjectGone }) {
		pod := evidence.Pod{
			Namespace: f.Namespace, Name: f.Name, UID: f.UID, Workload: f.Workload, VolumeClaims: f.Claims, GoneSince: f.Since, Unfinished: true,
		}
		for _, claim := range f.Claims {
			pod.PersistentVolumes = append(pod.PersistentVolumes, evidence.PersistentVolume{Claim: claim})
		}
		l.collector.Departed(pod)
	}
}
