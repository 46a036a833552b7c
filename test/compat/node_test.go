//go:build integration

package compat

import (
	"fmt"
	"io"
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
	agent := startAgent(t, node)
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

func eventsInForm(pod *simnode.Pod) (events []corev1.Event) {
	for _, event := range pod.Events() {
		if messageForm.MatchString(event.Message) {
			events = append(events, event)
		}
	}
	return events
}

// runningAgent is read as raw text, since simnode would decode its log with the product's own types.
type runningAgent struct {
	cmd          *exec.Cmd
	address, log string
}

func startAgent(t *testing.T, node *simnode.Node) runningAgent {
	port, err := controlplane.FreePort(t.Context())
	must(t, err)
	agent := runningAgent{address: fmt.Sprintf("127.0.0.1:%d", port), log: filepath.Join(t.TempDir(), "agent.log")}
	log, err := os.Create(agent.log)
	must(t, err)
	defer log.Close()
	agent.cmd = node.Command("agent", "--stuck-after=2s", "--listen-address", agent.address)
	agent.cmd.Stderr = log
	must(t, agent.cmd.Start())
	return agent
}

func (a runningAgent) get(t *testing.T, path string) string {
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+a.address+path, http.NoBody)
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
