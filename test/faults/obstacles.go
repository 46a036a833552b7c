package faults

import (
	"context"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
)

// Obstacle is a fault that is set before a drain, which then does the deleting.
type Obstacle struct {
	Fault
	// Forecast is the obstacle's reason, if that is not the reason of the fault's finding.
	Forecast Reason
}

const (
	budget       manifest = "budget"
	secondBudget manifest = "second-budget"
)

// HealthyPod is for a drain to remove.
var HealthyPod = Fault{Name: "healthy-pod", Story: "Nothing is wrong", Make: Steps{inMemory}}

// PodObstacles can all be set at once, since each holds only its own pod.
func PodObstacles() []Obstacle {
	// A pod without a controller counts only against a budget of whole numbers, which the controller must have seen.
	counted := linger(5 * time.Second)
	return []Obstacle{
		{Fault: nfsServerGone}, {Fault: blockedWrite}, {Fault: busyVolume}, {Fault: mustName("hung-shim")}, {Fault: mustName("busy-rootfs")},
		{mustName("csi-driver-gone"), "CSIDriverMissing"},
		{Fault{Name: "no-spare", Make: startPlainPod, Break: Steps{budget.apply(), counted}, Fix: Steps{budget.remove()}}, "BudgetAllowsNone"},
		{Fault{
			Name: "two-budgets", Make: startPlainPod, Break: Steps{budget.apply(), secondBudget.apply(), counted},
			Fix: Steps{budget.remove(), secondBudget.remove()},
		}, "BudgetsOverlap"},
		{Fault{Name: "long-grace", Make: Steps{startPatientPod}, Fix: Steps{killContainer}}, "GraceOutlastsDrain"},
	}
}

// NodeObstacles each hold every pod.
func NodeObstacles() []Obstacle {
	return []Obstacle{{Fault: mustName("cni-plugin-missing")}, {mustName("kubelet-stopped"), "NodeFaulty"}}
}

func mustName(name string) Fault {
	fault, err := Named(name)
	if err != nil {
		panic(err)
	}
	return fault
}

// Arm is Break without its deletes.
func (t *Trial) Arm(ctx context.Context) error {
	t.armOnly = true
	defer func() { t.armOnly = false }()
	return t.Break(ctx)
}

// ProtectedPod is clean once the kubelet has finished with it, and a policy holds it. Its claim is on a local disk.
func ProtectedPod(name string) Fault {
	return Case{Name: name, Volume: LocalDisk, Hold: Policy}.Fault()
}

// StartLateWriter has a host process write to the volume of a ProtectedPod, until Fix or StopWriter.
func (t *Trial) StartLateWriter(ctx context.Context) error {
	return onNode(`start_writer props beat-by-descriptor $DISK/late`)(ctx, t)
}

// StopWriter ends that process.
func (t *Trial) StopWriter(ctx context.Context) error { return stopWriter(ctx, t) }

// Recreate puts another pod, which is stuck in the same way, in the place of the trial's.
func (t *Trial) Recreate(ctx context.Context) error {
	steps := Steps{deletePodWithGrace(0), awaitGone, func(_ context.Context, t *Trial) error {
		t.Deleted = time.Time{}
		return nil
	}, startPod(quickToStart, LocalDisk.inPod)}
	return t.run(ctx, "recreate", append(steps, t.Fault.Break...))
}

// StatefulSetOnNFS is nfs-server-gone beneath a StatefulSet, whose pod is deleted by itself.
func StatefulSetOnNFS() Fault {
	fault := nfsServerGone
	fault.Name, fault.Want.Outlet = "ledger", OnPod
	fault.Make = slices.Concat(nfsServerGone.Make[:2], Steps{statefulSet.apply(withClaim), awaitPods(1, v1.PodRunning), awaitHeartbeat})
	fault.Break = Steps{nfsServerGone.Break[0], deletePod}
	fault.Fix = append(Steps{statefulSet.remove()}, nfsServerGone.Fix...)
	return fault
}
