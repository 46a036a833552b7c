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
	"github.com/pastgrace/pastgrace/internal/diagnosis"
)

func (c *Collector) readRuntime(ctx context.Context, units *diagnosis.Units, discoveryErr error) (runtime *diagnosis.Runtime) {
	var unit *diagnosis.Unit
	if units != nil {
		unit = units.Runtime
	}
	var peer diagnosis.PID
	c.probe(ctx, diagnosis.SourceCRI, func(ctx context.Context) (err error) {
		switch {
		case c.discovery.CRIEndpoint == "":
			return discoveryErr
		case unit.Stopped() && unit.SocketActivated:
			runtime = &diagnosis.Runtime{Answer: diagnosis.SocketRefused, Error: "not dialled, since that would start " + unit.Name}
		default:
			runtime, peer, err = c.snapshot(ctx)
		}
		if err == nil && runtime.Answer != diagnosis.Answered {
			return errors.New(runtime.Error)
		}
		return err
	})
	c.learnRuntimeProcess(peer, unit)
	return runtime
}

// learnRuntimeProcess trusts the process behind the socket over any table of
// names. Behind a socket that systemd opened, that is PID 1.
func (c *Collector) learnRuntimeProcess(peer diagnosis.PID, unit *diagnosis.Unit) {
	c.runtimePID = 0
	switch {
	case peer > 1:
		c.runtimePID = peer
		if c.discovery.KubeletUnit != "" {
			c.discovery.RuntimeUnit = cmp.Or(c.options.Layout.RuntimeUnit, c.host.UnitOf(peer), c.discovery.RuntimeUnit)
		}
	case unit != nil && unit.Name != c.discovery.KubeletUnit:
		c.runtimePID = unit.MainPID
	}
}

func (c *Collector) snapshot(ctx context.Context) (*diagnosis.Runtime, diagnosis.PID, error) {
	socket, err := c.host.Socket(ctx, c.discovery.CRIEndpoint)
	if err != nil {
		return nil, 0, err
	}
	query := cri.Query{Socket: socket, Patience: c.patience()}
	if c.last.Runtime != nil {
		query.Earlier = c.last.Runtime.Pods
	}
	terminating, listed := c.terminating()
	wanted := map[types.UID]bool{}
	for _, pod := range terminating {
		wanted[pod.NodeUID()] = true
	}
	query.Keep = func(uid types.UID, pod diagnosis.RuntimePod) bool {
		return wanted[uid] || c.lacksObject(uid, pod, listed)
	}
	began := time.Now()
	runtime, peer, err := cri.Snapshot(ctx, query)
	c.failedCalls++
	if err != nil || runtime.Answer != diagnosis.CallFailed {
		c.failedCalls = 0
	}
	if err == nil && runtime.Answer == diagnosis.Answered {
		c.runtimeSlow = time.Since(began) > time.Second
		for uid := range wanted {
			runtime.Pods[uid] = runtime.Pods[uid] // seen to have nothing, as opposed to not seen
		}
	}
	return runtime, peer, err
}

// patience tells a slow runtime, or a starved agent, from a runtime that hangs:
// early in a run of failures, and now and then after, it gets much longer to
// answer. Waiting that long every time would delay the finding. Zero is the usual.
func (c *Collector) patience() time.Duration {
	const (
		longEvery       = 8
		longestPatience = 15 * time.Second
	)
	switch daemons := c.last.Daemons; {
	case daemons != nil && daemons.Runtime != nil && daemons.Runtime.State == diagnosis.StateStopped:
		return time.Second
	case c.failedCalls%longEvery == 1, c.failedCalls == 0 && c.runtimeSlow:
		return min(max(c.options.StuckAfter/2, 4*time.Second), longestPatience)
	}
	return 0
}

func (c *Collector) terminating() ([]diagnosis.Pod, bool) {
	if c.cluster.Pods == nil {
		return nil, false
	}
	pods, listed := c.cluster.Pods.Terminating()
	return slices.DeleteFunc(pods, func(pod diagnosis.Pod) bool { return !c.options.Only(pod.Namespace, pod.Name) }), listed
}

// lacksObject reports whether the runtime has one of the API server's pods that
// is not in the list, or for which there will be no list.
func (c *Collector) lacksObject(uid types.UID, pod diagnosis.RuntimePod, listed bool) bool {
	switch {
	case !pod.FromAPI || !c.options.Only(pod.Namespace, pod.Name):
		return false
	case !listed:
		return c.cluster.Err != nil
	}
	return len(pod.Running()) > 0 && c.cluster.Pods.Get(uid) == nil
}

// Departed tells of a pod whose object went while its containers may have run.
func (c *Collector) Departed(uid types.UID, at time.Time) { c.departed[uid] = at }

// Expecting reports whether a departed pod has yet to be seen to stop.
func (c *Collector) Expecting() bool { return len(c.departed) > 0 }

// choosePods returns the terminating pods, and those that only the runtime still has.
func (c *Collector) choosePods(ctx context.Context, runtime *diagnosis.Runtime, api *diagnosis.API) ([]diagnosis.Pod, bool) {
	pods, listed := c.terminating()
	gone := map[types.UID]diagnosis.Pod{}
	for _, pod := range c.last.Pods {
		if pod.Standing == diagnosis.Gone {
			gone[pod.UID] = pod
		}
	}
	if runtime == nil || runtime.Answer != diagnosis.Answered {
		// The next idle pass finds any outliver that this loses.
		maps.DeleteFunc(c.departed, func(_ types.UID, at time.Time) bool { return time.Since(at) > diagnosis.RefreshEvery })
		return append(pods, slices.Collect(maps.Values(gone))...), listed
	}
	maps.DeleteFunc(c.departed, func(uid types.UID, _ time.Time) bool { return len(runtime.Pods[uid].Running()) == 0 })
	ctx, cancel := context.WithTimeout(ctx, timeouts[diagnosis.SourceAPIServer])
	defer cancel()
	for _, uid := range slices.Sorted(maps.Keys(runtime.Pods)) {
		held := runtime.Pods[uid]
		pod := diagnosis.Pod{Namespace: held.Namespace, Name: held.Name, UID: uid, Standing: diagnosis.Gone, GoneSince: c.departed[uid]}
		switch {
		case !c.lacksObject(uid, held, listed) || slices.ContainsFunc(pods, func(p diagnosis.Pod) bool { return p.UID == uid }):
			continue
		case !listed:
			pod.Standing = diagnosis.Unlisted
		case gone[uid].UID == "" && !(api.Reached && c.confirmGone(ctx, pod)):
			continue
		}
		pods = append(pods, pod)
	}
	return pods, listed
}

// confirmGone asks the API server itself, because the watch may lag.
func (c *Collector) confirmGone(ctx context.Context, pod diagnosis.Pod) bool {
	live, err := c.cluster.Pods.Fetch(ctx, pod.Namespace, pod.Name, pod.UID)
	return err == nil && live == nil
}
