package simnode

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/prometheus/procfs"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/test/controlplane"
)

// Agent is a running pastgrace agent.
type Agent struct {
	Address string

	node    *Node
	cmd     *exec.Cmd
	logPath string
	// records holds the first parsed bytes of the log, by message.
	records map[string][]Record
	parsed  int
}

// Record is a line of the agent's log.
type Record struct {
	Time            time.Time
	Level, Msg      string
	Finding         api.Finding
	Outcome         string
	DurationSeconds float64
	Source          api.Source
	Error           string
	// These describe a pass.
	Pods, Overdue int
	Thorough      bool
}

// Command prepares a pastgrace command that looks at the node. Later flags override earlier ones.
func (n *Node) Command(name string, flags ...string) *exec.Cmd {
	return n.cluster.Command(n.tb, slices.Concat([]string{name, "--node-name", n.Name, "--kubeconfig", n.Kubeconfig, "--host-root", n.Host.Root}, flags)...)
}

// StartAgent returns once the agent has made its first pass. When the test ends,
// it checks that the agent has leaked nothing and stops cleanly, which one that
// has had a data race does not.
func (n *Node) StartAgent(flags ...string) *Agent {
	n.tb.Helper()
	port, err := controlplane.FreePort(n.tb.Context())
	Must(n.tb, err)
	a := &Agent{Address: fmt.Sprintf("127.0.0.1:%d", port), node: n, logPath: filepath.Join(n.tb.TempDir(), "agent.log"), records: map[string][]Record{}}
	log, err := os.Create(a.logPath)
	Must(n.tb, err)
	a.cmd = n.Command("agent", append([]string{"--listen-address", a.Address, "-v", "1"}, flags...)...)
	a.cmd.Stdout, a.cmd.Stderr = log, log
	Must(n.tb, a.cmd.Start())
	Must(n.tb, log.Close())
	n.tb.Cleanup(a.finish)
	a.awaitPass(1)
	return a
}

// Kill ends the agent without warning.
func (a *Agent) Kill() {
	Must(a.node.tb, a.cmd.Process.Kill())
	_ = a.cmd.Wait()
}

func (a *Agent) finish() {
	tb := a.node.tb
	if a.cmd.ProcessState == nil {
		_ = a.cmd.Process.Signal(syscall.SIGTERM)
		if err := a.cmd.Wait(); err != nil {
			tb.Errorf("the agent did not stop cleanly: %v", err)
		}
	}
	log := a.log()
	for _, forbidden := range []string{"DATA RACE", Secret, a.node.Token} {
		if bytes.Contains(log, []byte(forbidden)) {
			tb.Errorf("the agent's log holds %q", forbidden)
		}
	}
	if tb.Failed() {
		const tail = 12 << 10
		tb.Logf("the agent's log ends:\n%s", log[max(0, len(log)-tail):])
	}
}

func (a *Agent) log() []byte {
	log, err := os.ReadFile(a.logPath)
	Must(a.node.tb, err)
	return log
}

// Records returns the log's records with a message. Anything else in the log, such as a panic, fails the test.
func (a *Agent) Records(msg string) []Record {
	for line := range bytes.Lines(a.log()[a.parsed:]) {
		if !bytes.HasSuffix(line, []byte("\n")) {
			break // still being written
		}
		var record Record
		if err := json.Unmarshal(line, &record); err != nil {
			a.node.tb.Fatalf("the agent logged %q: %v", line, err)
		}
		a.records[record.Msg], a.parsed = append(a.records[record.Msg], record), a.parsed+len(line)
	}
	return slices.Clone(a.records[msg])
}

// AwaitPasses waits for more passes, which come only while a pod terminates.
func (a *Agent) AwaitPasses(count int) {
	a.node.tb.Helper()
	a.awaitPass(len(a.Records("pass")) + count)
}

func (a *Agent) awaitPass(number int) {
	a.node.tb.Helper()
	Await(a.node.tb, fmt.Sprintf("the agent's pass %d", number), func() bool { return len(a.Records("pass")) >= number })
}

// Get fetches a page that must be there.
func (a *Agent) Get(path string) string {
	tb := a.node.tb
	tb.Helper()
	request, err := http.NewRequestWithContext(tb.Context(), http.MethodGet, "http://"+a.Address+path, http.NoBody)
	Must(tb, err)
	request.Close = true // so that no connection is counted among the agent's files
	response, err := http.DefaultClient.Do(request)
	Must(tb, err)
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != http.StatusOK {
		tb.Fatalf("GET %s: %s %s %v", path, response.Status, body, err)
	}
	return string(body)
}

// Metric sums the series of a name that have all the labels, each given as key="value".
func (a *Agent) Metric(name string, labels ...string) float64 {
	a.node.tb.Helper()
	sum := 0.0
	for line := range strings.Lines(a.Get("/metrics")) {
		series, text, _ := strings.Cut(strings.TrimSpace(line), " ")
		found, _, _ := strings.Cut(series, "{")
		if found == name && !slices.ContainsFunc(labels, func(label string) bool { return !strings.Contains(series, label) }) {
			value, err := strconv.ParseFloat(text, 64)
			Must(a.node.tb, err)
			sum += value
		}
	}
	return sum
}

// Process is the agent's entry in this machine's /proc.
func (a *Agent) Process() procfs.Proc {
	process, err := procfs.NewProc(a.cmd.Process.Pid)
	Must(a.node.tb, err)
	return process
}
