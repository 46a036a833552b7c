package reporter

import (
	"errors"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pastgrace/pastgrace/internal/diagnosis"
)

func TestExpiredEventIsCreatedAgain(t *testing.T) {
	inBubble(t, func(t *testing.T, api *fakeAPI, r *Reporter) {
		r.Report(api.add("db"))
		api.want(t, patchPod, createEvent)
		api.with(func() { clear(api.events) })
		time.Sleep(diagnosis.RefreshEvery + jitter)
		api.want(t, patchPod, createEvent)
	})
}

func TestFindingThatComesBackHasTheLatestEvent(t *testing.T) {
	inBubble(t, func(t *testing.T, api *fakeAPI, r *Reporter) {
		unsafe := withVerdict(api.add("db"), diagnosis.Unsafe)
		r.Report(unsafe)
		name := api.want(t, patchPod, createEvent)[1].event.Name
		r.Report(withVerdict(unsafe, diagnosis.Safe))
		time.Sleep(2 * time.Minute)
		api.want(t, patchPod, createEvent)

		r.Report(unsafe)
		if renewed := api.want(t, patchPod, renewEvent)[1].event.Name; renewed != name {
			t.Errorf("renewed %s, want %s", renewed, name)
		}
	})
}

func TestTerminatingNamespaceSharesAnEventOnTheNode(t *testing.T) {
	inBubble(t, func(t *testing.T, api *fakeAPI, r *Reporter) {
		terminating := apierrors.NewForbidden(corev1.Resource("events"), "", errors.New("the namespace is being terminated"))
		terminating.ErrStatus.Details.Causes = []metav1.StatusCause{{Type: corev1.NamespaceTerminatingCause}}
		api.refuse = func(w write) *apierrors.StatusError {
			if w.event.Namespace == "shop" {
				return terminating
			}
			return nil
		}
		first := api.add("z")
		r.Report(first)
		if event := api.want(t, patchPod, createEvent)[1].event; event.Namespace != diagnosis.NodeEventNamespace || event.Regarding.Kind != "Node" || event.Related.UID != first.UID {
			t.Errorf("created %+v", event)
		}
		for _, name := range []string{"y", "x"} {
			time.Sleep(time.Second)
			r.Report(api.add(name))
			api.want(t, patchPod)
		}
		r.Report(withVerdict(api.add("other-verdict"), diagnosis.Unsafe))
		api.want(t, patchPod, createEvent)

		r.Removed(first.UID, 0, false)
		time.Sleep(2 * rewriteEvery)
		if note := api.want(t, createEvent)[0].event.Note; !strings.Contains(note, "shop/y (and 1 more") {
			t.Errorf("want the pod that is stuck longest to speak for the rest, got %q", note)
		}
	})
}
