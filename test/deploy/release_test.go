//go:build integration

package deploy

import (
	"regexp"
	"strings"
	"testing"

	"github.com/pastgrace/pastgrace/test/toolbox"
)

// The API server judges the objects that the default values leave out, and what an uninstall leaves.
func (c *cluster) testHelmRelease(t *testing.T) {
	helm := func(args ...string) {
		t.Helper()
		run(t, toolbox.Helm, append(args, "--kubeconfig", c.Kubeconfig, "--namespace=observers")...)
	}
	objects := func() []string {
		return strings.Fields(c.kubectl(t, "get", "--all-namespaces", "--output=jsonpath={.items[*].metadata.name}", "--selector=app.kubernetes.io/instance=trial",
			"daemonsets,serviceaccounts,configmaps,roles,rolebindings,clusterroles,clusterrolebindings,validatingadmissionpolicies,validatingadmissionpolicybindings"))
	}
	const account = "system:serviceaccount:observers:trial-pastgrace"
	writes := regexp.MustCompile("create|patch|update")

	// The base has brought the CRD.
	helm("install", "trial", chart, "--create-namespace", "--set=crd.create=false,dryRun=true,metrics.bind=node,updateStrategy.type=OnDelete")
	if rights := strings.Join(c.rights(t, account, workloads), "; "); !strings.Contains(rights, "watch") || writes.MatchString(rights) {
		t.Errorf("a dry run should only read, but may: %s", rights)
	}

	helm("upgrade", "trial", chart, "--values=../../deploy/examples/proxy-values.yaml",
		"--set=crd.create=false,dashboard.enabled=true,podMonitor.enabled=false")
	if rights := strings.Join(c.rights(t, account, workloads), "; "); !strings.Contains(rights, "patch") {
		t.Errorf("the upgrade out of the dry run granted no write: %s", rights)
	}
	if installed := objects(); len(installed) != 14 {
		t.Errorf("want 14 objects, got %v", installed)
	}

	helm("uninstall", "trial")
	if left := objects(); len(left) > 0 {
		t.Errorf("the uninstall left %v", left)
	}
}
