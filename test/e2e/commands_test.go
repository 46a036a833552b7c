//go:build e2e

package e2e

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/pastgrace/pastgrace/test/faults"
	"github.com/pastgrace/pastgrace/test/lab"
	"github.com/pastgrace/pastgrace/test/toolbox"
)

const (
	exitClear   = 0
	exitBlocked = 1
)

// finding is the part of the JSON contract that the tests read.
type finding struct {
	Namespace   string         `json:"namespace"`
	UID         types.UID      `json:"uid"`
	Reason      faults.Reason  `json:"reason"`
	ForceDelete faults.Verdict `json:"forceDelete"`
	Summary     string         `json:"summary"`
	Safety      []check        `json:"safety"`
	Evidence    []string       `json:"evidence"`

	details string
}

func (f *finding) UnmarshalJSON(data []byte) (err error) {
	type fields finding
	if f.details, err = detailsOf(data); err != nil {
		return err
	}
	return json.Unmarshal(data, (*fields)(f))
}

type check struct {
	Name   string `json:"name"`
	Result string `json:"result"`
	Detail string `json:"detail"`
}

func (f *finding) statement(source source, at time.Time) statement {
	return statement{
		source: source, at: at, namespace: f.Namespace, uid: f.UID,
		reason: f.Reason, verdict: f.ForceDelete, text: f.Summary, safety: f.Safety, evidence: f.Evidence, details: f.details,
	}
}

// findingsOf runs a one-shot command, checks its exit status and schema, and keeps its findings for the oracle.
func (s *suite) findingsOf(cmd *exec.Cmd, source source, wantExit int) ([]statement, error) {
	output, err := toolbox.Output(cmd)
	if exit := cmd.ProcessState.ExitCode(); exit != wantExit {
		return nil, errors.Join(fmt.Errorf("%s: exit status %d, want %d\n%s", source, exit, wantExit, output), err)
	}
	var report struct {
		SchemaVersion int       `json:"schemaVersion"`
		Findings      []finding `json:"findings"`
	}
	if err := json.Unmarshal([]byte(output), &report); err != nil || report.SchemaVersion != 1 {
		return nil, errors.Join(fmt.Errorf("%s: not JSON of schema version 1: %s", source, output), err)
	}
	var statements []statement
	for _, finding := range report.Findings {
		statements = append(statements, finding.statement(source, time.Now()))
	}
	s.witness.notePrinted(statements)
	return statements, nil
}

func checkCommand(file, namespace string) string {
	return fmt.Sprintf("rm -f %[1]s; pastgrace check --save %[1]s -o json --node-name %s --kubeconfig %s -n %s",
		file, lab.NodeName, lab.AdminKubeconfig, namespace)
}

// nodeFaultShowsAfter is how long after the delete check may take to call a pod stuck behind a fault of the node. The agent
// sees the fault begin. check dates it by the pod's deadline or the first missed renewal of the Lease, up to 10 s later.
const nodeFaultShowsAfter = (10 + 30) * time.Second

// verifyCheck runs pastgrace check on the node, and returns the evidence that it saved.
func (s *suite) verifyCheck(ctx context.Context, want expectation) (evidence string, err error) {
	trial := want.trial
	if trial.Fault.Scope == faults.WholeNode && !trial.Fault.Silent() {
		wait(ctx, time.Until(trial.Deleted.Add(nodeFaultShowsAfter)))
	}
	defer s.checks.enter()()

	file := "/run/evidence-" + trial.Fault.Name + ".json"
	command := checkCommand(file, trial.Namespace)
	if trial.Namespace == faults.SharedNamespace {
		command += " " + trial.Pod.Name
	}
	check := s.lab.SSH(ctx, command)
	switch {
	case trial.Fault.Silent():
		_, err = s.findingsOf(check, checkOutput, exitClear)
	case trial.Fault.Want.Outlet == faults.InLog:
		// With no API server and no history, check cannot know of the delete. It must not call the node clear.
		if toolbox.Run(check) == nil {
			err = errors.New("check exits 0 without the API server")
		}
	default:
		var statements []statement
		if statements, err = s.findingsOf(check, checkOutput, exitBlocked); err == nil {
			_, err = want.among(concerning(trial, statements), checkOutput)
		}
	}
	evidence, unsaved := s.lab.Output(ctx, "cat "+file)
	return evidence, errors.Join(err, unsaved)
}

// verifyPlugin asks kubectl pastgrace, which passes on the agent's finding or says that no agent report is available.
func (s *suite) verifyPlugin(ctx context.Context, want expectation) error {
	timeout := 10 * time.Second
	switch want.trial.Fault.Want.Outlet {
	case faults.OnNode:
		return nil
	case faults.InLog:
		outside := *want.trial
		outside.Fault.Want.Reason = "KubeletUnreachable"
		want, timeout = expectation{trial: &outside}, *findWithin
	case faults.OnPod, faults.OnPodAndNode:
	}
	return lab.Eventually(ctx, timeout, func() error {
		statements, err := s.findingsOf(s.lab.Command(ctx, s.plugin, "-n", want.trial.Namespace, "-o", "json"), pluginOutput, exitBlocked)
		if err == nil {
			_, err = want.among(concerning(want.trial, statements), pluginOutput)
		}
		return err
	})
}

// logged returns the findings in the agent's log.
func (s *suite) logged(ctx context.Context) ([]statement, error) {
	log, err := s.lab.AgentLog(ctx)
	return findingsInLog(log), err
}

func findingsInLog(log string) (statements []statement) {
	for line := range strings.Lines(log) {
		var record struct {
			Time    time.Time `json:"time"`
			Message string    `json:"msg"`
			Finding finding   `json:"finding"`
		}
		if json.Unmarshal([]byte(line), &record) == nil && record.Message == "finding" {
			statements = append(statements, record.Finding.statement(agentLog, record.Time))
		}
	}
	return statements
}
