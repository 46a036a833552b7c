package lab

import (
	"context"
	"fmt"
	"os/exec"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/pastgrace/pastgrace/test/toolbox"
)

// keepSSHConnected holds the one connection that every command shares. A key
// exchange takes seconds on an emulated CPU, and the socket spares callers from
// entering the lab's network.
func (l *Lab) keepSSHConnected(ctx context.Context) {
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		master, err := toolbox.StartDaemon(ctx, l.dir.path("ssh.log"), l.sshCommand("-M", "-N", "-i", l.dir.path(sshKeyFile),
			"-o", "BatchMode=yes", "-o", "StrictHostKeyChecking=no", "-o", "UserKnownHostsFile=/dev/null")...)
		if err != nil {
			return
		}
		defer master.Stop()
		select {
		case <-ctx.Done():
		case <-master.Exited():
		}
	}, time.Second)
}

func (l *Lab) sshCommand(args ...string) []string {
	return append([]string{"ssh", "-F", "none", "-S", l.dir.path(sshSocket), "root@" + NodeAddress}, args...)
}

// SSH prepares a command on the node, or a login shell if there are no arguments.
func (l *Lab) SSH(ctx context.Context, args ...string) *exec.Cmd {
	// Without the shared connection ssh would dial the address on this machine's own network.
	return toolbox.Command(ctx, l.sshCommand(append([]string{"-o", "ProxyCommand=false"}, args...)...)...)
}

// Output runs a shell script as root on the node. The first command that fails ends it.
func (l *Lab) Output(ctx context.Context, script string) (string, error) {
	output, err := toolbox.Output(l.SSH(ctx, "set -e\n"+script))
	if err != nil {
		return output, fmt.Errorf("on the node: %w", err)
	}
	return output, nil
}

// Run is Output for a script whose output is of no interest.
func (l *Lab) Run(ctx context.Context, script string) error {
	_, err := l.Output(ctx, script)
	return err
}
