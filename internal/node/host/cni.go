package host

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/text"
)

// cniEnvironment is all that is kept of a plugin's environment.
type cniEnvironment struct {
	verb    evidence.CNIVerb
	sandbox evidence.ContainerID
	pod     types.UID
	folders []string
}

func readCNIEnvironment(task Task) (cniEnvironment, error) {
	variables, err := readKernelFile(task.file("environ"))
	var env cniEnvironment
	for variable := range strings.SplitSeq(variables, "\x00") {
		switch name, value, _ := strings.Cut(variable, "="); name {
		case "CNI_COMMAND":
			env.verb = evidence.CNIVerb(text.Excerpt(value))
		case "CNI_CONTAINERID":
			env.sandbox = evidence.ContainerID(value)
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
	plugin := s.taskOf(process.Thread)
	env, err := readMemory(ctx, s.Host, plugin, "environment", func() (cniEnvironment, error) { return readCNIEnvironment(plugin) })
	s.noteOf(process, err)
	helpers := s.found[s.owners[env.sandbox]]
	if helpers == nil {
		helpers = s.found[env.pod] // a sandbox that is being made is not listed yet
	}
	if helpers == nil || env.verb == "" {
		return
	}
	call := evidence.CNICall{Verb: env.verb}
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
	found, err := guarded(ctx, s.files, "the CNI plugin folders", func() (bool, error) {
		return slices.ContainsFunc(folders, func(folder string) bool { return s.exists(filepath.Join(folder, command)) }), nil
	})
	s.note(err)
	return found
}

// MissingPlugins returns the CNI plugins that are in none of the folders, as libcni's FindInPath would find them.
func (h *Host) MissingPlugins(ctx context.Context, plugins, folders []string) ([]string, error) {
	return guarded(ctx, h.files, "the CNI plugins", func() (missing []string, failure error) {
		for _, plugin := range plugins {
			mayBeThere := slices.ContainsFunc(folders, func(folder string) bool {
				resolved, err := h.Resolve(filepath.Join(folder, plugin))
				if err == nil {
					_, err = os.Lstat(resolved)
				}
				failure = cmp.Or(failure, unlessGone(err))
				return !gone(err)
			})
			if !mayBeThere && len(folders) > 0 {
				missing = append(missing, text.Excerpt(plugin))
			}
		}
		return missing, failure
	})
}
