package cause

import (
	"fmt"
	"regexp"
	"slices"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/catalogue"
	"github.com/pastgrace/pastgrace/internal/node/teardown"
	"github.com/pastgrace/pastgrace/internal/values"
)

// definiteError matches the errors of a system call that CPU, memory or I/O pressure cannot cause.
var definiteError = regexp.MustCompile(`(?i)permission denied|operation not permitted|read-only file system|no space left|` +
	`disk quota exceeded|input/output error|exec format error|executable file not found`)

// containerd handles exits one after another, and retries each that timed out with a backoff. After a drain, a healthy
// pod can therefore count as running for minutes. A restart of the runtime would start that work over.
func backlogged(p Pod, c Cause) *Cause {
	inRuntime := p.Stage == api.StageContainers || p.Stage == api.StageSandbox
	// Where no rule found an error or a call that hangs, only the sandbox's state points to CNI.
	onlyWaits := c.unexplained() || (c.Reason == api.RuntimeNetworkTeardownBlocked && c.Error == "")
	if p.Backlog == 0 || p.NodeFault != nil || !inRuntime || c.Conclusive || !onlyWaits {
		return nil
	}
	culprit := runtimeCulprit(p.Node)
	found := &Cause{
		Reason: api.RuntimeOverloaded, Culprit: culprit,
		Summary: fmt.Sprintf("The container runtime (%s) has a backlog of pods to stop, and this pod is queued", culprit.Name),
		Facts: slices.Concat([]string{fmt.Sprintf("%d pods on the node are past their deadline and waiting for the runtime", p.Backlog)},
			p.pressureFacts()),
	}
	if why := p.resourceUnderPressure(); why != "" {
		found.Summary += ". The node is under " + why + " pressure"
	}
	if c.Error != "" {
		found.Facts = append(found.Facts, "the last attempt failed with: "+teardown.Clause(c.Error))
	}
	return found
}

// A pod that shows no fault of its own on an overloaded node is only queued. An error other than a timeout is such a fault.
func overload(p Pod, c Cause) *root {
	why := p.resourceUnderPressure()
	if why == "" || c.Conclusive || !c.unexplained() || (c.Error != "" && !teardown.TimedOut(evidence.Message{Error: c.Error})) {
		return nil
	}
	culprit := api.Culprit{Kind: api.CulpritNode, Name: why + " pressure"}
	return &root{
		kind: catalogue.RootOverload, culprit: culprit, facts: p.pressureFacts(), inconclusive: true,
		summary: "The node is overloaded (" + culprit.Name + "), and the pod is queued", path: c.pathToCulprit(),
	}
}

func (p Pod) pressureFacts() (facts []string) {
	pressure := values.OrZero(p.Current.Resources).Pressure
	if pressure.CPUs > 0 {
		facts = append(facts, fmt.Sprintf("%d tasks are ready to run on %d CPUs", pressure.Runnable, pressure.CPUs))
	}
	if stalls := pressure.Stalls; stalls != nil {
		facts = append(facts, fmt.Sprintf("the last minute's pressure is %.0f%% for CPU, %.0f%% for memory and %.0f%% for I/O",
			stalls.CPU, stalls.Memory, stalls.IO))
	}
	return facts
}

// resourceUnderPressure names the resource that is under pressure, or is empty. At these limits, tasks spend most of their time waiting.
//
// A daemon must be seen to wait too. Pods can fill the CPUs while the daemons get their share, and a single stalled
// volume on a quiet node counts as full I/O pressure.
func (p Pod) resourceUnderPressure() string {
	const (
		allStalled  = 30
		someStalled = 50
		queuePerCPU = 3
	)
	pressure := values.OrZero(p.Current.Resources).Pressure
	stalls := values.OrZero(pressure.Stalls)
	longQueue := pressure.CPUs > 0 && pressure.Runnable >= queuePerCPU*pressure.CPUs
	kubelet, runtime := kubeletBetweenSamples(p.Node), runtimeBetweenSamples(p.Node)
	queuesForCPU := p.Overloaded || kubelet.queued() || runtime.queued()
	cpuPressure := ((longQueue || p.Overloaded) && stalls.CPU >= someStalled) || (longQueue && pressure.Stalls == nil)
	switch {
	case stalls.Memory >= allStalled:
		return "memory"
	case stalls.IO >= allStalled && (p.Overloaded || len(runtime.current.Blocked)+len(runtime.earlier.Blocked) > 0):
		return "I/O"
	case cpuPressure && queuesForCPU:
		return "CPU"
	}
	return ""
}
