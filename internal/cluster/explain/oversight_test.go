package explain

import (
	"errors"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/cluster"
)

func TestTheOverseerLeavesToAnAgentWhatItReports(t *testing.T) {
	for name, c := range map[string]struct {
		changes []change
		stuck   int
		fate    Fate
	}{
		"a silent node":                   {[]change{silent}, 1, Gone},
		"the same, with a word from it":   {[]change{silent, reports(api.KubeletDown, checks(api.CheckProcesses))}, 0, WithItsAgent},
		"an agent that has yet to report": {[]change{reportOf("node")}, 0, WithItsAgent},
		"no agent at all":                 {nil, 1, Gone},
		"within its grace":                {[]change{silent, overdueBy(-time.Minute)}, 0, Moving},
		"gone, from a silent node":        {[]change{silent, notDeleted}, 0, GoneFromSilentNode},
	} {
		s := newScene(append([]change{pod("p")}, c.changes...)...)
		overseer := Overseer{Last: []api.Finding{{Kind: api.KindPod, UID: s.pod.UID, Node: "node"}}}
		s.add(cluster.Discovery, &cluster.APIGroup{
			ObjectMeta: metav1.ObjectMeta{Name: "v1"}, Resources: []cluster.Resource{{Kind: cluster.Pods, Namespaced: true}},
		})
		got, err := overseer.Oversee(s.snapshot(cluster.Scope{View: cluster.AllView}, overseer.Needs))
		if err != nil || len(got.Stuck) != c.stuck || got.Fates[s.pod.UID] != c.fate {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
}

func TestAnObjectOfAFailingAPIGroupIsNotTakenForGone(t *testing.T) {
	for failure, stuck := range map[error]int{nil: 0, errors.New("the backend is down"): 1} {
		s := newScene()
		s.add(cluster.Discovery, &cluster.APIGroup{ObjectMeta: metav1.ObjectMeta{Name: "mq.acme.io/v1"}, Err: failure})
		overseer := Overseer{Last: []api.Finding{{APIVersion: "mq.acme.io/v1", Kind: "Queue", UID: "orders"}}}
		got, err := overseer.Oversee(s.snapshot(cluster.Scope{View: cluster.AllView}, overseer.Needs))
		if err != nil || len(got.Stuck) != stuck || len(got.Fates) != 1-stuck {
			t.Errorf("discovery says %v: got %+v, %v", failure, got, err)
		}
	}
}
