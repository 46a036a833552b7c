package compat

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"
)

const (
	replay     = "pastgrace replay "
	replayV1   = replay + firstFormat + "/"
	plugin     = "kubectl-pastgrace -f testdata/dump.yaml "
	withReport = "kubectl-pastgrace -f " + savedReport + " "
)

func TestExitCodes(t *testing.T) {
	facts := surface{}
	for _, line := range []string{
		"pastgrace version", "pastgrace --version", "pastgrace nonsense",
		"pastgrace agent", "pastgrace agent --nonsense", "pastgrace check --stuck-after=0s", "pastgrace doctor -o xml",
		"pastgrace replay", "pastgrace replay testdata/absent", "pastgrace replay testdata/dump.yaml",
		replayV1 + "long-prestop.json", replayV1 + "long-prestop.json --all", replayV1 + "node-cut-off.json",
		replayV1 + "hung-shim.json", replayV1 + "hung-shim.json -o table", replayV1 + "hung-shim.json -o wide",
		"kubectl-pastgrace version", "kubectl-pastgrace --nonsense", "kubectl-pastgrace -f testdata/absent",
		plugin + "-A", plugin + "-n mail -o wide", plugin + "-l app=cache", plugin + "--node rack-1", plugin + "--node rack-9",
		plugin + "pod export", plugin + "pod pod/export", plugin + "pod render", plugin + "pod cache-0", plugin + "pod relay-9",
		plugin + "namespace", plugin + "namespace queues", plugin + "namespace web", plugin + "namespace mial",
		plugin + "-n web --at 2024-07-09T15:56:10Z --all", plugin + "--at noon",
		plugin + "all -A", plugin + "all -n mail", plugin + "all -n mial", plugin + "-n mail pod/relay-0", plugin + "ns/web", plugin + "topic/absent",
		plugin + "drain rack-1", plugin + "drain rack-2", plugin + "drain rack-9", plugin + "drain", plugin + "-w",
		plugin + "release pod/relay-0 -n mail --apply", withReport + "-A", withReport + "doctor",
		"pastgrace-watcher --version", "pastgrace-watcher --nonsense", "pastgrace-watcher --interval=0s",
	} {
		facts.add(line, "exits", fmt.Sprint(run(t, line).exit))
	}
	facts.mustKeep(t, "exit-codes")
}

func TestDocuments(t *testing.T) {
	lines := []string{plugin + "-A --all", plugin + "--node rack-1", plugin + "namespace", plugin + "pod export", plugin + "all -A", withReport + "-A",
		"kubectl-pastgrace -f testdata/pod.yaml"}
	for _, path := range slices.Concat(recordings(t, firstFormat), recordings(t, secondFormat)) {
		lines = append(lines, replay+path+" --all")
	}
	facts := surface{}
	for _, line := range lines {
		program, _, _ := strings.Cut(line, " ")
		document := run(t, line+" -o json").stdout
		facts.addJSON(t, program+" json", document)
		facts.add(program, "has schemaVersion", fmt.Sprint(decode[report](t, document).SchemaVersion))

		converted, err := yaml.YAMLToJSON([]byte(run(t, line+" -o yaml").stdout))
		must(t, err)
		facts.addJSON(t, program+" yaml", string(converted))
	}
	for command, line := range map[string]string{"drain": plugin + "drain rack-1 rack-2", "doctor": withReport + "doctor"} {
		facts.addJSON(t, "kubectl-pastgrace "+command+" json", run(t, line+" -o json").stdout)
	}
	facts.mustKeep(t, "documents")
}

// report is what a user's script reads of the JSON output. It borrows no type
// from the product, which a rename would carry along.
type report struct {
	SchemaVersion int       `json:"schemaVersion"`
	Findings      []finding `json:"findings"`
}

type finding struct {
	Name    string `json:"name"`
	Blocker string `json:"blocker"`
	Reason  string `json:"reason"`
	Stage   string `json:"stage"`
	Culprit struct {
		Name string `json:"name"`
	} `json:"culprit"`
	ForceDelete verdict `json:"forceDelete"`
}

type verdict string
