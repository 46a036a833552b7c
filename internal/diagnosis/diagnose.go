package diagnosis

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"
)

// Report is what the evidence amounts to.
type Report struct {
	// Findings has one entry for each pod that is being deleted, blocked or not.
	Findings []Finding
	// NodeProblem words a fault of the whole node, whether or not a pod waits for it.
	NodeProblem string
	// History goes into the next pass's evidence.
	History History
	// Due is the next time at which a clock runs out, or zero.
	Due time.Time
	// Overdue says, for each pod that may be stuck, what a thorough sample must hold.
	Overdue map[types.UID]Inquiry
	// Unsettled marks pods whose evidence is in flux: a daemon is restarting, or
	// their cause has just gone. What was last said of them should stand.
	Unsettled map[types.UID]bool
}

// Inquiry names the costliest questions, which few pods need asked.
type Inquiry struct {
	// Holders asks for a search of every process's open files.
	Holders bool
	// RuntimeLog asks for the runtime's lines of the journal, which are many.
	RuntimeLog bool
	// Shim asks for a call through the pod's shim, which may hang.
	Shim bool
}

// Diagnose explains each pod in the evidence.
func Diagnose(e Evidence) Report {
	n := newNode(e)
	var teardowns []*teardown
	for _, pod := range e.Current.Pods {
		t := newTeardown(n, pod)
		t.memory = t.remember()
		n.History.Advanced = latest(n.History.Advanced, t.memory.Progressed)
		if pod.Standing == Terminating && pod.StaticUID == "" {
			n.advanced = latest(n.advanced, t.lastExit())
		}
		teardowns = append(teardowns, t)
	}
	n.advanced = latest(n.advanced, n.History.Advanced, n.api.LastFinished)
	n.rememberFault()

	report := Report{History: n.History, Overdue: map[types.UID]Inquiry{}, Unsettled: map[types.UID]bool{}}
	report.History.Pods = map[types.UID]PodHistory{}
	if n.fault != nil {
		report.NodeProblem = Clean(n.fault.summary)
	}
	for _, t := range teardowns {
		t.stage = t.findStage()
		report.add(t, t.judge())
	}
	slices.SortFunc(report.Findings, func(a, b Finding) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name), cmp.Compare(a.UID, b.UID))
	})
	return report
}

// A judgement is a cause, with the clock that decides whether to report it.
type judgement struct {
	// cause is nil if there is nothing to say about the pod at all.
	cause   *cause
	since   time.Time
	blocked bool
	// overdue is set once any of the pod's clocks has run out, blocked or not.
	overdue   bool
	unsettled bool
}

func (r *Report) add(t *teardown, j judgement) {
	if t.Current.Thorough {
		t.memory.Stuck = j.blocked || t.memory.Stuck && j.unsettled
	}
	r.History.Pods[t.pod.UID] = t.memory
	if j.overdue || j.blocked {
		r.Overdue[t.pod.UID] = t.inquiry(j)
	}
	if j.unsettled {
		r.Unsettled[t.pod.UID] = true
	}
	if due := j.since.Add(t.StuckAfter.Duration); due.After(t.now) && (r.Due.IsZero() || due.Before(r.Due)) {
		r.Due = due
	}
	switch {
	case j.blocked:
		r.Findings = append(r.Findings, t.finding(j.cause, j.since))
	case j.cause != nil:
		r.Findings = append(r.Findings, t.finding(t.notBlocked(j.since), time.Time{}))
	}
}

func (t *teardown) inquiry(j judgement) Inquiry {
	stopping := t.stage.before(StageDevices)
	emptied := find(t.running(), t.hollow) != nil || t.stage == StageSandbox && find(t.openSandboxes(), func(s Sandbox) bool { return t.awaitsUnmount(s.ID) }) != nil
	return Inquiry{
		Holders:    stopping && emptied || t.stage == StageVolumes && len(orEmpty(t.mounts)) > 0,
		RuntimeLog: stopping && emptied,
		Shim:       stopping && j.cause != nil && (!j.cause.firm || j.cause.reason == KubeletOriginalGraceRunning),
	}
}

func (t *teardown) judge() judgement {
	own := t.findCause()
	switch t.pod.Standing {
	case Gone:
		return t.judgeOutliver(own)
	case Unlisted:
		return t.judgeUnlisted(own)
	case Terminating:
	}
	j := t.judgeAlone(own)
	if !t.heldBy(t.fault, own) {
		// An outage shows only in a thorough sample, so ask for one.
		away := t.api.OutageSince
		j.overdue = j.overdue || !away.IsZero() && t.lasted(latest(away, t.requested()))
		return j
	}
	began := latest(t.fault.since, t.requested())
	switch {
	case t.lasted(began):
		return judgement{cause: t.faultCause(), since: began, blocked: true}
	case j.overdue && !t.fault.dated: // it may be as old as the pod's own clock
		return judgement{cause: t.faultCause(), since: t.clock(), blocked: true}
	case j.blocked && own.firm:
		j.unsettled = true
		return j
	}
	// Too young to tell from a restart.
	if j.overdue || began.Before(j.since) {
		j.since = began
	}
	j.blocked, j.unsettled = false, true
	return j
}

// judgeAlone judges the pod by its own cause and clock.
func (t *teardown) judgeAlone(own *cause) judgement {
	if t.Current.Thorough && t.fault == nil {
		if t.memory.Explained && !own.firm {
			t.memory.Relieved = t.now
		}
		t.memory.Explained = own.firm && t.lasted(t.clock())
	}
	j := judgement{cause: own, since: t.clock(), overdue: t.lasted(t.clock())}
	j.blocked = j.overdue
	if j.overdue && !own.firm {
		j.since = t.lenientClock()
		j.blocked = t.lasted(j.since) && !t.waitsItsTurn()
		j.unsettled = !t.lasted(t.memory.Relieved)
	}
	return j
}

func (t *teardown) faultCause() *cause {
	found := t.fault.cause
	found.facts = slices.Concat(found.facts, t.nodeFacts())
	return &found
}

// judgeOutliver judges containers whose pod's object is gone.
func (t *teardown) judgeOutliver(own *cause) judgement {
	alive := t.alive()
	if t.runtime == nil || !t.runtime.FromAPI || len(alive) == 0 {
		return judgement{unsettled: t.runtime == nil}
	}
	since := t.pod.GoneSince
	if since.IsZero() && !t.OneShot {
		since = t.memory.FirstSeen
	}
	names := join(alive, func(c Container) string { return c.Name })
	found := &cause{
		reason:  ContainersOutlivePod,
		culprit: Culprit{Kind: CulpritContainer, Name: names},
		summary: fmt.Sprintf("The pod's object is gone, but its containers still run: %s", names),
		params:  params{paramContainerID: alive[0].ID.short()},
		firm:    true,
	}
	if t.fault != nil {
		found.summary += ". " + t.fault.summary
	} else if own.firm {
		found.summary += ". " + own.summary
	}
	return judgement{cause: found, since: since, blocked: t.lasted(since)}
}

// judgeUnlisted judges a pod of which it is not even known that it was deleted.
// Only a stop that has visibly begun and failed counts.
func (t *teardown) judgeUnlisted(own *cause) judgement {
	stopFailed := []Reason{RuntimeProcessUnkillable, RuntimeKillRefused, RuntimeRootfsBusy, RuntimeNetworkTeardownBlocked}
	if !own.firm || !slices.Contains(stopFailed, own.reason) {
		return judgement{overdue: true}
	}
	own.facts = append(own.facts, "the API server was not reached, so the pod may be restarting rather than being deleted")
	return judgement{cause: own, blocked: true}
}

func (t *teardown) notBlocked(since time.Time) *cause {
	switch {
	case t.fault != nil && t.stage != StageFinalizers:
		return &cause{reason: Progressing, summary: "Too early to tell from a restart. " + t.fault.summary}
	case t.inGrace() && since.After(t.now):
		return &cause{reason: WithinGracePeriod, summary: "The pod's containers have until " + t.stamp(since) + " to stop"}
	}
	return &cause{reason: Progressing, summary: "The pod waits for " + t.stage.Awaits()}
}
