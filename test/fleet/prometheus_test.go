//go:build e2e

package fleet

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/prometheus/common/model"

	"github.com/pastgrace/pastgrace/test/controlplane"
	"github.com/pastgrace/pastgrace/test/lab"
	"github.com/pastgrace/pastgrace/test/toolbox"
)

const prometheusConfig = `
global: {scrape_interval: 3s, scrape_timeout: 3s, evaluation_interval: 3s}
rule_files: [rules.yaml]
scrape_configs:
  - job_name: pastgrace
    honor_labels: true
    static_configs: [{targets: [%s]}]
`

// A commander prepares a program to run in the network where the agent can be reached.
type commander func(ctx context.Context, argv ...string) *exec.Cmd

// prometheus is a real server that scrapes the agent and a watcher.
type prometheus struct {
	command  commander
	promtool string
	address  string
}

func startPrometheus(t *testing.T, command commander, rules []byte, targets ...string) *prometheus {
	t.Helper()
	dir := t.TempDir()
	config := filepath.Join(dir, "prometheus.yaml")
	must(t, os.WriteFile(config, fmt.Appendf(nil, prometheusConfig, strings.Join(targets, ", ")), 0o644))
	must(t, os.WriteFile(filepath.Join(dir, "rules.yaml"), rules, 0o644))
	port, err := controlplane.FreePort(t.Context())
	must(t, err)
	p := &prometheus{command: command, promtool: tool(t, toolbox.Promtool), address: fmt.Sprintf("127.0.0.1:%d", port)}

	server := command(t.Context(), tool(t, toolbox.Prometheus),
		"--config.file="+config, "--storage.tsdb.path="+filepath.Join(dir, "data"), "--web.listen-address="+p.address, "--log.level=warn")
	server.Stderr = t.Output()
	must(t, server.Start())
	// The test's context has ended by then, and that stops the server.
	t.Cleanup(func() { _ = server.Wait() })
	return p
}

func (p *prometheus) query(ctx context.Context, expr string) (model.Vector, error) {
	output, err := toolbox.Output(p.command(ctx, p.promtool, "query", "--format=json", "instant", "http://"+p.address, expr))
	if err != nil {
		return nil, err
	}
	var samples model.Vector
	err = json.Unmarshal([]byte(output), &samples)
	return samples, err
}

// An expectation judges the answer to a query.
type expectation func(model.Vector) bool

func nothing(samples model.Vector) bool { return len(samples) == 0 }

// sampleOf expects a sample that has these labels, among others, and a value from low to high.
func sampleOf(labels model.LabelSet, low, high model.SampleValue) expectation {
	return func(samples model.Vector) bool {
		return slices.ContainsFunc(samples, func(sample *model.Sample) bool {
			got := model.LabelSet(sample.Metric)
			return got.Merge(labels).Equal(got) && low <= sample.Value && sample.Value <= high
		})
	}
}

func (p *prometheus) await(t *testing.T, expr string, want expectation) {
	t.Helper()
	must(t, lab.Eventually(t.Context(), patience, func() error {
		samples, err := p.query(t.Context(), expr)
		if err == nil && !want(samples) {
			return fmt.Errorf("unexpected answer to %s:\n%v", expr, samples)
		}
		return err
	}))
}
