package diagnosis

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
)

func networkPluginHangs(t *teardown) *cause {
	call := t.cniCall(cniDelete)
	// A plugin that fails is caught running now and then, and its error says more.
	if call == nil || !t.lingers(call.Plugin) && t.networkError() != nil {
		return nil
	}
	leaf := call.Chain[len(call.Chain)-1]
	return &cause{
		reason:    RuntimeNetworkTeardownBlocked,
		culprit:   call.culprit(),
		summary:   fmt.Sprintf("CNI plugin %s has not returned from DEL; the runtime waits for %s", call.Plugin.Command, call.chain()),
		facts:     []string{leaf.fact(), "the call began at " + t.stamp(call.Chain[0].Started)},
		params:    params{paramHolderPID: leaf.PID.String()},
		firm:      t.lingers(call.Plugin),
		transient: true,
	}
}

func (t *teardown) cniCall(verb CNIVerb) *CNICall {
	return find(orEmpty(t.helpers).CNI, func(c CNICall) bool { return c.Verb == verb && len(c.Chain) > 0 })
}

func (c CNICall) culprit() Culprit { return Culprit{CulpritCNIPlugin, c.Plugin.Command, c.Plugin.PID} }

func (c CNICall) chain() string {
	words := make([]string, len(c.Chain))
	for i, process := range c.Chain {
		words[i] = process.String()
	}
	return strings.Join(words, " > ")
}

var (
	aboutNetwork = regexp.MustCompile(`(?i)network|netns|\bcni\b`)
	cniPlugin    = regexp.MustCompile(`plugin type="([^"]+)"`)
	// The runtimes' preamble spends a message's length on the sandbox's ID.
	networkPreamble = regexp.MustCompile(`^failed to destroy network for (?:pod )?sandbox \S+ `)
)

// networkError returns a failure to stop the sandbox that lies with the
// network: by the sandbox's state, or failing that by the error's words.
func (t *teardown) networkError() *Remark {
	stateTells := find(t.openSandboxes(), t.keepsIP) != nil
	return t.said(TopicStopSandbox, func(r Remark) bool {
		return t.current(r) && (aboutNetwork.MatchString(r.Error) || stateTells && !r.timedOut())
	})
}

func networkTeardownFails(t *teardown) *cause {
	failure := t.networkError()
	if failure == nil {
		return nil
	}
	plugin := cmp.Or(submatch(cniPlugin, failure.Error), "CNI")
	return &cause{
		reason:    RuntimeNetworkTeardownBlocked,
		culprit:   Culprit{Kind: CulpritCNIPlugin, Name: plugin},
		summary:   fmt.Sprintf("The runtime cannot take the pod's network down (%s): %s", plugin, networkPreamble.ReplaceAllString(failure.Error, "")),
		firm:      true,
		transient: failure.timedOut(),
	}
}

func networkRemains(t *teardown) *cause {
	if !t.acknowledged() || !t.kubeletHealthy() || find(t.openSandboxes(), t.inNetworkTeardown) == nil {
		return nil
	}
	return &cause{
		reason:  RuntimeNetworkTeardownBlocked,
		culprit: Culprit{Kind: CulpritCNIPlugin, Name: "CNI"},
		summary: "The pod's containers have exited, but its sandbox keeps its network; CNI has given no error yet",
	}
}

// containerd stops the sandbox and then its network; CRI-O does the reverse.
func (t *teardown) inNetworkTeardown(s Sandbox) bool {
	return t.keepsIP(s) || t.Current.Runtime.Name == CRIO && !t.pod.HostNetwork && s.Ready
}
