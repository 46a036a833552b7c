package dump

import (
	"bufio"
	"io"
	"slices"
	"strings"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/lifecycle"
	"github.com/pastgrace/pastgrace/internal/values"
)

// missedBeat is a node's longest pause between status updates, with some slack.
const missedBeat = 6 * time.Minute

// times collects what a dump tells of when it was taken.
type times struct {
	// gathered is the time that a bundle gives itself, and gatherer words where.
	gathered time.Time
	gatherer string
	// newest is the latest time that the API server stamped. Alone it dates nothing: around a stuck pod, nothing may have
	// happened for days.
	newest time.Time
	// claimed holds the times that a client wrote, and that may be wrong or forged.
	claimed []time.Time
}

func (t *times) note(object cluster.Object) {
	if object.Typed == nil {
		return
	}
	t.newest = values.Latest(t.newest, object.Typed.GetCreationTimestamp().Time)
	if grace := object.Typed.GetDeletionGracePeriodSeconds(); grace != nil && object.Deleting() {
		t.newest = values.Latest(t.newest, object.Deadline.Add(-time.Duration(*grace)*time.Second))
	}
	switch typed := object.Typed.(type) {
	case *corev1.Pod:
		if probed := cluster.PodCondition(typed, api.ConditionType).LastProbeTime; !probed.IsZero() {
			t.claimed = append(t.claimed, probed.Time)
		}
	case *corev1.Event:
		t.claimed = append(t.claimed, cluster.LastSeen(typed))
	}
}

// readGatherTime reads a must-gather's timestamp file, whose first line is its start as Go prints a time. Any other
// file of that name is not ours to judge.
func (t *times) readGatherTime(file io.Reader) error {
	lines := bufio.NewScanner(file)
	lines.Scan()
	if fields := strings.Fields(lines.Text()); len(fields) >= 3 {
		if start, err := time.Parse("2006-01-02 15:04:05 -0700", strings.Join(fields[:3], " ")); err == nil {
			t.gathered, t.gatherer = values.Latest(t.gathered, start), "the must-gather's timestamp"
		}
	}
	return nil
}

// readBundleTime reports whether a file is the metadata.yaml of Rancher's support-bundle-kit.
func (t *times) readBundleTime(text []byte) bool {
	var metadata struct {
		Created time.Time `json:"bundlecreatedat"`
	}
	if yaml.Unmarshal(text, &metadata) != nil || metadata.Created.IsZero() {
		return false
	}
	t.gathered, t.gatherer = values.Latest(t.gathered, metadata.Created), "the support bundle's time of creation"
	return true
}

// beats is what ticks in a dump: a node that is not silent renews its Lease every 10 seconds, and its status at least
// every 5 minutes.
type beats struct {
	// leases is in order of time.
	leases    []time.Time
	heartbeat time.Time
}

func beatsOf(s *cluster.Snapshot) beats {
	var b beats
	for _, node := range cluster.AllAs[corev1.Node](s.Select(cluster.Query{Kind: cluster.Nodes})) {
		ready := cluster.NodeReady(node)
		if ready.Status != corev1.ConditionTrue && ready.Status != corev1.ConditionFalse {
			continue
		}
		b.heartbeat = values.Latest(b.heartbeat, ready.LastHeartbeatTime.Time)
		for _, lease := range cluster.AllAs[coordinationv1.Lease](s.Select(cluster.Query{Kind: cluster.Leases, Namespace: corev1.NamespaceNodeLease, Name: node.Name})) {
			if lease.Spec.RenewTime != nil {
				b.leases = append(b.leases, lifecycle.LeaseOnAPIClock(lease).Renewed)
			}
		}
	}
	slices.SortFunc(b.leases, time.Time.Compare)
	return b
}

// leasesRead dates the saving of the Leases by their median, so that neither one fast clock nor a late --at makes every
// node look silent.
func (b beats) leasesRead() time.Time {
	if len(b.leases) == 0 {
		return time.Time{}
	}
	return b.leases[len(b.leases)/2]
}

func (t *times) clock(given, now time.Time, b beats) cluster.Clock {
	lease := values.Latest(append([]time.Time{{}}, b.leases...)...)
	// A beat that is much older than the dump's other times had stopped.
	ticking := func(beat time.Time) bool { return !beat.IsZero() && t.newest.Sub(beat) <= missedBeat }
	at := func(moment time.Time, basis string) cluster.Clock {
		return cluster.Clock{Now: moment.UTC().Truncate(time.Second), Basis: basis}
	}
	switch {
	case !given.IsZero():
		return at(given, "the time given with --at")
	case !t.gathered.IsZero():
		const usualGather = 15 * time.Minute
		clock := at(t.gathered, t.gatherer)
		clock.ReadUntil = clock.Now.Add(usualGather)
		return clock
	case ticking(lease):
		return at(values.Latest(lease, b.heartbeat, t.newest), "the dump's newest node Lease")
	case ticking(b.heartbeat):
		plausible := values.Filter(t.claimed, func(claim time.Time) bool { return claim.Sub(b.heartbeat) <= missedBeat })
		return at(values.Latest(append(plausible, b.heartbeat, t.newest)...),
			"the dump's newest heartbeat or change, which can lag by 5 minutes; --at sets the time")
	}
	return at(now, "this machine's clock, since the dump does not tell when it was taken; --at sets the time")
}
