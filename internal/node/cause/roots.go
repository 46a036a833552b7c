package cause

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/catalogue"
	"github.com/pastgrace/pastgrace/internal/node/teardown"
	"github.com/pastgrace/pastgrace/internal/values"
)

// A root is the root cause behind a cause. The finding keeps the reason of the step that is blocked.
type root struct {
	kind    catalogue.RootKind
	summary string
	culprit api.Culprit
	// path leads from the pod to what waits for the culprit.
	path   []hop
	facts  []string
	params api.StepParams
	// inconclusive marks a root that explains a delay, and does not prove that the pod is stuck.
	inconclusive bool
}

// hop is an edge without its source. Its fact names the other end, so that it reads as a line of a tree.
type hop struct {
	to   api.End
	fact string
}

// rootRules go from what blocks this one pod to faults of the whole node. The first answer wins, and overload is tried last.
var rootRules = []func(Pod, Cause) *root{
	tracer,
	lockHolder,
	blockedOnStorage,
	hungUnmount,
	kernelHolder,
	unwritableFilesystem,
	limitReached,
	systemdUnresponsive,
}

// WithRootCause looks for a root cause. If there is one, it becomes the culprit and comes first in the summary and the steps.
func WithRootCause(p Pod, c Cause) Cause {
	if c.Root != "" {
		return c
	}
	for _, rule := range rootRules {
		if found := rule(p, c); found != nil {
			return c.causedBy(p, *found)
		}
	}
	if queued := backlogged(p, c); queued != nil {
		return *queued
	}
	if found := overload(p, c); found != nil {
		return c.causedBy(p, *found)
	}
	return p.withHungUnstage(c)
}

func (c Cause) causedBy(p Pod, r root) Cause {
	c.Root, c.Culprit, c.WaitsOn = r.kind, r.culprit, p.edges(append(r.path, hop{r.culprit.End(), r.summary})...)
	c.Summary = r.summary + ". " + cmp.Or(c.Symptom, c.Summary)
	c.Facts = slices.Concat(r.facts, c.Facts)
	// The steps that confirm the symptom keep their values, but no step may signal the process that is only waiting.
	c.Params = maps.Clone(c.Params)
	for _, ofWaiter := range []api.StepParam{catalogue.StoppedPID, catalogue.HolderPID, catalogue.StartOf(catalogue.HolderPID)} {
		delete(c.Params, ofWaiter)
	}
	c.Params = merged(c.Params, r.params)
	if !r.inconclusive {
		c.Conclusive, c.SeenUnderLoad = true, false
	}
	return c
}

func (p Pod) edges(path ...hop) []api.Edge {
	from := api.End{APIVersion: "v1", Kind: api.KindPod, Namespace: p.Object.Namespace, Name: p.Object.Name, UID: p.Object.UID}
	var edges []api.Edge
	for _, next := range path {
		edges, from = append(edges, api.Edge{From: from, To: next.to, Basis: api.BasisSeen, Facts: []string{next.fact}}), next.to
	}
	return edges
}

// pathToCulprit is the start of a path: the cause's own culprit, if it has one.
func (c Cause) pathToCulprit() []hop {
	if c.Culprit.Name == "" {
		return nil
	}
	return []hop{{c.Culprit.End(), fmt.Sprintf("The teardown is waiting for %s %s", c.Culprit.Kind, c.Culprit.Name)}}
}

// A thread in ptrace_stop runs again only when its tracer says so, and the parent of one that has exited learns of
// that only after the tracer has.
func tracer(p Pod, c Cause) *root {
	if !p.Stage.Before(api.StageFinalDelete) && !catalogue.Lookup(c.Reason).Accuses {
		return nil
	}
	trace := values.Find(values.OrZero(p.Current.Blockages).Traces, func(t evidence.Trace) bool {
		ofOwnShim := slices.ContainsFunc(p.Helpers.Shims, func(s evidence.Shim) bool { return s.PID == t.For })
		unreaped := t.State == evidence.StateZombie && ofOwnShim
		// A working tracer stops its tracee at every system call, so one sample of that proves nothing.
		stuck := t.Dying || suspension(t.Tracer) != "" || c.Conclusive || !p.LeaseFresh() || p.Current.Runtime.Failing()
		return unreaped || (t.For == c.Culprit.PID && stuck)
	})
	if trace == nil {
		return nil
	}
	summary := fmt.Sprintf("%s is tracing %s and has not resumed it", trace.Tracer.WithOwner(), trace.Thread)
	if why := suspension(trace.Tracer); why != "" {
		summary = fmt.Sprintf("%s is tracing %s, and the tracer %s", trace.Tracer.WithOwner(), trace.Thread, why)
	}
	culprit := processCulprit(trace.Tracer)
	return &root{
		kind: catalogue.RootTracer, summary: summary, culprit: culprit, params: holderParams(trace.Tracer),
		path: c.pathToCulprit(), facts: []string{teardown.ThreadFact(trace.Tracer)},
	}
}

// The kernel refuses to unmount a filesystem on which the kernel itself has a file open, or another filesystem mounted.
func kernelHolder(p Pod, c Cause) *root {
	holder := values.Find(p.Helpers.KernelHolders, func(h evidence.KernelHolder) bool {
		inRootfs := h.Rootfs != "" && p.AwaitsTaskDelete(h.Rootfs)
		return (h.Volume != "" && h.Volume == c.Volume.Name) || (inRootfs && c.Reason == api.RuntimeRootfsBusy)
	})
	if holder == nil || c.Culprit.Kind == api.CulpritProcess {
		return nil
	}
	held := "volume " + holder.Volume
	if holder.Volume == "" {
		held = "the root filesystem of " + p.ContainerName(holder.Rootfs)
	}
	found, name := &root{facts: []string{"its path is " + holder.Path}}, path.Base(holder.Path)
	switch holder.Kind {
	case evidence.LoopDevice:
		found.kind, found.culprit = catalogue.RootLoopDevice, api.Culprit{Kind: api.CulpritDevice, Name: holder.Device}
		found.summary = fmt.Sprintf("Loop device %s has the file %s of %s open", holder.Device, name, held)
		found.params = api.StepParams{catalogue.Device: holder.Device, catalogue.Mapping: holder.Mapping}
		if holder.Mapping != "" {
			found.summary += ", and device-mapper device " + holder.Mapping + " is built on it"
		}
	case evidence.SwapFile:
		found.kind, found.culprit = catalogue.RootSwapFile, api.Culprit{Kind: api.CulpritFile, Name: name}
		found.summary = fmt.Sprintf("The file %s of %s is in use as swap", name, held)
		found.params = api.StepParams{catalogue.File: holder.Path}
	default:
		found.kind, found.culprit = catalogue.RootNestedMount, api.Culprit{Kind: api.CulpritFilesystem, Name: name}
		found.summary = fmt.Sprintf("Another filesystem is mounted at %s, inside %s", name, held)
		found.params = api.StepParams{catalogue.MountPoint: holder.Path}
	}
	found.path = c.pathToCulprit()
	return found
}
