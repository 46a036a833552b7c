package diagnosis

import (
	"slices"
	"strings"
	"time"
)

// teardown is one pod's share of the evidence, with the questions that rules ask of it.
type teardown struct {
	*node
	pod Pod
	// These are nil where the source was not seen for this pod.
	runtime *RuntimePod
	cgroup  *Cgroup
	mounts  *[]Mount
	folder  *Folder
	helpers *Helpers

	remarks []Remark
	memory  PodHistory
	stage   Stage
}

func newTeardown(n *node, pod Pod) *teardown {
	uid := pod.NodeUID()
	t := &teardown{
		node:    n,
		pod:     pod,
		cgroup:  lookup(n.Current.Cgroups, uid),
		mounts:  lookup(n.Current.Mounts, uid),
		folder:  lookup(n.Current.Folders, uid),
		helpers: lookup(n.Current.Helpers, uid),
		remarks: slices.Concat(n.api.Events[pod.UID], n.journal.Pods[pod.UID]),
	}
	if n.runtimeAnswers() {
		t.runtime = lookup(n.Current.Runtime.Pods, uid)
	}
	return t
}

func lookup[K comparable, V any](seen map[K]V, key K) *V {
	if value, ok := seen[key]; ok {
		return &value
	}
	return nil
}

// firstDelete is the earliest delete that is known of.
func (t *teardown) firstDelete() Delete {
	if t.pod.FirstDelete.Deadline.IsZero() {
		return t.pod.Delete
	}
	return t.pod.FirstDelete
}

func (t *teardown) requested() time.Time { return t.firstDelete().Requested() }

// forced says that the object no longer waits for the kubelet: its final delete
// has landed, or somebody forced one.
func (t *teardown) forced() bool {
	return t.pod.Standing == Terminating && t.pod.Delete.GraceSeconds == 0
}

// sinceDelete allows for timestamps in whole seconds, from two clocks.
func (t *teardown) sinceDelete(at time.Time) bool {
	const slack = 3 * time.Second
	return at.After(t.requested().Add(-slack))
}

// said returns the latest remark on a topic, or nil.
func (t *teardown) said(topic Topic, match func(Remark) bool) *Remark {
	var found *Remark
	for i, remark := range t.remarks {
		if remark.Topic == topic && match(remark) && (found == nil || remark.At.After(found.At)) {
			found = &t.remarks[i]
		}
	}
	return found
}

// failure returns the latest failure of a step in this teardown, if it is so
// recent that the kubelet would not have retried and succeeded since.
func (t *teardown) failure(topic Topic) *Remark { return t.said(topic, t.current) }

func (t *teardown) current(r Remark) bool {
	lifetime := 5 * time.Minute // attempts take up to two minutes, and so does the backoff
	switch r.Topic {
	case TopicStatus, TopicDelete:
		lifetime = 90 * time.Second // retried every ten
	case TopicStopContainer:
		lifetime += t.pod.Delete.Grace()
	}
	return t.sinceDelete(r.At) && t.now.Sub(r.At) < lifetime
}

// acknowledged reports whether the kubelet is known to have taken up the delete.
func (t *teardown) acknowledged() bool {
	switch {
	case t.pod.Standing != Terminating:
		return false
	case t.pod.ObservedGeneration > 0 && !t.generationBehind():
		return true
	case t.cgroupGone() && (t.pod.Started || t.forced()): // as opposed to not made yet
		return true
	case t.said(TopicKilling, func(r Remark) bool { return t.sinceDelete(r.At) }) != nil:
		return true
	}
	// Before 1.34, and in a terminating namespace, only its failures tell. A
	// kubelet that is cut off could be failing to restart the pod instead.
	return t.pod.ObservedGeneration == 0 && t.leaseFresh() &&
		(t.failure(TopicStopContainer) != nil || t.failure(TopicStopSandbox) != nil || t.failure(TopicDevices) != nil)
}

func (t *teardown) generationBehind() bool {
	return t.pod.ObservedGeneration > 0 && t.pod.ObservedGeneration < t.pod.Generation
}

func (t *teardown) cgroupGone() bool { return t.cgroup != nil && t.cgroup.Path == "" }

// running returns the containers that were last known to run: by the runtime's
// word, or by the kubelet's where the runtime has none.
func (t *teardown) running() []Container {
	known := orEmpty(t.runtime)
	running := known.Running()
	for _, reported := range t.pod.Containers {
		if !reported.Running || slices.ContainsFunc(known.Containers, func(c Container) bool { return c.ID == reported.ID }) {
			continue
		}
		// A runtime that does not know a populated container is not the kubelet's.
		if t.runtime == nil && !t.cgroupGone() || t.populated(reported.ID) {
			running = append(running, Container{ID: reported.ID, Name: reported.Name, Running: true})
		}
	}
	return running
}

func (t *teardown) populated(id ContainerID) bool {
	return slices.ContainsFunc(t.workload(), func(g Group) bool { return g.Container == id })
}

// workload returns the pod's populated cgroups, apart from pause and conmon.
func (t *teardown) workload() []Group {
	return filter(orEmpty(t.cgroup).Groups, func(g Group) bool { return !g.Monitor && !t.isPause(g) })
}

// isPause is strict, because under Kata or gVisor the sandbox's cgroup holds the workload.
func (t *teardown) isPause(g Group) bool {
	if g.Count != 1 || len(g.Threads) != 1 || g.Threads[0].PID != g.Threads[0].TID {
		return false
	}
	sandbox := find(orEmpty(t.runtime).Sandboxes, func(s Sandbox) bool { return s.ID == g.Container })
	return sandbox != nil && (sandbox.onHostKernel() || g.Threads[0].Command == "pause")
}

func (s Sandbox) onHostKernel() bool { return s.Handler == "" || isOCIRuntime(s.Handler) }

func isOCIRuntime(name string) bool {
	return strings.HasPrefix(name, "runc") || strings.HasPrefix(name, "crun") || strings.HasPrefix(name, "nvidia")
}

// hollow reports whether the kernel shows no process for a container that the
// runtime says runs.
func (t *teardown) hollow(c Container) bool {
	if t.cgroup == nil || t.runtime == nil || t.populated(c.ID) || len(t.escaped()) > 0 {
		return false
	}
	// Threads that belong to no container of the pod may be this one's.
	unattributed := slices.ContainsFunc(t.workload(), func(g Group) bool {
		return !slices.ContainsFunc(t.runtime.Containers, func(other Container) bool { return other.ID == g.Container })
	})
	opaque := slices.ContainsFunc(t.runtime.Sandboxes, func(s Sandbox) bool { return s.Ready && !s.onHostKernel() })
	return !unattributed && !opaque
}

// escaped returns the shims' children that live outside the pod's cgroup.
func (t *teardown) escaped() []Thread {
	var escaped []Thread
	for _, shim := range orEmpty(t.helpers).Shims {
		escaped = append(escaped, filter(shim.Children, func(child Thread) bool {
			return !isOCIRuntime(child.Command) && t.outsideCgroup(child)
		})...)
	}
	return escaped
}

// outsideCgroup is false also for a process that may be among the threads that were not listed.
func (t *teardown) outsideCgroup(process Thread) bool {
	return !slices.ContainsFunc(orEmpty(t.cgroup).Groups, func(g Group) bool {
		return g.Count > len(g.Threads) || process.sameIn(g.Threads) != nil
	})
}

// alive returns the running containers that the kernel does not show to be empty.
func (t *teardown) alive() []Container {
	return filter(t.running(), func(c Container) bool { return !t.hollow(c) })
}

func threadsOf(groups []Group) []Thread {
	var threads []Thread
	for _, group := range groups {
		threads = append(threads, group.Threads...)
	}
	return threads
}

// earlierThreads returns the pod's threads in the earlier sample.
func (t *teardown) earlierThreads() []Thread {
	return threadsOf(t.Earlier.Cgroups[t.pod.NodeUID()].Groups)
}

// containerName words a container or sandbox of the pod.
func (t *teardown) containerName(id ContainerID) string {
	if c := find(slices.Concat(orEmpty(t.runtime).Containers, t.running()), func(c Container) bool { return c.ID == id }); c != nil {
		return "container " + c.Name
	}
	if slices.ContainsFunc(orEmpty(t.runtime).Sandboxes, func(s Sandbox) bool { return s.ID == id }) {
		return "the sandbox"
	}
	return "the pod"
}

// openSandboxes returns the sandboxes that still run or still have their network.
func (t *teardown) openSandboxes() []Sandbox {
	return filter(orEmpty(t.runtime).Sandboxes, func(s Sandbox) bool { return s.Ready || t.keepsIP(s) })
}

// ipTells is true on containerd alone, which forgets a sandbox's IP when it has
// taken the network down.
func (t *teardown) ipTells() bool {
	return t.runtime != nil && t.Current.Runtime.Name == Containerd && !t.pod.HostNetwork
}

func (t *teardown) keepsIP(s Sandbox) bool { return t.ipTells() && orEmpty(s.HasIP) }

// networkUnseen reports whether a stopped sandbox may still have its network.
func (t *teardown) networkUnseen() bool {
	return t.ipTells() && slices.ContainsFunc(t.runtime.Sandboxes, func(s Sandbox) bool { return !s.Ready && s.HasIP == nil })
}
