package collect

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/pastgrace/pastgrace/cri"
	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/node/host"
	"github.com/pastgrace/pastgrace/internal/values"
)

// runtimeState records how the runtime responded to recent calls.
type runtimeState struct {
	// failedCalls counts its failures in a row.
	failedCalls int
	slow        bool
}

const maxRuntimeTimeout = 15 * time.Second

func (r *readers) runtime(ctx context.Context, s State) (Apply, error) {
	unit := values.OrZero(s.Units).Runtime
	var (
		runtime *evidence.Runtime
		peer    evidence.PID
		err     error
	)
	began := time.Now()
	switch {
	case s.Discovery.CRIEndpoint == "":
		err = s.Undiscovered
	case unit.Stopped() && unit.SocketActivated:
		runtime = &evidence.Runtime{Answer: evidence.SocketRefused, Error: "not contacted, because connecting would start " + unit.Name}
	default:
		runtime, peer, err = r.snapshot(ctx, s)
	}
	if runtime.Failing() {
		err = errors.New(runtime.Error)
	}
	memory := s.runtimeState.after(runtime, time.Since(began))
	pid, unitName := r.runtimeProcess(s.Discovery, peer, unit)
	return func(s *State) {
		s.Runtime, s.runtimeState = runtime, memory
		s.RuntimePID, s.Discovery.RuntimeUnit = pid, unitName
	}, err
}

// runtimeProcess trusts the process behind the socket over any table of
// names. Behind a socket that systemd opened, that is PID 1.
func (r *readers) runtimeProcess(discovery host.Discovery, peer evidence.PID, unit *evidence.Unit) (pid evidence.PID, unitName string) {
	switch {
	case peer > 1 && discovery.KubeletUnit != "":
		return peer, cmp.Or(r.options.Layout.RuntimeUnit, r.host.UnitOf(peer), discovery.RuntimeUnit)
	case peer > 1:
		return peer, discovery.RuntimeUnit
	case unit != nil && unit.Name != discovery.KubeletUnit:
		return unit.MainPID, discovery.RuntimeUnit
	}
	return 0, discovery.RuntimeUnit
}

func (r *readers) snapshot(ctx context.Context, s State) (*evidence.Runtime, evidence.PID, error) {
	socket, err := r.host.Socket(ctx, s.Discovery.CRIEndpoint)
	if err != nil {
		return nil, 0, err
	}
	terminating, listed := r.terminating()
	wanted := map[types.UID]bool{}
	for _, pod := range slices.AppendSeq(terminating, maps.Values(s.departed)) {
		wanted[pod.NodeUID()] = true
	}
	runtime, peer, err := cri.Snapshot(ctx, cri.Query{
		Socket: socket, Patience: r.timeout(s), Earlier: values.OrZero(s.Last.Runtime).Pods,
		Keep: func(uid types.UID, pod evidence.RuntimePod) bool {
			return wanted[uid] || r.lacksObject(uid, pod, listed)
		},
	})
	if runtime.Answers() {
		for uid := range wanted {
			if _, held := runtime.Pods[uid]; !held {
				runtime.Pods[uid] = evidence.RuntimePod{} // seen to have nothing, as opposed to not seen
			}
		}
	}
	return runtime, peer, err
}

func (m runtimeState) after(runtime *evidence.Runtime, took time.Duration) runtimeState {
	// The kubelet lists the same every second, so a runtime that takes longer is behind.
	const relistPeriod = time.Second
	switch values.OrZero(runtime).Answer {
	case evidence.CallFailed:
		return runtimeState{m.failedCalls + 1, m.slow}
	case evidence.Answered:
		return runtimeState{slow: took > relistPeriod}
	}
	return runtimeState{slow: m.slow}
}

// timeout distinguishes a slow runtime, or a starved agent, from a runtime that hangs:
// early in a run of failures, and now and then after, it gets much longer to
// answer. Waiting that long every time would delay the finding. Zero is the usual.
func (r *readers) timeout(s State) time.Duration {
	// Eight calls of the usual 4 s take about as long as the default --stuck-after.
	const longEvery = 8
	daemon, memory := values.OrZero(values.OrZero(s.Last.Daemons).Runtime), s.runtimeState
	switch {
	case daemon.State == evidence.StateStopped:
		return time.Second
	case memory.failedCalls%longEvery == 1, memory.failedCalls == 0 && memory.slow:
		return min(max(r.options.StuckAfter/2, 4*time.Second), maxRuntimeTimeout)
	}
	return 0
}
