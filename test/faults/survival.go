package faults

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/pastgrace/pastgrace/test/lab"
)

// ordeals are ordinary faults, during which things that the agent depends on break too.
var ordeals = []Fault{
	{
		Name:     "hung-volume",
		Story:    "A FUSE mount that never answers covers a volume, and the agent must not touch it",
		Invented: true,
		Make:     Steps{startPod(withEmptyDir(""))},
		Break:    Steps{startProp("hung-fuse", volumeFolder), onNode(`eventually grep -q " ` + volumeFolder + ` fuse" /proc/mounts`), deletePod},
		Meanwhile: Steps{linger(15 * time.Second), onNode(`
			threads=(/proc/` + lab.AgentPID + `/task/*)
			((${#threads[@]} <= 32)) && ! waits_in ` + lab.AgentPID + ` request_wait_answer`)},
		Fix:  Steps{stopProp},
		Want: volumeBlocked(Leaky, volumeName),
	},
	{
		Name:     "daemons-restart",
		Story:    "D-Bus, containerd and the kubelet restart while a write is blocked, on a node with no journalctl",
		Scope:    WholeNode,
		Invented: true,
		Make:     blockedWrite.Make,
		Break:    append(Steps{onNode(`mv /usr/bin/journalctl /run/faults/`)}, blockWrite...),
		Meanwhile: Steps{
			onNode(`systemctl restart dbus containerd kubelet`), outlastRewrite,
			awaitSource("journal", 0), awaitSource("systemd", 1), awaitSource("cri", 1),
		},
		Fix:  Steps{onNode(`mv /run/faults/journalctl /usr/bin/`), thawDisk},
		Tidy: blockedWrite.Tidy,
		Want: blockedWrite.Want,
	},
	{
		Name:      "journal-flooded",
		Story:     "The kubelet's unit floods the journal, which alone tells that the final delete is denied",
		Scope:     WholeNode,
		Invented:  true,
		Make:      deleteDenied.Make,
		Break:     append(Steps{floodJournal}, deleteDenied.Break...),
		Meanwhile: Steps{floodJournal, outlastRewrite},
		Fix:       deleteDenied.Fix,
		Want:      deleteDenied.Want,
	},
}

var (
	// The agent rewrites a condition at most once a minute, so a flap would take that long to show.
	outlastRewrite = linger(65 * time.Second)
	// journald files lines under the unit whose cgroup their writer is in.
	floodJournal = onNode(`(
		for cgroup in /sys/fs/cgroup/{,systemd/,unified/}system.slice/kubelet.service; do
			[ ! -d $cgroup ] || echo $BASHPID >$cgroup/cgroup.procs
		done
		{ seq --format 'I0101 00:00:00.000000 1 flood.go:1] "Noise" line=%.0f' 4000; sleep 2; } | systemd-cat)`)
)

func awaitSource(source string, success int) Step {
	return func(ctx context.Context, t *Trial) error {
		series := fmt.Sprintf("pastgrace_source_success{node=%q,source=%q} %d\n", lab.NodeName, source, success)
		return lab.Eventually(ctx, time.Minute, func() error {
			metrics, err := t.lab.AgentMetrics(ctx)
			if err == nil && !strings.Contains(metrics, series) {
				return fmt.Errorf("the agent does not export %s", series)
			}
			return err
		})
	}
}

// Endure runs the fault's Meanwhile, through which the condition must stand as it is.
func (t *Trial) Endure(ctx context.Context) error {
	if t.Fault.Meanwhile == nil {
		return nil
	}
	before, err := t.AwaitCondition(ctx)
	if err != nil {
		return err
	}
	if err := t.run(ctx, "endure", t.Fault.Meanwhile); err != nil {
		return err
	}
	after, err := t.AwaitCondition(ctx)
	if err == nil && !after.LastProbeTime.Equal(&before.LastProbeTime) {
		return fmt.Errorf("the condition was rewritten: from %v to %v", before, after)
	}
	return err
}
