package simnode

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"
	runtimeapi "k8s.io/cri-api/pkg/apis/runtime/v1"
)

// Secret is planted wherever a real node has secrets: environments, annotations
// and verbose replies. It must never come out of the agent.
const Secret = "planted-s3cr3t"

// Sandbox is a pod as its runtime has it.
type Sandbox struct {
	ID, Namespace, Name string
	UID                 types.UID
	// Source is "api", or "file" for a static pod.
	Source     string
	Ready      bool
	IP         string
	Containers []Container
	// Info is the JSON of a verbose status.
	Info string
}

// Container is a container as its runtime has it.
type Container struct {
	ID, Name string
	State    runtimeapi.ContainerState
	Finished time.Time
}

func (s Sandbox) labels() map[string]string {
	return map[string]string{"io.kubernetes.pod.uid": string(s.UID), "io.kubernetes.pod.name": s.Name, "io.kubernetes.pod.namespace": s.Namespace}
}

func (s Sandbox) state() runtimeapi.PodSandboxState {
	if s.Ready {
		return runtimeapi.PodSandboxState_SANDBOX_READY
	}
	return runtimeapi.PodSandboxState_SANDBOX_NOTREADY
}

type service struct {
	runtimeapi.UnimplementedRuntimeServiceServer
	runtime *Runtime
}

// sandboxes come in no fixed order, as a real runtime's do.
func (s service) sandboxes() []Sandbox {
	s.runtime.mu.Lock()
	defer s.runtime.mu.Unlock()
	return slices.Collect(maps.Values(s.runtime.sandboxes))
}

func (s service) Version(context.Context, *runtimeapi.VersionRequest) (*runtimeapi.VersionResponse, error) {
	return &runtimeapi.VersionResponse{Version: "0.1.0", RuntimeName: string(s.runtime.name), RuntimeApiVersion: "v1"}, nil
}

// Status has the form of containerd's, on a node whose one CNI plugin is CNIPlugin.
func (s service) Status(context.Context, *runtimeapi.StatusRequest) (*runtimeapi.StatusResponse, error) {
	return &runtimeapi.StatusResponse{
		Status: &runtimeapi.RuntimeStatus{Conditions: []*runtimeapi.RuntimeCondition{{Type: runtimeapi.NetworkReady, Status: true}}},
		Info: map[string]string{
			"config": fmt.Sprintf(`{"registry":{"password":%q}}`, Secret),
			"cniconfig": fmt.Sprintf(`{"PluginDirs":[%q],"Networks":[{"Config":{"Plugins":[{"Network":{"type":%q,"ipam":{"type":"built-in"}}}]}}]}`,
				path.Dir(CNIPlugin), path.Base(CNIPlugin)),
		},
	}, nil
}

func (s service) ListPodSandbox(context.Context, *runtimeapi.ListPodSandboxRequest) (*runtimeapi.ListPodSandboxResponse, error) {
	reply := &runtimeapi.ListPodSandboxResponse{}
	for _, sandbox := range s.sandboxes() {
		reply.Items = append(reply.Items, &runtimeapi.PodSandbox{
			Id:          sandbox.ID,
			Metadata:    &runtimeapi.PodSandboxMetadata{Namespace: sandbox.Namespace, Name: sandbox.Name, Uid: string(sandbox.UID)},
			State:       sandbox.state(),
			Labels:      sandbox.labels(),
			Annotations: map[string]string{"kubernetes.io/config.source": sandbox.Source, "example.com/note": Secret},
		})
	}
	return reply, nil
}

func (s service) ListContainers(context.Context, *runtimeapi.ListContainersRequest) (*runtimeapi.ListContainersResponse, error) {
	reply := &runtimeapi.ListContainersResponse{}
	for _, sandbox := range s.sandboxes() {
		for _, container := range sandbox.Containers {
			reply.Containers = append(reply.Containers, &runtimeapi.Container{
				Id:           container.ID,
				PodSandboxId: sandbox.ID,
				Metadata:     &runtimeapi.ContainerMetadata{Name: container.Name},
				ImageRef:     "sha256:" + container.ID,
				State:        container.State,
				Labels:       sandbox.labels(),
				Annotations:  map[string]string{"io.kubernetes.container.preStopHandler": fmt.Sprintf(`{"exec":{"command":["logout",%q]}}`, Secret)},
			})
		}
	}
	return reply, nil
}

func (s service) PodSandboxStatus(_ context.Context, request *runtimeapi.PodSandboxStatusRequest) (*runtimeapi.PodSandboxStatusResponse, error) {
	s.runtime.mu.Lock()
	defer s.runtime.mu.Unlock()
	sandbox, ok := s.runtime.sandboxes[request.GetPodSandboxId()]
	if !ok {
		return nil, errNotFound
	}
	reply := &runtimeapi.PodSandboxStatusResponse{Status: &runtimeapi.PodSandboxStatus{
		Id: sandbox.ID, State: sandbox.state(), Network: &runtimeapi.PodSandboxNetworkStatus{Ip: sandbox.IP},
	}}
	if request.GetVerbose() {
		reply.Info = map[string]string{"info": sandbox.Info}
	}
	return reply, nil
}

func (s service) ContainerStatus(_ context.Context, request *runtimeapi.ContainerStatusRequest) (*runtimeapi.ContainerStatusResponse, error) {
	for _, sandbox := range s.sandboxes() {
		for _, container := range sandbox.Containers {
			if container.ID != request.GetContainerId() {
				continue
			}
			status := &runtimeapi.ContainerStatus{Id: container.ID, State: container.State}
			if !container.Finished.IsZero() {
				status.FinishedAt = container.Finished.UnixNano()
			}
			return &runtimeapi.ContainerStatusResponse{Status: status}, nil
		}
	}
	return nil, errNotFound
}
