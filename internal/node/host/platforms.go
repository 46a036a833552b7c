package host

import (
	"path/filepath"
	"slices"
	"strings"
)

// platform holds a distribution's defaults, for what its kubelet does not say.
type platform struct {
	// units lists the services that run the kubelet there.
	units []string
	// commands lists the kubelet's process names, if they are particular to it.
	commands []string
	socket   string
	root     string
	// kubeconfig is the kubelet's, where no file of its unit names it.
	kubeconfig string
	// settings lists files that hold flags or configuration which the command
	// line does not point to. A later one overrides an earlier one.
	settings []string
	// bundled says that the kubelet's unit runs the runtime too.
	bundled     bool
	runtimeUnit string
	// kubeletLog and runtimeLog are where a daemon logs whose output bypasses the journal.
	kubeletLog, runtimeLog string
	// dockerSocket takes the place of socket under --docker.
	dockerSocket string
}

const (
	defaultRoot = "/var/lib/kubelet"
	k3sSocket   = "/run/k3s/containerd/containerd.sock"
)

// platforms ends with the plain kubelet of kubeadm, the managed services,
// OpenShift, Bottlerocket and Talos.
var platforms = []platform{
	{
		units: []string{"k3s.service", "k3s-agent.service"}, commands: []string{"k3s", "k3s-server", "k3s-agent"},
		socket: k3sSocket, dockerSocket: "/run/k3s/cri-dockerd/cri-dockerd.sock", root: defaultRoot, bundled: true,
		kubeconfig: "/var/lib/rancher/k3s/agent/kubelet.kubeconfig",
		runtimeLog: "/var/lib/rancher/k3s/agent/containerd/containerd.log",
		settings: []string{
			"/var/lib/rancher/k3s/agent/etc/kubelet.conf.d/*.conf", "/etc/rancher/k3s/config.yaml", "/etc/rancher/k3s/config.yaml.d/*.yaml",
		},
	},
	{
		units:  []string{"rke2-server.service", "rke2-agent.service"},
		socket: k3sSocket, root: defaultRoot, bundled: true, kubeconfig: "/var/lib/rancher/rke2/agent/kubelet.kubeconfig",
		kubeletLog: "/var/lib/rancher/rke2/agent/logs/kubelet.log", runtimeLog: "/var/lib/rancher/rke2/agent/containerd/containerd.log",
		settings: []string{"/var/lib/rancher/rke2/agent/etc/kubelet.conf.d/*.conf", "/etc/rancher/rke2/config.yaml"},
	},
	{
		units:  []string{"k0sworker.service", "k0scontroller.service"},
		socket: "/run/k0s/containerd.sock", root: "/var/lib/k0s/kubelet", bundled: true, kubeconfig: "/var/lib/k0s/kubelet.conf",
	},
	{
		units: []string{"snap.microk8s.daemon-kubelite.service"}, commands: []string{"kubelite"},
		socket: "/var/snap/microk8s/common/run/containerd.sock", root: "/var/snap/microk8s/common/var/lib/kubelet",
		kubeconfig:  "/var/snap/microk8s/current/credentials/kubelet.config",
		runtimeUnit: "snap.microk8s.daemon-containerd.service",
		settings:    []string{"/var/snap/microk8s/current/args/kubelet"},
	},
	{units: []string{"kubelet.service"}, commands: []string{"kubelet"}, root: defaultRoot, kubeconfig: "/var/lib/kubelet/kubeconfig"},
}

func plainKubelet() platform { return platforms[len(platforms)-1] }

type knownRuntime struct{ socket, unit string }

// runtimes lists the runtimes that a plain kubelet may use. containerd is the
// kubelet's own default, but is last here because Docker brings one along.
var runtimes = []knownRuntime{
	{"/run/crio/crio.sock", "crio.service"},
	{"/run/cri-dockerd.sock", "cri-docker.service"},
	{"/run/containerd/containerd.sock", "containerd.service"},
}

func defaultSocket() string { return runtimes[len(runtimes)-1].socket }

func platformOf(unit, command string) platform {
	for _, p := range platforms {
		if slices.Contains(p.units, unit) || slices.Contains(p.commands, command) {
			return p
		}
	}
	return plainKubelet()
}

func isKubeletUnit(unit string) bool {
	return slices.ContainsFunc(platforms, func(p platform) bool { return slices.Contains(p.units, unit) })
}

func isKubeletCommand(command string) bool {
	return slices.ContainsFunc(platforms, func(p platform) bool { return slices.Contains(p.commands, command) })
}

// runtimeUnitFor guesses the unit behind a socket that nothing listens on.
func (p platform) runtimeUnitFor(socket, kubeletUnit string) string {
	socket = strings.Replace(filepath.Clean(socket), "/var/run/", "/run/", 1)
	switch {
	case p.bundled && (socket == p.socket || socket == p.dockerSocket):
		return kubeletUnit
	case socket == p.socket:
		return p.runtimeUnit
	}
	for _, runtime := range runtimes {
		if runtime.socket == socket {
			return runtime.unit
		}
	}
	return ""
}
