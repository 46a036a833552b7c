package main

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"syscall"

	"github.com/container-storage-interface/spec/lib/go/csi"
	"google.golang.org/grpc"
	registration "k8s.io/kubelet/pkg/apis/pluginregistration/v1"
)

// csiNode mounts the ext4 device that a volume's attribute "device" names. It
// stages a persistent volume, and mounts an inline one straight into its pod.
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
	stages := &csi.NodeServiceCapability_RPC{Type: csi.NodeServiceCapability_RPC_STAGE_UNSTAGE_VOLUME}
	return &csi.NodeGetCapabilitiesResponse{
		Capabilities: []*csi.NodeServiceCapability{{Type: &csi.NodeServiceCapability_Rpc{Rpc: stages}}},
	}, nil
}

func (csiNode) NodeStageVolume(_ context.Context, request *csi.NodeStageVolumeRequest) (*csi.NodeStageVolumeResponse, error) {
	return &csi.NodeStageVolumeResponse{}, mountDevice(request.GetVolumeContext(), request.GetStagingTargetPath())
}

func (csiNode) NodeUnstageVolume(_ context.Context, request *csi.NodeUnstageVolumeRequest) (*csi.NodeUnstageVolumeResponse, error) {
	return &csi.NodeUnstageVolumeResponse{}, unmount(request.GetStagingTargetPath())
}

func (csiNode) NodePublishVolume(_ context.Context, request *csi.NodePublishVolumeRequest) (*csi.NodePublishVolumeResponse, error) {
	if request.GetStagingTargetPath() == "" {
		return &csi.NodePublishVolumeResponse{}, mountDevice(request.GetVolumeContext(), request.GetTargetPath())
	}
	return &csi.NodePublishVolumeResponse{}, mountOnce(request.GetStagingTargetPath(), request.GetTargetPath(), "", syscall.MS_BIND)
}

func (csiNode) NodeUnpublishVolume(_ context.Context, request *csi.NodeUnpublishVolumeRequest) (*csi.NodeUnpublishVolumeResponse, error) {
	if err := unmount(request.GetTargetPath()); err != nil {
		return nil, err
	}
	return &csi.NodeUnpublishVolumeResponse{}, os.RemoveAll(request.GetTargetPath())
}

func mountDevice(attributes map[string]string, target string) error {
	device, err := filepath.EvalSymlinks(attributes["device"])
	if err != nil {
		return err
	}
	return mountOnce(device, target, "ext4", 0)
}

// mountOnce does nothing if target is a mount point, since the kubelet asks again after a restart.
func mountOnce(source, target, filesystem string, flags uintptr) error {
	var own, parent syscall.Stat_t
	if err := errors.Join(os.MkdirAll(target, 0o755), syscall.Stat(target, &own), syscall.Stat(filepath.Dir(target), &parent)); err != nil {
		return err
	}
	if own.Dev != parent.Dev {
		return nil
	}
	return syscall.Mount(source, target, filesystem, flags, "")
}

// unmount succeeds if somebody else has unmounted target, as the CSI specification asks.
func unmount(target string) error {
	err := syscall.Unmount(target, 0)
	if errors.Is(err, syscall.EINVAL) || errors.Is(err, os.ErrNotExist) {
		return nil
	}
	return err
}
