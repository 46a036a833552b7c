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

// takeDepartures passes on the pods whose object has gone. A stuck pod that had ended may have been freed or forced
// out, which only the node can tell, so its record waits for the next look.
func (l *loop) takeDepartures() {
	for _, departure := range l.pods.TakeDepartures() {
		pod, stuck := departure.Pod, l.outputs.Blocked(departure.UID)
		pod.GoneSince, pod.Unfinished = departure.At, departure.Forced || stuck
		l.collector.Departed(pod)
		if stuck && !departure.Forced && pod.StaticUID == "" {
			l.unjudged = append(l.unjudged, departure)
		} else {
			l.outputs.Removed(departure.UID, departure.Took, departure.Forced)
		}
	}
}

// judgeDepartures closes the records that the pass has decided, and those that no pass could decide in time.
func (l *loop) judgeDepartures(report diagnosis.Report) {
	const longestWait = time.Minute
	l.collector.Cleared(report.Cleared...)
	l.unjudged = slices.DeleteFunc(l.unjudged, func(departure kube.Departure) bool {
		unclean := slices.Contains(report.Unclean, departure.UID)
		decided := unclean || slices.Contains(report.Cleared, departure.UID) || time.Since(departure.At) > longestWait
		if decided {
			l.outputs.Removed(departure.UID, departure.Took, unclean)
		}
		return decided
	})
}

// inherit goes on looking for what an earlier agent has reported as left behind. Nothing else still names such a pod.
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
