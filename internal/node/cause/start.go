package cause

import (
	"fmt"
	"slices"
	"time"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/evidence"
)

// mayBeStarting reports whether the pod's worker can still be in a start that
// began at that time. A kubelet restart abandons it.
func (p Pod) mayBeStarting(began time.Time) bool {
	return p.Terminating() && !p.Object.Terminal() && !p.Acknowledged() &&
		p.kubeletHealthy() && began.After(p.KubeletStarted())
}

// The kubelet's startContainer runs the hook inside SyncPod, with no timeout, and reports the container as running only
// after that.
func postStartHook(p Pod) *Cause {
	for _, container := range p.LiveContainers() {
		inHook := slices.ContainsFunc(p.Object.Containers, func(c evidence.PodContainer) bool {
			return c.Name == container.Name && c.PostStart && c.ID != container.ID
		})
		if inHook && p.mayBeStarting(container.Created) {
			started := "the runtime started the container at " + p.Timestamp(container.Created)
			name := "postStart hook of container " + container.Name
			return &Cause{
				Reason:     api.KubeletBusyStarting,
				Culprit:    api.Culprit{Kind: api.CulpritHook, Name: name},
				Summary:    fmt.Sprintf("The %s has not returned, and the kubelet handles the delete only after that", name),
				Facts:      []string{started + ", and the kubelet has not reported it yet"},
				Params:     p.containerParams(container),
				Conclusive: true,
			}
		}
	}
	return nil
}

// EnsureImageExists also blocks SyncPod. Only its Events show that a pull has begun and has not ended.
func imagePull(p Pod) *Cause {
	pull := p.LatestMessage(evidence.TopicPulling, func(pulling evidence.Message) bool {
		return p.LatestMessage(evidence.TopicPullEnded, func(ended evidence.Message) bool {
			return ended.Subject == pulling.Subject && !ended.At.Before(pulling.At)
		}) == nil
	})
	if pull == nil || !p.mayBeStarting(pull.At) {
		return nil
	}
	// The Event that ends a pull can be dropped; a container created since then also shows that it ended.
	madeSince := func(c evidence.Container) bool { return c.Created.After(pull.At.Add(time.Second)) }
	if slices.ContainsFunc(p.Runtime.Containers, madeSince) {
		return nil
	}
	return &Cause{
		Reason:     api.KubeletBusyStarting,
		Culprit:    api.Culprit{Kind: api.CulpritImage, Name: pull.Subject},
		Summary:    fmt.Sprintf("The kubelet is still pulling image %s, and handles the delete only after that", pull.Subject),
		Facts:      []string{"the pull began at " + p.Timestamp(pull.At)},
		Conclusive: true,
	}
}

// createPodSandbox also blocks SyncPod, while the runtime waits for CNI ADD.
func networkSetup(p Pod) *Cause {
	call := p.cniCall(evidence.CNIAdd)
	if call == nil || !p.mayBeStarting(call.Plugin.Started) {
		return nil
	}
	return &Cause{
		Reason:  api.KubeletBusyStarting,
		Culprit: cniCulprit(call),
		Summary: fmt.Sprintf("CNI plugin %s has not finished setting up the pod's network (%s), "+
			"and the kubelet handles the delete only after that",
			call.Plugin.Command, cniChain(call)),
		Conclusive: p.takesTooLong(call.Plugin),
	}
}
