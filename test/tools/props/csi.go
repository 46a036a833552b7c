package main

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/container-storage-interface/spec/lib/go/csi"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	registration "k8s.io/kubelet/pkg/apis/pluginregistration/v1"
)

// csiNode mounts the device or the share in a volume's attribute "source". Like
// csi-driver-nfs, it answers Aborted while an earlier call on the same path is still running:
// https://github.com/kubernetes-csi/csi-driver-nfs/blob/059468ae1d9f4a0201c5c8d6ade17fcb770b642d/pkg/nfs/nodeserver.go
type csiNode struct {
	csi.UnimplementedNodeServer
	name string
	// busy has the paths of the calls in progress.
	busy sync.Map
}

// serveCSI serves each of the comma-separated drivers. The first part of a name selects its behaviour:
// "unstaged" mounts straight into the pod, and "nested" stages in a subdirectory named after the volume ID, as ceph-csi does.
func serveCSI(ctx context.Context, drivers string) error {
	names := strings.Split(drivers, ",")
	results := make(chan error, len(names))
	for _, name := range names {
		server := grpc.NewServer()
		csi.RegisterNodeServer(server, &csiNode{name: name})
		info := &registration.PluginInfo{Type: registration.CSIPlugin, Name: name, SupportedVersions: []string{"1.0.0"}}
		go func() { results <- servePlugin(ctx, server, info) }()
	}
	for range names {
		if err := <-results; err != nil {
			return err
		}
	}
	return nil
}

func (*csiNode) NodeGetInfo(context.Context, *csi.NodeGetInfoRequest) (*csi.NodeGetInfoResponse, error) {
	node, err := os.Hostname()
	return &csi.NodeGetInfoResponse{NodeId: node}, err
}

func (n *csiNode) NodeGetCapabilities(context.Context, *csi.NodeGetCapabilitiesRequest) (*csi.NodeGetCapabilitiesResponse, error) {
	if strings.HasPrefix(n.name, "unstaged.") {
		return &csi.NodeGetCapabilitiesResponse{}, nil
	}
	stages := &csi.NodeServiceCapability_RPC{Type: csi.NodeServiceCapability_RPC_STAGE_UNSTAGE_VOLUME}
	return &csi.NodeGetCapabilitiesResponse{
		Capabilities: []*csi.NodeServiceCapability{{Type: &csi.NodeServiceCapability_Rpc{Rpc: stages}}},
	}, nil
}

func (n *csiNode) NodeStageVolume(_ context.Context, request *csi.NodeStageVolumeRequest) (*csi.NodeStageVolumeResponse, error) {
	target, filesystem := n.stagingMount(request), request.GetVolumeCapability().GetMount()
	return &csi.NodeStageVolumeResponse{}, n.exclusively(request, target, func() error {
		if filesystem == nil {
			return nil
		}
		return mountFilesystem(request.GetVolumeContext()["source"], target, filesystem)
	})
}

func (n *csiNode) NodeUnstageVolume(_ context.Context, request *csi.NodeUnstageVolumeRequest) (*csi.NodeUnstageVolumeResponse, error) {
	target := n.stagingMount(request)
	return &csi.NodeUnstageVolumeResponse{}, n.exclusively(request, target, func() error { return cleanUpMountPoint(target) })
}

func (n *csiNode) NodePublishVolume(_ context.Context, request *csi.NodePublishVolumeRequest) (*csi.NodePublishVolumeResponse, error) {
	source, target, filesystem := request.GetVolumeContext()["source"], request.GetTargetPath(), request.GetVolumeCapability().GetMount()
	return &csi.NodePublishVolumeResponse{}, n.exclusively(request, target, func() error {
		switch {
		case filesystem == nil:
			return bindDevice(source, target)
		case request.GetStagingTargetPath() == "":
			return mountFilesystem(source, target, filesystem)
		default:
			return bindDirectory(n.stagingMount(request), target)
		}
	})
}

func (n *csiNode) NodeUnpublishVolume(_ context.Context, request *csi.NodeUnpublishVolumeRequest) (*csi.NodeUnpublishVolumeResponse, error) {
	return &csi.NodeUnpublishVolumeResponse{}, n.exclusively(request, request.GetTargetPath(), func() error {
		waitWhileStalled(request.GetVolumeId())
		return cleanUpMountPoint(request.GetTargetPath())
	})
}

type volumeRequest interface{ GetVolumeId() string }

type stagedVolumeRequest interface {
	volumeRequest
	GetStagingTargetPath() string
}

func (n *csiNode) stagingMount(request stagedVolumeRequest) string {
	if strings.HasPrefix(n.name, "nested.") {
		return filepath.Join(request.GetStagingTargetPath(), request.GetVolumeId())
	}
	return request.GetStagingTargetPath()
}

func (n *csiNode) exclusively(request volumeRequest, path string, operation func() error) error {
	if _, running := n.busy.LoadOrStore(path, true); running {
		return status.Errorf(codes.Aborted, "an operation on volume %s is already in progress", request.GetVolumeId())
	}
	defer n.busy.Delete(path)
	if err := operation(); err != nil {
		return status.Error(codes.Internal, err.Error())
	}
	return nil
}

// waitWhileStalled lets a fault hang the driver itself, with healthy storage. A volume ID is FAULT-SUFFIX.
func waitWhileStalled(volumeID string) {
	fault := volumeID[:max(0, strings.LastIndex(volumeID, "-"))]
	for {
		if _, err := os.Stat("/run/faults/disks/" + fault + ".stalled"); errors.Is(err, os.ErrNotExist) {
			return
		}
		time.Sleep(time.Second)
	}
}
