package host

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// tree is a fake host: paths and their contents. A content of "-> x" is a symlink.
type tree map[string]string

func (files tree) with(others ...tree) tree {
	merged := maps.Clone(files)
	for _, other := range others {
		maps.Copy(merged, other)
	}
	return merged
}

func (files tree) host(t *testing.T) *Host {
	t.Helper()
	root := t.TempDir()
	for path, content := range process(1, 0, "systemd", "/init.scope").with(tree{"/proc/uptime": "1000.00 1.00"}, files) {
		path = filepath.Join(root, path)
		err := os.MkdirAll(filepath.Dir(path), 0o755)
		if target, isLink := strings.CutPrefix(content, "-> "); err == nil && isLink {
			err = os.Symlink(target, path)
		} else if err == nil {
			err = os.WriteFile(path, []byte(content), 0o644)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	return New(root)
}

func process(pid, parent int, command, cgroup string, arguments ...string) tree {
	folder := fmt.Sprintf("/proc/%d/", pid)
	return tree{
		folder + "status":  fmt.Sprintf("Name:\t%s\nState:\tS (sleeping)\nTgid:\t%d\nPPid:\t%d\nNSpid:\t%d\n", command, pid, parent, pid),
		folder + "cgroup":  "0::" + cgroup + "\n",
		folder + "cmdline": strings.Join(append([]string{command}, arguments...), "\x00") + "\x00",
	}
}

// kubelet is in a cgroup as the agent sees it, from inside its own cgroup namespace.
func kubelet(unit string, arguments ...string) tree {
	return process(900, 1, "kubelet", "/../../../system.slice/"+unit, arguments...)
}
