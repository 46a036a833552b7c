package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/pastgrace/pastgrace/evidence"
)

// kubepodsRoot is the top of the pods' cgroups in one hierarchy.
type kubepodsRoot struct {
	path string
	// threadsFile lists a cgroup's threads. cgroup.procs would miss those whose leader is a zombie.
	threadsFile string
	// managed marks a hierarchy that the kubelet cleans up. On cgroup v1 it
	// leaves empty directories in some others.
	managed bool
	// ofRuntime marks a directory outside kubepods, in which the runtime makes the containers' cgroups.
	ofRuntime bool
}

var (
	// pod<uid> under the cgroupfs driver, …-pod<uid_with_underscores>.slice under systemd's.
	podCgroupName = regexp.MustCompile(`(?:^|-)pod(.+?)(?:\.slice)?$`)
	containerID   = regexp.MustCompile(`[0-9a-f]{64}`)
)

// Cgroups reads the pods' cgroups. A pod whose cgroup could not be read is left
// out of the map, and the error says why.
func (h *Host) Cgroups(ctx context.Context, uids []types.UID) (map[types.UID]evidence.Cgroup, error) {
	return h.cgroups(ctx, uids, h.firstThreads)
}

// HeldInCgroups is Cgroups for pods that still run. Of their many threads it lists only those that something holds.
func (h *Host) HeldInCgroups(ctx context.Context, uids []types.UID) (map[types.UID]evidence.Cgroup, error) {
	return h.cgroups(ctx, uids, h.heldThreads)
}

// threadChoice describes some of a cgroup's threads.
type threadChoice func(context.Context, []evidence.PID) []evidence.Thread

const threadsShown = 16

func (h *Host) cgroups(ctx context.Context, uids []types.UID, choose threadChoice) (map[types.UID]evidence.Cgroup, error) {
	roots, err := h.findKubepods()
	if err := errors.Join(h.requireHostPIDs(), err); err != nil {
		return nil, err
	}
	cgroups := make(map[types.UID]evidence.Cgroup, len(uids))
	for _, uid := range uids {
		cgroups[uid] = evidence.Cgroup{}
	}
	var failure error
	counted := map[evidence.PID]bool{} // on v1, every hierarchy lists a thread
	for _, root := range roots {
		folders, err := root.podFolders()
		if err != nil {
			h.kubepods.Store(nil)
			return nil, err
		}
		for uid, cgroup := range cgroups {
			for _, folder := range folders[uid] {
				groups, err := h.readGroups(ctx, root, folder, counted, choose)
				if err != nil {
					delete(cgroups, uid)
					failure = err
					break
				}
				if root.managed || len(groups) > 0 {
					cgroup.Path = cmp.Or(cgroup.Path, h.onHost(folder))
				}
				cgroup.Groups = append(cgroup.Groups, groups...)
				cgroups[uid] = cgroup
			}
		}
	}
	return cgroups, failure
}

func (h *Host) findKubepods() ([]kubepodsRoot, error) {
	if known := h.kubepods.Load(); known != nil {
		return *known, nil
	}
	top := h.direct("sys", "fs", "cgroup")
	entries, err := names(top)
	if err != nil {
		return nil, err
	}
	var roots []kubepodsRoot
	if slices.Contains(entries, "cgroup.controllers") {
		roots, err = kubepodsIn(top, "cgroup.threads", true)
	} else {
		// The freezer goes first, so that threads are listed with their freezer state.
		for _, hierarchy := range []string{"freezer", "pids", "memory", "cpu", "systemd"} {
			found, failure := kubepodsIn(filepath.Join(top, hierarchy), "tasks", hierarchy == "pids" || hierarchy == "memory")
			roots, err = append(roots, found...), cmp.Or(err, failure)
		}
	}
	if err != nil || !slices.ContainsFunc(roots, func(root kubepodsRoot) bool { return root.managed }) {
		return nil, cmp.Or(err, fmt.Errorf("no kubepods cgroup under %s", top))
	}
	h.kubepods.Store(&roots)
	return roots, nil
}

// kubepodsIn looks a little below the top, for a kubelet with --cgroup-root,
// but not so deep as to find a cluster that runs in a container.
func kubepodsIn(hierarchy, threadsFile string, managed bool) (roots []kubepodsRoot, _ error) {
	// Glob would take a hierarchy that cannot be read for one without pods.
	if _, err := names(hierarchy); err != nil {
		return nil, err
	}
	for _, pattern := range []string{"*kubepods*", "*/*kubepods*", "*/*/*kubepods*"} {
		matches, _ := fs.Glob(os.DirFS(hierarchy), pattern)
		for _, match := range matches {
			if strings.HasSuffix(strings.TrimSuffix(match, ".slice"), "kubepods") {
				roots = append(roots, kubepodsRoot{path: filepath.Join(hierarchy, match), threadsFile: threadsFile, managed: managed})
			}
		}
		if len(roots) > 0 {
			break
		}
	}
	return append(roots, runtimeRootsIn(hierarchy, threadsFile)...), nil
}

// podFolders finds the pods directly under kubepods and under its QoS classes.
func (root kubepodsRoot) podFolders() (map[types.UID][]string, error) {
	if root.ofRuntime {
		return containerFolders(root.path)
	}
	folders := map[types.UID][]string{}
	err := filepath.WalkDir(root.path, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() || path == root.path {
			return err
		}
		if match := podCgroupName.FindStringSubmatch(entry.Name()); match != nil {
			folders[types.UID(strings.ReplaceAll(match[1], "_", "-"))] = []string{path}
			return fs.SkipDir
		}
		return nil
	})
	return folders, err
}

func (h *Host) readGroups(
	ctx context.Context, root kubepodsRoot, podFolder string, counted map[evidence.PID]bool, choose threadChoice,
) ([]evidence.Group, error) {
	var groups []evidence.Group
	err := filepath.WalkDir(podFolder, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() {
			return cmp.Or(unlessGone(err), ctx.Err())
		}
		list, err := readKernelFile(filepath.Join(path, root.threadsFile))
		if err != nil {
			return unlessGone(err)
		}
		var tids []evidence.PID
		for field := range strings.FieldsSeq(list) {
			if tid := parsePID(field); !counted[tid] {
				tids, counted[tid] = append(tids, tid), true
			}
		}
		if list == "" {
			if tids, err = h.exitingIn(ctx, path); err != nil {
				return err
			}
		}
		if len(tids) > 0 {
			below := strings.TrimPrefix(path, filepath.Dir(podFolder))
			freezer, err := h.frozenBy(root.path, path)
			if err != nil {
				return err
			}
			groups = append(groups, evidence.Group{
				Container: evidence.ContainerID(containerID.FindString(below)),
				Monitor:   strings.Contains(below, "crio-conmon-"),
				Freezer:   freezer,
				Count:     len(tids),
				Threads:   choose(ctx, tids),
			})
		}
		return nil
	})
	return groups, err
}

// firstThreads describes only a few: once SIGKILL is sent, the stuck ones are all that is left.
func (h *Host) firstThreads(ctx context.Context, tids []evidence.PID) []evidence.Thread {
	slices.Sort(tids)
	var threads []evidence.Thread
	for _, tid := range tids[:min(len(tids), threadsShown)] {
		t, err := h.readTask(tid)
		if err != nil {
			continue // it still counts, so the cgroup is not taken for empty
		}
		// A step may signal the first, and so needs its start.
		if len(threads) == 0 || t.Dying || t.State == evidence.StateBlocked {
			t.Thread = h.detailed(ctx, t.Thread)
		}
		threads = append(threads, t.Thread)
	}
	return threads
}

func (h *Host) heldThreads(ctx context.Context, tids []evidence.PID) (threads []evidence.Thread) {
	slices.Sort(tids)
	for _, tid := range tids {
		if len(threads) == threadsShown || ctx.Err() != nil {
			break
		}
		t, err := h.readTask(tid)
		if err == nil && (t.State == evidence.StateBlocked || t.State == evidence.StateTraced || h.awaitsFUSE(tid)) {
			threads = append(threads, h.detailed(ctx, t.Thread))
		}
	}
	return threads
}

// frozenBy returns the freezer.state of the outermost frozen cgroup, the only one that can be thawed.
func (h *Host) frozenBy(kubepods, folder string) (string, error) {
	frozen := ""
	for ; strings.HasPrefix(folder, kubepods); folder = filepath.Dir(folder) {
		file := filepath.Join(folder, "freezer.state")
		if state, err := readKernelFile(file); err != nil || strings.HasPrefix(state, "THAWED") {
			return frozen, unlessGone(err)
		}
		frozen = h.onHost(file)
	}
	return frozen, nil
}
