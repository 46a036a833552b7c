//go:build integration

package deploy

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	authorizationclient "k8s.io/client-go/kubernetes/typed/authorization/v1"
	"k8s.io/client-go/rest"
)

// rights lists what a user may do in a namespace, beyond what any ServiceAccount may.
func (c *cluster) rights(t *testing.T, user, namespace string) []string {
	t.Helper()
	list := func(user string) sets.Set[string] {
		config := rest.CopyConfig(c.Config)
		config.Impersonate.UserName = user
		review, err := authorizationclient.NewForConfigOrDie(config).SelfSubjectRulesReviews().Create(t.Context(),
			&authorizationv1.SelfSubjectRulesReview{Spec: authorizationv1.SelfSubjectRulesReviewSpec{Namespace: namespace}}, metav1.CreateOptions{})
		must(t, err)
		rules := sets.New[string]()
		for _, rule := range review.Status.ResourceRules {
			rules.Insert(fmt.Sprint(rule.APIGroups, rule.Resources, rule.Verbs))
		}
		return rules
	}
	return sets.List(list(user).Difference(list("system:serviceaccount:default:nobody")))
}

func (c *cluster) testRights(t *testing.T) {
	everywhere := []string{
		"[] [events] [list]",
		"[] [nodes] [get]",
		"[] [persistentvolumeclaims persistentvolumes] [get]",
		"[] [pods/status] [patch]",
		"[] [pods] [get list watch]",
		"[events.k8s.io] [events] [create patch]",
		"[pastgrace.github.io] [nodereports/status] [patch update]",
		"[pastgrace.github.io] [nodereports] [create]",
		"[pastgrace.github.io] [nodereports] [get list watch]",
	}
	for namespace, want := range map[string][]string{
		workloads:         everywhere,
		"pastgrace":       everywhere,
		"kube-node-lease": slices.Insert(slices.Clone(everywhere), 5, "[coordination.k8s.io] [leases] [get]"),
	} {
		if diff := cmp.Diff(want, c.rights(t, agentUser, namespace)); diff != "" {
			t.Errorf("rights in %s (-want +got):\n%s", namespace, diff)
		}
	}
}

func (c *cluster) testOtherUsers(t *testing.T) {
	kubelet, err := c.NodeConfig(ownNode)
	must(t, err)
	_, err = patchStatus(t, kubelet, c.running(t, podOn(ownNode)), `{"status": {"phase": "Failed"}}`)
	must(t, err)
	event := podEvent(otherNode)
	event.ReportingController = "scheduler"
	must(t, createEvent(t, c.Config, event))
}

// Kustomize cannot rewrite the name inside the policies, so the account that it moves must get no right to write.
func (c *cluster) testMovedBase(t *testing.T) {
	overlay := t.TempDir()
	must(t, os.CopyFS(filepath.Join(overlay, "base"), os.DirFS(base)))
	must(t, os.WriteFile(filepath.Join(overlay, "kustomization.yaml"), []byte("{namespace: moved, namePrefix: moved-, resources: [base]}"), 0o600))
	c.kubectl(t, "apply", "--kustomize", overlay)

	account := c.kubectl(t, "get", "daemonset", "moved-pastgrace", "--namespace=moved", "--output=jsonpath={.spec.template.spec.serviceAccountName}")
	if rights := strings.Join(c.rights(t, "system:serviceaccount:moved:"+account, workloads), "; "); rights != "" {
		t.Errorf("the moved account %s may: %s", account, rights)
	}
}
