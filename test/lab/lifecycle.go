package lab

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"syscall"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/pastgrace/pastgrace/test/toolbox"
)

// Lifetime says when a lab ends.
type Lifetime string

const (
	// UntilDown leaves the lab up for others to attach to.
	UntilDown Lifetime = "until-down"
	// Temporary ends the lab with the process that started it, even after a crash.
	Temporary Lifetime = "temporary"
)

// SuperviseCommand is the subcommand with which Up runs the current program
// again, inside the lab's network. It must call Supervise with its one argument.
const SuperviseCommand = "supervise"

// Up attaches to the lab, and starts one if none is up. Calling release
// stops a lab that this call started as Temporary, and no other.
func Up(ctx context.Context, lifetime Lifetime) (l *Lab, release func(), err error) {
	settings, err := SettingsFromEnvironment()
	if err != nil {
		return nil, nil, err
	}
	if l, err := Attach(); err == nil {
		if anySettingGiven() && l.Settings != settings {
			return nil, nil, fmt.Errorf("a lab is up with %s: run make lab-down first", l.Settings)
		}
		return l, func() {}, nil
	}
	dir, err := findStateDir()
	if err != nil {
		return nil, nil, err
	}
	unlock, err := toolbox.TryLock(dir.starterLock())
	if err != nil {
		return nil, nil, fmt.Errorf("another lab is starting: %w", err)
	}
	stop := func() {
		if err := Down(context.WithoutCancel(ctx)); err != nil {
			fmt.Fprintln(os.Stderr, "stop the lab:", err)
		}
		unlock()
	}
	if l, err = start(ctx, dir, settings, lifetime); err != nil {
		stop()
		return nil, nil, err
	}
	if lifetime == Temporary {
		return l, stop, nil
	}
	return l, unlock, nil
}

func start(ctx context.Context, dir stateDir, settings Settings, lifetime Lifetime) (*Lab, error) {
	// An interrupted start may have left a supervisor that never became ready.
	if err := Down(ctx); err != nil {
		return nil, err
	}
	if _, err := gatherParts(ctx, settings); err != nil {
		return nil, err
	}
	if err := errors.Join(toolbox.EmptyDir(dir.path()), os.Chmod(dir.path(), 0o700)); err != nil {
		return nil, err
	}
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	err = toolbox.Step("Starting the lab: "+settings.String(), func() error {
		if err := startInNewNetwork(ctx, dir.path(supervisorLog), self, SuperviseCommand, string(lifetime)); err != nil {
			return err
		}
		return awaitSupervisor(ctx, dir)
	})
	if err != nil {
		log, _ := os.ReadFile(dir.path(supervisorLog))
		return nil, fmt.Errorf("%w (logs are in %s)\n%s", err, dir, log)
	}
	return Attach()
}

func awaitSupervisor(ctx context.Context, dir stateDir) error {
	const firstSignOfLife = time.Minute
	started := time.Now()
	return wait.PollUntilContextCancel(ctx, time.Second, false, func(context.Context) (bool, error) {
		record, err := dir.read()
		if (err == nil || time.Since(started) > firstSignOfLife) && !dir.supervised() {
			return false, errors.New("the lab's supervisor ended")
		}
		return record.Ready, nil
	})
}

// Down stops the lab, if there is one, and removes its disks. Logs stay until the next start.
func Down(ctx context.Context) error {
	dir, err := findStateDir()
	if err != nil {
		return err
	}
	err = Eventually(ctx, time.Minute, func() error {
		if !dir.supervised() {
			return nil
		}
		record, err := dir.read()
		if err != nil {
			return err
		}
		return errors.Join(syscall.Kill(record.PID, syscall.SIGTERM), errors.New("the supervisor still runs as PID "+strconv.Itoa(record.PID)))
	})
	if err != nil {
		return err
	}
	return dir.removeDisks()
}

func (d stateDir) removeDisks() error {
	var problems []error
	for _, name := range []string{nodeDiskFile, localDiskFile, localTree, "etcd"} {
		problems = append(problems, os.RemoveAll(d.path(name)))
	}
	return errors.Join(problems...)
}
