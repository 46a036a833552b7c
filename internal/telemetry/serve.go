package telemetry

import (
	"context"
	"errors"
	"net"
	"net/http"
	"time"
)

// Serve answers scrapes and health checks until ctx ends.
func Serve(ctx context.Context, listener net.Listener, metrics http.Handler, health http.HandlerFunc) error {
	const timeout = 30 * time.Second
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", metrics)
	mux.Handle("GET /healthz", health)
	mux.Handle("GET /readyz", health)
	server := &http.Server{Handler: mux, ReadTimeout: timeout, WriteTimeout: timeout, IdleTimeout: 4 * timeout, MaxHeaderBytes: 16 << 10}
	context.AfterFunc(ctx, func() { _ = server.Close() })
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}
