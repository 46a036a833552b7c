package dump

import (
	"bufio"
	"os"
	"strings"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/triage"
)

// missedBeat is a node's longest pause between status updates, with some slack.
const missedBeat = 6 * time.Minute

// times collects what a dump tells of when it was taken.
type times struct {
	gathered time.Time
	leases   map[string]time.Time
	// newest is the latest thing known to have happened. Alone it dates nothing:
	// around a stuck pod, nothing may have happened for days.
	newest time.Time
}

func (t *times) note(happened time.Time) { t.newest = triage.Latest(t.newest, happened) }

func (t *times) noteObject(object *metav1.ObjectMeta) {
	t.note(object.CreationTimestamp.Time)
	if object.DeletionTimestamp != nil && object.DeletionGracePeriodSeconds != nil {
		t.note(object.DeletionTimestamp.Add(-time.Duration(*object.DeletionGracePeriodSeconds) * time.Second))
	}
}

func (t *times) notePod(pod *corev1.Pod) {
	for _, condition := range pod.Status.Conditions {
		if condition.Type == api.ConditionType {
			t.note(condition.LastProbeTime.Time)
		}
	}
}

func (t *times) noteLease(lease *coordinationv1.Lease) {
	if lease.Namespace == corev1.NamespaceNodeLease && lease.Spec.RenewTime != nil {
		t.leases[lease.Name] = lease.Spec.RenewTime.Time
	}
}

// readGatherTime reads a must-gather's timestamp file, whose first line is its
// start as Go prints a time. Any other file of that name is not ours to judge.
func (t *times) readGatherTime(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	lines := bufio.NewScanner(file)
	lines.Scan()
	if fields := strings.Fields(lines.Text()); len(fields) >= 3 {
		if start, err := time.Parse("2006-01-02 15:04:05 -0700", strings.Join(fields[:3], " ")); err == nil {
			t.gathered = triage.Latest(t.gathered, start)
		}
	}
	return nil
}

// clock dates the dump by something that ticks: a node that is not silent renews
// its Lease every 10 seconds, and its status at least every 5 minutes.
func (t *times) clock(given, now time.Time, nodes map[string]triage.Node) triage.Clock {
	var lease, heartbeat time.Time
	for name, node := range nodes {
		if ready := node.Ready(); ready.Status == corev1.ConditionTrue || ready.Status == corev1.ConditionFalse {
			lease, heartbeat = triage.Latest(lease, t.leases[name]), triage.Latest(heartbeat, ready.LastHeartbeatTime.Time)
		}
	}
	// A beat that is much older than the dump's other times had stopped.
	ticking := func(beat time.Time) bool { return !beat.IsZero() && t.newest.Sub(beat) <= missedBeat }
	at := func(moment time.Time, basis string) triage.Clock {
		return triage.Clock{Now: moment.UTC().Truncate(time.Second), Basis: basis}
	}
	switch {
	case !given.IsZero():
		return at(given, "the time given with --at")
	case !t.gathered.IsZero():
		return at(t.gathered, "the must-gather's timestamp")
	case ticking(lease):
		return at(triage.Latest(lease, heartbeat, t.newest), "the dump's newest node Lease")
	case ticking(heartbeat):
		return at(triage.Latest(heartbeat, t.newest), "the dump's newest heartbeat or change, which can lag by 5 minutes; --at sets the time")
	}
	return at(now, "this machine's clock, since the dump does not tell when it was taken; --at sets the time")
}
