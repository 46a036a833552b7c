//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/pastgrace/pastgrace/test/faults"
	"github.com/pastgrace/pastgrace/test/toolbox"
)

func (s *suite) record(trial *faults.Trial, evidence string) error {
	return writeFile(filepath.Join(s.root, "test", "recordings", trial.Fault.Name+".json"), evidence+"\n")
}

// keepForReplay saves what is needed to fix a rule after the lab has stopped.
func (s *suite) keepForReplay(ctx context.Context, t *testing.T, evidence string, trials ...*faults.Trial) {
	cache, err := toolbox.CacheDir()
	must(t, err)
	agentLog, err := s.lab.AgentLog(ctx)
	expect(t, err)
	journal, err := s.lab.Output(ctx, "journalctl --unit kubelet --unit containerd --since -10min --lines 5000")
	expect(t, err)
	for _, trial := range trials {
		var written strings.Builder
		for _, said := range s.witness.everythingAbout(trial) {
			fmt.Fprintln(&written, said.at.Format(time.TimeOnly), said)
		}
		dir := filepath.Join(cache, "failures", trial.Fault.Name)
		files := map[string]string{"evidence.json": evidence, "agent.log": agentLog, "journal.log": journal, "written.log": written.String()}
		for name, content := range files {
			expect(t, writeFile(filepath.Join(dir, name), content))
		}
		t.Logf("logs are in %s; to diagnose again: go run ./cmd/pastgrace replay %s", dir, filepath.Join(dir, "evidence.json"))
	}
}

func writeFile(path, content string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return os.WriteFile(path, []byte(content), 0o644)
}
