package host

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/prometheus/procfs"
	"k8s.io/utils/cpuset"

	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/values"
)

// ResourceQuery says whose resources matter.
type ResourceQuery struct {
	KubeletRoot string
	// Daemons are the kubelet and the runtime. Shims have the runtime's cgroup, or one of their own.
	Daemons, Shims []evidence.PID
	Silent         evidence.SystemdPart
	// Errors are what the daemons have logged about the overdue pods.
	Errors []string
}

// headroom is how many tasks or files a call to the OCI runtime needs, at the least.
const headroom = 6

// Resources finds what the daemons have run out of. With an error it still returns what it has found.
func (h *Host) Resources(ctx context.Context, query ResourceQuery) (*evidence.Resources, error) {
	var found evidence.Resources
	var filesystemsErr, limitsErr, pressureErr, silentErr error
	query.Daemons = slices.DeleteFunc(slices.Clone(query.Daemons), func(pid evidence.PID) bool { return pid == 0 })
	found.Limits, limitsErr = h.limits(ctx, query)
	found.Pressure, pressureErr = h.pressure()
	found.Silent, silentErr = h.behindSystemd(ctx, query.Silent)
	found.Filesystems, filesystemsErr = h.unwritable(ctx, query)
	return &found, cmp.Or(filesystemsErr, limitsErr, pressureErr, silentErr)
}

func (h *Host) pressure() (evidence.Pressure, error) {
	online, onlineErr := h.attribute("sys", "devices", "system", "cpu", "online")
	cpus, parseErr := cpuset.Parse(online)
	runnable, _, loadErr := h.taskCounts()
	pressure := evidence.Pressure{CPUs: cpus.Size(), Runnable: int(runnable)}
	proc, err := procfs.NewFS(h.direct("proc"))
	if err = cmp.Or(err, onlineErr, parseErr, loadErr); err != nil {
		return pressure, err
	}
	// A kernel that was booted without psi=1 has the files, and refuses to read them.
	cpu, cpuErr := proc.PSIStatsForResource("cpu")
	memory, memoryErr := proc.PSIStatsForResource("memory")
	disk, diskErr := proc.PSIStatsForResource("io")
	if cmp.Or(cpuErr, memoryErr, diskErr) == nil {
		pressure.Stalls = &evidence.Stalls{
			CPU: values.OrZero(cpu.Some).Avg60, Memory: values.OrZero(memory.Full).Avg60, IO: values.OrZero(disk.Full).Avg60,
		}
	}
	return pressure, nil
}

func (h *Host) taskCounts() (runnable, all uint64, err error) {
	load, err := h.attribute("proc", "loadavg")
	if load != "" {
		var average float64
		_, err = fmt.Sscanf(load, "%f %f %f %d/%d", &average, &average, &average, &runnable, &all)
	}
	return runnable, all, err
}

// behindSystemd finds the process of a part of systemd. The bus's socket would name PID 1, which has opened it.
func (h *Host) behindSystemd(ctx context.Context, part evidence.SystemdPart) (evidence.Thread, error) {
	if part == "" {
		return evidence.Thread{}, nil
	}
	table, err := h.processes(ctx)
	process := values.Find(table, func(t task) bool {
		if part == evidence.ServiceManager {
			return t.PID == 1
		}
		isBus := (t.Command == "dbus-daemon" || t.Command == "dbus-broker") && !t.nested
		return isBus && slices.Contains([]string{"dbus.service", "dbus-broker.service"}, h.UnitOf(t.PID)) && !h.inUserSession(t.PID)
	})
	if process == nil {
		return evidence.Thread{}, err
	}
	return h.withOwner(ctx, process.Thread), nil
}

func (h *Host) inUserSession(pid evidence.PID) bool {
	cgroups, _ := h.attribute("proc", pid.String(), "cgroup")
	return strings.Contains(cgroups, "/user.slice/")
}
