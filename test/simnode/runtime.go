package simnode

import (
	"context"
	"net"
	"path"
	"slices"
	"sync"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/grpc/tap"
	runtimeapi "k8s.io/cri-api/pkg/apis/runtime/v1"

	"github.com/pastgrace/pastgrace/evidence"
)

// Runtime is a CRI server on a unix socket.
type Runtime struct {
	Socket string

	tb     testing.TB
	name   evidence.RuntimeName
	server *grpc.Server

	mu        sync.Mutex
	sandboxes map[string]Sandbox
	calls     []Call
	fault     RuntimeFault
}

// Call is a call that the runtime received, implemented or not.
type Call struct {
	Method      string
	HasDeadline bool
	At          time.Time
}

// StartRuntime serves until the test ends.
func StartRuntime(tb testing.TB, socket string, name evidence.RuntimeName) *Runtime {
	tb.Helper()
	r := &Runtime{Socket: socket, tb: tb, name: name, sandboxes: map[string]Sandbox{}}
	r.Start()
	tb.Cleanup(r.Stop)
	return r
}

// Start brings the runtime back after Stop, with the sandboxes that it had.
func (r *Runtime) Start() {
	r.tb.Helper()
	listener, err := new(net.ListenConfig).Listen(r.tb.Context(), "unix", r.Socket)
	Must(r.tb, err)
	server := grpc.NewServer(grpc.InTapHandle(r.record), grpc.UnaryInterceptor(r.applyFault))
	runtimeapi.RegisterRuntimeServiceServer(server, service{runtime: r})
	go func() { _ = server.Serve(listener) }()
	r.server = server
}

// Stop drops every connection and removes the socket.
func (r *Runtime) Stop() { r.server.Stop() }

// Put adds or replaces a sandbox.
func (r *Runtime) Put(sandbox Sandbox) {
	r.mu.Lock()
	defer r.mu.Unlock()
	sandbox.Containers = slices.Clone(sandbox.Containers)
	r.sandboxes[sandbox.ID] = sandbox
}

// Remove forgets a sandbox and its containers.
func (r *Runtime) Remove(id string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.sandboxes, id)
}

// Calls returns the calls so far.
func (r *Runtime) Calls() []Call {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.calls)
}

// Count returns how often a method was called.
func (r *Runtime) Count(method string) int {
	return len(slices.DeleteFunc(r.Calls(), func(c Call) bool { return c.Method != method }))
}

// RequireHarmless fails the test if any call could change something, or wait for ever.
func (r *Runtime) RequireHarmless() {
	r.tb.Helper()
	readOnly := []string{"Version", "Status", "ListPodSandbox", "ListContainers", "PodSandboxStatus", "ContainerStatus"}
	for _, call := range r.Calls() {
		if !slices.Contains(readOnly, call.Method) || !call.HasDeadline {
			r.tb.Fatalf("the runtime got %+v, want only %v, each with a deadline", call, readOnly)
		}
	}
}

// record is a tap, because an interceptor would miss streams and other services.
func (r *Runtime) record(ctx context.Context, info *tap.Info) (context.Context, error) {
	_, hasDeadline := ctx.Deadline()
	r.mu.Lock()
	defer r.mu.Unlock()
	r.calls = append(r.calls, Call{path.Base(info.FullMethodName), hasDeadline, time.Now()})
	return ctx, nil
}

var errNotFound = status.Error(codes.NotFound, "not found")
