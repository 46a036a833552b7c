package agent

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/pastgrace/pastgrace/internal/telemetry"
)

// maxPassDuration is more than the sum of the sources' deadlines.
const maxPassDuration = 5 * time.Minute

// serve handles health checks and scrapes. The checks depend only on the loop, so that an unhealthy node does not restart
// its agent or block a rollout.
func (l *loop) serve(ctx context.Context, listener net.Listener, metrics http.Handler) {
	if err := telemetry.Serve(ctx, listener, metrics, l.health); err != nil {
		l.log.Error("serving stopped", "error", err)
	}
}

func (l *loop) health(w http.ResponseWriter, _ *http.Request) {
	if began := l.passBegan.Load(); began != nil && time.Since(*began) > maxPassDuration {
		http.Error(w, "a pass has run for more than "+maxPassDuration.String(), http.StatusServiceUnavailable)
		return
	}
	fmt.Fprintln(w, "ok")
}
