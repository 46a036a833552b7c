package diagnosis

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/catalogue"
	"github.com/pastgrace/pastgrace/internal/message"
)

// forcedOut takes the object of a pod that the agent has followed.
func forcedOut(s *scene) {
	s.pod.Presence, s.pod.GoneSince, s.pod.Unfinished, s.pod.Containers = evidence.Gone, at(0), true, nil
}

func quick(s *scene) { s.Thorough = false }

func writing(s *scene) {
	writer := stranger
	writer.StartTicks = 9
	s.survivors.Writers = []evidence.Writer{{Thread: writer, Volume: "claim data", Through: evidence.HoldOpenFile}}
}

func TestLeftoversComeWithTheStepThatRemovesThem(t *testing.T) {
	for name, c := range map[string]struct {
		scene   change
		verdict api.Verdict
		steps   []api.StepID
	}{
		"a mount of a dead server": {
			all(ended, claimOn(nfs), waitsFor(900, "rpc_wait_bit_killable", nfs)), api.Unsafe, []api.StepID{"restore-server", "find-mount-users", "detach-mount"},
		},
		"a busy mount":             {all(ended, memoryVolume, holding("data", "")), api.Leaky, []api.StepID{"end-holder"}},
		"a writer":                 {all(cleanedUp, writing), api.Unsafe, []api.StepID{"end-leftover-process", "list-mounts"}},
		"a writer with its mount":  {all(ended, persistentVolume, writing), api.Unsafe, []api.StepID{"end-leftover-process", "list-mounts"}},
		"a sandbox":                {sandboxStopped, api.Leaky, []api.StepID{"stop-sandbox"}},
		"a mount, with no kubelet": {all(ended, memoryVolume, kubeletStopped(-9)), api.Leaky, []api.StepID{"start-kubelet", "find-mount-users", "detach-mount"}},
		"before the terminal phase": {
			all(networkDown, claimOn(nfs), waitsFor(900, "rpc_wait_bit_killable", nfs)), api.Unsafe, []api.StepID{"restore-server"},
		},
	} {
		f := Diagnose(checked(c.scene, forcedOut)).Findings[0]
		var steps []api.StepID
		for _, step := range f.NextSteps {
			steps = append(steps, step.ID)
			if _, known := catalogue.Lookup(f.Reason).Rebuild(step, nil); !known {
				t.Errorf("%s: the plugin would drop the step %s", name, step.ID)
			}
		}
		if f.Reason != api.ResourcesOutlivePod || f.ForceDelete != c.verdict || !slices.Equal(steps[:len(c.steps)], c.steps) {
			t.Errorf("%s: got %s with %v\n%s", name, f.Reason, steps, message.Format(f))
		}
	}
}

func TestLeftoversAreReportedUntilTheyAreSeenToHaveGone(t *testing.T) {
	timeline := all(ended, forcedOut,
		between(0, 50, memoryVolume), from(40, cgroupRemoved), between(0, 70, writing),
		between(60, 65, quick, func(s *scene) { s.survivors = evidence.Survivors{} }),
		between(70, 80, func(s *scene) { s.survivors.Incomplete = "denied" }))
	e := evidence.Evidence{StuckAfter: metav1.Duration{Duration: 30 * time.Second}}
	var states []string
	for second := range 90 {
		e.Earlier, e.Current = e.Current, newScene(second, timeline)
		report := Diagnose(e)
		e.History = report.History
		state := "unclean"
		switch {
		case len(report.Findings) > 0:
			state = "reported"
		case len(report.Cleared) > 0:
			state = "cleared"
		case report.Unsettled[uid]:
			state = "stands"
		case len(report.Unclean) == 0:
			state = "forgotten"
		}
		if len(states) == 0 || !strings.HasPrefix(states[len(states)-1], state) {
			states = append(states, fmt.Sprint(state, "@", second))
		}
	}
	if got, want := strings.Join(states, " "), "unclean@0 reported@30 stands@60 reported@65 stands@70 cleared@80"; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestOnlyAnUnfinishedPodNeedsASearchToBeCleared(t *testing.T) {
	finished := func(s *scene) { s.pod.Unfinished = false }
	if report := Diagnose(checked(cleanedUp, forcedOut, finished, quick)); len(report.Cleared) != 1 || len(report.Overdue) > 0 {
		t.Errorf("a healthy delete: %+v", report)
	}
	if report := Diagnose(checked(cleanedUp, forcedOut, quick)); len(report.Cleared) > 0 || len(report.Overdue) != 1 {
		t.Errorf("a pod that was stuck: %+v", report)
	}
	cutShort := func(s *scene) { s.survivors.Incomplete = "blocked" }
	if report := Diagnose(checked(cleanedUp, forcedOut, cutShort)); len(report.Cleared) > 0 || len(report.Overdue) != 1 {
		t.Errorf("a search that was cut short: %+v", report)
	}
}
