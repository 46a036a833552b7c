package lab

import (
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"k8s.io/client-go/rest"

	"github.com/pastgrace/pastgrace/test/toolbox"
)

const tapDevice = "pastgrace0"

// startInNewNetwork detaches argv in a network namespace whose only link leads to the node.
func startInNewNetwork(ctx context.Context, logPath string, argv ...string) error {
	// Created here, so that it belongs to the user and not to root.
	if err := os.WriteFile(logPath, nil, 0o644); err != nil {
		return err
	}
	script := fmt.Sprintf(`
		ip link set lo up
		ip tuntap add %[1]s mode tap user %[2]d
		ip address add %[3]s/24 dev %[1]s
		ip link set %[1]s up
		setsid --fork "$@" </dev/null >>"$0" 2>&1`, tapDevice, os.Getuid(), ControlPlaneAddress)
	command := []string{"unshare", "--net", "sh", "-ec", script, logPath}
	return toolbox.Run(toolbox.AsRoot(ctx, append(command, asCaller(argv)...)...))
}

func requireLabNetwork() error {
	if _, err := net.InterfaceByName(tapDevice); err != nil {
		return fmt.Errorf("not inside the lab's network, use the up command: %w", err)
	}
	return nil
}

// Command prepares a program of this machine to run inside the lab's network,
// with KUBECONFIG set. It reaches the API server and NodeAddress, and nothing else.
func (l *Lab) Command(ctx context.Context, argv ...string) *exec.Cmd {
	enter := []string{"nsenter", fmt.Sprintf("--net=/proc/%d/ns/net", l.pid)}
	argv = append([]string{"KUBECONFIG=" + l.Kubeconfig(), "NO_PROXY=*"}, argv...)
	return toolbox.AsRoot(ctx, append(enter, asCaller(argv)...)...)
}

// Kubectl is Command for the kubectl of the toolbox.
func (l *Lab) Kubectl(ctx context.Context, args ...string) (*exec.Cmd, error) {
	kubectl, err := toolbox.Path(ctx, toolbox.Kubectl)
	if err != nil {
		return nil, err
	}
	return l.Command(ctx, append([]string{kubectl, "--cache-dir=" + l.dir.path("kubectl-cache")}, args...)...), nil
}

// RunOnWorkstation runs a shell script through Command, with kubectl on its PATH.
func (l *Lab) RunOnWorkstation(ctx context.Context, script string) error {
	kubectl, err := toolbox.Path(ctx, toolbox.Kubectl)
	if err != nil {
		return err
	}
	return toolbox.Run(l.Command(ctx, "PATH="+filepath.Dir(kubectl)+":"+os.Getenv("PATH"),
		"KUBECACHEDIR="+l.dir.path("kubectl-cache"), "bash", "-ec", script))
}

// asCaller undoes sudo: it gives argv the caller's identity and search paths back.
// Leading NAME=value arguments join the environment.
func asCaller(argv []string) []string {
	command := []string{"env"}
	if os.Geteuid() != 0 {
		command = []string{"setpriv", fmt.Sprint("--reuid=", os.Getuid()), fmt.Sprint("--regid=", os.Getgid()), "--init-groups", "env"}
		for _, variable := range append([]string{"PATH", "HOME", "XDG_CACHE_HOME", "GOPATH", "GOMODCACHE", toolbox.CacheVariable}, settingVariables...) {
			command = append(command, variable+"="+os.Getenv(variable))
		}
	}
	return append(command, argv...)
}

// relay offers a TCP address of the lab's network on a Unix socket, which knows no namespaces.
func relay(ctx context.Context, socket, address string) error {
	listener, err := new(net.ListenConfig).Listen(ctx, "unix", socket)
	if err != nil {
		return err
	}
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			server, err := new(net.Dialer).DialContext(ctx, "tcp", address)
			if err != nil {
				_ = client.Close()
				continue
			}
			go forward(client, server)
			go forward(server, client)
		}
	}()
	return nil
}

func forward(to, from net.Conn) {
	_, _ = io.Copy(to, from)
	_ = to.Close()
}

func hostPort(config *rest.Config) string { return strings.TrimPrefix(config.Host, "https://") }
