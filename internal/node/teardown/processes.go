package teardown

import (
	"fmt"
	"slices"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/values"
)

// Workload returns the pod's populated cgroups, apart from pause and conmon.
func (p *Pod) Workload() []evidence.Group {
	return values.Filter(p.Cgroup.Groups, func(g evidence.Group) bool { return !g.Monitor && !p.isPause(g) })
}

// isPause is strict, because under Kata or gVisor the sandbox's cgroup holds the workload.
func (p *Pod) isPause(g evidence.Group) bool {
	if g.Count != 1 || len(g.Threads) != 1 || g.Threads[0].PID != g.Threads[0].TID {
		return false
	}
	if g.Sandbox {
		return true
	}
	sandbox := values.Find(p.Runtime.Sandboxes, func(s evidence.Sandbox) bool { return s.ID == g.Container })
	return sandbox != nil && (g.Threads[0].Command == "pause" || !p.hasUnknownHandler(*sandbox))
}

// Escaped returns the shims' children that live outside the pod's cgroup.
func (p *Pod) Escaped() []evidence.Thread {
	var escaped []evidence.Thread
	for _, shim := range p.Helpers.Shims {
		escaped = append(escaped, values.Filter(shim.Children, func(child evidence.Thread) bool {
			return !evidence.IsOCIRuntime(child.Command) && p.OutsideCgroup(child)
		})...)
	}
	return escaped
}

// OutsideCgroup is false also for a process that may be among threads that were not read or listed.
func (p *Pod) OutsideCgroup(process evidence.Thread) bool {
	return p.Saw(api.SourceCgroups) && !slices.ContainsFunc(p.Cgroup.Groups, func(g evidence.Group) bool {
		return g.Count > len(g.Threads) || slices.ContainsFunc(g.Threads, func(t evidence.Thread) bool { return t.PID == process.PID })
	})
}

// Threads returns the listed threads of the groups.
func Threads(groups []evidence.Group) []evidence.Thread {
	var threads []evidence.Thread
	for _, group := range groups {
		threads = append(threads, group.Threads...)
	}
	return threads
}

// ThreadFact describes a thread's state.
func ThreadFact(t evidence.Thread) string {
	fact := fmt.Sprintf("thread %d of %s is in state %s", t.TID, t, t.State)
	if t.Wchan != "" {
		fact += " in " + t.Wchan
	}
	if t.Dying {
		fact += ", already killed"
	}
	return fact
}
