package agent

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/pastgrace/pastgrace/internal/telemetry"
)

// longestPass is more than the sum of the sources' deadlines.
const longestPass = 4 * time.Minute

// serve answers health checks and scrapes. Neither check depends on anything
// but the loop: a sick node must not restart its agent or stall a rollout.
func (l *loop) serve(ctx context.Context, listener net.Listener, metrics http.Handler) {
	if err := telemetry.Serve(ctx, listener, metrics, l.health); err != nil {
		l.log.Error("serving stopped", "error", err)
	}
}

func (l *loop) health(w http.ResponseWriter, _ *http.Request) {
	if began := l.passBegan.Load(); began != nil && time.Since(*began) > longestPass {
		http.Error(w, "a pass has run for more than "+longestPass.String(), http.StatusServiceUnavailable)
		return
	}
	fmt.Fprintln(w, "ok")
}
