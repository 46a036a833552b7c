package collect

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/pastgrace/pastgrace/evidence"
)

func TestADepartedPodKeepsTheFactsOfItsObject(t *testing.T) {
	bare := evidence.Pod{UID: "db", Unfinished: true}
	whole := evidence.Pod{UID: "db", Unfinished: true, Phase: corev1.PodRunning, VolumeClaims: []string{"data"}}
	for _, order := range [][]evidence.Pod{{bare, whole}, {whole, bare}} {
		var c Collector
		c.Departed(order[0])
		c.Departed(order[1])
		if got := c.state.departed["db"]; len(got.VolumeClaims) != 1 {
			t.Errorf("got %+v", got)
		}
	}
}

func TestASandboxIsRememberedForAsLongAsItsPod(t *testing.T) {
	pods := []evidence.Pod{{UID: "db"}}
	var s State
	for _, listed := range [][]evidence.Sandbox{{{ID: "first"}}, {{ID: "first"}, {ID: "second"}}, nil} {
		s.Runtime = &evidence.Runtime{Pods: map[types.UID]evidence.RuntimePod{"db": {Sandboxes: listed}}}
		s.sandboxes = s.sandboxesSoFar(pods)
	}
	if len(s.sandboxes["db"]) != 2 || len(s.sandboxesSoFar(nil)) > 0 {
		t.Errorf("got %+v", s.sandboxes)
	}
}
