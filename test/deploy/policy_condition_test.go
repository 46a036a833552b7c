//go:build integration

package deploy

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
)

const longGrace = 3600

const runningStatus = `{"status": {
	"phase": "Running", "reason": "Started", "podIP": "10.0.0.5", "podIPs": [{"ip": "10.0.0.5"}], "startTime": "2026-01-01T00:00:00Z",
	"conditions": [{"type": "Ready", "status": "False"}, {"type": "PodScheduled", "status": "True"}],
	"containerStatuses": [{"name": "app", "image": "app", "state": {"running": {"startedAt": "2026-01-01T00:00:01Z"}}}]}}`

func (c *cluster) running(t *testing.T, pod *corev1.Pod) *corev1.Pod {
	t.Helper()
	pod, err := c.admin.Pods(workloads).Create(t.Context(), pod, metav1.CreateOptions{})
	must(t, err)
	pod, err = patchStatus(t, c.Config, pod, runningStatus)
	must(t, err)
	return pod
}

func (c *cluster) terminating(t *testing.T, pod *corev1.Pod, grace int64) *corev1.Pod {
	t.Helper()
	pod = c.running(t, pod)
	must(t, c.admin.Pods(workloads).Delete(t.Context(), pod.Name, *metav1.NewDeleteOptions(grace)))
	return c.get(t, pod)
}

// halfDeleted stores what a delete leaves when it is cut short: no grace period and no finalizer.
func (c *cluster) halfDeleted(t *testing.T) *corev1.Pod {
	t.Helper()
	pod := c.terminating(t, podOn(ownNode), longGrace)
	pod.APIVersion, pod.Kind, pod.ResourceVersion = "v1", "Pod", ""
	pod.DeletionGracePeriodSeconds = new(int64(0))
	must(t, c.PutRaw(t.Context(), "/registry/pods/"+workloads+"/"+pod.Name, pod))
	return c.get(t, pod)
}

func (c *cluster) get(t *testing.T, pod *corev1.Pod) *corev1.Pod {
	t.Helper()
	pod, err := c.admin.Pods(workloads).Get(t.Context(), pod.Name, metav1.GetOptions{})
	must(t, err)
	return pod
}

// ownedPod has every kind of metadata that the status subresource could reach.
func ownedPod() *corev1.Pod {
	pod := podOn(ownNode)
	pod.Labels = map[string]string{"app": "db"}
	pod.Annotations = map[string]string{"note": "kept"}
	pod.Finalizers = []string{"example.com/hold"}
	pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "StatefulSet", Name: "db", UID: "1"}}
	return pod
}

func patchStatus(t *testing.T, as *rest.Config, pod *corev1.Pod, patch string) (*corev1.Pod, error) {
	return coreclient.NewForConfigOrDie(as).Pods(pod.Namespace).
		Patch(t.Context(), pod.Name, types.StrategicMergePatchType, []byte(patch), metav1.PatchOptions{}, "status")
}

func conditionPatch(pod *corev1.Pod, status corev1.ConditionStatus) string {
	return fmt.Sprintf(`{"metadata": {"uid": %q, "resourceVersion": %q},
		"status": {"conditions": [{"type": %q, "status": %q, "reason": %q, "lastProbeTime": %q}]}}`,
		pod.UID, pod.ResourceVersion, api.ConditionType, status, api.KubeletDown, time.Now().Format(time.RFC3339))
}

func (c *cluster) testOwnCondition(t *testing.T) {
	for name, pod := range map[string]*corev1.Pod{
		"within its grace period": c.terminating(t, podOn(ownNode), longGrace),
		"held by a finalizer":     c.terminating(t, ownedPod(), 0),
	} {
		for _, status := range []corev1.ConditionStatus{corev1.ConditionTrue, corev1.ConditionFalse} {
			patched, err := patchStatus(t, c.agent, pod, conditionPatch(pod, status))
			if err != nil {
				t.Fatalf("a pod %s: %v", name, err)
			}
			if !slices.ContainsFunc(patched.Status.Conditions, func(c corev1.PodCondition) bool {
				return c.Type == api.ConditionType && c.Status == status
			}) {
				t.Errorf("a pod %s did not turn %s: %v", name, status, patched.Status.Conditions)
			}
			pod = patched
		}
	}
}

func (c *cluster) testOtherPodChanges(t *testing.T) {
	const metadata, status, condition = "a pod's metadata", "in a pod's status", "only the condition"
	pod := c.terminating(t, ownedPod(), longGrace)
	for name, change := range map[string]struct{ patch, rule string }{
		"add a label":              {`{"metadata": {"labels": {"new": "x"}}}`, metadata},
		"drop the labels":          {`{"metadata": {"labels": null}}`, metadata},
		"change an annotation":     {`{"metadata": {"annotations": {"note": "changed"}}}`, metadata},
		"drop the finalizers":      {`{"metadata": {"finalizers": null}}`, metadata},
		"set the phase":            {`{"status": {"phase": "Failed"}}`, status},
		"add a status field":       {`{"status": {"message": "x"}}`, status},
		"drop a status field":      {`{"status": {"reason": null}}`, status},
		"change the IP":            {`{"status": {"podIP": "10.0.0.6", "podIPs": null}}`, status},
		"drop container states":    {`{"status": {"containerStatuses": null}}`, status},
		"add another condition":    {`{"status": {"conditions": [{"type": "DisruptionTarget", "status": "True"}]}}`, condition},
		"change another condition": {`{"status": {"conditions": [{"type": "Ready", "status": "True"}]}}`, condition},
		"drop another condition":   {`{"status": {"conditions": [{"type": "Ready", "$patch": "delete"}]}}`, condition},
		"drop all conditions":      {`{"status": {"conditions": null}}`, condition},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := patchStatus(t, c.agent, pod, change.patch)
			wantRefusal(t, err, change.rule)
		})
	}

	// The API server discards these before admission, so there is nothing to refuse.
	for _, patch := range []string{`{"metadata": {"ownerReferences": null}}`, `{"spec": {"activeDeadlineSeconds": 1}}`} {
		_, err := patchStatus(t, c.agent, pod, patch)
		must(t, err)
	}
	if diff := cmp.Diff(pod, c.get(t, pod)); diff != "" {
		t.Errorf("the pod changed:\n%s", diff)
	}
}

func (c *cluster) testOtherPods(t *testing.T) {
	unscheduled := ownedPod()
	unscheduled.Spec.NodeName = ""
	unbound := c.signIn(t, "")
	for name, test := range map[string]struct {
		as   *rest.Config
		pod  *corev1.Pod
		rule string
	}{
		"on another node":             {c.agent, c.terminating(t, podOn(otherNode), longGrace), "pods of the node"},
		"with a token of no pod":      {unbound, c.terminating(t, podOn(ownNode), longGrace), "pods of the node"},
		"where neither names a node":  {unbound, c.terminating(t, unscheduled, 0), "pods of the node"},
		"not being deleted":           {c.agent, c.running(t, ownedPod()), "being deleted"},
		"that the write would remove": {c.agent, c.halfDeleted(t), "would remove it"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := patchStatus(t, test.as, test.pod, conditionPatch(test.pod, corev1.ConditionTrue))
			wantRefusal(t, err, test.rule)
			if after := c.get(t, test.pod); after.ResourceVersion != test.pod.ResourceVersion {
				t.Error("the pod changed")
			}
		})
	}
}
