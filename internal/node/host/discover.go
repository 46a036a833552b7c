package host

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/pastgrace/pastgrace/evidence"
)

// Discovery is what was found out about the node's kubelet.
type Discovery struct {
	evidence.Layout
	// Kubelet is zero while it has no process.
	Kubelet evidence.PID
	// Basis describes where the layout came from.
	Basis string
	// NoCrictl says that a root shell would not find crictl.
	NoCrictl bool
	// Kubeconfig is the path of the kubelet's credentials, or "". Only a command that a person runs on the node uses them.
	Kubeconfig string

	// fromProcess marks a layout that was read from a running kubelet.
	fromProcess bool
	// settled marks one in which nothing is a guess, so that it holds for as long as that kubelet runs.
	settled bool
}

// Discover finds the kubelet and its layout. Whatever overrides sets wins. It
// is cheap while the kubelet of last still runs, and keeps last's layout while
// the kubelet is down.
//
// It fails if there is no sign of a kubelet at all. That is far more likely a
// wrong view of the host than a node that has lost its kubelet.
func (h *Host) Discover(ctx context.Context, overrides evidence.Layout, last Discovery) (Discovery, error) {
	process, err := h.readTask(last.Kubelet)
	if stillRuns := err == nil && isKubeletCommand(process.Command) && !process.zombie(); stillRuns && last.settled {
		last.KubeletLog = cmp.Or(h.stderrFile(last.Kubelet), last.KubeletLog)
		return last, nil
	}
	last.Kubelet, last.settled = 0, false
	if !last.fromProcess {
		last.Layout = overrides
	}
	kubelet, err := h.findKubelet(ctx)
	if err != nil || (kubelet.PID == 0 && last.fromProcess) {
		return last, err
	}
	found, err := guarded(ctx, h.files, "the kubelet's configuration", func() (Discovery, error) { return h.describe(kubelet, overrides) })
	if err != nil {
		last.Kubelet = kubelet.PID
		return last, err
	}
	return found, nil
}

type kubeletProcess struct {
	task
	unit, flags string
}

func (h *Host) findKubelet(ctx context.Context) (kubeletProcess, error) {
	if _, err := os.Stat(h.direct("proc", "1")); err != nil {
		return kubeletProcess{}, err
	}
	table, err := h.processes(ctx)
	var found kubeletProcess
	for _, process := range table {
		// A cluster in a container, such as kind, has a kubelet of its own.
		if !isKubeletCommand(process.Command) || process.nested || process.zombie() {
			continue
		}
		// Without its command line it is still the kubelet, and describe takes its settings for unknown.
		arguments, _ := h.commandLine(ctx, h.taskOf(process.Thread))
		candidate := kubeletProcess{process, h.unitOfKubelet(process), strings.Join(arguments, " ")}
		if !otherSubcommand.MatchString(candidate.flags) && candidate.beats(found) {
			found = candidate
		}
	}
	return found, err
}

func (k kubeletProcess) beats(other kubeletProcess) bool {
	// With --log, k3s runs itself again and stays behind only to copy the output.
	if k3s := strings.HasPrefix(k.Command, "k3s"); k3s && k.parent == other.PID {
		return true
	}
	// One that a service runs beats one that somebody started in a shell.
	return other.PID == 0 || (other.unit == "" && k.unit != "")
}

// unitOfKubelet allows for kubeletCgroups, with which the kubelet moves itself out of its unit's cgroup. Under k0s it
// moves into that of containerd.service. The result is "" if only the installed units can tell.
func (h *Host) unitOfKubelet(process task) string {
	own := h.UnitOf(process.PID)
	if isKubeletUnit(own) {
		return own
	}
	if supervisor := h.UnitOf(process.parent); isKubeletUnit(supervisor) {
		return supervisor
	}
	if slices.ContainsFunc(runtimes, func(r knownRuntime) bool { return r.unit == own }) {
		return ""
	}
	return own
}

// otherSubcommand matches runs of the same program that are not the kubelet.
var otherSubcommand = regexp.MustCompile(`^\S*k3s (?:kubectl|crictl|ctr|etcd-snapshot)\b| --(?:version|help)\b`)

// UnitOf returns the systemd service that a process runs in, or "". The cgroup's
// path is relative to the reader's namespace, so only its end means anything.
func (h *Host) UnitOf(pid evidence.PID) string {
	proc, err := h.proc(pid)
	if err != nil {
		return ""
	}
	cgroups, _ := proc.Cgroups()
	for _, cgroup := range cgroups {
		if cgroup.HierarchyID != 0 && !slices.Contains(cgroup.Controllers, "name=systemd") {
			continue
		}
		for _, element := range slices.Backward(strings.Split(cgroup.Path, "/")) {
			if strings.HasSuffix(element, ".service") && !strings.HasPrefix(element, "user@") {
				return element
			}
		}
	}
	return ""
}

func (h *Host) describe(kubelet kubeletProcess, overrides evidence.Layout) (Discovery, error) {
	d := Discovery{Kubelet: kubelet.PID, fromProcess: kubelet.flags != "", NoCrictl: !h.hasProgram("crictl")}
	d.KubeletUnit = cmp.Or(overrides.KubeletUnit, h.likeliestUnit(kubelet))
	p := platformOf(d.KubeletUnit, kubelet.Command)
	unitText, unitWhole := "", true
	if d.KubeletUnit != "" {
		unitText, unitWhole = h.unitText(d.KubeletUnit)
	}

	flags, flagsWhole := kubelet.flags, d.fromProcess
	d.Basis = fmt.Sprintf("the running kubelet, PID %d", kubelet.PID)
	if erasesItsFlags := p.bundled && kubelet.Command != "kubelet"; flags == "" || erasesItsFlags { // as k3s does
		flags, flagsWhole = unitText+"\n"+flags, flagsWhole && unitWhole
	}
	if !d.fromProcess {
		d.Basis = "the files of " + cmp.Or(d.KubeletUnit, "a kubelet that is not running")
	}
	s, settingsWhole := h.readSettings(p, flags)

	d.KubeletRoot, d.Kubeconfig = cmp.Or(overrides.KubeletRoot, s.root, p.root), cmp.Or(h.ifThere(s.kubeconfig), h.ifThere(p.kubeconfig))
	if kubelet.PID == 0 && strings.TrimSpace(flags) == "" && !h.exists(filepath.Join(d.KubeletRoot, "pods")) {
		return d, fmt.Errorf("found no kubelet process, unit or directory under %s", h.root)
	}
	socket := strings.TrimPrefix(cmp.Or(overrides.CRIEndpoint, s.endpoint), "unix://")
	if socket == "" {
		socket, d.EndpointGuessed = h.unnamedSocket(p, s, kubelet.PID != 0, flagsWhole && settingsWhole)
	}
	d.CRIEndpoint, d.RuntimeUnit = "unix://"+socket, overrides.RuntimeUnit
	if d.KubeletUnit != "" {
		d.RuntimeUnit = cmp.Or(d.RuntimeUnit, p.runtimeUnitFor(socket, d.KubeletUnit))
	}
	d.KubeletLog = h.kubeletLog(kubelet, cmp.Or(h.ifThere(p.kubeletLog), s.log, unitLog(unitText)))
	d.RuntimeLog = h.runtimeLog(p, socket, d.Layout)
	d.settled = d.fromProcess && !d.EndpointGuessed
	return d, nil
}

// likeliestUnit takes a unit of an unknown name for the kubelet's unless its files show that it only lends its cgroup.
func (h *Host) likeliestUnit(kubelet kubeletProcess) string {
	if kubelet.unit == "" {
		return h.installedUnit()
	}
	if text, _ := h.unitText(kubelet.unit); isKubeletUnit(kubelet.unit) || strings.Contains(text, kubelet.Command) {
		return kubelet.unit
	}
	if installed := h.installedUnit(); installed != "" && !strings.Contains(kubelet.unit, "kube") {
		return installed
	}
	return kubelet.unit
}

// unnamedSocket returns the socket of a kubelet that was not seen to be given one. whole says that all its settings were read.
func (h *Host) unnamedSocket(p platform, s settings, runs, whole bool) (socket string, guessed bool) {
	socket = p.socket
	if s.docker && p.dockerSocket != "" {
		socket = p.dockerSocket
	}
	switch {
	case socket != "":
		// A distribution that runs the runtime itself does not live without it, so it must have been told of another.
		return socket, runs && (!whole || (p.bundled && !h.exists(socket)))
	case whole:
		return defaultSocket(), false
	}
	return h.guessSocket(), true
}

func (h *Host) runtimeLog(p platform, socket string, layout evidence.Layout) string {
	if socket == p.socket && p.bundled {
		return h.ifThere(p.runtimeLog)
	}
	if layout.RuntimeUnit == "" || layout.RuntimeUnit == layout.KubeletUnit {
		return ""
	}
	text, _ := h.unitText(layout.RuntimeUnit)
	return unitLog(text)
}

func (h *Host) ifThere(path string) string {
	if path == "" || !h.exists(path) {
		return ""
	}
	return path
}

func (h *Host) hasProgram(name string) bool {
	folders := []string{"/usr/local/sbin", "/usr/local/bin", "/usr/sbin", "/usr/bin", "/sbin", "/bin"}
	return slices.ContainsFunc(folders, func(folder string) bool { return h.exists(filepath.Join(folder, name)) })
}

func (h *Host) guessSocket() string {
	for _, runtime := range runtimes {
		if h.exists(runtime.socket) {
			return runtime.socket
		}
	}
	return defaultSocket()
}

// Socket returns the path at which this process can dial a CRI endpoint.
func (h *Host) Socket(ctx context.Context, endpoint string) (string, error) {
	return guarded(ctx, h.files, endpoint, func() (string, error) { return h.Resolve(strings.TrimPrefix(endpoint, "unix://")) })
}
