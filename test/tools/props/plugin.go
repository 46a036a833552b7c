package main

import (
	"context"
	"log"
	"net"
	"os"

	"google.golang.org/grpc"
	registration "k8s.io/kubelet/pkg/apis/pluginregistration/v1"
)

type registrar struct {
	registration.UnimplementedRegistrationServer
	info *registration.PluginInfo
}

func (r registrar) GetInfo(context.Context, *registration.InfoRequest) (*registration.PluginInfo, error) {
	return r.info, nil
}

func (registrar) NotifyRegistrationStatus(_ context.Context, status *registration.RegistrationStatus) (*registration.RegistrationStatusResponse, error) {
	log.Println("registration:", status)
	return &registration.RegistrationStatusResponse{}, nil
}

// servePlugin offers server to the kubelet. Stopping removes the socket, as
// uninstalling a real driver does, and the kubelet then forgets the plugin.
func servePlugin(ctx context.Context, server *grpc.Server, info *registration.PluginInfo) error {
	info.Endpoint = "/var/lib/kubelet/plugins_registry/" + info.GetName() + ".sock"
	// A driver that was killed has left its socket.
	if err := os.RemoveAll(info.GetEndpoint()); err != nil {
		return err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "unix", info.GetEndpoint())
	if err != nil {
		return err
	}
	registration.RegisterRegistrationServer(server, registrar{info: info})
	context.AfterFunc(ctx, server.Stop)
	return server.Serve(listener)
}
