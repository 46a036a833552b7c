package teardown

import (
	"cmp"
	"fmt"

	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/values"
)

var tieWords = map[evidence.Tie]string{
	evidence.TieMountNamespace: "lives in the pod's mount namespace",
	evidence.TieParent:         "descends from the pod's processes",
	evidence.TieEnvironment:    "has the pod's environment",
}

// EscapedFacts words the pod's processes outside its cgroup.
func (p *Pod) EscapedFacts() []string {
	var facts []string
	listed := map[evidence.PID]bool{}
	for _, process := range p.Survivors.Escaped {
		listed[process.PID] = true
		facts = append(facts, process.WithOwner()+" "+cmp.Or(tieWords[process.Tie], "belongs to the pod")+", outside its cgroup")
	}
	for _, process := range values.Filter(p.Escaped(), func(t evidence.Thread) bool { return !listed[t.PID] }) {
		facts = append(facts, ThreadFact(process)+", a child of the pod's shim outside its cgroup")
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

// WriterFact words a writer.
func WriterFact(w evidence.Writer) string {
	hold := fmt.Sprintf("its %s %s", w.Through, w.Path)
	if w.Detached {
		hold += " on a detached mount"
	}
	if w.Uncertain {
		return fmt.Sprintf("%s can write through %s, which cannot be told apart from %s", w.WithOwner(), hold, w.Volume)
	}
	return fmt.Sprintf("%s can write to %s through %s", w.WithOwner(), w.Volume, hold)
}

// StrayMountFacts words the persistent volumes that are mounted or mapped where the pod's folder does not show it.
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

// StagedFacts words the staging mounts that no other pod needs.
func (p *Pod) StagedFacts() []string {
	var facts []string
	for _, mount := range p.Survivors.Staged {
		facts = append(facts, fmt.Sprintf("volume %s is still staged at %s", mount.Volume, mount.Path))
	}
	return facts
}
