package teardown

import (
	"cmp"
	"slices"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/values"
)

// OpenSandboxes returns the sandboxes that still run or still have their network.
func (p *Pod) OpenSandboxes() []evidence.Sandbox {
	return values.Filter(p.Runtime.Sandboxes, func(s evidence.Sandbox) bool { return s.Ready || p.KeepsIP(s) })
}

// ipShowsNetwork is true on containerd alone, which forgets a sandbox's IP when it has taken the network down.
func (p *Pod) ipShowsNetwork() bool {
	return p.Saw(api.SourceCRI) && p.Current.Runtime.Name == evidence.Containerd && !p.Object.HostNetwork
}

// KeepsIP reports whether a stopped sandbox was seen to have its network still.
func (p *Pod) KeepsIP(s evidence.Sandbox) bool { return p.ipShowsNetwork() && values.OrZero(s.HasIP) }

// NetworkUnseen reports whether a stopped sandbox may still have its network.
func (p *Pod) NetworkUnseen() bool {
	return p.ipShowsNetwork() && slices.ContainsFunc(p.Runtime.Sandboxes, func(s evidence.Sandbox) bool { return !s.Ready && s.HasIP == nil })
}

// hostKernelHandlers are the runtime handlers whose containers are plain processes of the host.
var hostKernelHandlers = []string{"runc", "crun", "youki", "nvidia", "nvidia-cdi", "nvidia-legacy", "nvidia-experimental"}

// Handler is the sandbox's runtime handler, or empty for the runtime's default. CRI-O reports none, so the pod's
// RuntimeClass stands in.
func (p *Pod) Handler(s evidence.Sandbox) string { return cmp.Or(s.Handler, p.Object.RuntimeClass) }

func (p *Pod) hasUnknownHandler(s evidence.Sandbox) bool {
	return p.Handler(s) != "" && !slices.Contains(hostKernelHandlers, p.Handler(s))
}

// MayRunInGuest reports whether the sandbox may have processes that the host does not show, as under Kata or gVisor.
// The default handler can be either, so for that the processes tell: a guest has a machine, and no pause on the host.
func (p *Pod) MayRunInGuest(s evidence.Sandbox) bool {
	hasMachine := len(p.Survivors.Machine) > 0
	switch {
	case p.hasUnknownHandler(s):
		return s.Ready || hasMachine
	case p.Handler(s) != "":
		return false
	}
	return hasMachine && !slices.ContainsFunc(p.Cgroup.Groups, p.isPause)
}

// MachineNotSearched reports whether the pod may have had a machine that nothing names any more.
func (p *Pod) MachineNotSearched() bool {
	return p.Survivors.NoSandbox && p.Object.Started && p.hasUnknownHandler(evidence.Sandbox{})
}
