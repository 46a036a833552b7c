package reports_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/catalogue"
	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/cluster/cause"
	"github.com/pastgrace/pastgrace/internal/triage"
	. "github.com/pastgrace/pastgrace/test/scene"
)

func TestAReportsFindingComesWhole(t *testing.T) {
	want := AgentFinding("p", volumes, Checks(api.CheckWriters))
	s := New(Pod("p"), ReportOf("node", want), Condition(volumes, api.Unsafe, time.Minute))
	want.APIVersion, want.Origin = "v1", api.OriginAgent
	want.WaitsOn = []api.Edge{cause.Reported(cluster.NewObject(cluster.Pods, s.Pod).End(), want.Culprit.End())}
	if diff := cmp.Diff(want, s.Answer(t, triage.Scope{}).Nodes[0].Finding); diff != "" {
		t.Errorf("(-reported +shown):\n%s", diff)
	}
}

func TestAFinalizersOwnerLeavesAReportsEvidenceAndSteps(t *testing.T) {
	want := AgentFinding("p", api.APIServerFinalizerPending, Checks())
	held := func(s *Scene) { s.Pod.Finalizers = []string{"backup.acme.io/snapshot"} }
	got := New(Pod("p"), GraceZero, held, ReportOf("node", want)).Answer(t, triage.Scope{}).Nodes[0]
	if !cmp.Equal(want.Evidence, got.Evidence) || got.NextSteps[0].ID != catalogue.ReinstallOwner.ID || !cmp.Equal(want.NextSteps[1:], got.NextSteps[1:]) {
		t.Errorf("want the agent's evidence and steps beneath the owner's state, got %+v", got.Finding)
	}
}

func TestWhichReportIsBelieved(t *testing.T) {
	const safe, unsafe, unknown = "KubeletVolumeTeardownBlocked safe agent", "KubeletVolumeTeardownBlocked unsafe agent",
		"KubeletVolumeTeardownBlocked unknown agent"
	clean, writer := Reports(volumes, Checks()), Checks(api.CheckWriters)
	claims := func(verdict api.Verdict) func(*api.Finding) { return func(f *api.Finding) { f.ForceDelete = verdict } }
	earlierNode := func(s *Scene) { s.Node.UID, s.Report.OwnerReferences = "new", []metav1.OwnerReference{{UID: "old"}} }
	RunPodTests(t, map[string]PodTest{
		"clean":              Given(clean).Want(safe),
		"over the condition": Given(clean, Condition(api.KubeletDown, api.Unsafe, time.Minute)).Want(safe),
		"under a later, graver one": Given(Reports(volumes, Checks(), Observed(time.Minute)), Condition(api.KubeletDown, api.Unsafe, 0)).
			Want("KubeletDown unsafe agent"),
		"over a later, softer one": Given(Reports(volumes, writer, Observed(time.Minute)), Condition(volumes, api.Safe, 0)).Want(unsafe),

		"safe against its checks":   Given(Reports(volumes, writer, claims(api.Safe))).Want(unsafe),
		"safe without checks":       Given(Reports(volumes, nil, claims(api.Safe))).Want(unknown),
		"safe with a check missing": Given(Reports(volumes, Checks()[1:], claims(api.Safe))).Want(unknown),
		"graver than its checks":    Given(Reports(volumes, Checks(), claims(api.Unsafe))).Want(unsafe),
		"a verdict of the future":   Given(Reports(volumes, Checks(), claims("harmless"))).Want(unknown),
		"finalizer added since":     Given(clean, Finalizer).Want("KubeletVolumeTeardownBlocked ineffective agent"),
		"finalizer removed since":   Given(Reports(volumes, Checks(), claims(api.Ineffective))).Want(safe),

		"of another node":       Given(ReportOf("other", AgentFinding("p", volumes, Checks()))).Want(runningByAPI),
		"of an earlier Node":    Given(clean, earlierNode).Want(runningByAPI),
		"of a former self":      Given(clean, func(s *Scene) { s.Pod.UID = "new" }).Want(runningByAPI),
		"older than the delete": Given(Reports(volumes, Checks(), Observed(11*time.Minute))).Want(runningByAPI, "older than"),
		"stale":                 Given(OverdueBy(time.Hour), Reports(volumes, Checks(), Observed(16*time.Minute))).Want(runningByAPI),
		"from the future":       Given(Reports(volumes, Checks(), Observed(-time.Hour))).Want(runningByAPI),
		"safe on a silent node": Given(Unreachable, Reports(volumes, Checks(), Observed(3*time.Minute)), Written(3*time.Minute)).
			Want("KubeletUnreachable unsafe api"),
		"kubelet down": Given(Unreachable, Reports(api.KubeletDown, writer)).Want("KubeletDown unsafe agent", "k3s.service"),

		"not stuck, by a look":      Given(Reports(api.Progressing, writer)).Want("Progressing unsafe agent"),
		"not stuck, a while ago":    Given(Reports(api.Progressing, writer, Observed(time.Minute))).Want(runningByAPI, "--fresh"),
		"not stuck, on silent node": Given(Unreachable, Reports(api.Progressing, writer), Written(time.Hour)).Want("KubeletUnreachable unsafe api"),
		"in grace, kubelet down": Given(Unreachable, OverdueBy(-10*time.Second), Reports(api.Progressing, writer)).
			Want("Progressing unsafe agent"),

		"fresh":                       Given(clean, Refreshed(nil)).Want(safe),
		"fresh, not answered":         Given(clean, Refreshed(cluster.ErrNoAnswer)).Want(unknown, "no refresh"),
		"fresh, but repeated":         Given(Reports(volumes, Checks(), Observed(20*time.Second)), Refreshed(nil)).Want(unknown),
		"fresh, and only a condition": Given(ReportOf("node"), Condition(volumes, api.Safe, 0), Refreshed(nil)).Want(unknown),
		"unsafe, not answered":        Given(Reports(volumes, writer), Refreshed(cluster.ErrNoAnswer)).Want(unsafe),
	})
}

func TestAReportsWordsAndStepsStayHarmless(t *testing.T) {
	const deleteAll = "kubectl -n kube-system delete pod --all"
	step := func(step api.Step) func(*api.Finding) { return func(f *api.Finding) { f.NextSteps = []api.Step{step} } }
	strip := step(api.Step{ID: "remove-finalizer", Params: api.StepParams{catalogue.FinalizerPatch: "[]"}})
	RunPodTests(t, map[string]PodTest{
		"another pod": Given(Reports(api.APIServerDeleteIncomplete, Checks(), step(api.Step{
			ID: "delete-again", Command: deleteAll, Params: api.StepParams{catalogue.Namespace: "kube-system"},
		}))).Want("APIServerDeleteIncomplete safe agent", "kubectl -n ns delete pod p ", "!kube-system"),
		"unknown step": Given(Reports("RuntimeOnFire", Checks(api.CheckProcesses), step(api.Step{ID: "douse", Command: deleteAll}))).
			Want("RuntimeOnFire unsafe agent", "1 step ", "!kube-system"),
		"in the text": Given(Reports(volumes, Checks(), func(f *api.Finding) {
			f.Summary, f.Evidence = "Run \x1b[2J"+deleteAll, []string{deleteAll}
			f.WaitsOn = []api.Edge{{Facts: []string{deleteAll}}}
		})).Want("KubeletVolumeTeardownBlocked safe agent", "!kube-system", "!\x1b"),
		"finalizer of a clean pod": Given(Finalizer, Reports(api.APIServerFinalizerPending, Checks(), strip)).
			Want("APIServerFinalizerPending ineffective agent", "release pod/p", "example.com/hold"),
		"finalizer of a writer": Given(Finalizer, Reports(api.APIServerFinalizerPending, Checks(api.CheckWriters), strip)).
			Want("APIServerFinalizerPending unsafe agent", "!patch pod"),
	})
}

func TestWithoutAReportTheConditionSaysWhatItLacks(t *testing.T) {
	const want = "KubeletDown unsafe agent"
	down := Condition(api.KubeletDown, api.Unsafe, 0)
	flawed := func(s *Scene) { s.Report.Flaw = errors.New("it is malformed") }
	RunPodTests(t, map[string]PodTest{
		"forbidden": Given(down, Forbidden("nodereports")).Want(want, "is forbidden", "would add the stage", "!pastgrace check"),
		"no CRD":    Given(down, Fails("nodereports", cluster.NotServed, "404")).Want(want, "does not serve"),
		"not saved": Given(down, Dumped).Want(want, "the dump lacks"),
		"flawed":    Given(down, ReportOf("node"), flawed).Want(want, "was not read, because it is malformed"),
		"full":      Given(down, ReportOf("node"), func(s *Scene) { s.Report.Status.Omitted = 3 }).Want(want, "3 findings"),
		"no agent":  Given(Fails("nodereports", cluster.NotServed, "404")).Want(runningByAPI, "!nodereports", "!pastgrace check"),
	})
}

func TestAFlawedReportCostsOnlyItsNode(t *testing.T) {
	const head = `{"apiVersion":%q,"kind":"NodeReport","metadata":{"name":"other"},"status":%s}`
	for want, document := range map[string]string{
		"of version pastgrace.github.io/v2": fmt.Sprintf(head, api.Group+"/v2", `{}`),
		"it is malformed":                   fmt.Sprintf(head, api.APIVersion, `{"findings":[{"safety":"fine"}]}`),
		"2048 KiB":                          fmt.Sprintf(head, api.APIVersion, `{"nodeProblem":"`+strings.Repeat("x", 2<<20)+`"}`),
	} {
		object, err := cluster.Decode(cluster.Reports, []byte(document))
		if err != nil || object.Err != nil {
			t.Fatalf("%s: %v, %v", want, err, object.Err)
		}
		s := New(Pod("p"), Reports(volumes, Checks()), func(s *Scene) { s.Add(cluster.Reports, object.Typed) })
		answer := s.Answer(t, triage.Scope{})
		if unseen := fmt.Sprint(answer.Unseen); answer.Nodes[0].ForceDelete != api.Safe || !strings.Contains(unseen, want) {
			t.Errorf("want the other node's finding and %q, got %s and %s", want, answer.Nodes[0].ForceDelete, unseen)
		}
	}
}
