package simnode

import (
	"context"
	"path"
	"strings"

	"google.golang.org/grpc"
	runtimeapi "k8s.io/cri-api/pkg/apis/runtime/v1"
)

// A RuntimeFault stands between a method's true reply and the caller. Replies
// are untyped, as in gRPC's interceptors.
type RuntimeFault func(ctx context.Context, method string, reply any) (any, error)

// Inject sets the runtime's fault. Nil clears it.
func (r *Runtime) Inject(fault RuntimeFault) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.fault = fault
}

func (r *Runtime) applyFault(ctx context.Context, request any, info *grpc.UnaryServerInfo, handler grpc.UnaryHandler) (any, error) {
	reply, err := handler(ctx, request)
	r.mu.Lock()
	fault := r.fault
	r.mu.Unlock()
	if fault == nil || err != nil {
		return reply, err
	}
	return fault(ctx, path.Base(info.FullMethod), reply)
}

// On limits a fault to one method.
func (f RuntimeFault) On(only string) RuntimeFault {
	return func(ctx context.Context, method string, reply any) (any, error) {
		if method != only {
			return reply, nil
		}
		return f(ctx, method, reply)
	}
}

// Hang never answers.
func Hang() RuntimeFault {
	return func(ctx context.Context, _ string, _ any) (any, error) {
		<-ctx.Done()
		return nil, ctx.Err()
	}
}

// Fail answers with an error.
func Fail(err error) RuntimeFault {
	return func(context.Context, string, any) (any, error) { return nil, err }
}

// Garble answers with bytes that are not a protobuf message.
func Garble() RuntimeFault {
	return func(context.Context, string, any) (any, error) {
		reply := &runtimeapi.VersionResponse{}
		reply.ProtoReflect().SetUnknown([]byte("\x0a\xff\xff\xff\x7ftruncated"))
		return reply, nil
	}
}

// Inflate adds a sandbox of another tool, with annotations of that many bytes.
func Inflate(size int) RuntimeFault {
	extra := &runtimeapi.PodSandbox{Id: "inflated", Annotations: map[string]string{"padding": strings.Repeat("x", size)}}
	return func(_ context.Context, _ string, reply any) (any, error) {
		if list, ok := reply.(*runtimeapi.ListPodSandboxResponse); ok {
			list.Items = append(list.Items, extra)
		}
		return reply, nil
	}
}
