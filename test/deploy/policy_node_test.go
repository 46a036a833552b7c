//go:build integration

package deploy

import (
	"context"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/yaml"

	"github.com/pastgrace/pastgrace/internal/probe"
	"github.com/pastgrace/pastgrace/internal/version"
)

func (c *cluster) testNodeCondition(t *testing.T) {
	const own = `{"status": {"conditions": [{"type": "PodTeardownBlocked", "status": "True"}]}}`
	for _, name := range []string{ownNode, otherNode} {
		_, err := c.admin.Nodes().Create(t.Context(), &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}}, metav1.CreateOptions{})
		if !apierrors.IsAlreadyExists(err) {
			must(t, err)
		}
	}
	patch := func(as *rest.Config, node, patch string) error {
		_, err := coreclient.NewForConfigOrDie(as).Nodes().PatchStatus(t.Context(), node, []byte(patch))
		return err
	}
	must(t, patch(c.Config, ownNode, `{"status": {"conditions": [{"type": "Ready", "status": "True"}]}}`))
	if err := patch(c.agent, ownNode, own); !apierrors.IsForbidden(err) || refusedByPolicy(err) {
		t.Errorf("by default the agent must lack the right, got %v", err)
	}

	manifest, err := render(t, "nodeCondition.enabled=true")
	must(t, err)
	path := filepath.Join(t.TempDir(), "manifest.yaml")
	must(t, os.WriteFile(path, []byte(manifest), 0o600))
	c.kubectl(t, "apply", "-f", path)
	must(t, wait.PollUntilContextTimeout(t.Context(), 200*time.Millisecond, time.Minute, true, func(context.Context) (bool, error) {
		return refusedByPolicy(patch(c.agent, otherNode, own)), nil
	}))
	must(t, patch(c.agent, ownNode, own))
	wantRefusal(t, patch(c.agent, otherNode, own), "only to the node")
	wantRefusal(t, patch(c.signIn(t, ""), ownNode, own), "only to the node")
	for change, rule := range map[string]string{
		`{"status": {"conditions": [{"type": "Ready", "status": "False"}]}}`:         "only the condition",
		`{"status": {"conditions": [{"type": "KernelDeadlock", "status": "True"}]}}`: "only the condition",
		`{"status": {"conditions": null}}`:                                           "only the condition",
		`{"status": {"volumesInUse": ["disk"]}}`:                                     "in a node's status",
		`{"metadata": {"labels": {"role": "control-plane"}}}`:                        "a node's metadata",
	} {
		wantRefusal(t, patch(c.agent, ownNode, change), rule)
	}
}

func (c *cluster) testProbeIsConfinedLikeTheAgent(t *testing.T) {
	var set appsv1.DaemonSet
	must(t, yaml.Unmarshal([]byte(c.kubectl(t, "get", "daemonset/pastgrace", "--namespace=pastgrace", "--output=yaml")), &set))
	agent := set.Spec.Template.Spec.Containers[0]
	if diff := cmp.Diff(agent.SecurityContext, probe.SecurityContext()); diff != "" || agent.Image != version.Image() {
		t.Errorf("the images are %s and %s (-agent +probe):\n%s", agent.Image, version.Image(), diff)
	}
}
