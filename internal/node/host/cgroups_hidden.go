package host

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/text"
)

// This file finds what the lists of threads under kubepods do not show.

// A runtime with the cgroupfs driver takes the systemd driver's "slice:prefix:ID" for the name of a directory, which it
// makes beside or below its own cgroup.
var podInContainerFolder = regexp.MustCompile(`-pod([0-9a-f_]+)\.slice:`)

func runtimeRootsIn(hierarchy, threadsFile string) (roots []kubepodsRoot) {
	for _, pattern := range []string{"*.slice:*", "*/*.slice:*", "*/*.service/*.slice:*"} {
		matches, _ := fs.Glob(os.DirFS(hierarchy), pattern)
		for _, match := range matches {
			root := kubepodsRoot{path: filepath.Join(hierarchy, filepath.Dir(match)), threadsFile: threadsFile, ofRuntime: true}
			if podInContainerFolder.MatchString(match) && !slices.Contains(roots, root) {
				roots = append(roots, root)
			}
		}
	}
	return roots
}

func containerFolders(root string) (map[types.UID][]string, error) {
	entries, err := names(root)
	slices.Sort(entries)
	folders := map[types.UID][]string{}
	for _, entry := range entries {
		if uid := types.UID(strings.ReplaceAll(text.Submatch(podInContainerFolder, entry), "_", "-")); uid != "" {
			folders[uid] = append(folders[uid], filepath.Join(root, entry))
		}
	}
	return folders, err
}

// CgroupDriversDiffer reports whether containers were seen to run outside their pods' cgroups.
func (h *Host) CgroupDriversDiffer() bool {
	roots := h.kubepods.Load()
	return roots != nil && slices.ContainsFunc(*roots, func(root kubepodsRoot) bool { return root.ofRuntime })
}

// exitingIn finds the threads of a cgroup v2 that lists none and is still populated. The list leaves out a thread that is
// inside exit, where it can wait for as long as closing its files does.
// https://github.com/torvalds/linux/blob/v6.12/kernel/cgroup/cgroup.c, css_task_iter_advance
func (h *Host) exitingIn(ctx context.Context, folder string) ([]evidence.PID, error) {
	for file, wanted := range map[string]string{"cgroup.events": "populated 1\n", "cgroup.stat": "nr_descendants 0\n"} {
		if content, err := readKernelFile(filepath.Join(folder, file)); !strings.Contains(content, wanted) {
			return nil, unlessGone(err)
		}
	}
	table, err := h.processes(ctx)
	var exiting []evidence.PID
	for _, process := range table {
		if process.hasMemory || process.inKernel() {
			continue
		}
		tids, _ := h.pids("proc", process.PID.String(), "task") // it has finished exiting
		for _, tid := range tids {
			cgroup, _ := h.attribute("proc", tid.String(), "cgroup")
			if thread, err := h.readTask(tid); err == nil && !thread.zombie() && filepath.Base(cgroup) == filepath.Base(folder) {
				exiting = append(exiting, tid)
			}
		}
	}
	return exiting, err
}

// MarkSandboxes distinguishes the pods' pause processes from their workloads without asking the runtime. containerd starts one
// runc shim for each pod, and gives it the sandbox's ID. conmon has CRI-O's name for an infra container.
func (h *Host) MarkSandboxes(ctx context.Context, cgroups map[types.UID]evidence.Cgroup) {
	for _, cgroup := range cgroups {
		for i, group := range cgroup.Groups {
			if group.Container == "" || group.Count != 1 || len(group.Threads) != 1 {
				continue
			}
			// A process that is not seen to be a pause process counts as the workload.
			process, _ := h.readTask(group.Threads[0].PID)
			shim, _ := h.readTask(process.parent)
			if !isShim(shim) {
				continue
			}
			arguments, _ := h.commandLine(ctx, h.taskOf(shim.Thread))
			line := strings.Join(arguments, " ") + " "
			ofContainerd := strings.Contains(line, "containerd-shim-runc-v2 ") && strings.Contains(line, " -id "+string(group.Container)+" ")
			ofCRIO := process.Command == "pause" && strings.Contains(line, " -n k8s_POD_") && strings.Contains(line, string(group.Container))
			cgroup.Groups[i].Sandbox = ofContainerd || ofCRIO
		}
	}
}
