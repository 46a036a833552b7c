//go:build integration

package deploy

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"

	"github.com/pastgrace/pastgrace/api/v1alpha1"
)

const ownReportOnly = "only the report of the node"

func reportOf(node string) *v1alpha1.NodeReport {
	return &v1alpha1.NodeReport{
		TypeMeta: metav1.TypeMeta{APIVersion: v1alpha1.APIVersion, Kind: v1alpha1.NodeReportKind},
		ObjectMeta: metav1.ObjectMeta{
			Name:            node,
			OwnerReferences: []metav1.OwnerReference{{APIVersion: "v1", Kind: "Node", Name: node, UID: "uid"}},
		},
	}
}

// reports is a client of the raw API, so that the tests see what any client would.
type reports struct {
	t      *testing.T
	client rest.Interface
}

func reportsAs(t *testing.T, user *rest.Config) reports {
	return reports{t, coreclient.NewForConfigOrDie(user).RESTClient()}
}

func (r reports) do(request *rest.Request, path ...string) (report v1alpha1.NodeReport, err error) {
	result := request.AbsPath(append([]string{"/apis", v1alpha1.APIVersion, v1alpha1.NodeReportResource}, path...)...).
		Param("fieldValidation", metav1.FieldValidationStrict).Do(r.t.Context())
	if err := result.Error(); err != nil {
		return report, err
	}
	body, _ := result.Raw()
	return report, json.Unmarshal(body, &report)
}

func (r reports) encode(report *v1alpha1.NodeReport) []byte {
	body, err := json.Marshal(report)
	must(r.t, err)
	return body
}

func (r reports) create(report *v1alpha1.NodeReport) (v1alpha1.NodeReport, error) {
	return r.do(r.client.Post().SetHeader("Content-Type", "application/json").Body(r.encode(report)))
}

func (r reports) updateStatus(report *v1alpha1.NodeReport) (v1alpha1.NodeReport, error) {
	return r.do(r.client.Put().SetHeader("Content-Type", "application/json").Body(r.encode(report)), report.Name, "status")
}

func (r reports) patch(patch string, path ...string) (v1alpha1.NodeReport, error) {
	return r.do(r.client.Patch(types.MergePatchType).Body([]byte(patch)), path...)
}

func (c *cluster) testOwnReport(t *testing.T) {
	agent := reportsAs(t, c.agent)
	report, err := agent.create(reportOf(ownNode))
	must(t, err)

	// The values are those of a later release, which the schema must not refuse.
	content, err := os.ReadFile("testdata/report-status.json")
	must(t, err)
	must(t, json.Unmarshal(content, &report.Status))
	stored, err := agent.updateStatus(&report)
	must(t, err)
	if diff := cmp.Diff(report.Status, stored.Status); diff != "" || len(stored.Status.Findings) != 1 {
		t.Errorf("the API server changed the status (-sent +stored):\n%s", diff)
	}

	sneaked := `{"metadata": {"finalizers": ["example.com/hold"]}, "spec": {"lookRequest": "own"}, "status": {"stuck": 2}}`
	stored, err = agent.patch(sneaked, ownNode, "status")
	if err != nil || stored.Status.Stuck != 2 || stored.Spec.LookRequest != "" || stored.Finalizers != nil {
		t.Errorf("a patch of the status gave %+v (%v)", stored, err)
	}
	if _, err := agent.patch(sneaked, ownNode); !apierrors.IsForbidden(err) {
		t.Errorf("a patch of the report itself gave %v", err)
	}

	table := strings.Join(strings.Fields(c.kubectl(t, "get", "nodereports", ownNode)), " ")
	if want := "NAME STUCK REASON FAILING VERSION AGE node-a 2 LaterReason cri,journal 9.0.0 "; !strings.HasPrefix(table, want) {
		t.Errorf("kubectl get prints %q, want %q", table, want)
	}
	explained := strings.Join(strings.Fields(c.kubectl(t, "explain", "nodereports.status.findings.forceDelete")), " ")
	if !strings.Contains(explained, "force delete") || !strings.Contains(explained, "unsafe, unknown") {
		t.Errorf("kubectl explain prints %q", explained)
	}
}

func (c *cluster) testOtherReports(t *testing.T) {
	const node, owner = "node-c", "an owner other than its Node"
	agent := reportsAs(t, c.agentOn(t, node))
	for name, test := range map[string]struct {
		change func(*v1alpha1.NodeReport)
		rule   string
	}{
		"of another node":       {func(r *v1alpha1.NodeReport) { r.Name = otherNode }, ownReportOnly},
		"with a generated name": {func(r *v1alpha1.NodeReport) { r.Name, r.GenerateName = "", node }, ownReportOnly},
		"with a look request":   {func(r *v1alpha1.NodeReport) { r.Spec.LookRequest = "now" }, "its own refresh"},
		"with a finalizer":      {func(r *v1alpha1.NodeReport) { r.Finalizers = []string{"example.com/hold"} }, owner},
		"owned by another Node": {func(r *v1alpha1.NodeReport) { r.OwnerReferences[0].Name = otherNode }, owner},
		"owned by a Namespace":  {func(r *v1alpha1.NodeReport) { r.OwnerReferences[0].Kind = "Namespace" }, owner},
		"that blocks its Node":  {func(r *v1alpha1.NodeReport) { r.OwnerReferences[0].BlockOwnerDeletion = new(true) }, owner},
	} {
		t.Run(name, func(t *testing.T) {
			report := reportOf(node)
			test.change(report)
			_, err := agent.create(report)
			wantRefusal(t, err, test.rule)
		})
	}

	t.Run("with a token of no pod", func(t *testing.T) {
		_, err := reportsAs(t, c.signIn(t, "")).create(reportOf(node))
		wantRefusal(t, err, ownReportOnly)
	})
	t.Run("the status of another node", func(t *testing.T) {
		others, err := reportsAs(t, c.agentOn(t, otherNode)).create(reportOf(otherNode))
		must(t, err)
		others.Status.Stuck = 1
		_, err = agent.updateStatus(&others)
		wantRefusal(t, err, ownReportOnly)
		_, err = agent.patch(`{"status": {"stuck": 1}}`, otherNode, "status")
		wantRefusal(t, err, ownReportOnly)
	})
	t.Run("its own, with no owner", func(t *testing.T) {
		report := reportOf(node)
		report.OwnerReferences = nil
		_, err := agent.create(report)
		must(t, err)
	})
}

func (c *cluster) testTriageRole(t *testing.T) {
	const user, node = "on-call", "node-d"
	c.kubectl(t, "create", "clusterrolebinding", user, "--clusterrole=pastgrace-triage", "--user="+user)
	config, err := c.UserConfig(user)
	must(t, err)
	_, err = reportsAs(t, c.Config).create(reportOf(node))
	must(t, err)

	person := reportsAs(t, config)
	report, err := person.patch(`{"spec": {"lookRequest": "now"}, "status": {"stuck": 7}}`, node)
	if err != nil || report.Spec.LookRequest != "now" || report.Status.Stuck != 0 {
		t.Errorf("a look request gave %+v (%v)", report, err)
	}
	if _, err := person.patch(`{"status": {"stuck": 7}}`, node, "status"); !apierrors.IsForbidden(err) {
		t.Errorf("a patch of the status gave %v", err)
	}
	for _, right := range c.rights(t, user, workloads) {
		onlyReads := strings.HasSuffix(right, " [get list]") && !strings.Contains(right, "secrets") && !strings.Contains(right, "*")
		if !onlyReads && right != fmt.Sprintf("[%s] [nodereports] [get list watch patch]", v1alpha1.Group) {
			t.Errorf("the role allows %s", right)
		}
	}
}
