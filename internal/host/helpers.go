package host

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/prometheus/procfs"
	"k8s.io/apimachinery/pkg/types"

	"github.com/pastgrace/pastgrace/internal/diagnosis"
)

// HelperQuery says whose helpers to look for.
type HelperQuery struct {
	// Pods holds the pods, with what the runtime has of each.
	Pods map[types.UID]diagnosis.RuntimePod
	// Holders also searches every process's open files.
	Holders bool
	// The daemons open pods' files in the course of their work.
	Kubelet, Runtime diagnosis.PID
}

// helperSearch is one pass over the process table.
type helperSearch struct {
	*Host
	HelperQuery
	owners   map[diagnosis.ContainerID]types.UID
	children map[diagnosis.PID][]task
	found    map[types.UID]*diagnosis.Helpers
}

// Helpers finds the pods' shims, the CNI plugins that run for them, and the
// processes that hold their files.
func (h *Host) Helpers(ctx context.Context, query HelperQuery) (map[types.UID]diagnosis.Helpers, error) {
	table, err := h.processes(ctx)
	if err != nil {
		return nil, err
	}
	s := helperSearch{h, query, map[diagnosis.ContainerID]types.UID{}, map[diagnosis.PID][]task{}, map[types.UID]*diagnosis.Helpers{}}
	for uid, pod := range query.Pods {
		s.found[uid] = &diagnosis.Helpers{}
		for _, sandbox := range pod.Sandboxes {
			s.owners[sandbox.ID] = uid
		}
		for _, container := range pod.Containers {
			s.owners[container.ID] = uid
		}
	}
	for _, process := range table {
		s.children[process.parent] = append(s.children[process.parent], process)
	}
	for _, process := range table {
		switch {
		case isShim(process):
			s.addShim(ctx, process)
		case query.Runtime != 0 && process.parent == query.Runtime:
			s.addCNICall(ctx, process)
		}
		if query.Holders {
			s.addHolder(ctx, process)
		}
	}
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	helpers := make(map[types.UID]diagnosis.Helpers, len(s.found))
	for uid, found := range s.found {
		helpers[uid] = *found
	}
	return helpers, nil
}

func isShim(process task) bool {
	return !process.nested && (strings.HasPrefix(process.Command, "containerd-shim") || strings.HasPrefix(process.Command, "conmon"))
}

// A shim's arguments name its sandbox, and conmon's its container.
func (s *helperSearch) addShim(ctx context.Context, process task) {
	arguments, _ := readRisky(ctx, s.Host, process.PID, "command line", procfs.Proc.CmdLine)
	for _, argument := range arguments {
		helpers := s.found[s.owners[diagnosis.ContainerID(filepath.Base(argument))]]
		if helpers == nil {
			continue
		}
		shim := diagnosis.Shim{Thread: s.detailed(ctx, process.Thread)}
		for _, child := range s.children[process.PID] {
			shim.Children = append(shim.Children, s.helperChild(ctx, child))
		}
		helpers.Shims = append(helpers.Shims, shim)
		return
	}
}

// helperChild spares containers' own processes, which their cgroup has already told of.
func (s *helperSearch) helperChild(ctx context.Context, child task) diagnosis.Thread {
	if child.nested && !child.Dying {
		return child.Thread
	}
	return s.detailed(ctx, child.Thread)
}

// cniEnvironment is all that is kept of a plugin's environment.
type cniEnvironment struct {
	verb    diagnosis.CNIVerb
	sandbox diagnosis.ContainerID
	pod     types.UID
	folders []string
}

func readCNIEnvironment(proc procfs.Proc) (cniEnvironment, error) {
	variables, err := proc.Environ()
	var env cniEnvironment
	for _, variable := range variables {
		switch name, value, _ := strings.Cut(variable, "="); name {
		case "CNI_COMMAND":
			env.verb = diagnosis.CNIVerb(diagnosis.Excerpt(value))
		case "CNI_CONTAINERID":
			env.sandbox = diagnosis.ContainerID(value)
		case "CNI_PATH":
			env.folders = filepath.SplitList(value)
		case "CNI_ARGS":
			_, rest, _ := strings.Cut(value, "K8S_POD_UID=")
			uid, _, _ := strings.Cut(rest, ";")
			env.pod = types.UID(uid)
		}
	}
	return env, err
}

// addCNICall follows a child of the runtime down through the plugins that it delegates to.
func (s *helperSearch) addCNICall(ctx context.Context, process task) {
	const longestChain = 8
	env, _ := readRisky(ctx, s.Host, process.PID, "environment", readCNIEnvironment)
	helpers := s.found[s.owners[env.sandbox]]
	if helpers == nil {
		helpers = s.found[env.pod] // a sandbox that is being made is not listed yet
	}
	if helpers == nil || env.verb == "" {
		return
	}
	call := diagnosis.CNICall{Verb: env.verb}
	for next := []task{process}; len(next) > 0 && len(call.Chain) < longestChain; next = s.children[next[0].PID] {
		link := s.detailed(ctx, next[0].Thread)
		if len(call.Chain) == 0 || s.isPlugin(ctx, env.folders, link.Command) {
			call.Plugin = link
		}
		call.Chain = append(call.Chain, link)
	}
	helpers.CNI = append(helpers.CNI, call)
}

func (s *helperSearch) isPlugin(ctx context.Context, folders []string, command string) bool {
	found, _ := guarded(ctx, s.files, "the CNI plugin folders", func() (bool, error) {
		return slices.ContainsFunc(folders, func(folder string) bool { return s.exists(filepath.Join(folder, command)) }), nil
	})
	return found
}
