//go:build e2e

package e2e

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	"github.com/pastgrace/pastgrace/test/faults"
	"github.com/pastgrace/pastgrace/test/lab"
	"github.com/pastgrace/pastgrace/test/toolbox"
)

// details is what a condition loses of a finding. It stays raw, so that no field escapes the comparison.
type details struct {
	Reason    faults.Reason   `json:"reason"`
	Stage     json.RawMessage `json:"stage"`
	Culprit   json.RawMessage `json:"culprit"`
	Evidence  json.RawMessage `json:"evidence"`
	Safety    json.RawMessage `json:"safety"`
	NextSteps json.RawMessage `json:"nextSteps"`
}

// detailsOf formats a finding's details as YAML, which has one order of keys and one way to escape.
func detailsOf(finding []byte) (string, error) {
	var d details
	if err := json.Unmarshal(finding, &d); err != nil {
		return "", err
	}
	// The plugin can look for a finalizer's owner, so its steps are more precise.
	if d.Reason == "APIServerFinalizerPending" {
		d.NextSteps = nil
	}
	text, err := yaml.Marshal(d)
	return string(text), err
}

// verifyReport asks the plugin for what the agent has logged, and then for a refresh. It returns what the plugin printed.
func (s *suite) verifyReport(ctx context.Context, t *testing.T, want expectation) (printed statement, err error) {
	if want.trial.Fault.Want.Outlet == faults.InLog {
		return printed, nil
	}
	// A report is written at a pace of its own, and may trail the condition.
	whole := lab.Eventually(ctx, time.Minute, func() (err error) {
		switch printed, err = s.askPlugin(ctx, want); {
		case err != nil:
			return err
		case len(printed.safety) == 0:
			return fmt.Errorf("the plugin has no report yet, and gives the %s", printed)
		case want.trial.Fault.HoldsLogs:
			return nil // it is compared once the log can be read again
		}
		return s.verifyLogged(ctx, want.trial, printed)
	})
	return printed, errors.Join(whole, s.verifyFresh(ctx, t, want), s.verifyChain(ctx, t, want.trial))
}

func (s *suite) verifyLogged(ctx context.Context, trial *faults.Trial, printed statement) error {
	logged, err := s.loggedOf(ctx, trial)
	if err != nil || slices.ContainsFunc(logged, func(said statement) bool { return said.details == printed.details }) {
		return err
	}
	return fmt.Errorf("the plugin's finding is in no log record (-last logged +printed):\n%s",
		cmp.Diff(last(logged, agentLog).details, printed.details))
}

// verifyChain asks for the tree from the trial's namespace down to its root cause.
func (s *suite) verifyChain(ctx context.Context, t *testing.T, trial *faults.Trial) error {
	if len(trial.Fault.Want.Chain) == 0 {
		return nil
	}
	tree, err := toolbox.Output(s.lab.Command(ctx, s.plugin, "namespace/"+trial.Namespace))
	t.Log(tree)
	rest, named := strings.CutPrefix(tree, "namespace/"+trial.Namespace+" ")
	if !named {
		return errors.Join(errors.New("the answer does not begin with the namespace"), err)
	}
	for _, link := range trial.Fault.Want.Chain {
		var found bool
		if _, rest, found = strings.Cut(rest, "─ "+link); !found {
			return errors.Join(fmt.Errorf("the tree lacks %q, or has it out of order", link), err)
		}
	}
	return nil
}

func (s *suite) askPlugin(ctx context.Context, want expectation, flags ...string) (statement, error) {
	command := append([]string{s.plugin, "-n", want.trial.Namespace, "-o", "json"}, flags...)
	if want.trial.Fault.Want.Outlet != faults.OnNode { // otherwise the pod's object is gone
		command = append(command, "pod", want.trial.Pod.Name)
	}
	statements, err := s.findingsOf(s.lab.Command(ctx, command...), pluginOutput, exitBlocked)
	if err != nil {
		return statement{}, err
	}
	return want.among(concerning(want.trial, statements), pluginOutput)
}

// loggedOf adds the records of an agent that the fault has started on the host. One fault takes journalctl away.
func (s *suite) loggedOf(ctx context.Context, trial *faults.Trial) ([]statement, error) {
	logged, err := s.logged(ctx)
	if err != nil || trial.Fault.Scope == faults.OnePod {
		return concerning(trial, logged), err
	}
	journal, err := s.lab.Output(ctx, "! command -v journalctl >/dev/null || journalctl --quiet --output cat --unit "+trial.Fault.Name)
	return concerning(trial, append(logged, findingsInLog(journal)...)), err
}

func (s *suite) verifyFresh(ctx context.Context, t *testing.T, want expectation) error {
	// A report holds one request at a time.
	defer s.refreshes.enter()()
	before, err := s.lastRefresh(ctx)
	if err != nil {
		return err
	}
	asked := time.Now()
	if _, err := s.askPlugin(ctx, want, "--fresh"); err != nil {
		return fmt.Errorf("--fresh: %w", err)
	}
	t.Logf("--fresh took %.1f s", time.Since(asked).Seconds())
	after, err := s.lastRefresh(ctx)
	if err == nil && after == before {
		return errors.New("--fresh returned before the agent had answered")
	}
	return err
}

func (s *suite) lastRefresh(ctx context.Context) (token string, err error) {
	reports := schema.GroupVersionResource{Group: "pastgrace.github.io", Version: "v1alpha1", Resource: "nodereports"}
	report, err := s.lab.Dynamic.Resource(reports).Get(ctx, lab.NodeName, metav1.GetOptions{})
	if err != nil {
		return "", err
	}
	token, _, err = unstructured.NestedString(report.Object, "status", "lookRequest")
	return token, err
}
