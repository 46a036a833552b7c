package diagnosis

import (
	"slices"
	"strings"
	"testing"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/catalogue"
	"github.com/pastgrace/pastgrace/internal/message"
)

// answer is what a finding must have. Its summary contains says, and the command of its first step contains step.
type answer struct{ culprit, says, step string }

func (want answer) check(t *testing.T, scene change) api.Finding {
	t.Helper()
	f := Diagnose(checked(scene)).Findings[0]
	first := f.NextSteps[0]
	if f.Culprit.Name != want.culprit || !strings.Contains(f.Summary, want.says) || !strings.Contains(first.Command, want.step) || catalogue.IsRisky(first) {
		t.Errorf("want %+v, got culprit %q\n%s", want, f.Culprit.Name, message.Format(f))
	}
	if !strings.HasSuffix(message.Format(f), first.Command) {
		t.Errorf("the message has no room for the command: %s", message.Format(f))
	}
	return f
}

func stackedOn(layers ...evidence.Disk) evidence.Storage {
	for i := len(layers) - 1; i > 0; i-- {
		layers[i-1].Beneath = &layers[i]
	}
	return evidence.Storage{Type: "ext4", MountOrigin: evidence.MountOrigin{Device: "253:9"}, Disk: layers[0]}
}

func with(storage evidence.Storage, edit func(*evidence.Storage)) evidence.Storage {
	edit(&storage)
	return storage
}

func TestTheLayerAtFaultIsNamed(t *testing.T) {
	top := evidence.Disk{Name: "/dev/dm-9", Mapping: "crypt"}
	lost := evidence.Disk{Name: "/dev/sdb", Kind: evidence.ISCSI, State: "blocked", Session: "4", Portals: "192.0.2.1:3260", Target: "iqn.db"}
	pool := evidence.Disk{Mapping: "data--vg-pool-tpool", Kind: evidence.ThinPool}
	full := pool
	full.State = evidence.DiskPoolFull
	suspended := stackedOn(top, evidence.Disk{Mapping: "lv", State: evidence.DiskSuspended})
	writesTo := func(storage evidence.Storage) change {
		return all(blockedInNFS, claimOn(storage), waitsFor(postgres.PID, "folio_wait_bit", storage))
	}
	described := func(storage evidence.Storage, waits ...evidence.Wait) change {
		return all(ended, persistentVolume, func(s *scene) { s.mounts[0].MountOrigin = storage.MountOrigin },
			blockages(evidence.Blockages{Storage: map[evidence.Device]evidence.Storage{storage.Device: storage}, Waits: waits}))
	}
	unmounting := func(storage evidence.Storage) change {
		thread := evidence.Thread{PID: 70, TID: 70, Command: "umount", State: evidence.StateBlocked}
		return blockages(evidence.Blockages{Waits: []evidence.Wait{{Thread: thread, For: 70, Storage: storage, Unmounts: evidence.PodVolume{Pod: uid, Volume: "data"}}}})
	}
	lastUnmount := all(ended, withVolume("kubernetes.io~csi", "disk.example.com", false))
	aborted := logs(evidence.TopicVolume, "data", "rpc error: code = Aborted desc = An operation with the given Volume ID already exists")
	busy := with(nfs, func(s *evidence.Storage) { s.Retries, s.Answers, s.Reach = 0, true, evidence.Connected })
	gone := with(nfs, func(s *evidence.Storage) {
		s.Retries, s.Link, s.Reach, s.Endpoints = 0, evidence.LinkUp, evidence.Unreachable, "192.0.2.7:2049"
	})
	efs := with(gone, func(s *evidence.Storage) {
		s.Source, s.Address, s.Endpoints = "127.0.0.1:/", "127.0.0.1", "127.0.0.1:20049"
	})
	ceph := with(busy, func(s *evidence.Storage) { s.Type, s.Source, s.Answers = "ceph", "a@f00d.fs=/vol", false })
	for name, c := range map[string]struct {
		scene change
		want  answer
	}{
		"a lost session beneath LUKS": {writesTo(stackedOn(top, lost)), answer{"192.0.2.1:3260", "iSCSI portal 192.0.2.1:3260 (iqn.db)", "--sid 4"}},
		"every path is lost": {
			writesTo(stackedOn(evidence.Disk{Mapping: "mpatha", Kind: evidence.Multipath, Paths: 2, Portals: "192.0.2.1:3260,192.0.2.2:3260"}, lost)),
			answer{"192.0.2.1:3260,192.0.2.2:3260", "mpatha has lost every path", "iscsiadm"},
		},
		"every path has been removed": {
			writesTo(stackedOn(top, evidence.Disk{Mapping: "mpatha", Kind: evidence.Multipath, State: evidence.DiskPathless})),
			answer{"mpatha", "lost every path", "multipathd show map mpatha"},
		},
		"a full thin pool":               {writesTo(stackedOn(top, full)), answer{"data-vg/pool", "is out of data space", "lvextend --extents +20%LV data-vg/pool"}},
		"the same, with no log":          {writesTo(stackedOn(top, pool)), answer{"data-vg/pool", "is probably out", "dmsetup status data--vg-pool-tpool"}},
		"a suspended lower device":       {writesTo(suspended), answer{"lv", "through crypt, is suspended", "dmsetup info lv"}},
		"a device that shows nothing":    {writesTo(stackedOn(top)), answer{"postgres", "SIGKILL pending", "/stack"}},
		"the last unmount hangs":         {all(lastUnmount, unmounting(suspended)), answer{"lv", "cannot unmount volume data", "dmsetup info lv"}},
		"the same, on an unknown device": {all(lastUnmount, unmounting(evidence.Storage{})), answer{"disk.example.com", "PID 70 (umount) is blocked", "/proc/70/stack"}},
		"the unstage hangs, and the delete is denied": {
			all(cleanedUp, unmounting(suspended), logs(evidence.TopicDelete, "", `admission webhook "guard.example.com" denied the request`)),
			answer{"guard.example.com", "Device lv", "/proc/70/stack"},
		},
		"a busy server, and a driver that hangs": {
			all(described(busy, evidence.Wait{Thread: stranger, For: stranger.PID, Storage: busy}), aborted), answer{"disk.example.com", "already exists", "get pods"},
		},
		"unacknowledged data alone":     {described(with(busy, func(s *evidence.Storage) { s.Answers = false })), answer{"disk.example.com", "", "get pods"}},
		"a dead server behind a driver": {all(described(gone), aborted), answer{"filer", "NFS server filer is not responding", "/dev/tcp/192.0.2.7/2049"}},
		"EFS":                           {described(efs), answer{"127.0.0.1:20049", "or the server behind it", "/dev/tcp/127.0.0.1/20049"}},
		"CephFS":                        {writesTo(ceph), answer{"f00d.fs", "has not completed a request", "mdsc"}},
	} {
		t.Run(name, func(t *testing.T) {
			if f := c.want.check(t, c.scene); strings.Contains(strings.Join(f.Evidence, " "), " 0 requests") {
				t.Errorf("a fact contradicts the summary: %q", f.Evidence)
			}
		})
	}
}

func TestTheStepFitsWhatManagesAHolder(t *testing.T) {
	holder := func(command, unit, pod string, supervision evidence.Supervision) change {
		return all(ended, memoryVolume, holding("data", ""), func(s *scene) {
			process := &s.helpers.Holders[0]
			process.Command, process.Unit, process.Pod, process.StartTicks = command, unit, pod, 9
		}, blockages(evidence.Blockages{Supervision: map[evidence.PID]evidence.Supervision{777: supervision}}))
	}
	main := evidence.Supervision{Main: true, InService: true, Restarts: true}
	required := main
	required.Required = true
	child := func(s *scene) {
		s.helpers.Holders = append(s.helpers.Holders, evidence.Holder{Thread: evidence.Thread{PID: 778, StartTicks: 10}, Volume: "data"})
	}
	for name, c := range map[string]struct {
		scene change
		step  string
	}{
		"a service":                  {holder("backup", "backup.service", "", main), "systemctl stop backup.service"},
		"its worker":                 {holder("backup", "backup.service", "", evidence.Supervision{InService: true, Restarts: true}), "systemctl stop"},
		"a job that it has detached": {holder("backup", "jobs.service", "", evidence.Supervision{Restarts: true}), "kill -TERM 777"},
		"a command over SSH":         {holder("backup", "ssh.service", "", evidence.Supervision{InService: true, Restarts: true}), "kill -TERM 777"},
		"a login shell":              {holder("bash", "session-3.scope", "", evidence.Supervision{Terminal: true}), "kill -HUP 777"},
		"sshd itself":                {holder("sshd", "ssh.service", "", main), "find /proc/777/cwd"},
		"udev, with systemd silent":  {holder("udevd", "systemd-udevd.service", "", evidence.Supervision{}), "find /proc/777/cwd"},
		"a service that others need": {holder("agent", "agent.service", "", required), "find /proc/777/cwd"},
		"a DaemonSet's pod": {
			holder("shipper", "", "logs/shipper", evidence.Supervision{Deletable: true, Replaceable: true}),
			"kubectl -n logs delete pod --field-selector metadata.name=shipper,spec.nodeName=worker-1",
		},
		"a pod with an emptyDir": {holder("shipper", "", "logs/shipper", evidence.Supervision{Deletable: true}), "kill -TERM 777"},
		"a parent and its child": {all(holder("sh", "", "", evidence.Supervision{}), child), "kill -TERM 778"},
	} {
		t.Run(name, func(t *testing.T) {
			f := answer{newScene(0, c.scene).Helpers[uid].Holders[0].Command, "holds", c.step}.check(t, c.scene)
			ends := func(s api.Step) bool {
				return strings.Contains(s.Command, "kill") || strings.Contains(s.Command, "systemctl stop")
			}
			if strings.HasPrefix(c.step, "find") && slices.ContainsFunc(f.NextSteps, ends) {
				t.Errorf("a step ends a service of the node: %v", f.NextSteps)
			}
		})
	}
}

func TestOnlyWhatWasSeenAtFaultIsSignalled(t *testing.T) {
	plugin := evidence.Thread{PID: 6000, TID: 6000, Command: "host-local", Started: at(2), StartTicks: 5}
	stray := evidence.Thread{PID: 777, TID: 777, Command: "flock", Started: longAgo, StartTicks: 9}
	withStart := func(s *scene) { s.helpers.Shims[0].StartTicks = 3 }
	for name, c := range map[string]struct {
		scene  change
		want   answer
		spared string
	}{
		"a lock's holder, and not its waiter": {all(sandboxStopped, func(s *scene) {
			s.helpers.CNI = []evidence.CNICall{{Verb: evidence.CNIDelete, Plugin: plugin, Chain: []evidence.Thread{plugin}}}
		}, blockages(evidence.Blockages{Locks: []evidence.Lock{{Waiter: plugin, For: 6000, Path: "/var/lib/cni/lock", Holders: []evidence.Thread{stray}}}})),
			answer{"flock", "holds the lock on /var/lib/cni/lock", "kill -TERM 777"}, "6000"},
		"runc, and not the shim that waits for it": {all(processDied, withStart, func(s *scene) {
			s.helpers.Shims[0].Children = append(s.helpers.Shims[0].Children, evidence.Thread{PID: 5000, TID: 5000, Command: "runc", Started: at(1), StartTicks: 4})
		}), answer{"runc", "has not returned", "kill -KILL 5000"}, "4090"},
		"not a process that only has the pod's environment": {all(finallyDeleted, func(s *scene) {
			s.survivors.Escaped = []evidence.Escapee{{Thread: stray, Tie: evidence.TieEnvironment}}
		}), answer{"API server", "", "ps -ww"}, "777"},
	} {
		t.Run(name, func(t *testing.T) {
			for _, step := range c.want.check(t, c.scene).NextSteps {
				if strings.Contains(step.Command, "kill -") && strings.HasSuffix(step.Command, c.spared) {
					t.Errorf("a step signals PID %s: %s", c.spared, step)
				}
			}
		})
	}
}

func TestAForceDeleteComesFirstOnlyWhereItIsSafe(t *testing.T) {
	answer{"API server", "", "--force"}.check(t, finallyDeleted)
	answer{"API server", "", "/proc/[0-9]*/cgroup"}.check(t, forceDeleted)
}
