package diagnosis

import (
	"strings"
	"testing"
	"time"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/evidence"
)

func TestFindingsFitThePlatform(t *testing.T) {
	supervised := func(s *scene) {
		s.Layout.KubeletUnit, s.Units.Kubelet.Name, s.Daemons.Kubelet = "rke2-agent.service", "rke2-agent.service", nil
	}
	keepsExiting := func(s *scene) {
		s.Journal.KubeletExit = evidence.Message{At: s.Time.Add(-2 * time.Second), Topic: evidence.TopicExit, Error: "command failed: no swap"}
		s.Journal.KubeletExitBefore = s.Time.Add(-8 * time.Second)
	}
	crun := evidence.Thread{PID: 5000, TID: 5000, Command: "crun", State: evidence.StateSleeping, Started: at(6), StartTicks: 77}
	for name, c := range map[string]struct {
		scene  change
		reason api.Reason
		// want is in the summary or in a step, and unwanted in neither.
		want, unwanted string
	}{
		"a supervisor respawns the kubelet": {all(unacknowledged, leaseLapsed, supervised, keepsExiting),
			api.KubeletCrashLooping, "no swap", "systemctl start"},
		"a supervisor has given up": {all(unacknowledged, leaseLapsed, supervised),
			api.KubeletDown, "systemctl restart rke2-agent.service", "systemctl start"},
		"the kubelet logs to a file": {all(cleanedUp, func(s *scene) { s.Layout.KubeletLog = "/var/log/k.log" }),
			api.KubeletNotActing, "/var/log/k.log", "journalctl"},
		"a k3s server": {all(cleanedUp, func(s *scene) { s.Layout.KubeletUnit = "k3s.service" }),
			api.KubeletNotActing, "control plane", "Restart the kubelet;"},
		"CRI-O logs a refused kill, and the kubelet announces each retry": {
			all(onCRIO, logs(evidence.TopicKilling, "", ""), logs(evidence.TopicStopContainer, "", "crun: permission denied")),
			api.RuntimeKillRefused, "permission denied", "shim"},
		"CRI-O's own call to crun hangs": {all(onCRIO, func(s *scene) { s.helpers.Kills = []evidence.Thread{crun} }),
			api.RuntimeKillRefused, "kill -KILL 5000", "shim"},
		"conmon is stopped": {all(onCRIO, func(s *scene) { s.helpers.Shims[0].State = evidence.StateStopped }),
			api.Undetermined, "no cause was found", "kill -"},
		"CRI-O's sandbox stays ready after the network": {
			all(onCRIO, containersStopped, logs(evidence.TopicStopSandbox, "", "unmount shm: device or resource busy")),
			api.Undetermined, "sandbox: unmount shm", "CNI"},
		"CRI-O has given the network up": {
			all(onCRIO, containersStopped, logs(evidence.TopicStopSandbox, "", "network teardown failed for pod sandbox x: no route")),
			api.Undetermined, "no cause was found", "retries by itself"},
	} {
		t.Run(name, func(t *testing.T) {
			e := evidence.Evidence{Node: "worker-1", Earlier: newScene(119, c.scene), Current: newScene(120, c.scene)}
			e.StuckAfter.Duration = 30 * time.Second
			f := Diagnose(e).Findings[0]
			said := f.Summary
			for _, step := range f.NextSteps {
				said += "\n" + step.String()
			}
			if f.Reason != c.reason || !strings.Contains(said, c.want) || strings.Contains(said, c.unwanted) {
				t.Errorf("want %s with %q and without %q, got %s:\n%s", c.reason, c.want, c.unwanted, f.Reason, said)
			}
		})
	}
}
