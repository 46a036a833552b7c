package reporter

import (
	"cmp"
	"errors"
	"slices"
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
		keepSeeing(t.Context(), r, server.add("db"))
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

func refuseInShop(w write) *apierrors.StatusError {
	if w.event.Namespace != "shop" {
		return nil
	}
	terminating := apierrors.NewForbidden(corev1.Resource("events"), "", errors.New("the namespace is being terminated"))
	terminating.ErrStatus.Details.Causes = []metav1.StatusCause{{Type: corev1.NamespaceTerminatingCause}}
	return terminating
}

func TestTerminatingNamespaceSharesAnEventOnTheNode(t *testing.T) {
	inBubble(t, func(t *testing.T, server *fakeAPI, r *Reporter) {
		server.refuse = refuseInShop
		first := server.add("z")
		r.Report(first)
		event := server.want(t, patchPod, createEvent)[1].event
		if event.Namespace != api.NodeEventNamespace || event.Regarding.Kind != "Node" || event.Related.UID != first.UID {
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
			t.Errorf("want the pod that is stuck longest to represent the rest, got %q", note)
		}
	})
}

func TestEventIsNotRenewedWithAPIDThatHasGone(t *testing.T) {
	inBubble(t, func(t *testing.T, server *fakeAPI, r *Reporter) {
		f := server.add("db")
		r.Report(f)
		server.want(t, patchPod, createEvent)

		f.Culprit.PID, f.Summary = 4242, "PID 4242 holds volume data"
		keepSeeing(t.Context(), r, f)
		time.Sleep(api.RefreshEvery + jitter)
		replaced := server.want(t, patchPod, createEvent)
		if !strings.Contains(replaced[0].condition().Message, "4242") || !strings.Contains(replaced[1].event.Note, "4242") {
			t.Errorf("wrote %+v", replaced)
		}
		time.Sleep(api.RefreshEvery + jitter)
		if renewed := server.want(t, patchPod, renewEvent)[1].event.Name; renewed != replaced[1].event.Name {
			t.Errorf("renewed %s, want %s", renewed, replaced[1].event.Name)
		}
	})
}

func TestContainersThatOutliveTheirPodAreAnnouncedAndWithdrawn(t *testing.T) {
	for name, test := range map[string]struct {
		refuse     func(write) *apierrors.StatusError
		namespaces []string
	}{
		"in an active namespace":     {nil, []string{api.NodeEventNamespace, "shop"}},
		"in a terminating namespace": {refuseInShop, []string{api.NodeEventNamespace}},
	} {
		t.Run(name, func(t *testing.T) {
			inBubble(t, func(t *testing.T, server *fakeAPI, r *Reporter) {
				f := withVerdict(server.add("db"), api.Unsafe)
				f.Reason, server.refuse = api.ContainersOutlivePod, test.refuse
				delete(server.pods, f.UID)
				wantEvents := func(eventType, reason string) {
					t.Helper()
					var namespaces []string
					for _, w := range server.want(t, slices.Repeat([]writeKind{createEvent}, len(test.namespaces))...) {
						namespaces = append(namespaces, w.event.Namespace)
						pod := cmp.Or(w.event.Related, &w.event.Regarding)
						if w.event.Type != eventType || w.event.Reason != reason || pod.UID != f.UID || !w.event.EventTime.Time.Equal(time.Now()) {
							t.Errorf("created %+v", w.event)
						}
					}
					if slices.Sort(namespaces); !slices.Equal(namespaces, test.namespaces) {
						t.Errorf("created Events in %q", namespaces)
					}
				}
				r.Publish(Pass{Findings: []api.Finding{f}})
				wantEvents(corev1.EventTypeWarning, string(api.ContainersOutlivePod))
				time.Sleep(5 * time.Second)
				r.Publish(Pass{})
				wantEvents(corev1.EventTypeNormal, api.ContainersStoppedReason)
				time.Sleep(time.Hour)
				server.want(t)
			})
		})
	}
}
