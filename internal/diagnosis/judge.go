package diagnosis

import (
	"fmt"
	"slices"
	"time"
)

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

func (t *teardown) judge() judgement {
	own := t.findCause()
	own.firm = own.firm && !t.overloadExplains(own)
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
		// The end of an outage restarts the clock, but is no progress.
		recovering := t.memory.Stuck && !t.lasted(latest(t.History.Recovered, t.api.Returned))
		j.unsettled = recovering || !t.lasted(t.memory.Relieved)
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
