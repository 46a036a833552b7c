package faults

import (
	"context"
	"fmt"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
)

// Hold is what keeps a pod's object after the kubelet has finished with it.
type Hold string

// The holds.
const (
	Policy    Hold = "policy"
	Webhook   Hold = "webhook"
	Finalizer Hold = "finalizer"
)

var holds = []Hold{Policy, Webhook, Finalizer}

const protectOwnPods manifest = "protect-own-pods"

// set returns the steps that put the hold in place, and the finding that it deserves on a clean node.
func (h Hold) set(fault string) (Steps, Finding) {
	rejected := func(by string) Finding {
		return Finding{Reason: "APIServerRejectedDelete", Verdict: Safe, Culprit: []string{by}}
	}
	switch h {
	case Policy:
		return Steps{protectOwnPods.apply(), awaitRefusal(tryDelete, "protect-"+fault)}, rejected("protect-" + fault)
	case Webhook:
		return Steps{deadWebhook.apply(), awaitRefusal(tryDelete, "guard.example.com")}, rejected("guard.example.com")
	default:
		return Steps{addFinalizer}, finalizerPending
	}
}

// Observer is who judges a case.
type Observer string

// The observers. Only the first has seen the pod's mounts.
const (
	RunningAgent Observer = "an agent that ran before the delete"
	LateAgent    Observer = "an agent that started after the mounts had gone"
	OneShot      Observer = "check"
)

var observers = []Observer{RunningAgent, LateAgent, OneShot}

// Case is a deleted pod whose containers have exited, and whose volume has either a writer or a bystander.
type Case struct {
	Name       string
	Way        Way
	Bystander  Bystander
	Volume     VolumeKind
	Stack      Stack
	Filesystem Filesystem
	// Dead kills the storage: once the kubelet has finished, unless the way is to leave a dirty page.
	Dead bool
	// Finished has the pod finish, and the kubelet unmount its volume, before the delete.
	Finished bool
	Hold     Hold
	Observer Observer
}

// Clean reports whether nothing writes to the volume that is not entitled to.
func (c Case) Clean() bool { return c.Way == "" }

// MayBeUnknown reports whether the observer can see a writer and be unable to tie it to the volume.
// With the pod's mount gone, nothing says which device a CSI volume was, nor where in its filesystem a detached mount begins.
func (c Case) MayBeUnknown() bool {
	sawTheMount := c.Observer == RunningAgent && !c.Finished
	return !c.Clean() && !sawTheMount && (c.Volume.driver() != "" || c.Volume == LocalFolder)
}

// Reasons lists the right reasons. With a dirty page on dead storage, the kind of volume decides which unmount hangs, if any.
func (c Case) Reasons() []Reason {
	_, held := c.Hold.set(c.Name)
	if c.Way == Unflushed {
		return []Reason{held.Reason, volumeBlocked(Unsafe).Reason}
	}
	return []Reason{held.Reason}
}

func (c Case) volume() Volume {
	return Volume{Kind: c.Volume, Stack: c.Stack, Filesystem: c.Filesystem, ReadOnly: c.Bystander == ReadOnlyClaim}
}

func (c Case) String() string {
	facts := []string{c.volume().String()}
	if c.Dead {
		facts = append(facts, "dead storage")
	}
	if c.Finished {
		facts = append(facts, "finished before its delete")
	}
	return fmt.Sprintf("%s (%s, held by a %s, judged by %s)", c.Name, strings.Join(facts, ", "), c.Hold, c.Observer)
}

// Fault gives the case's recipe. Its Break returns once the kubelet has done all that it can.
func (c Case) Fault() Fault { return c.fault(quickToStart) }

func (c Case) fault(options ...podOption) Fault {
	way, volume := recipes[c.Way], c.volume()
	hold, want := c.Hold.set(c.Name)
	options = append(options, volume.inPod)
	if way.dirty {
		options[len(options)-1] = volume.idleInPod
	}
	if way.pod != nil {
		options = append(options, way.pod)
	}
	if c.Finished {
		options = append(options, runOnce)
	}
	fault := Fault{
		Name:      c.Name,
		Story:     c.Bystander.Story(),
		Make:      slices.Concat(volume.create(), Steps{startPod(options...)}, c.Bystander.start(volume)),
		Break:     append(hold, c.terminate()...),
		Fix:       fixCase,
		Tidy:      tidyCase,
		LateWrite: c.Dead && !c.Clean(),
		Want:      want,
	}
	if !volume.ReadOnly {
		fault.Make = append(fault.Make, awaitFirstHeartbeat)
	}
	if !c.Clean() {
		fault.Story, fault.Want.Verdict = way.story, Unsafe
	}
	if way.script != "" {
		fault.Relief, fault.Want.NamesWriter = Steps{stopWriter}, true
		fault.Make = append(fault.Make, onNode(volume.paths()+way.script))
	}
	return fault
}

// terminate stops the pod and deletes it, and kills the storage at the point that the case asks for.
func (c Case) terminate() Steps {
	var steps Steps
	way := recipes[c.Way]
	if way.dirty {
		steps = Steps{dirtyPage, killStorage}
	}
	if c.Way == Detached {
		steps = append(steps, c.volume().detach())
	}
	if c.Finished {
		steps = append(steps, finishPod)
	} else {
		steps = append(steps, deletePod)
	}
	if way.lazily {
		steps = append(steps, awaitTerminalPhase, onNode(c.volume().paths()+`umount --lazy $VOLUME`))
	}
	if c.Way == Unflushed {
		steps = append(steps, awaitTerminalPhase)
	} else {
		steps = append(steps, onNode(`eventually kubelet_is_done`))
	}
	if c.Dead && c.Clean() {
		steps = append(steps, onNode(`eventually volume_is_unmounted`))
	}
	if c.Dead && !way.dirty {
		steps = append(steps, killStorage)
	}
	if c.Finished {
		steps = append(steps, deletePod)
	}
	return steps
}

// quickToStart spares an emulated node three CNI plugins and a mount.
func quickToStart(pod *v1.Pod) {
	pod.Spec.HostNetwork, pod.Spec.AutomountServiceAccountToken = true, new(false)
}

var (
	fixCase = Steps{restoreStorage, stopWriter, protectOwnPods.remove(), deadWebhook.remove(), func(ctx context.Context, t *Trial) error {
		return ignoreNotFound(removeFinalizer(ctx, t))
	}}
	tidyCase = Steps{thawOtherDisk, stopServices, removeOtherFiles, removeVolume}
)

var outlivingWriters = []Fault{
	Case{Name: "escaped-writer", Way: Escaped, Volume: LocalDisk, Hold: Policy}.fault(),
	Case{Name: "entered-writer", Way: Entered, Volume: LocalDisk, Hold: Policy}.fault(),
	Case{Name: "lazily-unmounted", Way: LazyCwd, Volume: LocalDisk, Hold: Policy}.fault(),
	{
		Name:  "namesake",
		Story: "A busy persistent volume has the same name as an emptyDir of its pod",
		Make: append(LocalDisk.create(),
			startPod(LocalDisk.inPod, withVolume("namesake", "/scratch", v1.VolumeSource{EmptyDir: &v1.EmptyDirVolumeSource{}}))),
		Break: Steps{onNode(LocalDisk.paths() + recipes[LazyCwd].script), deletePod},
		Fix:   Steps{stopWriter},
		Tidy:  Steps{removeVolume},
		Want:  Finding{Reason: "KubeletVolumeTeardownBlocked", Verdict: Unsafe, Culprit: []string{"namesake"}, NamesWriter: true},
	},
}
