package teardown

import (
	"slices"
	"strings"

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

// OnHostKernel reports whether the sandbox's processes are the host's, as they are not under Kata or gVisor.
func (p *Pod) OnHostKernel(s evidence.Sandbox) bool {
	return s.Handler == "" || IsOCIRuntime(s.Handler)
}

// IsOCIRuntime reports whether a name is that of a runtime that starts containers on the host's kernel.
func IsOCIRuntime(name string) bool {
	return strings.HasPrefix(name, "runc") || strings.HasPrefix(name, "crun") || strings.HasPrefix(name, "nvidia")
}
