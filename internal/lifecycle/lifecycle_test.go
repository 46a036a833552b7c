package lifecycle

import (
	"slices"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/evidence"
)

var requested = time.Date(2026, 3, 1, 10, 0, 0, 0, time.UTC)

func TestAcknowledged(t *testing.T) {
	for name, c := range map[string]struct {
		seen Delete
		want bool
	}{
		"the generation was observed":     {Delete{Generation: 2, ObservedGeneration: 2}, true},
		"the generation is behind":        {Delete{Generation: 2, ObservedGeneration: 1}, false},
		"a kubelet that reports none":     {Delete{}, false},
		"a stop after the delete":         {Delete{StopAnnounced: requested.Add(time.Second)}, true},
		"a stop dated by a slower clock":  {Delete{StopAnnounced: requested.Add(-time.Second)}, true},
		"a stop from before it was asked": {Delete{StopAnnounced: requested.Add(-time.Minute)}, false},
	} {
		if c.seen.Requested = requested; c.seen.Acknowledged() != c.want {
			t.Errorf("%s: want %t", name, c.want)
		}
	}
}

func TestAProbesRestartAnnouncesNoStop(t *testing.T) {
	if AnnouncesStop("Killing", "Container app failed liveness probe, will be restarted") || !AnnouncesStop("Killing", "Stopping container app") {
		t.Error("only the second is a stop for good")
	}
}

func TestALeaseLapsesWhenItsThirdRenewalIsDue(t *testing.T) {
	lease := evidence.Lease{Renewed: requested, Seconds: 40}
	if LeaseLapsed(lease, requested.Add(29*time.Second)) || !LeaseLapsed(lease, requested.Add(30*time.Second)) {
		t.Error("want it to lapse at 30 s")
	}
}

func TestRefusers(t *testing.T) {
	policy, webhook := api.Culprit{Kind: api.CulpritPolicy, Name: "p"}, api.Culprit{Kind: api.CulpritWebhook, Name: "w"}
	for message, want := range map[string][]api.Culprit{
		`ValidatingAdmissionPolicy 'p' with binding 'b' denied request`:               {policy},
		`Internal error occurred: failed calling webhook "w": refused`:                {webhook},
		`admission webhook "w" denied the request: see ValidatingAdmissionPolicy 'p'`: {webhook, policy},
		`conversion webhook "w" timed out`:                                            nil,
	} {
		if got := Refusers(message); !slices.Equal(got, want) {
			t.Errorf("%s: got %v", message, got)
		}
	}
}

func TestAFinalizersManagerIsTheOneThatOwnsThatField(t *testing.T) {
	entry := func(manager, fields string) metav1.ManagedFieldsEntry {
		return metav1.ManagedFieldsEntry{Manager: manager, FieldsV1: metav1.NewFieldsV1(fields)}
	}
	got := FinalizersOf(&metav1.ObjectMeta{Finalizers: []string{"a.io/hold", "a.io/other"}, ManagedFields: []metav1.ManagedFieldsEntry{
		entry("broken", `{"f:metadata"`),
		entry("namesake", `{"f:spec":{"f:finalizers":{"v:\"a.io/hold\"":{}}}}`),
		entry("operator", `{"f:metadata": {"f:finalizers": {".": {}, "v:\"a.io/hold\"": {}}}}`),
	}})
	if want := []evidence.Finalizer{{Name: "a.io/hold", Manager: "operator"}, {Name: "a.io/other"}}; !slices.Equal(got, want) {
		t.Errorf("got %v", got)
	}
}
