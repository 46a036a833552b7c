//go:build integration

package compat

import (
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	corev1 "k8s.io/api/core/v1"

	"github.com/pastgrace/pastgrace/test/controlplane"
	"github.com/pastgrace/pastgrace/test/simnode"
)

var cluster *simnode.Cluster

func runTests(m *testing.M) error { return simnode.Main(m, controlplane.Options{}, &cluster) }

// messageForm is how released plugins and users' alerts take a condition or an Event apart.
var messageForm = regexp.MustCompile(`^Force delete: unsafe\. .+\. Next: .+ \((on the node|from a workstation)\)(: .+)?$`)

func TestCheckAndDoctor(t *testing.T) {
	t.Parallel()
	node, facts := cluster.NewNode(t), surface{}
	ask := func(situation, command string, flags ...string) {
		got := finish(t, node.Command(command, append(flags, "-o", "json")...))
		facts.add(command, "exits", fmt.Sprint(got.exit), situation)
		if got.stdout != "" {
			facts.addJSON(t, command, got.stdout)
		}
	}
	ask("on a healthy node", "check")
	ask("on a healthy node", "doctor")
	ask("under a wrong name", "check", "--node-name=mistyped")
	pod := node.Run("db").Stick()
	saved := filepath.Join(t.TempDir(), "evidence.json")
	ask("with a stuck pod", "check", "--stuck-after=1ms", "--save", saved, "-n", pod.Namespace, pod.Name)
	facts.add("check saves the kind", decode[struct{ Kind string }](t, read(t, saved)).Kind)
	node.Runtime.Stop()
	ask("with the runtime down", "doctor")
	facts.mustKeep(t, "check-and-doctor")
}

func TestAgentOutputs(t *testing.T) {
	t.Parallel()
	node, facts := cluster.NewNode(t), surface{}
	agent := start(t, func(address string) *exec.Cmd {
		return node.Command("agent", "--stuck-after=2s", "--listen-address", address)
	})
	pod := node.Run("db").Stick()
	simnode.Await(t, "an unsafe verdict in the condition and in an Event", func() bool {
		return messageForm.MatchString(pod.Condition().Message) && len(eventsInForm(pod)) > 0
	})
	condition, event := pod.Condition(), eventsInForm(pod)[0]
	facts.add("condition", string(condition.Type), "is", string(condition.Status), "with the reason", condition.Reason)
	facts.add("event is a", event.Type, "from", event.ReportingController, "with the reason", event.Reason, "and the action", event.Action)
	facts.addMetrics(t, agent.get(t, "/metrics"))
	for _, path := range []string{"/healthz", "/readyz"} {
		agent.get(t, path)
	}

	pod.TearDown()
	simnode.Await(t, "the resolved record", func() bool { return strings.Contains(read(t, agent.log), `"msg":"resolved"`) })
	must(t, agent.cmd.Process.Signal(syscall.SIGTERM))
	_ = agent.cmd.Wait()
	facts.add("agent exits", fmt.Sprint(agent.cmd.ProcessState.ExitCode()), "on SIGTERM")
	facts.addLog(t, read(t, agent.log))
	facts.mustKeep(t, "agent")
}

func TestWatcherOutputs(t *testing.T) {
	t.Parallel()
	node, facts := cluster.NewNode(t), surface{}
	node.Run("db").Stick()
	cluster.Kubectl(t, "delete", "namespace", node.Namespace, "--wait=false")
	watcher := start(t, func(address string) *exec.Cmd {
		return exec.CommandContext(t.Context(), filepath.Join(programs, "pastgrace-watcher"),
			"--kubeconfig", cluster.Kubeconfig, "--listen-address", address, "--stuck-after=0s", "--interval=1s")
	})
	simnode.Await(t, "a finding about the pod", func() bool {
		return regexp.MustCompile(`"finding":{"kind":"Pod"[^}]*"namespace":"` + node.Namespace).MatchString(read(t, watcher.log))
	})
	facts.addMetrics(t, watcher.get(t, "/metrics"))
	// Its series exist only for what is stuck, which the other tests change.
	maps.DeleteFunc(facts, func(fact string, _ bool) bool { return strings.Contains(fact, "has a series with") })
	must(t, watcher.cmd.Process.Signal(syscall.SIGTERM))
	_ = watcher.cmd.Wait()
	facts.add("watcher exits", fmt.Sprint(watcher.cmd.ProcessState.ExitCode()), "on SIGTERM")
	facts.mustKeep(t, "watcher")
}

func eventsInForm(pod *simnode.Pod) (events []corev1.Event) {
	for _, event := range pod.Events() {
		if messageForm.MatchString(event.Message) {
			events = append(events, event)
		}
	}
	return events
}

// running is an agent or a watcher. It is read as raw text, since simnode would decode its log with the product's own types.
type running struct {
	cmd          *exec.Cmd
	address, log string
}

func start(t *testing.T, command func(address string) *exec.Cmd) running {
	port, err := controlplane.FreePort(t.Context())
	must(t, err)
	program := running{address: fmt.Sprintf("127.0.0.1:%d", port), log: filepath.Join(t.TempDir(), "log")}
	log, err := os.Create(program.log)
	must(t, err)
	defer log.Close()
	program.cmd = command(program.address)
	program.cmd.Stderr = log
	must(t, program.cmd.Start())
	return program
}

func (r running) get(t *testing.T, path string) string {
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+r.address+path, http.NoBody)
	must(t, err)
	response, err := http.DefaultClient.Do(request)
	must(t, err)
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != http.StatusOK {
		t.Fatalf("GET %s: %s %v", path, response.Status, err)
	}
	return string(body)
}

func (s surface) addMetrics(t *testing.T, text string) {
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(strings.NewReader(text))
	must(t, err)
	for name, family := range families {
		if !strings.HasPrefix(name, "pastgrace_") {
			continue
		}
		s.add("metric", name, "is a", family.GetType().String())
		for _, series := range family.GetMetric() {
			var fixed []string
			for _, label := range series.GetLabel() {
				s.add("metric", name, "has the label", label.GetName())
				switch label.GetName() {
				case "blocker", "reason", "source", "output":
					fixed = append(fixed, label.GetName()+"="+label.GetValue())
				}
			}
			if len(fixed) > 0 {
				s.add("metric", name, "has a series with", strings.Join(fixed, ","))
			}
		}
	}
}

func (s surface) addLog(t *testing.T, log string) {
	for line := range strings.Lines(log) {
		record := decode[struct {
			Msg, Level    string
			SchemaVersion int
		}](t, line)
		if record.Msg == "finding" || record.Msg == "resolved" {
			s.add("log", record.Msg, "has the level", record.Level, "and schemaVersion", fmt.Sprint(record.SchemaVersion))
			s.addJSON(t, "log "+record.Msg, line)
		}
	}
}
