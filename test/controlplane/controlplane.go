// Package controlplane runs a real etcd and kube-apiserver as child processes,
// with the controller manager and the scheduler on request.
package controlplane

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"k8s.io/client-go/rest"

	"github.com/pastgrace/pastgrace/test/toolbox"
)

const (
	loopback     = "127.0.0.1"
	startTimeout = 3 * time.Minute
)

// Options choose what runs. The zero value is etcd and an API server on loopback.
type Options struct {
	// Address is the IP address that the API server listens on.
	Address string
	// Without the controller manager nothing empties a deleted namespace, and
	// pods are admitted without a ServiceAccount.
	ControllerManager bool
	Scheduler         bool
	// Audit records every request for AuditEvents.
	Audit bool
	// APIServerFlags follow the defaults, and so override them.
	APIServerFlags []string
}

// ControlPlane is a running control plane. Its processes die with their parent.
type ControlPlane struct {
	// Config and Kubeconfig sign in as a cluster administrator.
	Config     *rest.Config
	Kubeconfig string

	dir       string
	options   Options
	authority *authority
	etcdURL   string
	port      int
	apiServer *toolbox.Daemon
	daemons   []*toolbox.Daemon
}

// Start runs a control plane that keeps its data and logs in dir, and returns once it serves.
func Start(ctx context.Context, dir string, options Options) (*ControlPlane, error) {
	options.Address = cmp.Or(options.Address, loopback)
	c := &ControlPlane{dir: dir, options: options}
	for _, step := range []func(context.Context) error{c.startEtcd, c.configureAPIServer, c.StartAPIServer, c.startControllers} {
		if err := step(ctx); err != nil {
			c.Stop()
			return nil, fmt.Errorf("start the control plane: %w", err)
		}
	}
	return c, nil
}

// StartForTest runs a control plane until the test ends.
func StartForTest(t testing.TB, options Options) *ControlPlane {
	t.Helper()
	c, err := Start(t.Context(), t.TempDir(), options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(c.Stop)
	return c
}

// Stop ends every process.
func (c *ControlPlane) Stop() {
	for _, daemon := range slices.Backward(c.daemons) {
		daemon.Stop()
	}
}

func (c *ControlPlane) startControllers(ctx context.Context) error {
	common := []string{"--kubeconfig=" + c.Kubeconfig, "--leader-elect=false", "--secure-port=0"}
	if c.options.ControllerManager {
		flags := append([]string{"--root-ca-file=" + c.path(caFile), "--service-account-private-key-file=" + c.path(keyFile)}, common...)
		if _, err := c.run(ctx, toolbox.KubeControllerManager, flags...); err != nil {
			return err
		}
	}
	if !c.options.Scheduler {
		return nil
	}
	_, err := c.run(ctx, toolbox.KubeScheduler, common...)
	return err
}

func (c *ControlPlane) run(ctx context.Context, tool toolbox.Tool, flags ...string) (*toolbox.Daemon, error) {
	program, err := toolbox.Path(ctx, tool)
	if err != nil {
		return nil, err
	}
	daemon, err := toolbox.StartDaemon(ctx, c.path(string(tool)+".log"), append([]string{program}, flags...)...)
	if err != nil {
		return nil, err
	}
	c.daemons = append(c.daemons, daemon)
	return daemon, nil
}

func (c *ControlPlane) path(name string) string { return filepath.Join(c.dir, name) }

// FreePort returns a loopback port that nothing listens on. It lies below the kernel's ephemeral ports, so that no
// connection takes it before its server has started.
func FreePort(ctx context.Context) (port int, err error) {
	const lowest, ephemeral, attempts = 10000, 32768, 20
	for range attempts {
		port = lowest + rand.N(ephemeral-lowest)
		var listener net.Listener
		if listener, err = new(net.ListenConfig).Listen(ctx, "tcp", fmt.Sprint(loopback, ":", port)); err == nil {
			return port, listener.Close()
		}
	}
	return 0, err
}
