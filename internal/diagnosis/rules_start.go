package diagnosis

import (
	"fmt"
	"slices"
	"time"
)

// mayBeStarting reports whether the pod's worker can still be in a start that
// began at that time. A kubelet restart abandons it.
func (t *teardown) mayBeStarting(began time.Time) bool {
	return t.pod.Standing == Terminating && !t.pod.Terminal() && !t.acknowledged() &&
		t.kubeletHealthy() && began.After(t.kubeletStarted())
}

// The kubelet reports a container as running only once its hook has returned.
func postStartHook(t *teardown) *cause {
	for _, container := range t.alive() {
		inHook := slices.ContainsFunc(t.pod.Containers, func(c PodContainer) bool {
			return c.Name == container.Name && c.PostStart && c.ID != container.ID
		})
		if inHook && t.mayBeStarting(container.Created) {
			name := "postStart hook of container " + container.Name
			return &cause{
				reason:  KubeletBusyStarting,
				culprit: Culprit{Kind: CulpritHook, Name: name},
				summary: fmt.Sprintf("The %s has not returned, and the kubelet takes up the delete only after it", name),
				facts:   []string{"the runtime started the container at " + t.stamp(container.Created) + ", and the kubelet has not reported it yet"},
				params:  params{paramContainerID: container.ID.short()},
				firm:    true,
			}
		}
	}
	return nil
}

func imagePull(t *teardown) *cause {
	pull := t.said(TopicPulling, func(pulling Remark) bool {
		return t.said(TopicPullEnded, func(ended Remark) bool {
			return ended.Subject == pulling.Subject && !ended.At.Before(pulling.At)
		}) == nil
	})
	if pull == nil || !t.mayBeStarting(pull.At) {
		return nil
	}
	// The Event that ends a pull can be dropped; a container made since says the same.
	if slices.ContainsFunc(orEmpty(t.runtime).Containers, func(c Container) bool { return c.Created.After(pull.At.Add(time.Second)) }) {
		return nil
	}
	return &cause{
		reason:  KubeletBusyStarting,
		culprit: Culprit{Kind: CulpritImage, Name: pull.Subject},
		summary: fmt.Sprintf("The kubelet is still pulling image %s, and takes up the delete only after that", pull.Subject),
		facts:   []string{"the pull began at " + t.stamp(pull.At)},
		firm:    true,
	}
}

func networkSetup(t *teardown) *cause {
	call := t.cniCall(cniAdd)
	if call == nil || !t.mayBeStarting(call.Plugin.Started) {
		return nil
	}
	return &cause{
		reason:  KubeletBusyStarting,
		culprit: call.culprit(),
		summary: fmt.Sprintf("CNI plugin %s has not finished setting the pod's network up (%s), and the kubelet takes up the delete only after that", call.Plugin.Command, call.chain()),
		firm:    t.lingers(call.Plugin),
	}
}
