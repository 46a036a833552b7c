package host

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/pastgrace/pastgrace/evidence"
)

// addForgotten finds the running containers of a shim for which the OCI runtime has no state. It reports such a
// container as not existing, which containerd's shim and CRI-O take for one that has exited.
func (s *helperSearch) addForgotten(ctx context.Context, uid types.UID, shim task, arguments []string) {
	running := s.Pods[uid].Running()
	forgotten, err := guarded(ctx, s.files, "the OCI runtime's state", func() (map[evidence.ContainerID]string, error) {
		forgotten := map[evidence.ContainerID]string{}
		for _, container := range running {
			root, err := s.ociStateRoot(shim.PID, arguments, container.ID)
			if err != nil {
				return forgotten, err
			}
			// Without the root itself, a wrapper keeps the state elsewhere.
			if root == "" || !s.exists(root) {
				continue
			}
			folder, err := s.Resolve(filepath.Join(root, string(container.ID)))
			if err != nil {
				return forgotten, err
			}
			if state, err := names(folder); err != nil {
				return forgotten, err
			} else if len(state) == 0 {
				forgotten[container.ID] = s.onHost(folder)
			}
		}
		return forgotten, nil
	})
	s.noteOf(shim, err)
	if helpers := s.found[uid]; helpers.Forgotten == nil && len(forgotten) > 0 {
		helpers.Forgotten = forgotten
	} else {
		maps.Copy(helpers.Forgotten, forgotten)
	}
}

// ociStateRoot returns the --root with which the shim calls the OCI runtime for a container, or nothing if that is not known.
func (h *Host) ociStateRoot(shim evidence.PID, arguments []string, id evidence.ContainerID) (string, error) {
	if len(arguments) == 0 || filepath.Base(arguments[0]) != "containerd-shim-runc-v2" {
		// conmon serves one container, and has the root among its arguments.
		for _, argument := range arguments {
			if root, is := strings.CutPrefix(argument, "--root="); is && slices.Contains(arguments, string(id)) {
				return root, nil
			}
		}
		return "", nil
	}
	// The shim works in its sandbox's bundle, beside those of the containers, in a directory named after containerd's namespace.
	sandboxBundle, err := os.Readlink(h.direct("proc", shim.String(), "cwd"))
	if err != nil {
		return "", unlessGone(err)
	}
	bundles := filepath.Dir(sandboxBundle)
	content, err := h.readFile(filepath.Join(bundles, string(id), "options.json"))
	if err != nil {
		return "", unlessGone(err)
	}
	var options struct {
		Root string `json:"root"`
	}
	err = json.Unmarshal(content, &options)
	return filepath.Join(cmp.Or(options.Root, "/run/containerd/runc"), filepath.Base(bundles)), err
}
