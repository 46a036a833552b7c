package cause

import (
	"fmt"
	"regexp"

	corev1 "k8s.io/api/core/v1"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/text"
	"github.com/pastgrace/pastgrace/internal/values"
)

var runtimeComplaint = regexp.MustCompile(`PLEG is not healthy|container runtime is down`)

// The kubelet's syncLoop handles no pod while runtimeErrors has one, and the Node's Ready condition repeats it. A
// runtime can serve list calls from memory while its other calls hang.
func kubeletReportsRuntime(p Pod) *Cause {
	ready := values.OrZero(p.API.Ready)
	if ready.Status != corev1.ConditionFalse || !runtimeComplaint.MatchString(ready.Message) || !p.LeaseFresh() {
		return nil
	}
	culprit := runtimeCulprit(p.Node)
	return &Cause{
		Reason:  api.RuntimeUnresponsive,
		Culprit: culprit,
		Summary: fmt.Sprintf("The kubelet has stopped handling pods because of the container runtime (%s): %s", culprit.Name, ready.Message),
	}
}

// kubeletNotActing is found by elimination, so it needs every source. For example, only the
// journal distinguishes it from a rejected write.
func kubeletNotActing(p Pod) *Cause {
	sawEverything := p.SawAllState() && !p.Journal.Partial
	connected := values.OrZero(p.API.Ready).Status == corev1.ConditionTrue && connectionError(p.Node) == ""
	if !sawEverything || !connected || !p.kubeletHealthy() {
		return nil
	}
	if p.Stage == api.StageAcknowledge && (p.mayStillBeStarting() || p.Failure(evidence.TopicStatus) != nil) {
		return nil
	}
	if thread := stuckThread(p.EarlierDaemons().Kubelet, p.Daemons.Kubelet); thread != nil {
		return new(kubeletUnresponsive(p.Node, "renews its Lease, but is blocked "+waitChannel(*thread)))
	}
	culprit := kubeletCulprit(p.Node)
	return &Cause{
		Reason:  api.KubeletNotActing,
		Culprit: culprit,
		Summary: fmt.Sprintf("The kubelet (%s) is healthy, connected and logs no errors, but the pod is still waiting for %s",
			culprit.Name, p.Stage.Awaits()),
	}
}

// mayStillBeStarting covers starts that leave no trace, such as a call to the runtime that hangs.
func (p Pod) mayStillBeStarting() bool {
	_, sawEvents := p.API.Events[p.Object.UID]
	return p.Object.Started && (p.Object.Phase == corev1.PodPending || !sawEvents)
}

func undetermined(p Pod) Cause {
	summary := "The pod is waiting for " + p.Stage.Awaits() + ", and no cause was found"
	if facts := p.Leftovers(); len(facts) > 0 {
		summary += ". Observed: " + facts[0]
	}
	if unseen := p.Current.Unseen; len(unseen) > 0 {
		summary += ". Could not read: " + text.List(unseen, func(u api.Unseen) string { return string(u.Source) })
	}
	facts := p.DaemonFacts()
	for _, message := range values.Filter(p.Messages, func(m evidence.Message) bool { return m.Error != "" && p.StillHolds(m) }) {
		facts = append(facts, fmt.Sprintf("logged error (%s): %s", message.Topic, message.Error))
	}
	return Cause{Reason: api.Undetermined, Summary: summary, Facts: facts}
}
