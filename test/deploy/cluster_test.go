//go:build integration

package deploy

import (
	"context"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"

	"github.com/pastgrace/pastgrace/test/controlplane"
	"github.com/pastgrace/pastgrace/test/toolbox"
)

const (
	ownNode   = "node-a"
	otherNode = "node-b"
	workloads = metav1.NamespaceDefault
	agentUser = "system:serviceaccount:pastgrace:pastgrace"
)

// cluster is an API server with the kustomize base applied.
type cluster struct {
	*controlplane.ControlPlane
	admin *coreclient.CoreV1Client
	// agent signs in as the agent on ownNode.
	agent *rest.Config
}

func TestAgainstAPIServer(t *testing.T) {
	t.Parallel()
	plane := controlplane.StartForTest(t, controlplane.Options{})
	c := &cluster{ControlPlane: plane, admin: coreclient.NewForConfigOrDie(plane.Config)}
	c.kubectl(t, "apply", "--warnings-as-errors", "--kustomize", base)
	c.kubectl(t, "wait", "--for=condition=Established", "crd/nodereports.pastgrace.github.io")
	c.agent = c.agentOn(t, ownNode)
	c.awaitPolicies(t)

	t.Run("rights", c.testRights)
	t.Run("the agent's condition", c.testOwnCondition)
	t.Run("other changes to a pod", c.testOtherPodChanges)
	t.Run("other pods", c.testOtherPods)
	t.Run("the agent's Events", c.testOwnEvents)
	t.Run("other Events", c.testOtherEvents)
	t.Run("the agent's report", c.testOwnReport)
	t.Run("other reports", c.testOtherReports)
	t.Run("the role for triage", c.testTriageRole)
	t.Run("other users", c.testOtherUsers)
	t.Run("the probe", c.testProbeIsConfinedLikeTheAgent)
	t.Run("the Node condition", c.testNodeCondition)
	t.Run("a moved base", c.testMovedBase)
	t.Run("a Helm release", c.testHelmRelease)
}

func (c *cluster) kubectl(t *testing.T, args ...string) string {
	t.Helper()
	return run(t, toolbox.Kubectl, append(args, "--kubeconfig", c.Kubeconfig, "--cache-dir", t.TempDir())...)
}

// agentOn signs in with the token that the kubelet of node would mount in an agent's pod.
func (c *cluster) agentOn(t *testing.T, node string) *rest.Config {
	t.Helper()
	pod := podOn(node)
	pod.Spec.ServiceAccountName = "pastgrace"
	pod, err := c.admin.Pods("pastgrace").Create(t.Context(), pod, metav1.CreateOptions{})
	must(t, err)
	return c.signIn(t, pod.Name)
}

func (c *cluster) signIn(t *testing.T, boundPod string) *rest.Config {
	t.Helper()
	config, err := c.ServiceAccountConfig(t.Context(), "pastgrace", "pastgrace", boundPod)
	must(t, err)
	return config
}

// awaitPolicies waits out the moment that the API server takes to load new policies.
func (c *cluster) awaitPolicies(t *testing.T) {
	t.Helper()
	must(t, wait.PollUntilContextTimeout(t.Context(), 200*time.Millisecond, time.Minute, true, func(context.Context) (bool, error) {
		// A new pod each time: after a patch that got through, the next would only conflict.
		pod := c.terminating(t, podOn(otherNode), longGrace)
		_, podErr := patchStatus(t, c.agent, pod, conditionPatch(pod, corev1.ConditionTrue))
		stranger := reportOf("")
		stranger.GenerateName, stranger.OwnerReferences = "stranger-", nil
		_, reportErr := reportsAs(t, c.agent).create(stranger)
		return refusedByPolicy(podErr) && refusedByPolicy(reportErr) && refusedByPolicy(createEvent(t, c.agent, podEvent(otherNode))), nil
	}))
}

func refusedByPolicy(err error) bool {
	return err != nil && strings.Contains(err.Error(), "ValidatingAdmissionPolicy 'pastgrace-")
}

// wantRefusal checks which rule refused, since an expression that fails to run refuses too.
func wantRefusal(t *testing.T, err error, rule string) {
	t.Helper()
	if !refusedByPolicy(err) || !strings.Contains(err.Error(), "denied request: pastgrace may") || !strings.Contains(err.Error(), rule) {
		t.Errorf("want a refusal that says %q, got %v", rule, err)
	}
}

func podOn(node string) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{GenerateName: "pod-"},
		Spec:       corev1.PodSpec{NodeName: node, Containers: []corev1.Container{{Name: "app", Image: "app"}}},
	}
}
