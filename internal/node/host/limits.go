package host

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"

	"github.com/prometheus/procfs"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/pastgrace/pastgrace/evidence"
)

// limitSearch collects the limits that have been reached.
type limitSearch struct {
	*Host
	found   []evidence.Limit
	failure error
}

func (h *Host) limits(ctx context.Context, query ResourceQuery) ([]evidence.Limit, error) {
	s := limitSearch{Host: h}
	cgroups := sets.New[string]()
	for _, pid := range slices.Concat(query.Daemons, query.Shims) {
		cgroups.Insert(s.pidsCgroups(pid)...)
	}
	for _, cgroup := range sets.List(cgroups) {
		s.add(evidence.Limit{Kind: evidence.Tasks, File: cgroup + "/pids.max", Used: s.number(cgroup + "/pids.current")})
	}
	_, tasks, err := h.taskCounts()
	s.note(err)
	s.add(evidence.Limit{Kind: evidence.Tasks, File: "/proc/sys/kernel/threads-max", Used: tasks})
	// The kernel hands out no PID below RESERVED_PIDS a second time.
	const reservedPIDs = 300
	s.add(evidence.Limit{Kind: evidence.Tasks, File: "/proc/sys/kernel/pid_max", Used: tasks + reservedPIDs})
	s.add(evidence.Limit{Kind: evidence.OpenFiles, File: "/proc/sys/fs/file-max", Used: s.number("/proc/sys/fs/file-nr")})
	for _, pid := range query.Daemons {
		s.addDescriptorLimit(ctx, pid)
	}
	return s.found, s.failure
}

func (s *limitSearch) note(err error) { s.failure = cmp.Or(s.failure, unlessGone(err)) }

// number is the first in a file. A limit that is "max", or not there, is none.
func (s *limitSearch) number(file string) uint64 {
	content, err := s.attribute(file)
	s.note(err)
	number := uint64(math.MaxUint64)
	_, _ = fmt.Sscan(content, &number)
	return number
}

func (s *limitSearch) add(limit evidence.Limit) {
	if limit.File != "" {
		limit.Allowed = s.number(limit.File)
	}
	if limit.Allowed != math.MaxUint64 && limit.Used != math.MaxUint64 && limit.Used+headroom > limit.Allowed {
		s.found = append(s.found, limit)
	}
}

// pidsCgroups lists the cgroups whose pids.max binds a process. From inside a cgroup namespace, a path begins by
// climbing to the root.
func (s *limitSearch) pidsCgroups(pid evidence.PID) (folders []string) {
	lines, err := s.attribute("proc", pid.String(), "cgroup")
	s.note(err)
	for line := range strings.SplitSeq(lines, "\n") {
		if fields := strings.SplitN(line, ":", 3); len(fields) == 3 && (fields[1] == "" || fields[1] == "pids") {
			for cgroup := filepath.Join("/", fields[2]); cgroup != "/"; cgroup = filepath.Dir(cgroup) {
				folders = append(folders, filepath.Join("/sys/fs/cgroup", fields[1], cgroup))
			}
		}
	}
	return folders
}

func (s *limitSearch) addDescriptorLimit(ctx context.Context, pid evidence.PID) {
	limits, limitsErr := readRisky(ctx, s.Host, pid, "limits", procfs.Proc.Limits)
	descriptors, listErr := s.descriptors(ctx, s.taskOf(evidence.Thread{PID: pid, TID: pid}))
	process, statusErr := s.readTask(pid)
	if err := cmp.Or(limitsErr, listErr, statusErr); err != nil {
		s.note(err)
		return
	}
	s.add(evidence.Limit{
		Kind: evidence.OpenFiles, Process: s.withOwner(ctx, process.Thread), Used: uint64(descriptors.count), Allowed: limits.OpenFiles,
	})
}
