package faults

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	v1 "k8s.io/api/core/v1"

	"github.com/pastgrace/pastgrace/test/lab"
)

const (
	job manifest = "job"

	crowdSize      = 50
	staticManifest = "/etc/kubernetes/manifests/$FAULT.json"
)

// outlastStuckAfter gives an agent with the default --stuck-after time to go wrong.
var outlastStuckAfter = linger(45 * time.Second)

// lookAlikes resemble a stuck pod, and the agent must say nothing about them.
var lookAlikes = []Fault{
	{
		Name:  "healthy-delete",
		Story: "Nothing is wrong",
		Make:  startPlainPod,
		Break: Steps{deletePod},
	},
	{
		Name:  "ignores-sigterm",
		Story: "SIGKILL is needed, and comes just as --stuck-after ends",
		Make:  Steps{startPod(ignoringSIGTERM, grace(30))},
		Break: Steps{deletePod, linger(25 * time.Second)},
	},
	{
		Name:  "long-prestop",
		Story: "A preStop hook takes a minute of a longer grace",
		Make:  Steps{startPod(withHooks(v1.Lifecycle{PreStop: sleepingHook("60")}), grace(120))},
		Break: Steps{deletePod, outlastStuckAfter},
	},
	{
		Name:  "frozen-v2-cgroup",
		Story: "The cgroup v2 freezer holds the pod, and lets SIGKILL through",
		Needs: needsCgroup(false, "cgroup v2: the v1 freezer really blocks"),
		Make:  startPlainPod,
		Break: Steps{onNode(`echo 1 >/sys/fs/cgroup/$POD_CGROUP/cgroup.freeze`), deletePod},
	},
	{
		Name:  "finished-job",
		Story: "Nobody deletes the pod of a finished Job",
		Make: Steps{
			job.apply(running("true"), func(pod *v1.Pod) { pod.Spec.RestartPolicy = v1.RestartPolicyNever }),
			awaitPods(1, v1.PodSucceeded),
		},
		Break: Steps{outlastStuckAfter},
		Fix:   Steps{deletePod},
	},
	{
		Name:  "mirror-deleted",
		Story: "The mirror of a static pod is deleted, and its container runs on",
		Make:  Steps{writeStaticPod, awaitPods(1, v1.PodRunning), rememberPID},
		Break: Steps{deletePod, outlastStuckAfter, onNode(`test -d /proc/$PID`)},
		Fix:   Steps{onNode("rm " + staticManifest), awaitNoPods},
	},
	{
		Name:  "foreign-container",
		Story: "Another tool starts a container through CRI",
		// The kubelet stops what it does not know within seconds, so it is
		// paused until runc has been told to hold that stop back.
		Make: Steps{onNode(`
			systemctl kill --kill-whom=main --signal=STOP kubelet
			trap 'systemctl kill --kill-whom=main --signal=CONT kubelet' EXIT
			foreign=$(props foreign-container ` + lab.BusyboxImage + `)
			remember FOREIGN $foreign
			stall runc-kill-$FOREIGN`), startPod()},
		Break: Steps{outlastStuckAfter, onNode(`test -d /proc/$(<${TASK%/*}/$FOREIGN/init.pid)`)},
		Fix:   Steps{onNode(`release runc-kill-$FOREIGN`), deletePod},
	},
	{
		Name:  "kubelet-restart",
		Story: "The kubelet restarts during a delete",
		Scope: WholeNode,
		Make:  Steps{startPod(ignoringSIGTERM, grace(10))},
		Break: Steps{deletePod, awaitStopping, onNode(`systemctl restart kubelet`)},
	},
	{
		Name:  "runtime-restart",
		Story: "containerd restarts during a delete",
		Scope: WholeNode,
		Make:  Steps{startPod(ignoringSIGTERM, grace(10))},
		Break: Steps{deletePod, awaitStopping, onNode(`systemctl restart containerd`)},
	},
	{
		Name:  "crowded-namespace",
		Story: "A namespace of 50 healthy pods is deleted at once",
		Scope: Crowd,
		Make:  Steps{startCrowd, awaitPods(crowdSize, v1.PodRunning)},
		Break: Steps{deleteNamespace, outlastStuckAfter},
		Fix:   Steps{deleteNamespace, awaitNoPods},
	},
}

func writeStaticPod(ctx context.Context, t *Trial) error {
	pod, err := json.Marshal(t.newPod())
	if err != nil {
		return err
	}
	return onNode(fmt.Sprintf("cat >%s <<'POD'\n%s\nPOD", staticManifest, pod))(ctx, t)
}

// startCrowd keeps only a few pods starting at once, or an emulated node would time out on them all.
// They use the host network, and no token volume, which spares it three CNI plugins and a mount each.
func startCrowd(ctx context.Context, t *Trial) error {
	const starting = 5
	for i := range crowdSize {
		numbered := func(pod *v1.Pod) {
			pod.Name, pod.Spec.AutomountServiceAccountToken = fmt.Sprint(pod.Name, "-", i), new(false)
		}
		if err := t.run(ctx, "add to", Steps{createPod(numbered, onHostNetwork, drainingInTurn(i)), awaitPods(i+2-starting, v1.PodRunning)}); err != nil {
			return err
		}
	}
	return nil
}

// drainingInTurn has the first pods of the crowd stop at once, and the rest one after another.
// Stopping all at once takes an emulated node longer than the agent is meant to wait for any pod.
func drainingInTurn(place int) podOption {
	const atOnce = 20
	return func(pod *v1.Pod) {
		if place < atOnce {
			return
		}
		seconds := int64(90 + 5*(place-atOnce))
		withHooks(v1.Lifecycle{PreStop: &v1.LifecycleHandler{Sleep: &v1.SleepAction{Seconds: seconds}}})(pod)
		grace(seconds + 5)(pod)
	}
}
