package probe

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/text"
	"github.com/pastgrace/pastgrace/internal/values"
)

// kubeletTimeout is how long a kubelet may take to report anything on a new pod. A healthy one takes under a second.
const kubeletTimeout = 30 * time.Second

func stopped(by cluster.ProbeStop, message string) *cluster.ProbeError {
	return &cluster.ProbeError{StoppedBy: by, Message: message}
}

func failed(err error) error {
	return stopped(cluster.StoppedByError, "the probe failed: "+err.Error())
}

func ignoreNotFound(err error) error {
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

// refused explains an error of a create.
func (r *run) refused(err error) error {
	switch {
	case apierrors.IsNotFound(err):
		return stopped(cluster.StoppedByError, fmt.Sprintf("the probe cannot be created: %v; choose another with --probe-namespace", err))
	case apierrors.IsForbidden(err) && strings.Contains(err.Error(), "cannot create resource"):
		return stopped(cluster.StoppedByError, fmt.Sprintf("you may not create the probe: %v; it takes create, get and delete on pods and jobs, "+
			"and get on pods/log, in the namespace of --probe-namespace", err))
	case apierrors.IsForbidden(err), apierrors.IsInvalid(err), apierrors.IsBadRequest(err), strings.Contains(err.Error(), "webhook"):
		return stopped(cluster.StoppedByAdmission, fmt.Sprintf("admission refused the probe in namespace %s: %s; "+
			"name one that allows hostPID and hostNetwork with --probe-namespace", r.Namespace, text.Quote(err.Error())))
	}
	return failed(err)
}

// progress is how far a probe has come.
type progress struct {
	pod    *corev1.Pod
	ready  *evidence.NodeReady
	waited time.Duration
	events func() []corev1.Event
}

func stateOf(pod *corev1.Pod) corev1.ContainerState {
	return values.OrZero(values.Find(pod.Status.ContainerStatuses, func(s corev1.ContainerStatus) bool { return s.Name == containerName })).State
}

// The reasons in https://github.com/kubernetes/kubernetes/blob/v1.34.3/pkg/kubelet/images/types.go, and those in
// https://github.com/kubernetes/kubernetes/blob/v1.34.3/pkg/kubelet/kuberuntime/kuberuntime_container.go
var (
	imageErrors   = []string{"ErrImagePull", "ImagePullBackOff", "ErrImageNeverPull", "InvalidImageName", "RegistryUnavailable", "SignatureValidationFailed"}
	runtimeErrors = []string{"CreateContainerError", "RunContainerError", "ImageInspectError", "StartError"}
)

// whyStopped is nil while the probe may still finish, and once its program has exited.
func (r *run) whyStopped(p progress) *cluster.ProbeError {
	state, status := stateOf(p.pod), p.pod.Status
	waiting, ended := values.OrZero(state.Waiting), values.OrZero(state.Terminated)
	reason, message := cmp.Or(waiting.Reason, ended.Reason), text.Quote(cmp.Or(waiting.Message, ended.Message))
	const otherImage = "; name one that the node can pull with --probe-image"
	switch {
	case slices.Contains(imageErrors, reason):
		return stopped(cluster.StoppedByImage, "the probe's image "+r.Image+" could not be pulled: "+message+otherImage)
	case slices.Contains(runtimeErrors, reason) && strings.Contains(message, "/pastgrace"):
		return stopped(cluster.StoppedByImage, "the probe's image "+r.Image+" has no program /pastgrace; name the pastgrace image with --probe-image")
	case slices.Contains(runtimeErrors, reason):
		return stopped(cluster.StoppedByRuntime, "the container runtime could not start the probe: "+message)
	case status.Phase == corev1.PodFailed && status.Reason != "":
		return stopped(cluster.RejectedByKubelet, fmt.Sprintf("the kubelet rejected the probe (%s): %s", status.Reason, text.Quote(status.Message)))
	case status.StartTime == nil && p.waited >= min(kubeletTimeout, r.Timeout):
		return notAcknowledged(p)
	case state.Terminated != nil, p.waited < r.Timeout:
		return nil
	case state.Running != nil:
		return stopped(cluster.StoppedByError, fmt.Sprintf("the probe did not finish within %s; raise --probe-timeout", r.Timeout))
	}
	events := p.events()
	has := func(reason string) bool {
		return slices.ContainsFunc(events, func(e corev1.Event) bool { return e.Reason == reason })
	}
	if has("Pulling") && !has("Pulled") {
		return stopped(cluster.StoppedByImage, fmt.Sprintf("the probe's image %s was not pulled within %s; raise --probe-timeout", r.Image, r.Timeout))
	}
	message = fmt.Sprintf("the kubelet accepted the probe, but the container runtime did not start it within %s", r.Timeout)
	if warning := values.Find(events, func(e corev1.Event) bool { return e.Type == corev1.EventTypeWarning }); warning != nil {
		message += ": " + text.Quote(warning.Message)
	}
	return stopped(cluster.StoppedByRuntime, message)
}

// notAcknowledged allows for a kubelet that syncs no pod while its runtime is down, and says so in the Node's condition.
func notAcknowledged(p progress) *cluster.ProbeError {
	ready := values.OrZero(p.ready)
	if ready.Status == corev1.ConditionFalse && (strings.Contains(ready.Message, "container runtime is down") || strings.Contains(ready.Message, "PLEG")) {
		return stopped(cluster.StoppedByRuntime, "the kubelet did not start the probe, and reports a fault of the container runtime: "+text.Quote(ready.Message))
	}
	return stopped(cluster.StoppedByKubelet, fmt.Sprintf("the kubelet did not acknowledge the probe within %s, so it is down, "+
		"disconnected, or waiting for its container runtime", p.waited.Round(time.Second)))
}
