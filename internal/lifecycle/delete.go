// Package lifecycle holds the logic on API objects that the agent and the plugin share, so that they cannot disagree.
package lifecycle

import (
	"fmt"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/text"
)

// KillingReason is the reason of the Event that the kubelet's killContainer records.
const KillingReason = "Killing"

// AnnouncesStop reports whether an Event says that the kubelet is stopping a container permanently. killContainer records
// the same reason with another message when it restarts a container after a failed probe or a spec change.
func AnnouncesStop(reason, message string) bool {
	return reason == KillingReason && strings.HasPrefix(message, "Stopping container")
}

// SinceDelete reports whether something happened after a delete was requested. Both times are truncated to seconds, and
// their clocks can differ by another second.
func SinceDelete(at, requested time.Time) bool {
	const slack = 3 * time.Second
	return at.After(requested.Add(-slack))
}

// Delete is the state of a pod's deletion in the API.
type Delete struct {
	Requested                      time.Time
	Generation, ObservedGeneration int64
	// StopAnnounced is the time of the latest Event that AnnouncesStop.
	StopAnnounced time.Time
}

// Acknowledged reports whether the kubelet is known to have seen the delete. The first delete increments the generation,
// which kubelets report back since Kubernetes 1.34. Older kubelets only record the Event.
func (d Delete) Acknowledged() bool {
	generationObserved := d.ObservedGeneration > 0 && d.ObservedGeneration >= d.Generation
	return generationObserved || (!d.StopAnnounced.IsZero() && SinceDelete(d.StopAnnounced, d.Requested))
}

// AnyWriteRemoves reports whether an update of a terminating object, even of its status, would remove it. It mirrors
// ShouldDeleteDuringUpdate in the API server's generic registry.
func AnyWriteRemoves(object *metav1.ObjectMeta) bool {
	return ptr.Deref(object.DeletionGracePeriodSeconds, 0) <= 0 && len(object.Finalizers) == 0
}

// Hold says why the API server keeps a pod.
type Hold struct {
	Reason  api.Reason
	Stage   api.Stage
	Culprit api.Culprit
	Summary string
}

// HoldWithoutGrace explains a pod whose grace period is 0, so that the kubelet has nothing left to do. Store.Delete writes
// the 0 and then removes the object, so a pod with no finalizer is left over from an interrupted delete.
func HoldWithoutGrace(finalizers []evidence.Finalizer) Hold {
	if len(finalizers) == 0 {
		return Hold{
			Reason: api.APIServerDeleteIncomplete, Stage: api.StageFinalizers, Culprit: APIServer,
			Summary: "The pod has a grace period of 0 and no finalizer, but the API server has not removed it",
		}
	}
	names := text.List(finalizers, func(f evidence.Finalizer) string { return f.Name })
	format := "Finalizers %s block the pod's deletion; the first is waiting for %s"
	if len(finalizers) == 1 {
		format = "Finalizer %s blocks the pod's deletion, and is waiting for %s"
	}
	return Hold{
		Reason: api.APIServerFinalizerPending, Stage: api.StageFinalizers, Culprit: api.Culprit{Kind: api.CulpritFinalizer, Name: names},
		Summary: fmt.Sprintf(format, names, FinalizerOwner(finalizers[0])),
	}
}
