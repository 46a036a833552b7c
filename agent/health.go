package agent

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"
)

// longestPass is well over the sum of the sources' deadlines.
const longestPass = 3 * time.Minute

// serve answers health checks and scrapes. Neither check depends on anything
// but the loop: a sick node must not restart its agent or stall a rollout.
func (l *loop) serve(ctx context.Context, listener net.Listener, metrics http.Handler) {
	const timeout = 30 * time.Second
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", metrics)
	mux.HandleFunc("GET /healthz", l.health)
	mux.HandleFunc("GET /readyz", l.health)
	server := &http.Server{Handler: mux, ReadTimeout: timeout, WriteTimeout: timeout, IdleTimeout: 4 * timeout, MaxHeaderBytes: 16 << 10}
	context.AfterFunc(ctx, func() { _ = server.Close() })
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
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
