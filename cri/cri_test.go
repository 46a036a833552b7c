package cri

import (
	"errors"
	"net"
	"path/filepath"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"k8s.io/apimachinery/pkg/types"
	runtimeapi "k8s.io/cri-api/pkg/apis/runtime/v1"

	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/test/simnode"
)

var exitTime = time.Unix(1_700_000_000, 0)

func startRuntime(t *testing.T, name evidence.RuntimeName, sandboxes ...simnode.Sandbox) *simnode.Runtime {
	t.Helper()
	t.Parallel()
	runtime := simnode.StartRuntime(t, filepath.Join(simnode.ShortTempDir(t), "cri.sock"), name)
	t.Cleanup(runtime.RequireHarmless)
	for _, sandbox := range sandboxes {
		runtime.Put(sandbox)
	}
	return runtime
}

func everything(socket string) Query {
	return Query{Socket: socket, Patience: time.Minute, Keep: func(types.UID, evidence.RuntimePod) bool { return true }}
}

func snapshot(t *testing.T, query Query) *evidence.Runtime {
	t.Helper()
	runtime, _, err := Snapshot(t.Context(), query)
	simnode.Must(t, err)
	return runtime
}

func exited(id string) []simnode.Container {
	return []simnode.Container{{ID: id, Name: "app", State: runtimeapi.ContainerState_CONTAINER_EXITED, Finished: exitTime}}
}

func wantSnapshot(t *testing.T, runtime *simnode.Runtime, name evidence.RuntimeName, pods map[types.UID]evidence.RuntimePod) {
	t.Helper()
	want := &evidence.Runtime{Answer: evidence.Answered, Name: name, Pods: pods}
	if diff := cmp.Diff(want, snapshot(t, everything(runtime.Socket))); diff != "" {
		t.Error(diff)
	}
}

func TestSnapshotOfContainerd(t *testing.T) {
	runtime := startRuntime(t, "containerd",
		simnode.Sandbox{ID: "s1", UID: "restarted", Namespace: "shop", Name: "db", Source: "api", Containers: exited("c1")},
		simnode.Sandbox{ID: "s2", UID: "restarted", Namespace: "shop", Name: "db", Source: "api", Ready: true, IP: "10.0.0.2", Containers: []simnode.Container{
			{ID: "c2", Name: "app", State: runtimeapi.ContainerState_CONTAINER_RUNNING},
			{ID: "c3", Name: "lost", State: runtimeapi.ContainerState_CONTAINER_UNKNOWN},
			{ID: "c4", Name: "new", State: runtimeapi.ContainerState_CONTAINER_CREATED},
		}},
		simnode.Sandbox{ID: "s3", UID: "static-cni-fails", Source: "file", IP: "10.0.0.3"},
	)
	wantSnapshot(t, runtime, evidence.Containerd, map[types.UID]evidence.RuntimePod{
		"restarted": {
			Namespace: "shop", Name: "db", FromAPI: true,
			Sandboxes: []evidence.Sandbox{{ID: "s1", HasIP: new(false)}, {ID: "s2", Ready: true}},
			Containers: []evidence.Container{
				{ID: "c1", Name: "app", Finished: exitTime}, {ID: "c2", Name: "app", Running: true},
				{ID: "c3", Name: "lost", Running: true}, {ID: "c4", Name: "new"},
			},
		},
		"static-cni-fails": {Sandboxes: []evidence.Sandbox{{ID: "s3", HasIP: new(true)}}},
	})
}

// CRI-O takes the network down before it stops a sandbox, and never forgets the IP.
func TestSnapshotOfCRIO(t *testing.T) {
	runtime := startRuntime(t, "cri-o",
		simnode.Sandbox{ID: "s1", UID: "cni-fails", Ready: true, IP: "10.0.0.1", Containers: exited("c1")},
		simnode.Sandbox{ID: "s2", UID: "stopped", IP: "10.0.0.2", Containers: exited("c2")},
	)
	wantSnapshot(t, runtime, evidence.CRIO, map[types.UID]evidence.RuntimePod{
		"cni-fails": {Sandboxes: []evidence.Sandbox{{ID: "s1", Ready: true}}, Containers: []evidence.Container{{ID: "c1", Name: "app", Finished: exitTime}}},
		"stopped":   {Sandboxes: []evidence.Sandbox{{ID: "s2", HasIP: new(true)}}, Containers: []evidence.Container{{ID: "c2", Name: "app", Finished: exitTime}}},
	})
}

func TestSnapshotAsksOnlyWhatItNeeds(t *testing.T) {
	runtime := startRuntime(t, evidence.Containerd,
		simnode.Sandbox{ID: "s1", UID: "wanted", Ready: true, Containers: exited("c1")},
		simnode.Sandbox{ID: "s2", UID: "other", Containers: exited("c2")})
	query := everything(runtime.Socket)
	query.Keep = func(uid types.UID, _ evidence.RuntimePod) bool { return uid == "wanted" }
	query.Earlier = snapshot(t, query).Pods
	if diff := cmp.Diff(query.Earlier, snapshot(t, query).Pods); diff != "" || len(query.Earlier) != 1 {
		t.Errorf("kept %d pods; %s", len(query.Earlier), diff)
	}
	if runtime.Count("ContainerStatus") != 1 || runtime.Count("PodSandboxStatus") != 0 {
		t.Errorf("called %+v", runtime.Calls())
	}
}

func TestFailedStatusLeavesTheNetworkUnseen(t *testing.T) {
	runtime := startRuntime(t, evidence.Containerd, simnode.Sandbox{ID: "s1", UID: "pod", Containers: exited("c1")})
	runtime.Inject(simnode.Garble().On("PodSandboxStatus"))
	if pod := snapshot(t, everything(runtime.Socket)).Pods["pod"]; pod.Sandboxes[0].HasIP != nil || pod.Containers[0].Finished.IsZero() {
		t.Errorf("got %+v", pod)
	}
}

func TestFailuresAreAnswersOnlyIfTheyAreTheRuntimes(t *testing.T) {
	const couldNotLook = ""
	for name, test := range map[string]struct {
		fault simnode.RuntimeFault
		want  evidence.Answer
	}{
		"starting":      {simnode.Fail(status.Error(codes.Unavailable, "server is not initialized yet")), evidence.CallFailed},
		"a plain error": {simnode.Fail(errors.New("database is locked")).On("ListContainers"), evidence.CallFailed},
		"CRI disabled":  {simnode.Fail(status.Error(codes.Unimplemented, "unknown service")), couldNotLook},
		"denied":        {simnode.Fail(status.Error(codes.PermissionDenied, "no")), couldNotLook},
		"malformed":     {simnode.Garble().On("ListPodSandbox"), couldNotLook},
		"too large":     {simnode.Inflate(replyLimit), couldNotLook},
		"large":         {simnode.Inflate(16 << 20), evidence.Answered},
	} {
		t.Run(name, func(t *testing.T) {
			runtime := startRuntime(t, evidence.Containerd)
			runtime.Inject(test.fault)
			got, _, err := Snapshot(t.Context(), everything(runtime.Socket))
			if (err != nil) != (test.want == couldNotLook) || err == nil && got.Answer != test.want {
				t.Errorf("got %+v and %v, want %q", got, err, test.want)
			}
		})
	}
}

func TestRuntimeThatHangsOrIsAway(t *testing.T) {
	runtime := startRuntime(t, evidence.Containerd)
	want := func(query Query, answer evidence.Answer) {
		t.Helper()
		if got := snapshot(t, query); got.Answer != answer {
			t.Errorf("got %+v, want %s", got, answer)
		}
	}
	query, hasty := everything(runtime.Socket), everything(runtime.Socket)
	hasty.Patience = 50 * time.Millisecond
	runtime.Inject(simnode.Hang())
	want(hasty, evidence.CallFailed)
	runtime.Inject(nil)
	runtime.Stop()
	want(query, evidence.SocketMissing)
	runtime.Start()
	want(query, evidence.Answered)

	// A daemon that crashes leaves its socket behind.
	query.Socket += ".stale"
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: query.Socket})
	simnode.Must(t, err)
	listener.SetUnlinkOnClose(false)
	simnode.Must(t, listener.Close())
	want(query, evidence.SocketRefused)
}

func TestProbeShims(t *testing.T) {
	runtime := startRuntime(t, evidence.Containerd,
		simnode.Sandbox{ID: "silent", Info: `{"processStatus":"unknown"}`},
		simnode.Sandbox{ID: "running", Info: `{"processStatus":"running"}`},
		simnode.Sandbox{ID: "cri-o", Info: `{"runtimeSpec":{}}`},
		simnode.Sandbox{ID: "malformed", Info: `{"processStatus":`})
	for _, id := range []evidence.ContainerID{"silent", "running", "cri-o", "malformed", "removed"} {
		sandbox := &evidence.Sandbox{ID: id}
		if ProbeShims(t.Context(), runtime.Socket, []*evidence.Sandbox{sandbox}); sandbox.ShimSilent != (id == "silent") {
			t.Errorf("got %+v", sandbox)
		}
	}
}

func TestEveryOneOfManyHungShimsIsAsked(t *testing.T) {
	runtime := startRuntime(t, evidence.Containerd, simnode.Sandbox{ID: "hung"})
	runtime.Inject(simnode.Hang())
	var sandboxes []*evidence.Sandbox
	for range 50 {
		sandboxes = append(sandboxes, &evidence.Sandbox{ID: "hung"})
	}
	ProbeShims(t.Context(), runtime.Socket, sandboxes)
	if calls := runtime.Count("PodSandboxStatus"); calls != len(sandboxes) || !sandboxes[0].ShimSilent || !sandboxes[49].ShimSilent {
		t.Errorf("made %d calls, and found %+v first and %+v last", calls, sandboxes[0], sandboxes[49])
	}
}

func TestNetworkThatIsGoneStaysGone(t *testing.T) {
	for name, c := range map[string]struct {
		fault      simnode.RuntimeFault
		seenBefore bool
	}{
		"the sandbox was removed after the list": {simnode.Fail(status.Error(codes.NotFound, "no such sandbox")), false},
		"the call fails after an earlier answer": {simnode.Garble(), true},
	} {
		t.Run(name, func(t *testing.T) {
			runtime := startRuntime(t, evidence.Containerd, simnode.Sandbox{ID: "s1", UID: "pod"})
			query := everything(runtime.Socket)
			if c.seenBefore {
				query.Earlier = snapshot(t, query).Pods
			}
			runtime.Inject(c.fault.On("PodSandboxStatus"))
			if hasIP := snapshot(t, query).Pods["pod"].Sandboxes[0].HasIP; hasIP == nil || *hasIP {
				t.Error("the network does not count as gone")
			}
		})
	}
}
