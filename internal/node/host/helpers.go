package host

import (
	"cmp"
	"context"
	"os"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/text"
)

// HelperQuery says whose helpers to look for.
type HelperQuery struct {
	// Pods holds the pods, with what the runtime has of each.
	Pods map[types.UID]evidence.RuntimePod
	// Holders also searches every process's open files.
	Holders bool
	// The daemons open pods' files in the course of their work.
	Kubelet, Runtime evidence.PID
}

// helperSearch is one pass over the process table.
type helperSearch struct {
	*Host
	HelperQuery
	table    []task
	owners   map[evidence.ContainerID]types.UID
	children map[evidence.PID][]task
	found    map[types.UID]*evidence.Helpers
	// sockets maps the inode of each socket that is bound in a pod's files to its path.
	sockets map[uint64]string
	// failure is the first read that failed, of a process that could be any pod's helper.
	failure error
}

func (s *helperSearch) note(err error) { s.failure = cmp.Or(s.failure, unlessGone(err)) }

// noteOf is note for a read of one process, which fails in many ways once that has exited.
func (s *helperSearch) noteOf(process task, err error) {
	if err == nil {
		return
	}
	if now, statusErr := s.readTask(process.PID); !gone(statusErr) && !now.zombie() {
		s.note(err)
	}
}

// Helpers finds the pods' shims, the CNI plugins that run for them, and the
// processes that hold their files. With an error it may still return what it has found.
func (h *Host) Helpers(ctx context.Context, query HelperQuery) (map[types.UID]evidence.Helpers, error) {
	table, err := h.processes(ctx)
	if err != nil {
		return nil, err
	}
	s := helperSearch{
		Host: h, HelperQuery: query, table: table,
		owners: map[evidence.ContainerID]types.UID{}, children: map[evidence.PID][]task{}, found: map[types.UID]*evidence.Helpers{},
	}
	for uid, pod := range query.Pods {
		s.found[uid] = &evidence.Helpers{}
		for _, id := range pod.IDs() {
			s.owners[id] = uid
		}
	}
	for _, process := range table {
		if !process.zombie() {
			s.children[process.parent] = append(s.children[process.parent], process)
		}
	}
	for _, process := range table {
		switch {
		case process.zombie():
			continue
		case isShim(process):
			s.addShim(ctx, process)
		case query.Runtime != 0 && process.parent == query.Runtime && evidence.IsOCIRuntime(process.Command):
			s.addKill(ctx, process)
		case query.Runtime != 0 && process.parent == query.Runtime:
			s.addCNICall(ctx, process)
		}
	}
	// A holder only explains why an unmount fails. One that was missed hides nothing of a pod, so it costs no verdict.
	helperFailure := s.failure
	if query.Holders {
		s.findHolders(ctx)
	}
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	helpers := make(map[types.UID]evidence.Helpers, len(s.found))
	for uid, found := range s.found {
		if helperFailure != nil {
			found.Incomplete = text.Excerpt(helperFailure.Error())
		}
		helpers[uid] = *found
	}
	return helpers, s.failure
}

func (s *helperSearch) findHolders(ctx context.Context) {
	s.readBoundSockets()
	for _, process := range s.table {
		if !process.zombie() {
			s.addHolder(ctx, process)
		}
	}
	s.addKernelHolders()
}

func isShim(process task) bool {
	return !process.nested && (strings.HasPrefix(process.Command, "containerd-shim") || strings.HasPrefix(process.Command, "conmon"))
}

// ownerIn returns the pod whose container or sandbox one of the words names, alone or as a folder.
func (s *helperSearch) ownerIn(words ...string) types.UID {
	for _, word := range words {
		for element := range strings.SplitSeq(word, "/") {
			if uid := s.owners[evidence.ContainerID(element)]; uid != "" {
				return uid
			}
		}
	}
	return ""
}

func (s *helperSearch) arguments(ctx context.Context, process task) []string {
	arguments, err := s.commandLine(ctx, s.taskOf(process.Thread))
	s.noteOf(process, err)
	return arguments
}

// A shim's arguments name its sandbox, conmon's its container, and conmon-rs's a folder of it. Older shims of gVisor
// have no such argument, but every shim works in its bundle.
func (s *helperSearch) addShim(ctx context.Context, process task) {
	arguments, argumentsErr := s.commandLine(ctx, s.taskOf(process.Thread))
	uid := s.ownerIn(arguments...)
	if uid == "" && !slices.Contains(arguments, "-id") {
		bundle, err := os.Readlink(s.direct("proc", process.PID.String(), "cwd"))
		s.noteOf(process, err)
		if uid = s.ownerIn(bundle); uid == "" && containerID.MatchString(bundle) {
			return // it is another pod's, whether or not its arguments were read
		}
	}
	s.noteOf(process, argumentsErr)
	helpers := s.found[uid]
	if helpers == nil {
		return
	}
	shim := evidence.Shim{Thread: s.detailed(ctx, process.Thread)}
	for _, child := range s.children[process.PID] {
		if child.Command == "runsc" && slices.Contains(s.arguments(ctx, child), "wait") {
			continue // it lasts as long as its container, and is no call that hangs
		}
		first := s.detailed(ctx, child.Thread)
		shim.Children = append(shim.Children, first)
		if first.AwaitsNamespace() {
			helpers.Stragglers = append(helpers.Stragglers, s.stragglers(ctx, child)...)
		}
	}
	helpers.Shims = append(helpers.Shims, shim)
	s.addForgotten(ctx, uid, process, arguments)
}

// addKill leaves out the daemon's other calls: an exec lasts for as long as its user likes.
func (s *helperSearch) addKill(ctx context.Context, process task) {
	arguments := s.arguments(ctx, process)
	kills := slices.Contains(arguments, "kill") && !slices.Contains(arguments, "exec")
	if helpers := s.found[s.ownerIn(arguments...)]; helpers != nil && kills {
		helpers.Kills = append(helpers.Kills, s.detailed(ctx, process.Thread))
	}
}

// stragglers finds what has entered the PID namespace of a container's first process from outside.
func (s *helperSearch) stragglers(ctx context.Context, first task) []evidence.Straggler {
	namespaceOf := func(process task) string {
		link, err := os.Readlink(s.direct("proc", process.PID.String(), "ns", "pid"))
		s.noteOf(process, err)
		return link
	}
	namespace := namespaceOf(first)
	var found []evidence.Straggler
	for _, process := range s.table {
		if namespace == "" || !process.nested || process.PID == first.PID || namespaceOf(process) != namespace {
			continue
		}
		parent, err := s.readTask(process.parent)
		s.note(err)
		if err == nil && !parent.nested {
			found = append(found, evidence.Straggler{Thread: s.detailed(ctx, process.Thread), Parent: s.detailed(ctx, parent.Thread)})
		}
	}
	return found
}
