package teardown

import (
	"cmp"
	"fmt"

	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/values"
)

var relationDescriptions = map[evidence.Tie]string{
	evidence.TieMountNamespace: "runs in the pod's mount namespace",
	evidence.TieParent:         "is a descendant of the pod's processes",
	evidence.TieEnvironment:    "has the pod's environment",
}

// EscapedFacts describes the pod's processes outside its cgroup.
func (p *Pod) EscapedFacts() []string {
	var facts []string
	listed := map[evidence.PID]bool{}
	for _, process := range p.Survivors.Escaped {
		listed[process.PID] = true
		facts = append(facts, process.WithOwner()+" "+cmp.Or(relationDescriptions[process.Tie], "belongs to the pod")+", outside its cgroup")
	}
	for _, process := range values.Filter(p.Escaped(), func(t evidence.Thread) bool { return !listed[t.PID] }) {
		// A cgroup does not list a thread that is exiting.
		if process.Dying {
			facts = append(facts, ThreadFact(process)+", and has not finished exiting")
		} else {
			facts = append(facts, ThreadFact(process)+", a child of the pod's shim outside its cgroup")
		}
	}
	return facts
}

// Writers returns the processes that can write to the pod's persistent volumes for certain.
func (p *Pod) Writers() []evidence.Writer {
	return values.Filter(p.Survivors.Writers, func(w evidence.Writer) bool { return !w.Uncertain })
}

// Survivor returns a process outside the pod's cgroup that makes a force delete unsafe, or nil.
func (p *Pod) Survivor() *evidence.Thread {
	if escaped := p.Survivors.Escaped; len(escaped) > 0 {
		return &escaped[0].Thread
	}
	if writers := p.Writers(); len(writers) > 0 {
		return &writers[0].Thread
	}
	return nil
}

// WriterFact describes a writer.
func WriterFact(w evidence.Writer) string {
	hold := fmt.Sprintf("its %s %s", w.Through, w.Path)
	if w.Detached {
		hold += " on a detached mount"
	}
	if w.Uncertain {
		return fmt.Sprintf("%s can write through %s, which cannot be distinguished from %s", w.WithOwner(), hold, w.Volume)
	}
	return fmt.Sprintf("%s can write to %s through %s", w.WithOwner(), w.Volume, hold)
}

// StrayMountFacts describes the persistent volumes that are mounted or mapped where the pod's directory does not show it.
func (p *Pod) StrayMountFacts() []string {
	var facts []string
	for _, mount := range p.Survivors.Mounts {
		if mount.In.PID == 0 {
			facts = append(facts, fmt.Sprintf("persistent volume %s is still mapped as a block device at %s", mount.Volume, mount.Path))
		} else {
			facts = append(facts, fmt.Sprintf("persistent volume %s is still mounted in the mount namespace of %s",
				mount.Volume, mount.In.WithOwner()))
		}
	}
	return facts
}

// StagedFacts describes the staging mounts that no other pod needs.
func (p *Pod) StagedFacts() []string {
	var facts []string
	for _, mount := range p.Survivors.Staged {
		state := "staged"
		if mount.OutsideKubelet {
			state = "mounted on the host"
		}
		facts = append(facts, fmt.Sprintf("volume %s is still %s at %s", mount.Volume, state, mount.Path))
	}
	return facts
}
