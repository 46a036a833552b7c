//go:build integration && k9s

package plugin

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pastgrace/pastgrace/test/simnode"
	"github.com/pastgrace/pastgrace/test/toolbox"
)

func TestK9s(t *testing.T) {
	node, _, u := newNode(t, impatient)
	pod := node.Run("db").Stick()
	u.await(about(pod), "RuntimeProcessUnkillable")
	k9s, err := toolbox.Path(t.Context(), toolbox.K9s)
	simnode.Must(t, err)
	kubectl, err := toolbox.Path(t.Context(), toolbox.Kubectl)
	simnode.Must(t, err)
	home := simnode.ShortTempDir(t)
	simnode.Must(t, os.CopyFS(filepath.Join(home, ".config", "k9s", "plugins"), os.DirFS("../../deploy/k9s")))
	simnode.Must(t, os.WriteFile(filepath.Join(home, ".config", "k9s", "config.yaml"), []byte("k9s: {skipLatestRevCheck: true}"), 0o600))
	tmux := func(args ...string) string {
		command := u.command("tmux", append([]string{"-S", filepath.Join(home, "tmux")}, args...)...)
		command.Env = append(command.Env, "HOME="+home, "LANG=C.UTF-8", "PATH="+filepath.Dir(binary)+":"+filepath.Dir(kubectl)+":"+os.Getenv("PATH"))
		return u.finish(command).stdout
	}
	tmux("new-session", "-d", "-x", "120", "-y", "40", k9s, "--splashless", "-n", pod.Namespace)
	defer tmux("kill-server")
	for _, step := range []struct{ keys, want string }{
		{"", "Terminating"}, {"W", "RuntimeProcessUnkillable"}, {"q", "Terminating"},
		{":nodes Enter", node.Name}, {"W", "but waits for pod/db"}, {"q", "ROLE"}, {"B", "would be blocked"}, {"q", "ROLE"},
		{":namespaces Enter", "kube-public"}, {"/" + pod.Namespace + " Enter", "[1]"}, {"Y", "This deletion would hang"}, {"q", "[1]"},
		{":clusterroles Enter", "pastgrace"}, {"W", "is not being deleted"}, {"q", "<clusterrole>"},
	} {
		tmux(append([]string{"send-keys"}, strings.Fields(step.keys)...)...)
		var screen string
		func() {
			defer func() { t.Logf("after %q:\n%s", step.keys, strings.TrimSpace(screen)) }()
			simnode.Await(t, step.want, func() bool {
				screen = tmux("capture-pane", "-p")
				return strings.Contains(screen, step.want)
			})
		}()
	}
	tmux("send-keys", "C-c")
	simnode.Await(t, "k9s to exit", func() bool { return tmux("list-sessions") == "" })
}
