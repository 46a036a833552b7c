package faults

import (
	"context"
	"fmt"
	"slices"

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

// Case is a pod that the kubelet has finished with, and whose volume has either a writer or a bystander.
type Case struct {
	Name      string
	Way       Way
	Bystander Bystander
	Volume    VolumeKind
	Hold      Hold
	Observer  Observer
}

// Clean reports whether nothing writes to the volume that is not entitled to.
func (c Case) Clean() bool { return c.Way == "" }

// MayBeUnknown reports whether the observer can see a writer and be unable to tie it to the volume.
// With the pod's mount gone, nothing says which device a CSI volume was, nor where in its filesystem a detached mount begins.
func (c Case) MayBeUnknown() bool {
	return !c.Clean() && c.Observer != RunningAgent && slices.Contains([]VolumeKind{CSIVolume, InlineCSI, LocalFolder}, c.Volume)
}

func (c Case) String() string {
	return fmt.Sprintf("%s (%s, held by a %s, judged by %s)", c.Name, c.Volume, c.Hold, c.Observer)
}

// Fault gives the case's recipe. Its Break returns once the kubelet has finished.
func (c Case) Fault() Fault { return c.fault(quickToStart) }

func (c Case) fault(options ...podOption) Fault {
	way := recipes[c.Way]
	hold, want := c.Hold.set(c.Name)
	options = append(options, c.Volume.inPod)
	if way.pod != nil {
		options = append(options, way.pod)
	}
	fault := Fault{
		Name:  c.Name,
		Story: c.Bystander.Story(),
		Make:  slices.Concat(c.Volume.create(), Steps{startPod(options...)}, c.Bystander.start(c.Volume)),
		Break: append(hold, deletePod),
		Mend:  mendCase,
		Tidy:  tidyCase,
		Want:  want,
	}
	if !c.Clean() {
		fault.Story, fault.Relief = way.story, Steps{stopWriter}
		fault.Want.Verdict, fault.Want.NamesWriter = Unsafe, true
		fault.Make = append(fault.Make, onNode(c.Volume.paths()+way.script))
	}
	if way.lazily {
		fault.Break = append(fault.Break, awaitTerminalPhase, onNode(c.Volume.paths()+`umount --lazy $VOLUME`))
	}
	fault.Break = append(fault.Break, onNode(`eventually kubelet_is_done`))
	return fault
}

// quickToStart spares an emulated node three CNI plugins and a mount.
func quickToStart(pod *v1.Pod) {
	pod.Spec.HostNetwork, pod.Spec.AutomountServiceAccountToken = true, new(false)
}

var (
	mendCase = Steps{restoreStorage, stopWriter, protectOwnPods.remove(), deadWebhook.remove(), func(ctx context.Context, t *Trial) error {
		return ignoreNotFound(removeFinalizer(ctx, t))
	}}
	tidyCase = Steps{stopServices, removeVolume}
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
		Mend:  Steps{stopWriter},
		Tidy:  Steps{removeVolume},
		Want:  Finding{Reason: "KubeletVolumeTeardownBlocked", Verdict: Unsafe, Culprit: []string{"namesake"}, NamesWriter: true},
	},
}
