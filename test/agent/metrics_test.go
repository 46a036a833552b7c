//go:build integration

package agent

import (
	"strings"
	"testing"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/test/toolbox"
)

func TestPromtoolAcceptsTheMetrics(t *testing.T) {
	node := newNode(t)
	pod := leaveAt(api.StageFinalizers, node.Run("finalized", finalizer))
	agent := node.StartAgent(impatient)
	awaitRecord(t, agent, "finding", pod)
	metrics := agent.Get("/metrics")
	wantText(t, metrics, "pastgrace_pod_stuck_info{")

	promtool, err := toolbox.Path(t.Context(), toolbox.Promtool)
	if err != nil {
		t.Fatal(err)
	}
	check := toolbox.Command(t.Context(), promtool, "check", "metrics")
	check.Stdin = strings.NewReader(metrics)
	if err := toolbox.Run(check); err != nil {
		t.Error(err)
	}
}
