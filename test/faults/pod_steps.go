package faults

import (
	"context"
	"errors"
	"fmt"
	"time"

	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/pastgrace/pastgrace/test/lab"
)

func createNamespace(ctx context.Context, t *Trial) error {
	namespace := &v1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: t.Namespace}}
	if _, err := t.lab.Core.Namespaces().Create(ctx, namespace, metav1.CreateOptions{}); err != nil && !apierrors.IsAlreadyExists(err) {
		return err
	}
	return lab.Eventually(ctx, patience, func() error {
		_, err := t.lab.Core.ServiceAccounts(t.Namespace).Get(ctx, "default", metav1.GetOptions{})
		return err
	})
}

func createPod(options ...podOption) Step {
	return func(ctx context.Context, t *Trial) error {
		pod, err := t.pods().Create(ctx, t.newPod(options...), metav1.CreateOptions{})
		if err == nil {
			t.Pod = *pod
		}
		return err
	}
}

// startPod creates the pod, waits until it runs, and remembers its container's PID.
func startPod(options ...podOption) Step {
	return func(ctx context.Context, t *Trial) error {
		return t.run(ctx, "start", Steps{createPod(options...), awaitPods(1, v1.PodRunning), rememberPID})
	}
}

// awaitPods waits for count of the fault's pods to reach phase, and takes one as the victim.
func awaitPods(count int, phase v1.PodPhase) Step {
	return func(ctx context.Context, t *Trial) error {
		return lab.Eventually(ctx, patience, func() error {
			options := t.ownPods()
			options.FieldSelector = "status.phase=" + string(phase)
			pods, err := t.pods().List(ctx, options)
			if err != nil {
				return err
			}
			if len(pods.Items) < count {
				return fmt.Errorf("%d of %d pods are %s", len(pods.Items), count, phase)
			}
			if t.Deleted.IsZero() && count > 0 {
				t.Pod = pods.Items[0]
			}
			return nil
		})
	}
}

// finishPod ends the container of a runOnce pod. The API server deletes a finished pod at once, unless it has a finalizer.
func finishPod(ctx context.Context, t *Trial) error {
	return t.run(ctx, "finish", Steps{onNode(`kill -TERM $PID`), awaitTerminalPhase})
}

func deletePod(ctx context.Context, t *Trial) error { return t.delete(ctx, metav1.DeleteOptions{}) }

func deletePodWithGrace(seconds int64) Step {
	return func(ctx context.Context, t *Trial) error {
		return t.delete(ctx, metav1.DeleteOptions{GracePeriodSeconds: &seconds})
	}
}

func (t *Trial) delete(ctx context.Context, options metav1.DeleteOptions) error {
	if t.armOnly {
		return nil
	}
	if t.Deleted.IsZero() {
		t.Deleted = time.Now()
	}
	return t.pods().Delete(ctx, t.Pod.Name, options)
}

func deleteNamespace(ctx context.Context, t *Trial) error {
	if t.armOnly {
		return nil
	}
	t.Deleted = time.Now()
	return ignoreNotFound(t.lab.Core.Namespaces().Delete(ctx, t.Namespace, metav1.DeleteOptions{}))
}

func removeFinalizer(ctx context.Context, t *Trial) error {
	return t.setFinalizers(ctx, "null")
}

func addFinalizer(ctx context.Context, t *Trial) error {
	return t.setFinalizers(ctx, fmt.Sprintf("[%q]", holdFinalizer))
}

func (t *Trial) setFinalizers(ctx context.Context, list string) error {
	patch := fmt.Appendf(nil, `{"metadata": {"finalizers": %s}}`, list)
	_, err := t.pods().Patch(ctx, t.Pod.Name, types.MergePatchType, patch, metav1.PatchOptions{})
	return err
}

// awaitStopping waits until the kubelet has begun to stop the containers.
func awaitStopping(ctx context.Context, t *Trial) error {
	return lab.Eventually(ctx, patience, func() error {
		events, err := t.lab.Core.Events(t.Namespace).List(ctx, metav1.ListOptions{FieldSelector: "reason=Killing,involvedObject.uid=" + string(t.Pod.UID)})
		if err == nil && len(events.Items) == 0 {
			return errors.New("no Killing Event")
		}
		return err
	})
}

func awaitGone(ctx context.Context, t *Trial) error {
	return lab.Eventually(ctx, patience, func() error {
		held, err := t.Held(ctx)
		if held {
			return errors.New("the pod is still there")
		}
		return err
	})
}

// clearAway deletes whatever pods the trial still has, and waits for them to go.
func clearAway(ctx context.Context, t *Trial) error {
	if t.Namespace != SharedNamespace {
		if err := ignoreNotFound(t.lab.Core.Namespaces().Delete(ctx, t.Namespace, metav1.DeleteOptions{})); err != nil {
			return err
		}
	}
	if err := t.pods().DeleteCollection(ctx, metav1.DeleteOptions{}, t.ownPods()); err != nil {
		return err
	}
	return awaitNoPods(ctx, t)
}

func awaitNoPods(ctx context.Context, t *Trial) error {
	return lab.Eventually(ctx, patience, func() error {
		pods, err := t.pods().List(ctx, t.ownPods())
		if err == nil && len(pods.Items) > 0 {
			return fmt.Errorf("%d pods are left", len(pods.Items))
		}
		return err
	})
}
