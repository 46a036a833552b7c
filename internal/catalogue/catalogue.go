// Package catalogue holds all that is known of each reason before any evidence is in: its traits, its meaning and
// its steps. Every command that either program prints is built from a template here, and so is the runbook.
package catalogue

import (
	"slices"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
)

// Entry describes one reason.
type Entry struct {
	Reason  api.Reason
	Blocker api.Blocker
	// PluginOnly marks a reason that only the view from outside can give.
	PluginOnly bool
	// Accuses marks a reason that calls its blocker broken, and does not only say in whose step the deletion waits.
	Accuses bool
	// StopFailed marks a reason that shows a stop to have begun and failed. It holds even if the delete was not seen.
	StopFailed bool
	// Vague marks a reason that says only that something does not get done, which a sick node would explain.
	Vague bool
	// RuntimeAway marks a reason that is about the runtime's not answering.
	RuntimeAway bool
	// ObjectGone marks a reason that is about what a pod has left on its node.
	ObjectGone bool
	// CuredByReboot marks a reason that lies in the node's own daemons or kernel state, unless storage is behind it.
	CuredByReboot bool
	Reach         Reach

	Meaning string
	// Confirm checks the finding by hand, and Remedy frees the pod.
	Confirm []Template
	Remedy  []Template
}

// Reach says which other pods the same repair would free.
type Reach int

const (
	// SameNode is the pods of the same node that have the same reason.
	SameNode Reach = iota
	// WholeKubelet is every pod of the node whose kubelet is out of action, in whichever way.
	WholeKubelet
	// SameCulprit is the pods anywhere that have the same reason and culprit.
	SameCulprit
)

// Entries lists every reason.
func Entries() []Entry { return slices.Clone(entries) }

// Lookup returns a reason's entry. One that only a newer agent knows has no traits, and an unknown blocker.
func Lookup(reason api.Reason) Entry {
	if i := slices.IndexFunc(entries, func(e Entry) bool { return e.Reason == reason }); i >= 0 {
		return entries[i]
	}
	return Entry{Reason: reason, Blocker: api.BlockerUnknown}
}

// Behind returns the entry with the remedies that apply: those of a root cause, if there is one, in place of its own.
// What a pod has left is held by a further reason, if that is known, whose remedies come before the removal by hand.
func (e Entry) Behind(heldBy api.Reason, root RootKind) Entry {
	if !e.ObjectGone {
		return e.Beneath(root)
	}
	e.Remedy = slices.Concat([]Template{endLeftoverProcess}, Lookup(heldBy).Beneath(root).Remedy, e.Remedy)
	return e
}

// OnNode reports whether the reason lies with the node, so that its remedies need no object of the pod.
func (e Entry) OnNode() bool {
	return !e.PluginOnly && !e.ObjectGone && (e.Blocker == api.BlockerKubelet || e.Blocker == api.BlockerRuntime)
}

// Templates returns the reason's remedies, then its checks.
func (e Entry) Templates() []Template { return slices.Concat(e.Remedy, e.Confirm) }

// Steps fills in the templates that apply. One whose value is lacking does not, which is how a rule chooses among remedies.
func (e Entry) Steps(params api.StepParams) []api.Step {
	var steps []api.Step
	for _, template := range e.Templates() {
		for instead := template.Instead; instead != nil; instead = instead.Instead {
			if _, applies := instead.Fill(params); applies {
				template = *instead
			}
		}
		if step, applies := template.Fill(params); applies {
			steps = append(steps, step)
		}
	}
	return steps
}

// IsPartOfPod reports whether each pod has its own culprit of a kind, so that its name says nothing about a deeper cause.
func IsPartOfPod(kind api.CulpritKind) bool {
	return slices.Contains([]api.CulpritKind{api.CulpritContainer, api.CulpritCgroup, api.CulpritHook, api.CulpritImage, api.CulpritVolume, api.CulpritPod, ""}, kind)
}
