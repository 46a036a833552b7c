package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/text"
)

// Task is a process or, where its threads have files or directories of their own, one of those threads.
type Task struct {
	evidence.Thread
	Parent evidence.PID
	// Nested is set for a task in a container's PID namespace.
	Nested bool
	// Cgroups is the whole of /proc/PID/cgroup, and PodUID the pod that it names.
	Cgroups string
	PodUID  types.UID
	// Namespace and Root say which mounts it can reach.
	Namespace MountNamespace
	Root      string

	folder string
}

func (t *Task) file(name string) string { return t.folder + "/" + name }

// readKey names a read of the task in a pool and in errors.
func (t *Task) readKey(what string) string { return fmt.Sprintf("the %s of thread %d", what, t.TID) }

// MountNamespace is the target of /proc/PID/ns/mnt.
type MountNamespace string

const kthreadd evidence.PID = 2

// A mirror pod's containers run under a hash, which has no dashes.
var podInCgroup = regexp.MustCompile(`[/-]pod([0-9a-f_-]{32,36})(?:\.slice)?[/:]`)

// Census lists the tasks of every process that is not yet in known, and adds those processes to it. With none known, it
// takes those of the snapshot. It leaves out the kernel's threads and this process. With an error it still returns what it could read.
func (h *Host) Census(ctx context.Context, known map[evidence.PID]bool) ([]Task, error) {
	if err := h.requireHostPIDs(); err != nil {
		return nil, err
	}
	table, failure := h.processes(ctx)
	if len(known) > 0 {
		table, failure = h.readProcesses(ctx, known)
	}
	var tasks []Task
	for _, process := range table {
		if ctx.Err() != nil {
			return tasks, ctx.Err()
		}
		known[process.PID] = true
		if int(process.PID) != os.Getpid() && !process.inKernel() {
			found, err := h.tasksOf(process)
			tasks, failure = append(tasks, found...), cmp.Or(failure, err)
		}
	}
	return tasks, failure
}

// tasksOf examines each thread, because a process whose first thread has exited shows as a zombie with no files.
func (h *Host) tasksOf(leader task) ([]Task, error) {
	tids, err := h.pids("proc", leader.PID.String(), "task")
	if err != nil {
		return nil, err
	}
	var tasks []Task
	for _, tid := range tids {
		if len(tasks) > 0 && sharesFiles(tasks[0].TID, tid) {
			continue
		}
		task := Task{Thread: leader.Thread, Parent: leader.parent, Nested: leader.nested, folder: h.direct("proc", tid.String())}
		task.TID = tid
		if err := task.readPlace(); err == nil {
			tasks = append(tasks, task)
		} else if h.unlessEnded(task, err) != nil {
			return tasks, err
		}
	}
	return tasks, nil
}

func (t *Task) readPlace() error {
	namespace, err := os.Readlink(t.file("ns/mnt"))
	if err != nil {
		return err
	}
	if t.Root, err = os.Readlink(t.file("root")); err != nil {
		return err
	}
	cgroups, err := readKernelFile(t.file("cgroup"))
	t.Namespace, t.Cgroups = MountNamespace(namespace), cgroups
	t.PodUID = podOfCgroups(t.Cgroups)
	return err
}

// podOfCgroups returns the pod that the lines of /proc/PID/cgroup name, if any.
func podOfCgroups(cgroups string) types.UID {
	if !strings.Contains(cgroups, "pod") {
		return ""
	}
	return types.UID(strings.ReplaceAll(text.Submatch(podInCgroup, strings.ReplaceAll(cgroups, "\n", "/")), "_", "-"))
}

// cgroupOwner returns that pod, or else the systemd unit.
func cgroupOwner(cgroups string) (pod types.UID, unit string) {
	if pod = podOfCgroups(cgroups); pod != "" {
		return pod, ""
	}
	for _, element := range slices.Backward(strings.FieldsFunc(cgroups, func(r rune) bool { return r == '/' || r == '\n' })) {
		if strings.HasSuffix(element, ".service") || strings.HasSuffix(element, ".scope") {
			return "", text.Excerpt(element)
		}
	}
	return "", ""
}

// ended distinguishes a failed read from a task that has exited, for which /proc also returns EACCES and EINVAL.
func (h *Host) ended(tid evidence.PID) bool {
	_, err := os.Readlink(h.direct("proc", tid.String(), "ns", "mnt"))
	if errors.Is(err, os.ErrPermission) { // either denied, or reaped in the middle of the call
		_, err = h.readTask(tid)
	}
	return gone(err)
}

// unlessEnded drops the error of a read of a task that has ended meanwhile: what it held is no longer held.
func (h *Host) unlessEnded(task Task, err error) error {
	if err == nil || gone(err) || h.ended(task.TID) {
		return nil
	}
	return err
}

// readOfTask runs a read that may block.
func readOfTask[T any](ctx context.Context, h *Host, task Task, what string, read func() (T, error)) (T, error) {
	value, err := guarded(ctx, h.handles, task.readKey(what), read)
	return value, h.unlessEnded(task, err)
}

// Describe adds to a task what a finding shows of it.
func (h *Host) Describe(ctx context.Context, task Task) evidence.Thread {
	return h.withOwner(ctx, task.Thread)
}

// Arguments returns a task's command line. It may hold credentials, so nothing of it may be kept.
func (h *Host) Arguments(ctx context.Context, task Task) ([]string, error) {
	return h.commandLine(ctx, task)
}

// Launch is all that is kept of a task's command line and environment.
type Launch struct {
	Program string
	// Containers holds the containers and sandboxes that its arguments name.
	Containers []evidence.ContainerID
	// PodHostname is its HOSTNAME, if its environment is one that a kubelet made.
	PodHostname string
}

// Launch reads how a task was started.
func (h *Host) Launch(ctx context.Context, task Task) (Launch, error) {
	arguments, err := h.commandLine(ctx, task)
	if len(arguments) == 0 {
		return Launch{}, err
	}
	return readMemory(ctx, h, task, "environment", func() (Launch, error) {
		launch := Launch{Program: filepath.Base(arguments[0])}
		for _, id := range containerID.FindAllString(strings.Join(arguments, " "), -1) {
			launch.Containers = append(launch.Containers, evidence.ContainerID(id))
		}
		environment, err := readKernelFile(task.file("environ"))
		if !strings.Contains(environment, "KUBERNETES_SERVICE_HOST=") {
			return launch, err
		}
		for variable := range strings.SplitSeq(environment, "\x00") {
			if name, is := strings.CutPrefix(variable, "HOSTNAME="); is {
				launch.PodHostname = strings.Clone(name) // and not the environment around it
			}
		}
		return launch, err
	})
}
