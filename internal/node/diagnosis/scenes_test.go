package diagnosis

import (
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/evidence"
)

// The evidence in this package's tests is constructed, not recorded. What a
// real node gave is in test/recordings.

const uid types.UID = "0f4d2c1e-6a57-4b0e-9c11-3d5e7f9a1b2c"

var (
	deleted   = time.Date(2026, 3, 1, 10, 0, 0, 0, time.UTC)
	longAgo   = deleted.Add(-24 * time.Hour)
	appID     = evidence.ContainerID(strings.Repeat("a", 64))
	sandboxID = evidence.ContainerID(strings.Repeat("5", 64))

	pause    = evidence.Thread{PID: 4100, TID: 4100, Command: "pause", State: evidence.StateSleeping}
	postgres = evidence.Thread{PID: 4121, TID: 4121, Command: "postgres", State: evidence.StateSleeping}
	shim     = evidence.Thread{PID: 4090, TID: 4090, Command: "containerd-shim", State: evidence.StateSleeping}
	stranger = evidence.Thread{PID: 777, TID: 777, Command: "backup", State: evidence.StateSleeping}
)

func at(seconds int) time.Time { return deleted.Add(time.Duration(seconds) * time.Second) }

// scene is a node with one pod, in parts that a test can change.
type scene struct {
	evidence.Sample
	pod       evidence.Pod
	runtime   evidence.RuntimePod
	cgroup    evidence.Cgroup
	mounts    []evidence.Mount
	folder    evidence.Folder
	helpers   evidence.Helpers
	survivors evidence.Survivors
	messages  []evidence.Message
	// neighbours counts further pods in the same state, whose findings sort after the pod's.
	neighbours int
}

type change func(*scene)

// newScene is a healthy node, some seconds after the delete of a pod with 5 s
// of grace. The kubelet has taken the delete up, and nothing has stopped yet.
func newScene(seconds int, changes ...change) evidence.Sample {
	now := at(seconds)
	request := evidence.Delete{Deadline: at(5), GraceSeconds: 5}
	s := scene{
		Sample: evidence.Sample{
			Time: now, PodsListed: true, Thorough: true,
			Layout: evidence.Layout{CRIEndpoint: "unix:///run/containerd/containerd.sock", KubeletUnit: "kubelet.service", RuntimeUnit: "containerd.service", KubeletRoot: "/var/lib/kubelet"},
			API: &evidence.API{
				Server: "https://api.example.com", Reached: true, Lease: &evidence.Lease{Renewed: now.Add(-2 * time.Second), Seconds: 40},
				Ready: &evidence.NodeReady{Status: corev1.ConditionTrue}, Events: map[types.UID][]evidence.Message{uid: {}},
			},
			Runtime: &evidence.Runtime{Answer: evidence.Answered, Name: evidence.Containerd},
			Units: &evidence.Units{
				Kubelet: &evidence.Unit{Name: "kubelet.service", State: "active", SubState: "running", Since: longAgo},
				Runtime: &evidence.Unit{Name: "containerd.service", State: "active", SubState: "running", Since: longAgo},
			},
			Daemons: &evidence.Daemons{
				Kubelet: &evidence.Daemon{Thread: evidence.Thread{PID: 900, TID: 900, Command: "kubelet", State: evidence.StateSleeping, Started: longAgo}, Ran: now.Sub(longAgo) / 50},
				Runtime: &evidence.Daemon{Thread: evidence.Thread{PID: 800, TID: 800, Command: "containerd", State: evidence.StateSleeping, Started: longAgo}},
			},
			Journal: &evidence.Journal{},
		},
		pod: evidence.Pod{
			Namespace: "shop", Name: "db-0", UID: uid, Presence: evidence.Terminating, Phase: corev1.PodRunning, Started: true,
			Delete: request, FirstDelete: request, FirstDeleteCertain: true, SpecGraceSeconds: 5, Generation: 2, ObservedGeneration: 2,
			Containers: []evidence.PodContainer{{Name: "app", ID: appID, Running: true}},
		},
		runtime: evidence.RuntimePod{
			FromAPI: true, Sandboxes: []evidence.Sandbox{{ID: sandboxID, Ready: true}},
			Containers: []evidence.Container{{ID: appID, Name: "app", Running: true, Created: at(-60)}},
		},
		cgroup:  evidence.Cgroup{Path: "/sys/fs/cgroup/kubepods/pod" + string(uid), Groups: []evidence.Group{group(sandboxID, pause), group(appID, postgres)}},
		mounts:  []evidence.Mount{},
		helpers: evidence.Helpers{Shims: []evidence.Shim{{Thread: shim, Children: []evidence.Thread{pause, postgres}}}},
	}
	for _, apply := range changes {
		apply(&s)
	}
	return s.assemble()
}

func (s *scene) assemble() evidence.Sample {
	sample, onNode := s.Sample, s.pod.NodeUID()
	sample.Pods = []evidence.Pod{s.pod}
	sample.Cgroups, sample.Mounts = map[types.UID]evidence.Cgroup{onNode: s.cgroup}, map[types.UID][]evidence.Mount{onNode: s.mounts}
	sample.Folders, sample.Helpers = map[types.UID]evidence.Folder{onNode: s.folder}, map[types.UID]evidence.Helpers{onNode: s.helpers}
	sample.Survivors = map[types.UID]evidence.Survivors{onNode: s.survivors}
	if sample.Runtime.Answers() {
		sample.Runtime.Pods = map[types.UID]evidence.RuntimePod{onNode: s.runtime}
	}
	if sample.Journal != nil {
		sample.Journal.Pods = map[types.UID][]evidence.Message{uid: s.messages}
	}
	for i := range s.neighbours {
		neighbour := s.pod
		neighbour.Name, neighbour.UID = fmt.Sprint("web-", i), types.UID(fmt.Sprint("neighbour-", i))
		sample.Pods = append(sample.Pods, neighbour)
		sample.Cgroups[neighbour.UID], sample.Runtime.Pods[neighbour.UID] = s.cgroup, s.runtime
	}
	return sample
}

func group(id evidence.ContainerID, threads ...evidence.Thread) evidence.Group {
	return evidence.Group{Container: id, Count: len(threads), Threads: threads}
}

func all(changes ...change) change {
	return func(s *scene) {
		for _, apply := range changes {
			apply(s)
		}
	}
}

// from and between apply changes for a part of a timeline.
func from(begin int, changes ...change) change { return between(begin, 1<<30, changes...) }

func between(begin, end int, changes ...change) change {
	return func(s *scene) {
		if !s.Time.Before(at(begin)) && s.Time.Before(at(end)) {
			all(changes...)(s)
		}
	}
}

// Each of these is the teardown up to and including one step.
var (
	processDied = func(s *scene) {
		s.cgroup.Groups = []evidence.Group{group(sandboxID, pause)}
		s.helpers.Shims = []evidence.Shim{{Thread: shim, Children: []evidence.Thread{pause}}}
	}
	containersStopped = all(processDied, func(s *scene) { s.runtime.Containers[0].Running, s.runtime.Containers[0].Finished = false, at(1) })
	sandboxStopped    = all(containersStopped, func(s *scene) {
		s.runtime.Sandboxes[0] = evidence.Sandbox{ID: sandboxID, HasIP: new(true)}
		s.cgroup.Groups, s.helpers.Shims = nil, nil
	})
	networkDown    = all(sandboxStopped, func(s *scene) { s.runtime.Sandboxes[0].HasIP = new(false) })
	ended          = all(networkDown, func(s *scene) { s.pod.Phase, s.pod.Containers[0].Running = corev1.PodSucceeded, false })
	cleanedUp      = all(ended, cgroupRemoved)
	finallyDeleted = all(cleanedUp, forceDeleted)
)

func cgroupRemoved(s *scene)  { s.cgroup = evidence.Cgroup{} }
func forceDeleted(s *scene)   { s.pod.Delete = evidence.Delete{Deadline: at(2)} }
func unacknowledged(s *scene) { s.pod.ObservedGeneration = 1 }
func withFinalizer(s *scene) {
	s.pod.Finalizers = []evidence.Finalizer{{Name: "example.com/hold", Manager: "backup-operator"}}
}
func onCRIO(s *scene)    { s.Runtime.Name = evidence.CRIO }
func noJournal(s *scene) { s.Journal = nil }
func noSystemd(s *scene) {
	s.Units, s.Journal, s.Layout.KubeletUnit, s.Layout.RuntimeUnit = nil, nil, "", ""
}
func leaseLapsed(s *scene) { s.API.Lease.Renewed = at(-5) }
func objectGone(s *scene) {
	s.pod = evidence.Pod{Namespace: "shop", Name: "db-0", UID: uid, Presence: evidence.Gone, GoneSince: at(0)}
}

func grace(seconds int) change {
	return func(s *scene) {
		s.pod.Delete = evidence.Delete{Deadline: at(seconds), GraceSeconds: int64(seconds)}
		s.pod.FirstDelete, s.pod.SpecGraceSeconds = s.pod.Delete, int64(seconds)
	}
}

func killedButBlocked(thread evidence.Thread) evidence.Thread {
	thread.State, thread.Wchan, thread.Dying = evidence.StateBlocked, "nfs_wait_on_request", true
	return thread
}

func blockedInNFS(s *scene) { s.cgroup.Groups[1] = group(appID, killedButBlocked(postgres)) }

func logs(topic evidence.Topic, subject, err string) change {
	return func(s *scene) {
		s.messages = append(s.messages, evidence.Message{At: s.Time.Add(-time.Second), Topic: topic, Subject: subject, Error: err})
	}
}

func cannotConnect(s *scene) {
	s.Journal.Connection = evidence.Message{At: s.Time, Topic: evidence.TopicConnection, Error: "dial tcp: i/o timeout"}
}

func withVolume(plugin evidence.VolumePlugin, driver string, mounted bool) change {
	return func(s *scene) {
		path := "/var/lib/kubelet/pods/" + string(uid) + "/volumes/" + string(plugin) + "/data"
		s.folder.Volumes = append(s.folder.Volumes, evidence.Volume{Name: "data", Plugin: plugin, Path: path, Driver: driver})
		if mounted {
			s.mounts = append(s.mounts, evidence.Mount{Volume: "data", Plugin: plugin, Path: path, Type: "ext4"})
		}
	}
}

var (
	memoryVolume     = withVolume("kubernetes.io~empty-dir", "", true)
	persistentVolume = withVolume("kubernetes.io~csi", "disk.example.com", true)
)

func holding(volume string, rootfs evidence.ContainerID) change {
	return func(s *scene) {
		s.helpers.Holders = []evidence.Holder{{Thread: stranger, Through: "working directory", Volume: volume, Rootfs: rootfs}}
	}
}

func kubeletStopped(since int) change {
	return func(s *scene) {
		s.Units.Kubelet.State, s.Units.Kubelet.SubState, s.Units.Kubelet.Since = "inactive", "dead", at(since)
		s.Daemons.Kubelet, s.API.Lease.Renewed = nil, at(since-1)
	}
}

func runtimeStopped(since int) change {
	return func(s *scene) {
		s.Units.Runtime.State, s.Units.Runtime.SubState, s.Units.Runtime.Since = "inactive", "dead", at(since)
		s.Daemons.Runtime, s.Runtime = nil, &evidence.Runtime{Answer: evidence.SocketMissing, Error: "no such file or directory"}
	}
}

func runtimeHangs(s *scene) {
	s.Runtime = &evidence.Runtime{Answer: evidence.CallFailed, Error: "DeadlineExceeded"}
}

func kubeletLoops(s *scene) {
	s.Units.Kubelet.State, s.Units.Kubelet.SubState, s.Units.Kubelet.Restarts, s.Units.Kubelet.Since = "activating", "auto-restart", 9, s.Time
	s.Daemons.Kubelet, s.Journal.KubeletExit = nil, evidence.Message{Error: "unknown flag: --nope"}
	leaseLapsed(s)
}

// checked is what check would see two minutes after the delete: two samples and no history.
func checked(changes ...change) evidence.Evidence {
	e := evidence.Evidence{Node: "worker-1", StuckAfter: metav1.Duration{Duration: 30 * time.Second}, OneShot: true, Current: newScene(119, changes...)}
	e.History, e.Earlier, e.Current = Diagnose(e).History, e.Current, newScene(120, changes...)
	return e
}

// watched returns what an agent finds at each second after the delete.
func watched(seconds int, changes ...change) []api.Finding {
	e := evidence.Evidence{Node: "worker-1", StuckAfter: metav1.Duration{Duration: 30 * time.Second}}
	findings := make([]api.Finding, seconds)
	for second := range seconds {
		e.Earlier, e.Current = e.Current, newScene(second, changes...)
		report := Diagnose(e)
		e.History, findings[second] = report.History, report.Findings[0]
		if second > 0 && report.Unsettled[uid] && findings[second-1].Blocked() {
			findings[second] = findings[second-1]
		}
	}
	return findings
}
