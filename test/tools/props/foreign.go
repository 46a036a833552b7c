package main

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	cri "k8s.io/cri-api/pkg/apis/runtime/v1"
)

// startForeignContainer runs image through CRI as a debugging tool would, with
// no pod behind it in $NAMESPACE, and prints the container's ID.
func startForeignContainer(ctx context.Context, image string) error {
	connection, err := grpc.NewClient("unix:///run/containerd/containerd.sock", grpc.WithTransportCredentials(insecure.NewCredentials()))
	if err != nil {
		return err
	}
	defer func() { _ = connection.Close() }()
	runtime := cri.NewRuntimeServiceClient(connection)

	namespaces := &cri.NamespaceOption{Network: cri.NamespaceMode_NODE, Pid: cri.NamespaceMode_CONTAINER}
	config := &cri.PodSandboxConfig{
		Metadata: &cri.PodSandboxMetadata{Namespace: os.Getenv("NAMESPACE"), Name: "foreign", Uid: rand.Text()},
		// For a container with no log path, the kubelet's cleanup removes "*" from its own working directory, /.
		LogDirectory: os.TempDir(),
		Linux: &cri.LinuxPodSandboxConfig{
			CgroupParent:    "/system.slice",
			SecurityContext: &cri.LinuxSandboxSecurityContext{NamespaceOptions: namespaces},
		},
	}
	sandbox, err := runtime.RunPodSandbox(ctx, &cri.RunPodSandboxRequest{Config: config})
	if err != nil {
		return err
	}
	container, err := runtime.CreateContainer(ctx, &cri.CreateContainerRequest{
		PodSandboxId:  sandbox.GetPodSandboxId(),
		SandboxConfig: config,
		Config: &cri.ContainerConfig{
			Metadata: &cri.ContainerMetadata{Name: "foreign"},
			LogPath:  "foreign.log",
			Image:    &cri.ImageSpec{Image: image},
			Linux:    &cri.LinuxContainerConfig{SecurityContext: &cri.LinuxContainerSecurityContext{NamespaceOptions: namespaces}},
		},
	})
	if err != nil {
		return err
	}
	fmt.Println(container.GetContainerId())
	_, err = runtime.StartContainer(ctx, &cri.StartContainerRequest{ContainerId: container.GetContainerId()})
	return err
}
