package main

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"testing"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/catalogue"
)

// harmful matches the commands that destroy data or lift a protection, whatever the catalogue says of them.
var harmful = regexp.MustCompile(`\b(edit|taint) |"op":"(remove|replace)"|annotate .*(-$|safe-to-evict)|patch pdb| delete `)

// checkSteps checks that a harmful one is never first, and states what it would lose.
func checkSteps(t *testing.T, steps []api.Step) {
	t.Helper()
	for i, step := range steps {
		harmless := strings.Contains(step.Command, "--dry-run") || strings.Contains(strings.ToLower(step.Action), "delete it again")
		if risky := catalogue.IsRisky(step); (risky && i == 0) || (harmful.MatchString(step.Command) && !risky && !harmless) {
			t.Errorf("step %d is harmful, and comes first or states no risk: %s", i+1, step)
		}
	}
}

func TestADependentWithAnotherOwnerIsNotDeleted(t *testing.T) {
	parent := queue("orders", held("foregroundDeletion"))
	shared := claim("ownerReferences: [{apiVersion: mq.acme.io/v1, kind: Queue, name: orders, uid: orders, blockOwnerDeletion: true}, " +
		"{apiVersion: mq.acme.io/v1, kind: Queue, name: other, uid: other}]")
	runObjectTests(t, "queue/orders", map[string]objectTest{
		"alive": {[]string{parent, shared, queue("other", "")}, "retry", []string{"Kubernetes keeps it", "!delete persistentvolumeclaim"}},
		"alive, and the update is refused": {[]string{parent, shared, queue("other", ""), webhook("UPDATE", "persistentvolumeclaims", ""), noEndpoints},
			"restore-backend", []string{"guard.acme.io", "!delete persistentvolumeclaim"}},
		"not saved":   {[]string{parent, shared}, "retry", []string{"could not be read", "!delete persistentvolumeclaim"}},
		"leaving too": {[]string{parent, shared, queue("other", held("foregroundDeletion"))}, "try-delete", []string{"any data behind it"}},
	})
}

func TestAMessageIsAttributedToItsWriter(t *testing.T) {
	from := func(component, event string) string {
		return strings.Replace(event, "type: Warning", "type: Warning, source: {component: "+component+"}", 1)
	}
	failed := warning("Queue", "orders", "Failed", since, "no room")
	runObjectTests(t, "queue/orders", map[string]objectTest{
		"the owner":       {[]string{orders, operator, from("queue-controller", failed)}, "mend-owner-error", []string{"queue-controller reports"}},
		"a policy engine": {[]string{orders, operator, from("kyverno-scan", failed)}, "read-owner-log", []string{"from kyverno-scan", "!reports “"}},
	})
	unscheduled := object("v1", "Pod", "shop/p", held("acme.io/drain"), "spec: {containers: [{name: app}]}, status: {phase: Pending}")
	runObjectTests(t, "pod/p -o wide", map[string]objectTest{
		"the scheduler": {[]string{unscheduled, operator, from("default-scheduler", warning("Pod", "p", "FailedScheduling", since, "no room"))},
			"read-owner-log", []string{"from default-scheduler", "!reports “"}},
	})
}

type obstacle struct {
	Reason    string
	Summary   string
	NextSteps []api.Step
}

func obstacles(t *testing.T, objects ...string) (found []obstacle, exit int) {
	output, exit := explainDump(t, "drain n1 -o json", objects...)
	var forecast struct {
		Nodes []struct{ Obstacles []obstacle }
	}
	if err := json.Unmarshal([]byte(output), &forecast); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	for _, o := range forecast.Nodes[0].Obstacles {
		checkSteps(t, o.NextSteps)
	}
	return forecast.Nodes[0].Obstacles, exit
}

func servingPod(apiVersion, kind string) string {
	return pod("shop/web", "labels: {app: web}, ownerReferences: [{apiVersion: "+apiVersion+", kind: "+kind+", name: web, uid: web, controller: true}]", "",
		`phase: Running, conditions: [{type: Ready, status: "True"}]`)
}

func TestAManagedBudgetIsNeverEdited(t *testing.T) {
	budget := func(metadata string) string {
		return object("policy/v1", "PodDisruptionBudget", "shop/web", metadata,
			"spec: {minAvailable: 1, selector: {matchLabels: {app: web}}}, status: {currentHealthy: 1, desiredHealthy: 1, expectedPods: 1}")
	}
	replica := servingPod("apps/v1", "ReplicaSet")
	for name, test := range map[string]struct {
		pod, budget string
		editable    bool
	}{
		"written by hand":       {replica, budget("managedFields: [{manager: kubectl-client-side-apply}]"), true},
		"installed by Helm":     {replica, budget("labels: {app.kubernetes.io/managed-by: Helm}"), true},
		"with an owner":         {replica, budget("ownerReferences: [{apiVersion: db.acme.io/v1, kind: Cluster, name: main}]"), false},
		"labelled":              {replica, budget("labels: {app.kubernetes.io/managed-by: acme-operator}"), false},
		"written by a program":  {replica, budget("managedFields: [{manager: acme-operator}]"), false},
		"for an operator's pod": {servingPod("storage.acme.io/v1", "InstanceManager"), budget(""), false},
	} {
		found, _ := obstacles(t, node(""), test.pod, test.budget)
		edits := func(step api.Step) bool { return harmful.MatchString(step.Command) }
		if len(found) != 1 || len(found[0].NextSteps) == 0 || slices.ContainsFunc(found[0].NextSteps, edits) != test.editable {
			t.Errorf("%s: want editable=%t, got %+v", name, test.editable, found)
		}
	}
}

func TestAStalledDrainFails(t *testing.T) {
	cordoned := func(at string) string {
		return strings.Replace(node(""), "spec: {",
			"spec: {unschedulable: true, taints: [{key: node.kubernetes.io/unschedulable, timeAdded: "+at+"}], ", 1)
	}
	vm := servingPod("vm.acme.io/v1", "Instance")
	leaving := pod("shop/other", `deletionTimestamp: "2030-01-01T12:00:20Z", deletionGracePeriodSeconds: 30, `+ownedBy("ReplicaSet", "r"), "", "")
	for name, test := range map[string]struct {
		objects []string
		exit    int
		quoted  string
	}{
		"for no known reason":   {[]string{cordoned(since), vm}, exitBlocked, ""},
		"with a complaint":      {[]string{cordoned(since), vm, warning("Instance", "web", "Stays", justNow, "disk is not shared")}, exitBlocked, "not shared"},
		"only just begun":       {[]string{cordoned(justNow), vm}, exitClear, ""},
		"still evicting others": {[]string{cordoned(since), vm, leaving}, exitClear, ""},
		"not cordoned":          {[]string{node(""), vm}, exitClear, ""},
	} {
		found, exit := obstacles(t, test.objects...)
		if exit != test.exit || (exit == exitBlocked && (found[0].Reason != "DrainStalled" || !strings.Contains(found[0].Summary, test.quoted))) {
			t.Errorf("%s: want exit %d, got %d and %+v", name, test.exit, exit, found)
		}
	}
}
