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

	"github.com/prometheus/procfs"

	"github.com/pastgrace/pastgrace/evidence"
)

// Discovery is what was found out about the node's kubelet.
type Discovery struct {
	evidence.Layout
	// Kubelet is zero while it has no process.
	Kubelet evidence.PID
	// Basis words where the layout came from.
	Basis string
	// LogsToFile says that the kubelet's lines are not in the journal.
	LogsToFile bool
	// NoCrictl says that a root shell would not find crictl.
	NoCrictl bool

	// fromProcess marks a layout that a running kubelet has vouched for.
	fromProcess bool
}

// Discover finds the kubelet and its layout. Whatever overrides sets wins. It
// is cheap while the kubelet of last still runs, and keeps last's layout while
// the kubelet is down.
//
// It fails if there is no sign of a kubelet at all. That is far more likely a
// wrong view of the host than a node that has lost its kubelet.
func (h *Host) Discover(ctx context.Context, overrides evidence.Layout, last Discovery) (Discovery, error) {
	if process, err := h.readTask(last.Kubelet); err == nil && isKubeletCommand(process.Command) && !process.zombie() && !last.EndpointGuessed {
		return last, nil
	}
	last.Kubelet = 0
	if !last.fromProcess {
		last.Layout = overrides
	}
	kubelet, err := h.findKubelet(ctx)
	if err != nil || kubelet.PID == 0 && last.fromProcess {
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
		arguments, _ := readRisky(ctx, h, process.PID, "command line", procfs.Proc.CmdLine)
		candidate := kubeletProcess{process, h.UnitOf(process.PID), strings.Join(arguments, " ")}
		// One that a service runs beats one that somebody started in a shell.
		if !passingCommand.MatchString(candidate.flags) && (found.PID == 0 || found.unit == "" && candidate.unit != "") {
			found = candidate
		}
	}
	return found, err
}

// passingCommand matches runs of the same program that are not the kubelet.
var passingCommand = regexp.MustCompile(`^\S*k3s (?:kubectl|crictl|ctr|etcd-snapshot)\b| --(?:version|help)\b`)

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
	d := Discovery{Kubelet: kubelet.PID, fromProcess: kubelet.flags != ""}
	d.KubeletUnit = cmp.Or(overrides.KubeletUnit, kubelet.unit, h.installedUnit())
	p := platformOf(d.KubeletUnit, kubelet.Command)
	d.LogsToFile, d.NoCrictl = p.logsToFile, !h.hasProgram("crictl")

	flags := kubelet.flags
	d.Basis = fmt.Sprintf("the running kubelet, PID %d", kubelet.PID)
	if d.KubeletUnit != "" && (flags == "" || p.bundled && kubelet.Command != "kubelet") { // k3s erases its own command line
		flags = h.unitText(d.KubeletUnit) + "\n" + flags
	}
	if !d.fromProcess {
		d.Basis = "the files of " + cmp.Or(d.KubeletUnit, "a kubelet that is not running")
	}
	s, complete := h.readSettings(p, flags)

	d.KubeletRoot = cmp.Or(overrides.KubeletRoot, s.root, p.root)
	if kubelet.PID == 0 && strings.TrimSpace(flags) == "" && !h.exists(filepath.Join(d.KubeletRoot, "pods")) {
		return d, fmt.Errorf("found no kubelet process, unit or folder under %s", h.root)
	}
	d.CRIEndpoint = cmp.Or(overrides.CRIEndpoint, s.endpoint, p.socket)
	switch {
	case d.CRIEndpoint != "":
	case complete && d.fromProcess:
		d.CRIEndpoint = defaultSocket()
	default:
		d.CRIEndpoint, d.EndpointGuessed = h.guessSocket(), true
	}
	socket := strings.TrimPrefix(d.CRIEndpoint, "unix://")
	d.CRIEndpoint = "unix://" + socket
	d.RuntimeUnit = overrides.RuntimeUnit
	if d.KubeletUnit != "" {
		d.RuntimeUnit = cmp.Or(d.RuntimeUnit, p.runtimeUnitFor(socket, d.KubeletUnit))
	}
	return d, nil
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
