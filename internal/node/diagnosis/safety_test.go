package diagnosis

import (
	"strings"
	"testing"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/evidence"
)

func TestTheDecidingCheck(t *testing.T) {
	handler := func(name string) change { return func(s *scene) { s.runtime.Sandboxes[0].Handler = name } }
	withMachine := func(s *scene) { s.survivors.Machine = []evidence.Thread{stranger} }
	sandboxRemoved := func(s *scene) { s.runtime.Sandboxes, s.runtime.Containers = nil, nil }
	neverSeen := func(class string) change {
		return func(s *scene) { s.pod.RuntimeClass, s.pod.Started, s.survivors.NoSandbox = class, true, true }
	}
	namesake := func(s *scene) { s.pod.EphemeralVolumes = []string{"data"} }
	live := func(state evidence.FilesystemState, uncertain bool) change {
		return func(s *scene) {
			s.survivors.Filesystems = []evidence.LiveFilesystem{{
				Volume: "claim data", State: state, Uncertain: uncertain, Type: "xfs", MountOrigin: evidence.MountOrigin{Device: "8:16", Source: "/dev/sdb"},
			}}
		}
	}
	diskIs := func(state string) change {
		return func(s *scene) {
			s.Blockages = &evidence.Blockages{Storage: map[evidence.Device]evidence.Storage{"8:16": {Disk: evidence.Disk{State: state}}}}
		}
	}
	claim := func(readOnly bool) change {
		return func(s *scene) {
			s.pod.PersistentVolumes = []evidence.PersistentVolume{{Claim: "data", ReadOnly: readOnly}}
		}
	}
	const mounts = api.CheckPersistentMounts
	for name, c := range map[string]struct {
		scene   change
		verdict api.Verdict
		check   api.CheckName
		detail  string
	}{
		"an escaped process": {all(cleanedUp, func(s *scene) {
			s.survivors.Escaped = []evidence.Escapee{{Thread: stranger, Tie: evidence.TieMountNamespace}}
		}), api.Unsafe, api.CheckProcesses, "PID 777 (backup) runs in the pod's mount namespace"},
		"a writer, behind a finalizer": {all(finallyDeleted, withFinalizer, func(s *scene) {
			s.survivors.Writers = []evidence.Writer{{Thread: stranger, Volume: "claim data"}}
		}), api.Unsafe, api.CheckWriters, "PID 777 (backup) can write to claim data"},
		"a possible writer": {all(cleanedUp, func(s *scene) {
			s.survivors.Writers = []evidence.Writer{{Thread: stranger, Volume: "claim data", Uncertain: true}}
		}), api.Unknown, api.CheckWriters, "cannot be distinguished from claim data"},
		"a claim that was not read": {all(cleanedUp, func(s *scene) { s.survivors.Untraced = "forbidden" }), api.Unknown, api.CheckWriters, "forbidden"},
		"a search that was cut short": {
			all(cleanedUp, func(s *scene) { s.survivors.Incomplete = "blocked" }), api.Unknown, api.CheckProcesses, "open files: blocked",
		},
		"a shim that could not be read": {
			all(cleanedUp, func(s *scene) { s.helpers.Incomplete = "blocked" }), api.Unknown, api.CheckProcesses, "process table",
		},
		"a mount in another namespace": {all(cleanedUp, func(s *scene) {
			s.survivors.Mounts = []evidence.StrayMount{{Volume: "pv-1", In: stranger}}
		}), api.Unsafe, api.CheckPersistentMounts, "mount namespace of PID 777"},
		"a staging mount": {all(cleanedUp, func(s *scene) {
			s.survivors.Staged = []evidence.StrayMount{{Volume: "pv-1"}}
		}), api.Leaky, api.CheckVolumes, "still staged"},
		"a detached filesystem":            {all(cleanedUp, live(evidence.FilesystemDetached, false)), api.Unsafe, mounts, "/dev/sdb (xfs) of claim data"},
		"one that may be the volume's":     {all(cleanedUp, live(evidence.FilesystemDetached, true)), api.Unknown, mounts, "may belong to claim data"},
		"a staged one on stalled storage":  {all(cleanedUp, live(evidence.FilesystemUnused, false), diskIs("suspended")), api.Unsafe, mounts, "arrive later"},
		"a shared one on stalled storage":  {all(cleanedUp, live(evidence.FilesystemShared, false), diskIs("suspended")), api.Unknown, mounts, "arrive later"},
		"a shared one on healthy storage":  {all(cleanedUp, live(evidence.FilesystemShared, false), diskIs("")), api.Safe, "", ""},
		"a shared one on unread storage":   {all(cleanedUp, live(evidence.FilesystemShared, false)), api.Unknown, mounts, "was not read"},
		"a claim in older evidence":        {all(cleanedUp, claim(false)), api.Unknown, mounts, "earlier release"},
		"a read-only claim, still mounted": {all(ended, persistentVolume, claim(true)), api.Leaky, api.CheckVolumes, "read-only volume"},
		"a loop device": {all(cleanedUp, func(s *scene) {
			s.survivors.KernelWriters = []evidence.KernelWriter{{KernelHolder: evidence.KernelHolder{Kind: evidence.LoopDevice, Device: "/dev/loop3"}}}
		}), api.Unsafe, api.CheckWriters, "loop device /dev/loop3"},
		"a child of the shim that is exiting": {all(processDied, func(s *scene) {
			s.helpers.Shims[0].Children = []evidence.Thread{pause, killedButBlocked(postgres)}
		}), api.Unsafe, api.CheckProcesses, "has not finished exiting"},
		"only the pause process, with the runtime down": {all(containersStopped, runtimeStopped(2), func(s *scene) {
			s.pod.Containers[0].Running, s.cgroup.Groups[0].Sandbox = false, true
		}), api.Unknown, api.CheckProcesses, "container runtime"},
		"a claim with the name of an emptyDir": {all(ended, memoryVolume, persistentVolume, namesake), api.Unsafe, api.CheckPersistentMounts, "CSI"},
		"a subPath of it": {all(ended, memoryVolume, withVolume("kubernetes.io~nfs", "", false), namesake, func(s *scene) {
			s.mounts = append(s.mounts, evidence.Mount{Volume: "data"})
		}), api.Unsafe, api.CheckPersistentMounts, "nfs"},
		"a folder without its plugin":          {all(ended, withVolume("", "", true)), api.Unsafe, api.CheckPersistentMounts, ""},
		"a subPath of an emptyDir":             {all(ended, namesake, func(s *scene) { s.mounts = []evidence.Mount{{Volume: "data"}} }), api.Leaky, api.CheckVolumes, ""},
		"a handler that only begins like runc": {all(containersStopped, handler("runc-in-vm")), api.Unknown, api.CheckGuestKernel, "runc-in-vm"},
		"a RuntimeClass, on CRI-O": {
			all(containersStopped, onCRIO, func(s *scene) { s.pod.RuntimeClass = "kata" }), api.Unknown, api.CheckGuestKernel, "kata",
		},
		"a machine that outlives its sandbox":   {all(cleanedUp, handler("kata"), withMachine), api.Unknown, api.CheckGuestKernel, "PID 777"},
		"a default handler that runs a machine": {all(cleanedUp, withMachine), api.Unknown, api.CheckGuestKernel, "PID 777"},
		"a machine whose sandbox is removed":    {all(cleanedUp, sandboxRemoved, withMachine), api.Unknown, api.CheckGuestKernel, "PID 777"},
		"a sandbox that was never seen":         {all(cleanedUp, sandboxRemoved, neverSeen("kata")), api.Unknown, api.CheckGuestKernel, "kata"},
		"the same, of the host's kernel":        {all(cleanedUp, sandboxRemoved, neverSeen("crun")), api.Safe, "", ""},
		"a machine that has gone":               {all(cleanedUp, handler("kata")), api.Safe, "", ""},
		"a child of the shim named like crun": {all(processDied, func(s *scene) {
			s.helpers.Shims[0].Children = []evidence.Thread{pause, {PID: 50, TID: 50, Command: "cruncher"}}
		}), api.Unsafe, api.CheckProcesses, "cruncher"},
	} {
		t.Run(name, func(t *testing.T) {
			f := Diagnose(checked(c.scene)).Findings[0]
			deciding, _ := f.Safety.Deciding()
			if f.ForceDelete != c.verdict || deciding.Name != c.check || !strings.Contains(deciding.Detail, c.detail) {
				t.Errorf("got %s by %+v, want %s by %s with %q", f.ForceDelete, deciding, c.verdict, c.check, c.detail)
			}
		})
	}
}

// Fixing the policy would remove the object, and let a replacement start beside the writer.
func TestTheFirstStepEndsAWriterBeforeItFreesTheObject(t *testing.T) {
	writer := stranger
	writer.StartTicks = 4711
	f := Diagnose(checked(cleanedUp, logs(evidence.TopicDelete, "", "ValidatingAdmissionPolicy 'keep' denied request"), func(s *scene) {
		s.survivors.Writers = []evidence.Writer{{Thread: writer}}
	})).Findings[0]
	if command := f.NextSteps[0].Command; !strings.HasSuffix(command, "= 4711 ] && kill -TERM 777") {
		t.Errorf("the first step is %s", f.NextSteps[0])
	}
}
