package main

import (
	"context"

	"google.golang.org/grpc"
	dra "k8s.io/kubelet/pkg/apis/dra/v1"
	registration "k8s.io/kubelet/pkg/apis/pluginregistration/v1"
)

// draNode agrees to every claim, and hands out no real device.
type draNode struct {
	dra.UnimplementedDRAPluginServer
}

func serveDRA(ctx context.Context, driver string) error {
	server := grpc.NewServer()
	dra.RegisterDRAPluginServer(server, draNode{})
	return servePlugin(ctx, server, &registration.PluginInfo{Type: registration.DRAPlugin, Name: driver, SupportedVersions: []string{dra.DRAPluginService}})
}

func (draNode) NodePrepareResources(_ context.Context, request *dra.NodePrepareResourcesRequest) (*dra.NodePrepareResourcesResponse, error) {
	return &dra.NodePrepareResourcesResponse{Claims: agreeToAll[dra.NodePrepareResourceResponse](request.GetClaims())}, nil
}

func (draNode) NodeUnprepareResources(_ context.Context, request *dra.NodeUnprepareResourcesRequest) (*dra.NodeUnprepareResourcesResponse, error) {
	return &dra.NodeUnprepareResourcesResponse{Claims: agreeToAll[dra.NodeUnprepareResourceResponse](request.GetClaims())}, nil
}

func agreeToAll[Response any](claims []*dra.Claim) map[string]*Response {
	responses := map[string]*Response{}
	for _, claim := range claims {
		responses[claim.GetUid()] = new(Response)
	}
	return responses
}
