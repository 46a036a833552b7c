package probe

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/values"
)

func TestWhyAProbeStopped(t *testing.T) {
	in := func(state corev1.ContainerState) corev1.PodStatus {
		return corev1.PodStatus{StartTime: new(metav1.Now()), ContainerStatuses: []corev1.ContainerStatus{{Name: containerName, State: state}}}
	}
	waiting := func(reason, message string) corev1.PodStatus {
		return in(corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: reason, Message: message}})
	}
	const late = time.Hour
	for name, test := range map[string]struct {
		status corev1.PodStatus
		ready  *evidence.NodeReady
		event  string
		waited time.Duration
		want   cluster.ProbeStop
	}{
		"just created":   {},
		"being created":  {status: waiting("ContainerCreating", ""), waited: kubeletTimeout},
		"finished, late": {status: in(corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{}}), waited: late},
		"no status":      {waited: kubeletTimeout, want: cluster.StoppedByKubelet},
		"no status, and the runtime is down": {
			waited: late, ready: &evidence.NodeReady{Status: corev1.ConditionFalse, Message: "container runtime is down"}, want: cluster.StoppedByRuntime,
		},
		"a full node":     {status: corev1.PodStatus{Phase: corev1.PodFailed, Reason: "OutOfpods"}, want: cluster.RejectedByKubelet},
		"no such image":   {status: waiting("ErrImagePull", "not found"), want: cluster.StoppedByImage},
		"another image":   {status: waiting("RunContainerError", `exec: "/pastgrace": no such file`), want: cluster.StoppedByImage},
		"a slow pull":     {status: waiting("ContainerCreating", ""), event: "Pulling", waited: late, want: cluster.StoppedByImage},
		"no sandbox":      {status: waiting("ContainerCreating", ""), event: "FailedCreatePodSandBox", waited: late, want: cluster.StoppedByRuntime},
		"runc fails":      {status: waiting("CreateContainerError", "no space left on device"), want: cluster.StoppedByRuntime},
		"a scan too slow": {status: in(corev1.ContainerState{Running: &corev1.ContainerStateRunning{}}), waited: late, want: cluster.StoppedByError},
	} {
		r := &run{Prober: Prober{Timeout: time.Minute}}
		events := func() []corev1.Event { return []corev1.Event{{Reason: test.event}} }
		if got := values.OrZero(r.whyStopped(progress{&corev1.Pod{Status: test.status}, test.ready, test.waited, events})); got.StoppedBy != test.want {
			t.Errorf("%s: got %+v, want %q", name, got, test.want)
		}
	}
}
