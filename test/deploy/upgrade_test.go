//go:build integration

package deploy

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pastgrace/pastgrace/test/controlplane"
	"github.com/pastgrace/pastgrace/test/toolbox"
)

// firstChart is the chart of the first release, which has no CRD. It never changes.
const firstChart = "testdata/pastgrace-0.1.0.tgz"

func TestUpgradesInstallAndUpdateTheCRD(t *testing.T) {
	t.Parallel()
	c := &cluster{ControlPlane: controlplane.StartForTest(t, controlplane.Options{})}
	helm := func(args ...string) string {
		t.Helper()
		return run(t, toolbox.Helm, append(args, "--kubeconfig", c.Kubeconfig, "--namespace=pastgrace")...)
	}
	columns := func() string {
		return c.kubectl(t, "get", "crd", "nodereports.pastgrace.github.io", "--ignore-not-found",
			"--output=jsonpath={.spec.versions[0].additionalPrinterColumns[*].name}")
	}

	helm("install", "pastgrace", firstChart, "--create-namespace", "--set=stuckAfter=45s")
	if got := columns(); got != "" {
		t.Fatalf("the first release already has a CRD, with the columns %s", got)
	}
	// --reuse-values also takes the old chart's defaults, which lack every value that came later.
	notes := helm("upgrade", "pastgrace", chart, "--reuse-values")
	if got := columns(); !strings.HasPrefix(got, "Stuck ") || !strings.Contains(notes, "kubectl pastgrace doctor") {
		t.Fatalf("after the upgrade the columns are %q, and the notes:\n%s", got, notes)
	}

	helm("upgrade", "pastgrace", chart, "--reuse-values", "--set=watcher.enabled=true")
	c.kubectl(t, "get", "--namespace=pastgrace", "deployment/pastgrace-watcher")

	later := t.TempDir()
	must(t, os.CopyFS(later, os.DirFS(chart)))
	file := filepath.Join(later, "files", "nodereports.yaml")
	spec, err := os.ReadFile(file)
	must(t, err)
	must(t, os.WriteFile(file, []byte(strings.Replace(string(spec), "name: Stuck", "name: Later", 1)), 0o600))
	helm("upgrade", "pastgrace", later, "--reset-then-reuse-values")
	if got := columns(); !strings.HasPrefix(got, "Later ") {
		t.Errorf("a later chart left the columns %q", got)
	}

	helm("uninstall", "pastgrace", "--wait")
	if got := columns(); got != "" {
		t.Errorf("the uninstall left the CRD, with the columns %q", got)
	}
}
