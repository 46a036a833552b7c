package cause

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/node/teardown"
	"github.com/pastgrace/pastgrace/internal/text"
	"github.com/pastgrace/pastgrace/internal/values"
)

// containerd's teardownPodNetwork runs each CNI plugin as a child, and waits until the kubelet's call times out.
func networkPluginHangs(p Pod) *Cause {
	call := p.cniCall(evidence.CNIDelete)
	if call == nil {
		return nil
	}
	// A plugin that fails is sometimes sampled while it runs, and its error is more useful.
	if !p.takesTooLong(call.Plugin) && p.networkError() != nil {
		return nil
	}
	leaf := call.Chain[len(call.Chain)-1]
	return &Cause{
		Reason:        api.RuntimeNetworkTeardownBlocked,
		Culprit:       cniCulprit(call),
		Summary:       fmt.Sprintf("CNI plugin %s has not returned from DEL; the runtime is waiting for %s", call.Plugin.Command, cniChain(call)),
		Facts:         []string{teardown.ThreadFact(leaf), "the call began at " + p.Timestamp(call.Chain[0].Started)},
		Params:        merged(processParams(leaf), holderParams(leaf)),
		Conclusive:    p.takesTooLong(call.Plugin),
		SeenUnderLoad: true,
	}
}

func (p Pod) cniCall(verb evidence.CNIVerb) *evidence.CNICall {
	return values.Find(p.Helpers.CNI, func(c evidence.CNICall) bool { return c.Verb == verb && len(c.Chain) > 0 })
}

func cniCulprit(c *evidence.CNICall) api.Culprit {
	return api.Culprit{Kind: api.CulpritCNIPlugin, Name: c.Plugin.Command, PID: c.Plugin.PID}
}

func cniChain(c *evidence.CNICall) string {
	words := make([]string, len(c.Chain))
	for i, process := range c.Chain {
		words[i] = process.String()
	}
	return strings.Join(words, " > ")
}

var (
	aboutNetwork = regexp.MustCompile(`(?i)network|netns|\bcni\b`)
	cniPlugin    = regexp.MustCompile(`plugin type="([^"]+)"`)
	// The runtimes' preamble only adds the sandbox's long ID.
	networkPreamble = regexp.MustCompile(`^failed to destroy network for (?:pod )?sandbox \S+ `)
)

// networkError returns a failure to stop the sandbox that is caused by the
// network, according to the sandbox's state or else to the error's text.
func (p Pod) networkError() *evidence.Message {
	stateShowsIt := values.Find(p.OpenSandboxes(), p.KeepsIP) != nil
	return p.LatestMessage(evidence.TopicStopSandbox, func(m evidence.Message) bool {
		byState := stateShowsIt && !teardown.TimedOut(m)
		return p.StillHolds(m) && !networkGivenUp(m) && (byState || aboutNetwork.MatchString(m.Error))
	})
}

// StopPodSandbox passes a plugin's error on, and the kubelet's killPodWithSyncResult logs it and tries again.
func networkTeardownFails(p Pod) *Cause {
	failure := p.networkError()
	if failure == nil {
		return nil
	}
	cause := networkPreamble.ReplaceAllString(failure.Error, "")
	plugin := cmp.Or(text.Submatch(cniPlugin, failure.Error), "CNI")
	return &Cause{
		Reason:        api.RuntimeNetworkTeardownBlocked,
		Culprit:       api.Culprit{Kind: api.CulpritCNIPlugin, Name: plugin},
		Summary:       fmt.Sprintf("The runtime cannot tear down the pod's network (%s): %s", plugin, cause),
		Conclusive:    true,
		SeenUnderLoad: teardown.TimedOut(*failure),
	}
}

// The first attempt may not have ended yet, so the sandbox's state alone is not conclusive. That state is meaningful only
// on containerd, whose StopPodSandbox tears the network down last.
func networkRemains(p Pod) *Cause {
	if !p.Acknowledged() || !p.kubeletHealthy() || values.Find(p.OpenSandboxes(), p.KeepsIP) == nil {
		return nil
	}
	return &Cause{
		Reason:  api.RuntimeNetworkTeardownBlocked,
		Culprit: api.Culprit{Kind: api.CulpritCNIPlugin, Name: "CNI"},
		Summary: "The pod's containers have exited, but its sandbox still has its network. CNI has not returned an error yet",
	}
}
