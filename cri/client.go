// Package cri asks a container runtime what it holds. It makes only read-only
// calls, each with a deadline, and never asks for events or statistics.
package cri

import (
	"context"
	"errors"
	"io/fs"
	"net"
	"syscall"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"
	runtimeapi "k8s.io/cri-api/pkg/apis/runtime/v1"

	"github.com/pastgrace/pastgrace/evidence"
)

const (
	callTimeout = 4 * time.Second
	// replyLimit is a little over the 16 MiB that the kubelet itself accepts.
	replyLimit = 20 << 20
	// parallelCalls bounds the load on a runtime that may already be struggling.
	parallelCalls = 4
)

// connection lives for one pass, so a restarted runtime needs no special care.
type connection struct {
	runtimeapi.RuntimeServiceClient
	grpc *grpc.ClientConn
	// peer is the process that listens on the socket.
	peer evidence.PID
}

// connect dials once by itself first, because gRPC would report a missing, a
// refusing and a forbidden socket all as Unavailable.
func connect(ctx context.Context, socket string) (*connection, error) {
	dial := func(ctx context.Context, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "unix", socket)
	}
	probe, err := dial(ctx, "")
	if err != nil {
		return nil, err
	}
	peer := peerOf(probe)
	_ = probe.Close()
	conn, err := grpc.NewClient("passthrough:///localhost",
		grpc.WithContextDialer(dial),
		grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(replyLimit)))
	if err != nil {
		return nil, err
	}
	return &connection{runtimeapi.NewRuntimeServiceClient(conn), conn, peer}, nil
}

func (c *connection) close() { _ = c.grpc.Close() }

// answerTo sorts a failure. It returns no answer where the fault may be the
// caller's own: it was not allowed in, or could not read the reply.
func answerTo(err error) evidence.Answer {
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return evidence.SocketMissing
	case errors.Is(err, syscall.ECONNREFUSED):
		return evidence.SocketRefused
	case errors.Is(err, syscall.EAGAIN): // its backlog is full: nobody accepts
		return evidence.CallFailed
	}
	if reply, ok := status.FromError(err); ok {
		switch reply.Code() {
		case codes.DeadlineExceeded, codes.Unavailable, codes.Unknown:
			return evidence.CallFailed
		default:
		}
	}
	return ""
}
