// Package lifecycle holds what the agent and the plugin both decide from API objects, so that they cannot disagree.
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

// AnnouncesStop reports whether an Event says that the kubelet stops a container for good. killContainer records the
// same reason when a probe has failed or the spec has changed, with a message of its own, and then starts it again.
func AnnouncesStop(reason, message string) bool {
	return reason == KillingReason && strings.HasPrefix(message, "Stopping container")
}

// SinceDelete reports whether something happened after a delete was requested. Each of the two times is cut to whole
// seconds, and they come from clocks that are known to agree only within another.
func SinceDelete(at, requested time.Time) bool {
	const slack = 3 * time.Second
	return at.After(requested.Add(-slack))
}

// Delete is what the API shows of a pod's delete.
type Delete struct {
	Requested                      time.Time
	Generation, ObservedGeneration int64
	// StopAnnounced is the time of the latest Event that AnnouncesStop.
	StopAnnounced time.Time
}

// Acknowledged reports whether the kubelet is known to have taken the delete up. The first delete raises the
// generation, which kubelets report back from 1.34 on. Older ones leave only the Event.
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

// HoldWithoutGrace explains a pod whose grace period is 0, so that the kubelet has no part left in its removal.
// Store.Delete writes the 0 and then removes the object, so one with no finalizer is left from a delete that was cut short.
func HoldWithoutGrace(finalizers []evidence.Finalizer) Hold {
	if len(finalizers) == 0 {
		return Hold{
			Reason: api.APIServerDeleteIncomplete, Stage: api.StageFinalizers, Culprit: APIServer,
			Summary: "The pod has no grace left and no finalizer, yet the API server still stores it",
		}
	}
	names := text.List(finalizers, func(f evidence.Finalizer) string { return f.Name })
	format := "Finalizers %s hold the pod; the first waits for %s"
	if len(finalizers) == 1 {
		format = "Finalizer %s holds the pod, and waits for %s"
	}
	return Hold{
		Reason: api.APIServerFinalizerPending, Stage: api.StageFinalizers, Culprit: api.Culprit{Kind: api.CulpritFinalizer, Name: names},
		Summary: fmt.Sprintf(format, names, FinalizerOwner(finalizers[0])),
	}
}
