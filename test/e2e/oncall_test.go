//go:build e2e

package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/values"
	"github.com/pastgrace/pastgrace/test/faults"
	"github.com/pastgrace/pastgrace/test/lab"
	"github.com/pastgrace/pastgrace/test/toolbox"
)

// elevenFaults can share a node.
var elevenFaults = []string{
	"busy-volume", "blocked-write", "delete-denied", "finalizer", "hung-shim", "kill-refused", "busy-rootfs", "cni-del-fails", "escaped-writer",
	"endless-poststart", "nfs-server-gone",
}

func (s *suite) breakAll(t *testing.T, names ...string) []*faults.Trial {
	trials := s.prepare(t, values.Map(names, func(name string) faults.Fault {
		fault, err := faults.Named(name)
		must(t, err)
		return fault
	})...)
	for _, trial := range trials {
		must(t, trial.Break(t.Context()))
	}
	return trials
}

func (s *suite) awaitWanted(t *testing.T, trial *faults.Trial) api.Finding {
	return s.awaitAnswer(t, trial, *findWithin, api.Reason(trial.Fault.Want.Reason), api.Verdict(trial.Fault.Want.Verdict))
}

func (s *suite) kubectl(t *testing.T, line string) string {
	command, err := s.lab.Kubectl(context.WithoutCancel(t.Context()), strings.Fields(line)...)
	must(t, err)
	output, err := toolbox.Output(command)
	must(t, err)
	return output
}

func (s *suite) pluginCommand(t *testing.T, line string) *exec.Cmd {
	return s.lab.Command(t.Context(), append([]string{s.plugin}, strings.Fields(line)...)...)
}

// ask runs the plugin, and returns what it prints to both streams.
func (s *suite) ask(t *testing.T, wantExit int, line string) string {
	t.Helper()
	command := s.pluginCommand(t, line)
	output, _ := command.CombinedOutput()
	if command.ProcessState.ExitCode() != wantExit {
		t.Fatalf("%s: exit %d, want %d\n%s", line, command.ProcessState.ExitCode(), wantExit, output)
	}
	return string(output)
}

func (s *suite) findings(t *testing.T, line string) []api.Finding {
	t.Helper()
	var document api.Document
	output, _ := toolbox.Output(s.pluginCommand(t, line+" -o json"))
	if err := json.Unmarshal([]byte(output), &document); err != nil {
		t.Fatalf("%v: %s", err, s.ask(t, exitBlocked, line))
	}
	return document.Findings
}

// TestProbe takes the agent's findings, removes the agent, and wants the same from a probe.
func TestProbe(t *testing.T) {
	ctx := t.Context()
	s := newSuite(ctx, t)
	image, err := s.lab.LoadAgentImage(ctx)
	must(t, err)
	trials := s.breakAll(t, elevenFaults...)
	want := values.Map(trials, func(trial *faults.Trial) api.Finding { return s.awaitWanted(t, trial) })
	must(t, s.lab.SuspendAgent(ctx))
	defer func() { expect(t, s.lab.ResumeAgent(ctx)) }()
	s.kubectl(t, "delete nodereport "+lab.NodeName)
	s.kubectl(t, "cordon "+lab.NodeName)
	defer s.kubectl(t, "uncordon "+lab.NodeName)
	// containerd watches the directory, and would lose sight of one that is moved.
	must(t, s.lab.Run(ctx, "mkdir /etc/cni/off; mv /etc/cni/net.d/* /etc/cni/off"))
	restoreCNI := "[ ! -d /etc/cni/off ] || { cp /etc/cni/off/* /etc/cni/net.d; rm -r /etc/cni/off; }"
	defer func() { expect(t, s.lab.Run(ctx, restoreCNI)) }()
	wantNoProbe := func(when string) {
		if left := s.kubectl(t, "get pods,jobs -A -l app.kubernetes.io/name=pastgrace-probe -o name"); left != "" {
			t.Errorf("left %s: %s", when, left)
		}
	}

	probe, began := " --probe --probe-image "+image, time.Now()
	got := s.findings(t, "--node "+lab.NodeName+probe)
	t.Logf("the probe of %d stuck pods took %s", len(trials), time.Since(began).Round(time.Second))
	for _, w := range want {
		g := values.OrZero(values.Find(got, func(f api.Finding) bool { return f.UID == w.UID }))
		if g.Reason != w.Reason || g.Culprit != w.Culprit || g.ForceDelete != w.ForceDelete || len(g.Safety) == 0 {
			t.Errorf("%s: the probe says %s, %v, %s (%s), and the agent %s, %v, %s", w.Name, g.Reason, g.Culprit, g.ForceDelete, g.Summary, w.Reason, w.Culprit, w.ForceDelete)
		}
	}
	if len(got) != len(want) {
		t.Errorf("the probe has %d findings, want %d: %+v", len(got), len(want), got)
	}
	wantNoProbe("after an answer")
	must(t, s.lab.Run(ctx, restoreCNI))

	one := "pod/" + trials[0].Pod.Name + " -n " + trials[0].Namespace
	t.Log(s.ask(t, exitBlocked, one+probe))
	if output := s.ask(t, 2, one+" --probe --probe-image lab.invalid/absent:1"); !strings.Contains(output, "could not be pulled") {
		t.Errorf("want the image named, got %s", output)
	}
	wantNoProbe("after a failed pull")

	command := s.pluginCommand(t, one+probe)
	must(t, command.Start())
	s.kubectl(t, "-n kube-system wait --for=create pod -l app.kubernetes.io/name=pastgrace-probe")
	must(t, command.Process.Signal(os.Interrupt))
	_ = command.Wait()
	wantNoProbe("after an interrupt")

	// The kubelet's credentials may not list Events.
	checked, err := s.findingsOf(s.lab.SSH(ctx, "systemctl stop kubelet; pastgrace check -o json --node-name "+lab.NodeName), checkOutput, exitBlocked)
	expect(t, s.lab.Run(ctx, "systemctl start kubelet"))
	if expect(t, err); len(checked) < len(trials)/2 {
		t.Errorf("check without --kubeconfig found %d pods", len(checked))
	}
}

// TestWaiting starts from what is paged for: a StatefulSet, its claim, and a pod that needs that claim.
func TestWaiting(t *testing.T) {
	s := newSuite(t.Context(), t)
	trial := s.prepare(t, faults.StatefulSetOnNFS())[0]
	must(t, trial.Break(t.Context()))
	want, name, in := s.awaitWanted(t, trial), trial.Fault.Name, " -n "+trial.Namespace
	waiting := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "replacement"}, Spec: corev1.PodSpec{
		NodeSelector: map[string]string{corev1.LabelHostname: "another"}, Containers: []corev1.Container{{Name: "app", Image: "app"}},
		Volumes: []corev1.Volume{{Name: "data", VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: name}}}},
	}}
	_, err := s.lab.Core.Pods(trial.Namespace).Create(t.Context(), waiting, metav1.CreateOptions{})
	must(t, err)
	defer s.kubectl(t, "delete pod/replacement"+in)
	for _, subject := range []string{"sts/" + name, "pvc/" + name, "pod/replacement"} {
		t.Log(s.ask(t, exitBlocked, subject+in))
		if got := s.findings(t, subject+in); len(got) != 1 || got[0].UID != want.UID || got[0].Culprit != want.Culprit {
			t.Errorf("%s: got %+v", subject, got)
		}
	}
}

func TestNodeCondition(t *testing.T) {
	ctx := t.Context()
	s := newSuite(ctx, t)
	must(t, s.lab.Deploy(ctx, "nodeCondition.enabled=true"))
	condition := func() corev1.NodeCondition {
		node, err := s.lab.Core.Nodes().Get(ctx, lab.NodeName, metav1.GetOptions{})
		must(t, err)
		return values.OrZero(values.Find(node.Status.Conditions, func(c corev1.NodeCondition) bool { return c.Type == api.NodeConditionType }))
	}
	await := func(status corev1.ConditionStatus) corev1.NodeCondition {
		must(t, lab.Eventually(ctx, *findWithin, func() error {
			if got := condition(); got.Status != status {
				return fmt.Errorf("want %s, got %+v", status, got)
			}
			return nil
		}))
		return condition()
	}
	wantStill := func(before corev1.NodeCondition, when string) {
		if now := condition(); !now.LastHeartbeatTime.Equal(&before.LastHeartbeatTime) {
			t.Errorf("the condition was written %s: %+v", when, now)
		}
	}
	unset := await(corev1.ConditionFalse)
	others := s.breakAll(t, "nfs-server-gone", "finalizer", "delete-denied")
	for _, trial := range others {
		s.awaitWanted(t, trial)
	}
	wantStill(unset, "for a server, a finalizer and a policy")
	must(t, faults.Together(ctx, others, (*faults.Trial).Fix))

	shim := s.breakAll(t, "hung-shim")[0]
	set := await(corev1.ConditionTrue)
	t.Logf("%s: %s", set.Reason, set.Message)
	must(t, s.lab.SuspendAgent(ctx))
	must(t, s.lab.ResumeAgent(ctx))
	wait(ctx, 75*time.Second) // longer than a new agent keeps what it has inherited
	wantStill(set, "after a restart")
	applyFix(ctx, t, shim)
	await(corev1.ConditionFalse)
	t.Log(s.ask(t, exitClear, "node/"+lab.NodeName))
}

// On the host, doctor has the kubelet's credentials, which say nothing about the agent's.
func TestDoctorOnTheHost(t *testing.T) {
	l, err := lab.Attach()
	must(t, err)
	must(t, l.Deploy(t.Context()))
	output, err := l.Output(t.Context(), "pastgrace doctor")
	if err != nil || !strings.Contains(output, "permissions were not checked") || strings.Contains(output, "Grant it") {
		t.Errorf("want a healthy report without permissions (%v):\n%s", err, output)
	}
}
