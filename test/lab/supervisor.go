package lab

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/pastgrace/pastgrace/test/controlplane"
	"github.com/pastgrace/pastgrace/test/toolbox"
)

const bootTimeout = 10 * time.Minute

// Supervise is the parent of every process of the lab. They die with it, and
// the network namespace, which has no name, vanishes with them.
func Supervise(ctx context.Context, lifetime Lifetime) error {
	if err := requireLabNetwork(); err != nil {
		return err
	}
	settings, err := SettingsFromEnvironment()
	if err != nil {
		return err
	}
	dir, err := findStateDir()
	if err != nil {
		return err
	}
	unlock, err := toolbox.Lock(ctx, dir.supervisorLock())
	if err != nil {
		return err
	}
	defer unlock()

	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if lifetime == Temporary {
		go func() {
			defer cancel()
			if unlock, err := toolbox.Lock(ctx, dir.starterLock()); err == nil {
				unlock()
			}
		}()
	}
	return errors.Join(runCluster(ctx, dir, record{PID: os.Getpid(), Settings: settings}), dir.removeDisks())
}

func runCluster(ctx context.Context, dir stateDir, record record) error {
	if err := dir.write(record); err != nil {
		return err
	}
	parts, err := gatherParts(ctx, record.Settings)
	if err != nil {
		return err
	}
	plane, err := controlplane.Start(ctx, dir.path(), controlplane.Options{Address: ControlPlaneAddress, ControllerManager: true, Scheduler: true})
	if err != nil {
		return err
	}
	defer plane.Stop()
	if err := relay(ctx, dir.path(apiSocket), hostPort(plane.Config)); err != nil {
		return err
	}
	l, err := connect(dir, record)
	if err != nil {
		return err
	}

	if err := writeLocalDisk(ctx, dir, record.Settings, parts, plane); err != nil {
		return fmt.Errorf("write the node's disk: %w", err)
	}
	machine, err := bootMachine(ctx, dir, parts.guest, record.Settings)
	if err != nil {
		return err
	}
	defer machine.Stop()
	go l.keepSSHConnected(ctx)
	if err := machine.Await(ctx, bootTimeout, func(ctx context.Context) error {
		return l.Run(ctx, "systemctl is-active containerd")
	}); err != nil {
		return err
	}
	if err := l.loadBusybox(ctx, parts); err != nil {
		return err
	}
	if err := l.AwaitNodeReady(ctx); err != nil {
		return err
	}

	record.Ready = true
	if err := dir.write(record); err != nil {
		return err
	}
	select {
	case <-ctx.Done():
		return nil
	case <-machine.Exited():
		return errors.New("the node's machine ended")
	}
}
