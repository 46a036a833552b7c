package faults

import (
	"context"
	"fmt"
	"strings"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	corev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"

	"github.com/pastgrace/pastgrace/test/lab"
)

const (
	protectPods  manifest = "protect-pods"
	freezeStatus manifest = "freeze-status"
	deadWebhook  manifest = "dead-webhook"
	statefulSet  manifest = "statefulset"
)

var finalizerPending = Finding{Reason: "APIServerFinalizerPending", Verdict: Ineffective, Culprit: []string{holdFinalizer}}

var deleteDenied = Fault{
	Name:  "delete-denied",
	Story: "An admission policy denies the kubelet's final delete",
	Make:  Steps{startPod()},
	Break: Steps{protectPods.apply(), awaitRefusal(tryDelete, "protect-pods"), deletePod},
	Fix:   Steps{protectPods.remove()},
	Want:  Finding{Reason: "APIServerRejectedDelete", Verdict: Safe, Culprit: []string{"protect-pods"}},
}

var apiServerFaults = []Fault{
	{
		Name:  "finalizer",
		Story: "Nobody removes a finalizer",
		Make:  Steps{startPod(withFinalizer)},
		Break: Steps{deletePod},
		Fix:   Steps{removeFinalizer},
		Want:  finalizerPending,
	},
	deleteDenied,
	{
		Name:  "status-denied",
		Story: "An admission policy denies the kubelet's status updates",
		Make:  Steps{startPod()},
		Break: Steps{freezeStatus.apply(), awaitRefusal(tryStatusUpdate, "freeze-status"), deletePod},
		Fix:   Steps{freezeStatus.remove()},
		Want:  Finding{Reason: "APIServerRejectedStatus", Verdict: Safe, Culprit: []string{"freeze-status"}},
	},
	{
		Name:       "recreated-pod",
		Story:      "A StatefulSet replaces a stuck pod under the same name, and the finding must not follow",
		Make:       Steps{statefulSet.apply(), awaitPods(1, v1.PodRunning), addFinalizer},
		Break:      Steps{deletePod},
		Fix:        Steps{removeFinalizer},
		Afterwards: Steps{awaitPods(1, v1.PodRunning), outlastStuckAfter},
		Want:       finalizerPending,
	},
	{
		Name:     "dead-webhook",
		Story:    "A fail-closed webhook on the kubelet's final delete cannot be reached",
		Invented: true,
		Make:     Steps{startPod()},
		Break:    Steps{deadWebhook.apply(), awaitRefusal(tryDelete, "guard.example.com"), deletePod},
		Fix:      Steps{deadWebhook.remove()},
		Want:     Finding{Reason: "APIServerRejectedDelete", Verdict: Safe, Culprit: []string{"guard.example.com"}},
	},
	{
		Name:     "held-namespace",
		Story:    "A finalizer holds a pod whose namespace is deleted, and so takes no Event",
		Invented: true,
		Make:     Steps{startPod(withFinalizer)},
		Break:    Steps{deleteNamespace},
		Fix:      Steps{removeFinalizer},
		Want:     Finding{Reason: finalizerPending.Reason, Verdict: Ineffective, Culprit: finalizerPending.Culprit, Outlet: OnPodAndNode},
	},
}

// dryRun is a request of the kubelet's that changes nothing.
type dryRun func(ctx context.Context, pods corev1.PodInterface, name string) error

func tryDelete(ctx context.Context, pods corev1.PodInterface, name string) error {
	return pods.Delete(ctx, name, metav1.DeleteOptions{DryRun: []string{metav1.DryRunAll}})
}

func tryStatusUpdate(ctx context.Context, pods corev1.PodInterface, name string) error {
	_, err := pods.Patch(ctx, name, types.MergePatchType, []byte("{}"), metav1.PatchOptions{DryRun: []string{metav1.DryRunAll}}, "status")
	return err
}

// awaitRefusal waits until a new policy or webhook is in force, which takes a moment.
func awaitRefusal(try dryRun, by string) Step {
	return func(ctx context.Context, t *Trial) error {
		config := rest.CopyConfig(t.lab.Config)
		config.Impersonate = rest.ImpersonationConfig{UserName: "system:node:" + lab.NodeName, Groups: []string{"system:nodes"}}
		kubelet, err := corev1.NewForConfig(config)
		if err != nil {
			return err
		}
		return lab.Eventually(ctx, patience, func() error {
			if answer := fmt.Sprint(try(ctx, kubelet.Pods(t.Namespace), t.Pod.Name)); !strings.Contains(answer, by) {
				return fmt.Errorf("%s does not refuse: the answer is %s", by, answer)
			}
			return nil
		})
	}
}
