package cause

import (
	"cmp"
	"fmt"
	"path"
	"strings"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/catalogue"
	"github.com/pastgrace/pastgrace/internal/values"
)

// unexplained reports whether a cause says only that a daemon or its helper does not get its work done.
func (c Cause) unexplained() bool {
	_, stopped := c.Params[catalogue.StoppedPID]
	return !stopped && (c.SeenUnderLoad || (catalogue.Lookup(c.Reason).Vague && !c.Conclusive))
}

// mayComeFrom reports whether a shortage on the node accounts for the cause. One that has a definite error must have
// the shortage's own, since a full disk beside a stopped kubelet is not why that is stopped.
func (c Cause) mayComeFrom(errno string) bool {
	return c.unexplained() || strings.Contains(strings.ToLower(c.Summary+c.Error), errno)
}

// containerd records each exit in its root and state folders, and the kubelet keeps checkpoints in its own.
func unwritableFilesystem(p Pod, c Cause) *root {
	for _, filesystem := range values.OrZero(p.Current.Resources).Filesystems {
		kind, errno := catalogue.RootFullFilesystem, "no space left"
		if filesystem.Problem == evidence.ReadOnly {
			kind, errno = catalogue.RootReadOnly, "read-only file system"
		}
		if c.mayComeFrom(errno) {
			culprit := api.Culprit{Kind: api.CulpritFilesystem, Name: filesystem.Point}
			return &root{
				kind: kind, culprit: culprit, params: api.StepParams{catalogue.MountPoint: filesystem.Point},
				summary: fmt.Sprintf("The filesystem at %s (%s) %s", filesystem.Point, filesystem.Source, filesystem.Problem),
				path:    c.victim(),
			}
		}
	}
	return nil
}

// Every stop runs the OCI runtime, CNI plugins and umount, each of which needs new tasks and descriptors.
func limitReached(p Pod, c Cause) *root {
	errnos := map[evidence.LimitKind]string{evidence.Tasks: "resource temporarily unavailable", evidence.OpenFiles: "too many open files"}
	limit := values.Find(values.OrZero(p.Current.Resources).Limits, func(l evidence.Limit) bool { return c.mayComeFrom(errnos[l.Kind]) })
	if limit == nil {
		return nil
	}
	// The figure is rounded, so that the step does not change with each sample.
	const step = 1024
	found := &root{kind: catalogue.RootLimit, params: api.StepParams{catalogue.Limit: fmt.Sprint((2*limit.Used/step + 1) * step)}}
	switch cgroup, inCgroup := strings.CutSuffix(limit.File, "/pids.max"); {
	case inCgroup:
		found.culprit, found.params[catalogue.LimitFile] = api.Culprit{Kind: api.CulpritCgroup, Name: path.Base(cgroup)}, limit.File
		found.summary = "Cgroup " + found.culprit.Name + " has reached its pids.max"
	case limit.File != "":
		found.culprit, found.params[catalogue.LimitFile] = api.Culprit{Kind: api.CulpritFile, Name: limit.File}, limit.File
		found.summary = "The node has reached the limit in " + limit.File
	default:
		found.culprit, found.params = processCulprit(limit.Process), merged(found.params, pidParams(catalogue.PID, limit.Process))
		found.summary = limit.Process.WithOwner() + " has reached its limit of open files"
	}
	found.summary += fmt.Sprintf(", with %d %s of %d allowed", limit.Used, limit.Kind, limit.Allowed)
	if found.culprit.PID == 0 || found.culprit.PID != c.Culprit.PID {
		found.path = c.victim()
	}
	return found
}

// With the systemd cgroup driver, runc's kill and delete and the kubelet's removal of a pod's slice each call systemd
// over D-Bus, and wait.
func systemdSilent(p Pod, c Cause) *root {
	process := values.OrZero(p.Current.Resources).Silent
	why := suspension(process)
	managesCgroup := strings.HasSuffix(p.Cgroup.Path, ".slice")
	affected := c.unexplained() || (c.Reason == api.KubeletCgroupRemovalBlocked && c.Culprit.Kind == api.CulpritCgroup)
	// Under load a late answer singles out nothing.
	if p.Current.Silent == "" || !managesCgroup || !affected || (why == "" && (p.Overloaded || p.swamped() != "")) {
		return nil
	}
	name := "D-Bus"
	if p.Current.Silent == evidence.ServiceManager {
		name = "systemd"
	}
	component := api.Culprit{Kind: api.CulpritComponent, Name: name}
	found := &root{kind: catalogue.RootSystemd, culprit: component, summary: name + " does not answer"}
	if process.PID != 0 {
		found.culprit, found.params = processCulprit(process), processParams(process)
		found.summary += ": " + process.String() + " " + cmp.Or(why, "is in state "+string(process.State))
	}
	found.summary += ", and no cgroup can be removed without it"
	found.path = c.victim()
	return found
}

// A pod that shows no fault of its own on a swamped node only waits its turn.
func overload(p Pod, c Cause) *root {
	why := p.swamped()
	if why == "" || c.Conclusive || !c.unexplained() {
		return nil
	}
	pressure := p.Current.Resources.Pressure
	facts := []string{fmt.Sprintf("%d tasks are ready to run on %d CPUs", pressure.Runnable, pressure.CPUs)}
	if stalls := pressure.Stalls; stalls != nil {
		facts = append(facts, fmt.Sprintf("the last minute's pressure is %.0f%% for CPU, %.0f%% for memory and %.0f%% for I/O",
			stalls.CPU, stalls.Memory, stalls.IO))
	}
	culprit := api.Culprit{Kind: api.CulpritNode, Name: why + " pressure"}
	return &root{
		kind: catalogue.RootOverload, culprit: culprit, facts: facts, slight: true,
		summary: "The node is overloaded (" + culprit.Name + "), and the pod waits its turn", path: c.victim(),
	}
}

// swamped names what the node has too little of, or is empty. The limits mean that most of its time goes to waiting. CPU
// pressure alone also counts tasks that only their own quota throttles, so the run queue must be long too.
func (p Pod) swamped() string {
	const (
		allStalled  = 30
		someStalled = 50
		queuePerCPU = 3
	)
	pressure := values.OrZero(p.Current.Resources).Pressure
	stalls := values.OrZero(pressure.Stalls)
	longQueue := pressure.CPUs > 0 && pressure.Runnable >= queuePerCPU*pressure.CPUs
	switch {
	case stalls.Memory >= allStalled:
		return "memory"
	case stalls.IO >= allStalled:
		return "I/O"
	case (longQueue || p.Overloaded) && stalls.CPU >= someStalled, longQueue && pressure.Stalls == nil:
		return "CPU"
	}
	return ""
}
