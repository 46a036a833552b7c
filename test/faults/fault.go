// Package faults holds the ways to make a pod stick on the lab's node, with the
// finding that each deserves, and the look-alikes that deserve none.
package faults

import (
	"context"
	"fmt"
	"slices"

	"github.com/pastgrace/pastgrace/test/lab"
)

// Fault is a recipe. Its pod is named after it.
type Fault struct {
	Name  string
	Story string
	Scope Scope
	// Invented marks a fault thought up without the design's worked examples,
	// to see whether the rules hold beyond them.
	Invented bool
	// Needs says what the lab lacks for this fault, or nothing.
	Needs func(lab.Settings) string

	// Make starts the pod. Break deletes it in a way that sticks. Fix lets
	// it go, and must be harmless at any point. Afterwards runs once it has
	// gone, and Tidy removes what Make left.
	Make, Break, Fix, Afterwards, Tidy Steps
	// FirstStep says that the command of the finding's first step frees the pod, so that it is run in place of Fix.
	FirstStep bool
	// HoldsLogs says that the runtime cannot write containers' logs meanwhile, so the agent's is read after the fix.
	HoldsLogs bool
	// Meanwhile runs once the pod says that it is blocked, which it must go on saying.
	Meanwhile Steps
	// Relief removes the danger and leaves the pod held, after which the verdict must turn safe.
	Relief Steps
	// LateWrite says that the pod leaves data in the page cache, which must arrive once the storage is restored.
	LateWrite bool

	// Want is zero where the agent must stay silent.
	Want Finding
}

// Scope says what else may run while a fault does.
type Scope int

const (
	// OnePod faults run side by side.
	OnePod Scope = iota
	// WholeNode faults take turns.
	WholeNode
	// Crowd faults fill the node, and have it to themselves from the start.
	Crowd
)

// Finding is what the agent should say. The values are spelled out, not
// imported from the product, so that the tests also pin its contract.
type Finding struct {
	Reason  Reason
	Verdict Verdict
	// Culprit lists texts that the message must contain. Shell variables
	// that the fault has remembered on the node are expanded.
	Culprit []string
	// Grounds is like Culprit, for texts that may instead be in the checks behind the verdict.
	Grounds []string
	Outlet  Outlet
	// Chain lists how lines of the plugin's tree for the namespace must begin, from the top down.
	Chain []string
	// Step is text that the finding's first step must contain.
	Step string
	// AfterFix is another verdict that is right once the fix has begun, while the kubelet backs off before its next attempt.
	AfterFix Verdict
	// NamesWriter asks for the PID of the process that the fault has left writing to the volume.
	NamesWriter bool
}

// Reason is the reason of a condition or an Event.
type Reason string

// Verdict says whether a force delete would do harm.
type Verdict string

// The verdicts that a fully visible node can earn.
const (
	Unsafe      Verdict = "unsafe"
	Ineffective Verdict = "ineffective"
	Leaky       Verdict = "leaky"
	Safe        Verdict = "safe"
)

// Unknown is the verdict of an agent that cannot tell.
const Unknown Verdict = "unknown"

// Reassures reports whether the verdict claims that nothing writes to the pod's volumes.
func (v Verdict) Reassures() bool { return v == Safe || v == Leaky || v == Ineffective }

// Outlet is where a finding can be read.
type Outlet int

const (
	// OnPod is the condition and an Event on the pod.
	OnPod Outlet = iota
	// OnPodAndNode is the condition, and an Event on the Node because the namespace takes none.
	OnPodAndNode
	// OnNode is only an Event on the Node, because the pod's object is gone.
	OnNode
	// InLog is only the agent's log and metrics, because the API server is out of reach.
	InLog
)

// Step is one action of a recipe.
type Step func(context.Context, *Trial) error

// Steps run in order, until one fails.
type Steps []Step

// Silent reports whether the agent must say nothing.
func (f Fault) Silent() bool { return f.Want.Reason == "" }

// All lists every fault, in the order in which they run.
func All() []Fault {
	return slices.Concat(outlivingWriters, verdictFaults, rootFaults, storageRootFaults, apiServerFaults, runtimeFaults, kubeletFaults, lookAlikes, ordeals, nodeFaults, nodeRootFaults)
}

// OnePerBlocker is a quick choice: the kubelet, the runtime and the API server each hold one pod.
func OnePerBlocker() []Fault { return []Fault{busyVolume, blockedWrite, deleteDenied} }

// Named looks up a fault.
func Named(name string) (Fault, error) {
	var names []string
	for _, fault := range All() {
		if fault.Name == name {
			return fault, nil
		}
		names = append(names, fault.Name)
	}
	return Fault{}, fmt.Errorf("no fault is called %q: choose from %v", name, names)
}

func needsKubernetes(release, why string) func(lab.Settings) string {
	return func(settings lab.Settings) string {
		if settings.KubernetesAtLeast(release) {
			return ""
		}
		return fmt.Sprintf("Kubernetes %s: %s", release, why)
	}
}

// needsRunc is for faults whose fix leaves a container without its state. containerd does not recognise crun's error for
// that, so the pod stays until containerd restarts, as the agent then says.
func needsRunc(settings lab.Settings) string {
	if settings.Crun {
		return "runc"
	}
	return ""
}

func needsMachine(why string) func(lab.Settings) string {
	return func(settings lab.Settings) string {
		if settings.InContainer {
			return "a node that is a machine: " + why
		}
		return ""
	}
}

func needsCgroup(v1 bool, why string) func(lab.Settings) string {
	return func(settings lab.Settings) string {
		if settings.CgroupV1 == v1 {
			return ""
		}
		return why
	}
}
