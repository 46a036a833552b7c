package reporter_test

import (
	"context"
	"fmt"
	"log/slog"
	"net/http/httptest"
	"strings"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/reporter"
)

// Without an API server to write to, a Reporter keeps only the log and the metrics.
func Example() {
	r := reporter.New(reporter.Options{Node: "worker-1", Log: slog.New(slog.DiscardHandler)})
	r.Publish(reporter.Pass{Findings: []api.Finding{{
		Kind: api.KindPod, Namespace: "shop", Name: "db-0", UID: "0f4d2c1e",
		Blocker: api.BlockerKubelet, Reason: api.KubeletDown, ForceDelete: api.Unsafe,
	}}})

	scrape := httptest.NewRecorder()
	r.Metrics().ServeHTTP(scrape, httptest.NewRequestWithContext(context.Background(), "GET", "/metrics", nil))
	for line := range strings.Lines(scrape.Body.String()) {
		if strings.HasPrefix(line, "pastgrace_stuck_pods") && strings.HasSuffix(line, " 1\n") {
			fmt.Print(line)
		}
	}
	// Output: pastgrace_stuck_pods{blocker="Kubelet",node="worker-1",reason="KubeletDown"} 1
}
