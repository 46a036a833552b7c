package agent_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"time"

	"k8s.io/client-go/rest"

	"github.com/pastgrace/pastgrace/agent"
)

// Run needs only a node's name and an API server, and keeps running while that is unreachable. In a pod, the configuration
// comes from rest.InClusterConfig.
func ExampleRun() {
	server := httptest.NewServer(http.NotFoundHandler())
	defer server.Close()
	ctx, stop := context.WithTimeout(context.Background(), 50*time.Millisecond)
	defer stop()

	err := agent.Run(ctx, agent.Options{NodeName: "worker-1", API: &rest.Config{Host: server.URL}, HostRoot: "testdata", DryRun: true})
	fmt.Println("stopped with error:", err)
	// Output: stopped with error: <nil>
}
