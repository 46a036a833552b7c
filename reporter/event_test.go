package reporter

import (
	"errors"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
)

func TestExpiredEventIsCreatedAgain(t *testing.T) {
	inBubble(t, func(t *testing.T, server *fakeAPI, r *Reporter) {
		r.Report(server.add("db"))
		server.want(t, patchPod, createEvent)
		server.with(func() { clear(server.events) })
		time.Sleep(api.RefreshEvery + jitter)
		server.want(t, patchPod, createEvent)
	})
}

func TestFindingThatComesBackHasTheLatestEvent(t *testing.T) {
	inBubble(t, func(t *testing.T, server *fakeAPI, r *Reporter) {
		unsafe := withVerdict(server.add("db"), api.Unsafe)
		r.Report(unsafe)
		name := server.want(t, patchPod, createEvent)[1].event.Name
		r.Report(withVerdict(unsafe, api.Safe))
		time.Sleep(2 * time.Minute)
		server.want(t, patchPod, createEvent)

		r.Report(unsafe)
		if renewed := server.want(t, patchPod, renewEvent)[1].event.Name; renewed != name {
			t.Errorf("renewed %s, want %s", renewed, name)
		}
	})
}

func TestTerminatingNamespaceSharesAnEventOnTheNode(t *testing.T) {
	inBubble(t, func(t *testing.T, server *fakeAPI, r *Reporter) {
		terminating := apierrors.NewForbidden(corev1.Resource("events"), "", errors.New("the namespace is being terminated"))
		terminating.ErrStatus.Details.Causes = []metav1.StatusCause{{Type: corev1.NamespaceTerminatingCause}}
		server.refuse = func(w write) *apierrors.StatusError {
			if w.event.Namespace == "shop" {
				return terminating
			}
			return nil
		}
		first := server.add("z")
		r.Report(first)
		if event := server.want(t, patchPod, createEvent)[1].event; event.Namespace != api.NodeEventNamespace || event.Regarding.Kind != "Node" || event.Related.UID != first.UID {
			t.Errorf("created %+v", event)
		}
		for _, name := range []string{"y", "x"} {
			time.Sleep(time.Second)
			r.Report(server.add(name))
			server.want(t, patchPod)
		}
		r.Report(withVerdict(server.add("other-verdict"), api.Unsafe))
		server.want(t, patchPod, createEvent)

		r.Removed(first.UID, 0, false)
		time.Sleep(2 * rewriteEvery)
		if note := server.want(t, createEvent)[0].event.Note; !strings.Contains(note, "shop/y (and 1 more") {
			t.Errorf("want the pod that is stuck longest to speak for the rest, got %q", note)
		}
	})
}
