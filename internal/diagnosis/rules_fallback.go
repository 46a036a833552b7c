package diagnosis

import (
	"fmt"
	"regexp"

	corev1 "k8s.io/api/core/v1"
)

var runtimeComplaint = regexp.MustCompile(`PLEG is not healthy|container runtime is down`)

// A runtime can answer lists from memory while the calls that matter hang.
func kubeletBlamesRuntime(t *teardown) *cause {
	ready := orEmpty(t.api.Ready)
	if ready.Status != corev1.ConditionFalse || !runtimeComplaint.MatchString(ready.Message) || !t.leaseFresh() {
		return nil
	}
	culprit := t.runtimeCulprit()
	return &cause{
		reason:  RuntimeUnresponsive,
		culprit: culprit,
		summary: fmt.Sprintf("The kubelet has stopped handling pods because of the container runtime (%s): %s", culprit.Name, ready.Message),
	}
}

// kubeletNotActing accuses by elimination, so it needs every source: only the
// journal, for one, tells it from a write that is refused.
func kubeletNotActing(t *teardown) *cause {
	if !t.kubeletHealthy() || !t.seenWhole() || t.Current.Journal == nil || t.journal.Partial ||
		orEmpty(t.api.Ready).Status != corev1.ConditionTrue || t.connectionError() != "" {
		return nil
	}
	if t.stage == StageAcknowledge && (t.mayStillBeStarting() || t.failure(TopicStatus) != nil) {
		return nil
	}
	if thread := stuckThread(orEmpty(t.Earlier.Daemons).Kubelet, t.daemons.Kubelet); thread != nil {
		return &t.kubeletUnresponsive(faultKubeletSilent, "renews its Lease, but is blocked "+thread.where()).cause
	}
	culprit := t.kubeletCulprit()
	return &cause{
		reason:  KubeletNotActing,
		culprit: culprit,
		summary: fmt.Sprintf("The kubelet (%s) is healthy and connected and logs no failure, yet the pod still waits for %s", culprit.Name, t.stage.Awaits()),
	}
}

// mayStillBeStarting covers starts that leave no trace, such as a call to the runtime that hangs.
func (t *teardown) mayStillBeStarting() bool {
	return t.pod.Started && (t.pod.Phase == corev1.PodPending || lookup(t.api.Events, t.pod.UID) == nil)
}

func undetermined(t *teardown) *cause {
	summary := "The pod waits for " + t.stage.Awaits() + ", and nothing that was seen says why"
	if facts := t.leftovers(); len(facts) > 0 {
		summary += ". Seen: " + facts[0]
	}
	if unseen := t.Current.Unseen; len(unseen) > 0 {
		summary += ". Not seen: " + join(unseen, func(u Unseen) string { return string(u.Source) })
	}
	facts := t.nodeFacts()
	for _, remark := range filter(t.remarks, func(r Remark) bool { return r.Error != "" && t.current(r) }) {
		facts = append(facts, fmt.Sprintf("logged about %s: %s", remark.Topic, remark.Error))
	}
	return &cause{reason: Undetermined, summary: summary, facts: facts}
}
