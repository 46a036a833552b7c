package faults

import (
	"context"
	_ "embed"
	"fmt"
	"slices"
	"strings"
	"time"
)

var (
	//go:embed prelude.sh
	prelude string
	//go:embed volumes.sh
	volumeHelpers string
	//go:embed stacks.sh
	stackHelpers string
)

// onNode runs a bash script as root on the node, after prelude.sh, volumes.sh and stacks.sh.
func onNode(script string) Step {
	return func(ctx context.Context, t *Trial) error {
		_, err := t.output(ctx, script)
		return err
	}
}

func (t *Trial) output(ctx context.Context, script string) (string, error) {
	variables := fmt.Sprintf("export NAMESPACE=%s FAULT=%s POD_UID=%s CONTAINER=%s\n", t.Namespace, t.Fault.Name, t.Pod.UID, t.containerID())
	return t.lab.Output(ctx, variables+prelude+volumeHelpers+stackHelpers+script)
}

// containerID is that of the sidecar if there is one, since the fault is then its.
func (t *Trial) containerID() string {
	statuses := slices.Concat(t.Pod.Status.InitContainerStatuses, t.Pod.Status.ContainerStatuses)
	if len(statuses) == 0 {
		return ""
	}
	return strings.TrimPrefix(statuses[0].ContainerID, "containerd://")
}

// linger lets time pass, for cases where the point is that nothing happens.
func linger(duration time.Duration) Step {
	return func(ctx context.Context, _ *Trial) error {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(duration):
			return nil
		}
	}
}

var (
	rememberPID   = onNode(`remember PID "$(<$TASK/init.pid)"`)
	killContainer = onNode(`kill -KILL $PID`)
	killCulprit   = onNode(`kill $CULPRIT`)

	// A frozen filesystem blocks its writers as a dead disk or file server would, but can be thawed.
	mountDisk   = onNode(`mkdir -p $DISK; mountpoint -q $DISK || { mke2fs -qF -t ext4 $DISK.img 8M; mount -o loop $DISK.img $DISK; }`)
	freezeDisk  = onNode(`fsfreeze --freeze $DISK`)
	thawDisk    = onNode(`fsfreeze --unfreeze $DISK`)
	unmountDisk = onNode(`! mountpoint -q $DISK || umount --lazy $DISK; rm -f $DISK.img`)
)

// startProp runs a role of test/tools/props as a service named after the fault.
func startProp(role, argument string) Step {
	return onNode(fmt.Sprintf(`systemctl is-active --quiet $FAULT || systemd-run --quiet --collect --unit $FAULT props %s %s`, role, argument))
}

var (
	stopProp          = onNode(`! systemctl is-active --quiet $FAULT || systemctl stop $FAULT`)
	awaitRegistration = onNode(`
		registered() { journalctl --quiet --invocation=0 --unit $FAULT --grep plugin_registered:true; }
		eventually registered`)
)
