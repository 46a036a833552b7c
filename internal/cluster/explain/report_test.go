package explain

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/catalogue"
	"github.com/pastgrace/pastgrace/internal/cluster"
)

// checks is a whole list that is clear but for the checks that are found.
func checks(found ...api.CheckName) api.Safety {
	var safety api.Safety
	for _, name := range api.CheckNames() {
		check := api.Check{Name: name, Result: api.Clear}
		for _, other := range found {
			if other == name {
				check.Result, check.Detail = api.Found, "the check "+string(name)+" found something"
			}
		}
		safety = append(safety, check)
	}
	return safety
}

func agentFinding(pod string, reason api.Reason, safety api.Safety, edits ...func(*api.Finding)) api.Finding {
	entry := catalogue.Lookup(reason)
	f := api.Finding{
		Kind: api.KindPod, Namespace: "ns", Name: pod, UID: types.UID("uid-" + pod), Node: "node", Phase: "Running",
		Blocker: entry.Blocker, Reason: reason, Stage: api.StageVolumes, Summary: "What the report says",
		Culprit: api.Culprit{Kind: api.CulpritProcess, Name: "dd", PID: 812}, Evidence: []string{"process kubectl (PID 9) ran sh -c sync"},
		Safety: safety, ForceDelete: safety.Verdict(false), Since: now.Add(-11 * time.Minute), ObservedAt: now,
		NextSteps: entry.Steps(api.StepParams{
			catalogue.Namespace: "ns", catalogue.Pod: pod, catalogue.UID: "uid-" + pod, catalogue.Node: "node",
			catalogue.KubeletUnit: "k3s.service",
		}),
	}
	for _, edit := range edits {
		edit(&f)
	}
	return f
}

func observed(age time.Duration) func(*api.Finding) {
	return func(f *api.Finding) { f.ObservedAt = now.Add(-age) }
}

// reportOf adds a node's report, written just now.
func reportOf(node string, findings ...api.Finding) change {
	return func(s *scene) {
		s.report = &cluster.Report{
			ObjectMeta: metav1.ObjectMeta{Name: node}, Status: api.NodeReportStatus{ObservedAt: now, Findings: findings},
		}
		s.add(cluster.Reports, s.report)
	}
}

func reports(reason api.Reason, safety api.Safety, edits ...func(*api.Finding)) change {
	return reportOf("node", agentFinding("p", reason, safety, edits...))
}

func looked(err error) change { return func(s *scene) { s.looks = cluster.Looks{"node": err} } }

func TestAReportsFindingComesWhole(t *testing.T) {
	want := agentFinding("p", volumes, checks(api.CheckWriters))
	s := newScene(pod("p"), reportOf("node", want), condition(volumes, api.Unsafe, time.Minute))
	want.APIVersion, want.Origin = "v1", api.OriginAgent
	want.WaitsOn = []api.Edge{reported(cluster.NewObject(cluster.Pods, s.pod).End(), want.Culprit.End())}
	if diff := cmp.Diff(want, s.explain(t, cluster.Scope{}).Pods[0].Finding); diff != "" {
		t.Errorf("(-reported +shown):\n%s", diff)
	}
}

func TestAFinalizersOwnerLeavesAReportsEvidenceAndSteps(t *testing.T) {
	want := agentFinding("p", api.APIServerFinalizerPending, checks())
	held := func(s *scene) { s.pod.Finalizers = []string{"backup.acme.io/snapshot"} }
	got := newScene(pod("p"), graceZero, held, reportOf("node", want)).explain(t, cluster.Scope{}).Pods[0]
	if !cmp.Equal(want.Evidence, got.Evidence) || !cmp.Equal(want.NextSteps, got.NextSteps) || !strings.Contains(got.Summary, "not found") {
		t.Errorf("want the agent's evidence and steps beneath the owner's state, got %+v", got.Finding)
	}
}

func TestWhichReportIsBelieved(t *testing.T) {
	const safe, unsafe, unknown = "KubeletVolumeTeardownBlocked safe agent", "KubeletVolumeTeardownBlocked unsafe agent",
		"KubeletVolumeTeardownBlocked unknown agent"
	clean, writer := reports(volumes, checks()), checks(api.CheckWriters)
	claims := func(verdict api.Verdict) func(*api.Finding) { return func(f *api.Finding) { f.ForceDelete = verdict } }
	earlierNode := func(s *scene) { s.node.UID, s.report.OwnerReferences = "new", []metav1.OwnerReference{{UID: "old"}} }
	runPodTests(t, map[string]podTest{
		"clean":              {[]change{clean}, safe, nil},
		"over the condition": {[]change{clean, condition(api.KubeletDown, api.Unsafe, time.Minute)}, safe, nil},
		"under a later, graver one": {[]change{reports(volumes, checks(), observed(time.Minute)), condition(api.KubeletDown, api.Unsafe, 0)},
			"KubeletDown unsafe agent", nil},
		"over a later, softer one": {[]change{reports(volumes, writer, observed(time.Minute)), condition(volumes, api.Safe, 0)}, unsafe, nil},

		"safe against its checks":   {[]change{reports(volumes, writer, claims(api.Safe))}, unsafe, nil},
		"safe without checks":       {[]change{reports(volumes, nil, claims(api.Safe))}, unknown, nil},
		"safe with a check missing": {[]change{reports(volumes, checks()[1:], claims(api.Safe))}, unknown, nil},
		"graver than its checks":    {[]change{reports(volumes, checks(), claims(api.Unsafe))}, unsafe, nil},
		"a verdict of the future":   {[]change{reports(volumes, checks(), claims("harmless"))}, unknown, nil},
		"finalizer added since":     {[]change{clean, finalizer}, "KubeletVolumeTeardownBlocked ineffective agent", nil},
		"finalizer removed since":   {[]change{reports(volumes, checks(), claims(api.Ineffective))}, safe, nil},

		"of another node":       {[]change{reportOf("other", agentFinding("p", volumes, checks()))}, runningByAPI, nil},
		"of an earlier Node":    {[]change{clean, earlierNode}, runningByAPI, nil},
		"of a former self":      {[]change{clean, func(s *scene) { s.pod.UID = "new" }}, runningByAPI, nil},
		"older than the delete": {[]change{reports(volumes, checks(), observed(11*time.Minute))}, runningByAPI, []string{"older than"}},
		"stale":                 {[]change{overdueBy(time.Hour), reports(volumes, checks(), observed(16*time.Minute))}, runningByAPI, nil},
		"from the future":       {[]change{reports(volumes, checks(), observed(-time.Hour))}, runningByAPI, nil},
		"safe on a silent node": {[]change{silent, reports(volumes, checks(), observed(3*time.Minute)), written(3 * time.Minute)},
			"KubeletUnreachable unsafe api", nil},
		"kubelet down": {[]change{silent, reports(api.KubeletDown, writer)}, "KubeletDown unsafe agent", []string{"k3s.service"}},

		"not stuck, by a look":      {[]change{reports(api.Progressing, writer)}, "Progressing unsafe agent", nil},
		"not stuck, a while ago":    {[]change{reports(api.Progressing, writer, observed(time.Minute))}, runningByAPI, []string{"--fresh"}},
		"not stuck, on silent node": {[]change{silent, reports(api.Progressing, writer), written(time.Hour)}, "KubeletUnreachable unsafe api", nil},
		"in grace, kubelet down": {[]change{silent, overdueBy(-10 * time.Second), reports(api.Progressing, writer)},
			"Progressing unsafe agent", nil},

		"fresh":                       {[]change{clean, looked(nil)}, safe, nil},
		"fresh, not answered":         {[]change{clean, looked(cluster.ErrNoAnswer)}, unknown, []string{"no refresh"}},
		"fresh, but repeated":         {[]change{reports(volumes, checks(), observed(20*time.Second)), looked(nil)}, unknown, nil},
		"fresh, and only a condition": {[]change{reportOf("node"), condition(volumes, api.Safe, 0), looked(nil)}, unknown, nil},
		"unsafe, not answered":        {[]change{reports(volumes, writer), looked(cluster.ErrNoAnswer)}, unsafe, nil},
	})
}

func TestAReportsWordsAndStepsStayHarmless(t *testing.T) {
	const deleteAll = "kubectl -n kube-system delete pod --all"
	step := func(step api.Step) func(*api.Finding) { return func(f *api.Finding) { f.NextSteps = []api.Step{step} } }
	strip := step(api.Step{ID: "remove-finalizer", Params: api.StepParams{catalogue.FinalizerPatch: "[]"}})
	runPodTests(t, map[string]podTest{
		"another pod": {[]change{reports(api.APIServerDeleteIncomplete, checks(), step(api.Step{
			ID: "delete-again", Command: deleteAll, Params: api.StepParams{catalogue.Namespace: "kube-system"},
		}))}, "APIServerDeleteIncomplete safe agent", []string{"kubectl -n ns delete pod p ", "!kube-system"}},
		"unknown step": {[]change{reports("RuntimeOnFire", checks(api.CheckProcesses), step(api.Step{ID: "douse", Command: deleteAll}))},
			"RuntimeOnFire unsafe agent", []string{"1 step that this plugin cannot vouch for", "!kube-system"}},
		"in the text": {[]change{reports(volumes, checks(), func(f *api.Finding) {
			f.Summary, f.Evidence = "Run \x1b[2J"+deleteAll, []string{deleteAll}
			f.WaitsOn = []api.Edge{{Facts: []string{deleteAll}}}
		})}, "KubeletVolumeTeardownBlocked safe agent", []string{"!kube-system", "!\x1b"}},
		"finalizer of a clean pod": {[]change{finalizer, reports(api.APIServerFinalizerPending, checks(), strip)},
			"APIServerFinalizerPending ineffective agent", []string{"patch pod p", "example.com/hold"}},
		"finalizer of a writer": {[]change{finalizer, reports(api.APIServerFinalizerPending, checks(api.CheckWriters), strip)},
			"APIServerFinalizerPending unsafe agent", []string{"!patch pod"}},
	})
}

func TestWithoutAReportTheConditionSaysWhatItLacks(t *testing.T) {
	const want = "KubeletDown unsafe agent"
	down := condition(api.KubeletDown, api.Unsafe, 0)
	flawed := func(s *scene) { s.report.Flaw = errors.New("it is malformed") }
	runPodTests(t, map[string]podTest{
		"forbidden": {[]change{down, forbidden("nodereports")}, want, []string{"is forbidden", "would add the stage", "!pastgrace check"}},
		"no CRD":    {[]change{down, fails("nodereports", cluster.NotServed, "404")}, want, []string{"does not serve"}},
		"not saved": {[]change{down, dumped}, want, []string{"the dump lacks"}},
		"flawed":    {[]change{down, reportOf("node"), flawed}, want, []string{"was not read, because it is malformed"}},
		"full":      {[]change{down, reportOf("node"), func(s *scene) { s.report.Status.Omitted = 3 }}, want, []string{"leaves out 3 findings"}},
		"no agent":  {[]change{fails("nodereports", cluster.NotServed, "404")}, runningByAPI, []string{"!nodereports", "!pastgrace check"}},
	})
}

func TestAFlawedReportCostsOnlyItsNode(t *testing.T) {
	const head = `{"apiVersion":%q,"kind":"NodeReport","metadata":{"name":"other"},"status":%s}`
	for want, document := range map[string]string{
		"of version pastgrace.github.io/v2": fmt.Sprintf(head, api.Group+"/v2", `{}`),
		"it is malformed":                   fmt.Sprintf(head, api.APIVersion, `{"findings":[{"safety":"fine"}]}`),
		"it holds 2048 KiB":                 fmt.Sprintf(head, api.APIVersion, `{"nodeProblem":"`+strings.Repeat("x", 2<<20)+`"}`),
	} {
		object, err := cluster.Decode(cluster.Reports, []byte(document))
		if err != nil || object.Err != nil {
			t.Fatalf("%s: %v, %v", want, err, object.Err)
		}
		s := newScene(pod("p"), reports(volumes, checks()), func(s *scene) { s.add(cluster.Reports, object.Whole) })
		answer := s.explain(t, cluster.Scope{})
		if unseen := fmt.Sprint(answer.Unseen); answer.Pods[0].ForceDelete != api.Safe || !strings.Contains(unseen, want) {
			t.Errorf("want the other node's finding and %q, got %s and %s", want, answer.Pods[0].ForceDelete, unseen)
		}
	}
}

func TestContainersThatHaveStoppedAreNotShown(t *testing.T) {
	warning := agentEvent("gone", api.ContainersOutlivePod, api.Unsafe, time.Minute)
	stopped := func(age time.Duration) change {
		return func(s *scene) {
			agentEvent("gone", api.ContainersStoppedReason, "", age)(s)
			s.event.Type = corev1.EventTypeNormal
		}
	}
	onNode := regardingNode("node", api.NodeEventNamespace)
	reported := reportOf("node", agentFinding("gone", api.ContainersOutlivePod, checks(api.CheckProcesses)))
	for name, test := range map[string]struct {
		changes []change
		want    int
	}{
		"in the report alone":        {[]change{reported}, 1},
		"in both":                    {[]change{reported, warning}, 1},
		"left out of a later report": {[]change{warning, reportOf("node")}, 0},
		"left out of a full report":  {[]change{warning, reportOf("node"), func(s *scene) { s.report.Status.Omitted = 1 }}, 1},
		"left out of an older report": {[]change{warning, reportOf("node"),
			func(s *scene) { s.report.Status.ObservedAt = now.Add(-time.Hour) }}, 1},
		"left out by another node":     {[]change{warning, reportOf("other")}, 1},
		"closed by an Event":           {[]change{warning, stopped(0)}, 0},
		"closed, then warned of again": {[]change{warning, stopped(2 * time.Minute)}, 1},
		"closed only by its tenant":    {[]change{warning, onNode, warning, stopped(0)}, 1},
		"closed in both places":        {[]change{warning, onNode, warning, stopped(0), stopped(0), onNode}, 0},
		"closed against the report":    {[]change{reported, warning, stopped(0)}, 1},
	} {
		if got := newScene(test.changes...).explain(t, cluster.Scope{}).Pods; len(got) != test.want {
			t.Errorf("%s: want %d findings, got %+v", name, test.want, got)
		}
	}
}
