package diagnosis

import (
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/types"

	"github.com/pastgrace/pastgrace/evidence"
)

func living(s *scene) {
	s.pod = evidence.Pod{Namespace: "shop", Name: "db-0", UID: uid, Presence: evidence.Living}
	s.cgroup.Groups[0].Threads, s.cgroup.Groups[1].Threads = nil, nil
}

// held blocks the container's thread. One that wakes has run between the samples.
func held(wchan string, wakes bool) change {
	return func(s *scene) {
		thread := postgres
		if thread.State, thread.Wchan = evidence.StateBlocked, wchan; wakes {
			thread.Switches = uint64(s.Time.Unix())
		}
		s.cgroup.Groups[1].Threads = []evidence.Thread{thread}
	}
}

func TestForecast(t *testing.T) {
	link := func(state evidence.Link, retries int) evidence.Storage {
		storage := nfs
		storage.Link, storage.Retries = state, retries
		return storage
	}
	mounted := func(storage evidence.Storage, waits ...evidence.Wait) change {
		return all(claimOn(storage), blockages(evidence.Blockages{Storage: map[evidence.Device]evidence.Storage{"0:70": storage}, Waits: waits}))
	}
	network := func(found evidence.Network) change { return func(s *scene) { s.Network = &found } }
	noBridge := network(evidence.Network{Folders: []string{"/opt/cni/bin"}, Missing: []string{"bridge"}})
	holderIn := func(pod string) change { return func(s *scene) { s.helpers.Holders[0].Pod = pod } }
	const (
		volume  = "KubeletVolumeTeardownBlocked "
		process = "RuntimeProcessUnkillable "
	)
	for name, c := range map[string]struct {
		scene change
		// want is the reason, the culprit and, for one that is not certain, a question mark.
		want string
	}{
		"healthy":                             {all(memoryVolume, mounted(link(evidence.LinkUp, 0))), ""},
		"a server that never answers":         {mounted(link(evidence.LinkUnanswered, 5)), volume + "filer"},
		"an idle mount whose server has gone": {mounted(with(link(evidence.LinkUp, 0), func(s *evidence.Storage) { s.Reach = evidence.Unreachable })), volume + "filer"},
		"one lost attempt to connect":         {between(0, 1, mounted(with(link(evidence.LinkUp, 0), func(s *evidence.Storage) { s.Reach = evidence.Refused }))), ""},
		"a server that takes no further connection": {
			mounted(with(link(evidence.LinkUp, 0), func(s *evidence.Storage) { s.Reach, s.Answers = evidence.Refused, true })), "",
		},
		"a busy link":                  {mounted(link(evidence.LinkUnanswered, 0)), ""},
		"an idle mount without a link": {mounted(link(evidence.LinkAbsent, 0)), ""},
		"a server that refuses, and the kubelet waits": {
			mounted(link(evidence.LinkAbsent, 0), evidence.Wait{Thread: evidence.Thread{TID: 901}, For: 900, Storage: link(evidence.LinkAbsent, 0)}),
			volume + "filer",
		},
		"a writer and its mount, on one dead server": {
			all(held("rpc_wait_bit_killable", true), mounted(link(evidence.LinkUnanswered, 5),
				evidence.Wait{Thread: postgres, For: postgres.PID, Storage: link(evidence.LinkUnanswered, 5)})), process + "filer",
		},
		"a frozen filesystem":      {all(held("percpu_rwsem_wait", false), waitsFor(postgres.PID, "percpu_rwsem_wait", disk)), process + disk.Point},
		"a slow disk":              {all(held("io_schedule", false), waitsFor(postgres.PID, "io_schedule", disk)), process + "/dev/sdb?"},
		"a busy disk":              {all(held("io_schedule", true), waitsFor(postgres.PID, "io_schedule", disk)), ""},
		"a driver":                 {held("os_acquire_rwlock_write", false), process + "postgres"},
		"a parent in vfork":        {held("kernel_clone", false), ""},
		"blocked in one sample":    {from(2, held("os_acquire_rwlock_write", false)), ""},
		"a stopped shim":           {func(s *scene) { s.helpers.Shims[0].State = evidence.StateStopped }, "RuntimeShimUnresponsive containerd-shim"},
		"the only shim is silent":  {between(0, 1, func(s *scene) { s.runtime.Sandboxes[0].ShimSilent = true }), "RuntimeShimUnresponsive containerd-shim?"},
		"a holder":                 {all(memoryVolume, holding("data", "")), volume + "backup"},
		"a passing holder":         {all(memoryVolume, from(2, holding("data", ""))), ""},
		"a holder in another pod":  {all(memoryVolume, holding("data", ""), holderIn("logs/shipper")), volume + "backup?"},
		"a holder in the same pod": {all(memoryVolume, holding("data", ""), holderIn("shop/db-0")), ""},
		"a holder of a folder":     {all(withVolume("kubernetes.io~empty-dir", "", false), holding("data", "")), ""},
		"a holder of the rootfs":   {holding("", appID), "RuntimeRootfsBusy backup"},
		"a loop device": {
			all(memoryVolume, heldByKernel(evidence.KernelHolder{Kind: evidence.LoopDevice, Device: "/dev/loop3", Volume: "data"})), volume + "/dev/loop3?",
		},
		"a missing CNI plugin":            {noBridge, "RuntimeNetworkTeardownBlocked bridge"},
		"the same, on the host's network": {all(noBridge, func(s *scene) { s.pod.HostNetwork = true }), ""},
		"no CNI configuration":            {network(evidence.Network{NotReady: "cni plugin not initialized"}), "RuntimeNetworkTeardownBlocked CNI"},
	} {
		first, second := newScene(0, living, c.scene), newScene(2, living, c.scene)
		var got []string
		for _, hazard := range Forecast(evidence.Evidence{Node: "worker-1", Earlier: first, Current: second}) {
			got = append(got, string(hazard.Reason)+" "+hazard.Culprit.Name+map[bool]string{false: "?"}[hazard.Certain])
			if len(hazard.NextSteps) != 1 || !slices.Equal(hazard.Pods, []types.UID{uid}) {
				t.Errorf("%s: want one step and the pod, got %+v", name, hazard)
			}
		}
		if strings.Join(got, ", ") != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
		if c.want != "" && len(Forecast(evidence.Evidence{Earlier: first, Current: first})) == 0 {
			t.Errorf("%s: the first sample raises no suspicion, so there would be no second", name)
		}
	}
}

func TestAFaultOfTheNodeIsAHazardWithItsRemedy(t *testing.T) {
	hazards := Diagnose(checked(kubeletStopped(-9))).NodeHazards
	if len(hazards) != 1 || len(hazards[0].Pods) > 0 || hazards[0].NextSteps[0].Command != "systemctl start kubelet.service" {
		t.Errorf("got %+v", hazards)
	}
}
