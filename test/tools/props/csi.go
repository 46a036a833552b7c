package main

import (
	"context"
	"errors"
	"os"
	"syscall"

	"github.com/container-storage-interface/spec/lib/go/csi"
	"google.golang.org/grpc"
	registration "k8s.io/kubelet/pkg/apis/pluginregistration/v1"
)

// csiNode backs every volume with a tmpfs.
type csiNode struct{ csi.UnimplementedNodeServer }

func serveCSI(ctx context.Context, driver string) error {
	server := grpc.NewServer()
	csi.RegisterNodeServer(server, csiNode{})
	return servePlugin(ctx, server, &registration.PluginInfo{Type: registration.CSIPlugin, Name: driver, SupportedVersions: []string{"1.0.0"}})
}

func (csiNode) NodeGetInfo(context.Context, *csi.NodeGetInfoRequest) (*csi.NodeGetInfoResponse, error) {
	node, err := os.Hostname()
	return &csi.NodeGetInfoResponse{NodeId: node}, err
}

func (csiNode) NodeGetCapabilities(context.Context, *csi.NodeGetCapabilitiesRequest) (*csi.NodeGetCapabilitiesResponse, error) {
	return &csi.NodeGetCapabilitiesResponse{}, nil
}

func (csiNode) NodePublishVolume(_ context.Context, request *csi.NodePublishVolumeRequest) (*csi.NodePublishVolumeResponse, error) {
	// The kubelet publishes again after a restart, and the folder exists only while mounted.
	err := os.Mkdir(request.GetTargetPath(), 0o755)
	if errors.Is(err, os.ErrExist) {
		return &csi.NodePublishVolumeResponse{}, nil
	}
	if err == nil {
		err = syscall.Mount(request.GetVolumeId(), request.GetTargetPath(), "tmpfs", 0, "")
	}
	return &csi.NodePublishVolumeResponse{}, err
}

func (csiNode) NodeUnpublishVolume(_ context.Context, request *csi.NodeUnpublishVolumeRequest) (*csi.NodeUnpublishVolumeResponse, error) {
	if err := syscall.Unmount(request.GetTargetPath(), 0); err != nil && !errors.Is(err, os.ErrNotExist) {
		return nil, err
	}
	return &csi.NodeUnpublishVolumeResponse{}, os.RemoveAll(request.GetTargetPath())
}
