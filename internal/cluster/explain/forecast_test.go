package explain

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	policyv1 "k8s.io/api/policy/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/cluster"
)

// serving adds a ready pod of a Deployment.
func serving(name string) change {
	return together(pod(name), notDeleted, ofDeployment("a"), func(s *scene) {
		s.pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}
	})
}

func crashing(s *scene) { s.pod.Status.Conditions = nil }

func budgetOf(name string, healthy, desired, expected int32, edits ...func(*policyv1.PodDisruptionBudget)) change {
	return func(s *scene) {
		pdb := &policyv1.PodDisruptionBudget{
			ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: name},
			Spec:       policyv1.PodDisruptionBudgetSpec{Selector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": "db"}}},
			Status: policyv1.PodDisruptionBudgetStatus{
				CurrentHealthy: healthy, DesiredHealthy: desired, ExpectedPods: expected, DisruptionsAllowed: max(healthy-desired, 0),
			},
		}
		for _, edit := range edits {
			edit(pdb)
		}
		s.add(cluster.Budgets, pdb)
	}
}

func withVolume(source corev1.VolumeSource) change {
	return func(s *scene) {
		s.pod.Spec.Volumes = append(s.pod.Spec.Volumes, corev1.Volume{Name: "v", VolumeSource: source})
	}
}

func TestForecast(t *testing.T) {
	const driver = "disk.example.com"
	var (
		bare      = func(s *scene) { s.pod.OwnerReferences = nil }
		scratch   = withVolume(corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}})
		annotated = func(key, value string) change {
			return func(s *scene) { s.pod.Annotations = map[string]string{key: value} }
		}
		tainted = func(key string) change { return func(s *scene) { s.node.Spec.Taints = []corev1.Taint{{Key: key}} } }
		spare   = together(serving("elsewhere"), onNodeNamed("other"))
		daemon  = together(controlledBy("DaemonSet", "d"), func(s *scene) {
			s.add(cluster.DaemonSets, &appsv1.DaemonSet{ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "d"}})
		})
		onDisk  = withVolume(corev1.VolumeSource{CSI: &corev1.CSIVolumeSource{Driver: driver}})
		drivers = func(names ...string) change {
			node := &storagev1.CSINode{ObjectMeta: metav1.ObjectMeta{Name: "node"}}
			for _, name := range names {
				node.Spec.Drivers = append(node.Spec.Drivers, storagev1.CSINodeDriver{Name: name})
			}
			return func(s *scene) { s.add(cluster.CSINodes, node) }
		}
		plugin = together(serving("csi"), withVolume(corev1.VolumeSource{
			HostPath: &corev1.HostPathVolumeSource{Path: "/var/lib/kubelet/plugins/" + driver + "/"},
		}))
		guard = func(operation admissionv1.OperationType, resource string, backends ...string) change {
			slice := &discoveryv1.EndpointSlice{ObjectMeta: metav1.ObjectMeta{
				Namespace: service.Namespace, Labels: map[string]string{discoveryv1.LabelServiceName: service.Name},
			}}
			for _, name := range backends {
				slice.Endpoints = append(slice.Endpoints, discoveryv1.Endpoint{TargetRef: &corev1.ObjectReference{Namespace: "ns", Name: name}})
			}
			return together(webhookOn(operation, func(w *admissionv1.ValidatingWebhook) {
				w.Rules[0].APIVersions, w.Rules[0].Resources = []string{"v1"}, []string{resource}
			}), func(s *scene) {
				s.add(cluster.Services, &corev1.Service{ObjectMeta: metav1.ObjectMeta{Namespace: service.Namespace, Name: service.Name}})
				s.add(cluster.EndpointSlices, slice)
			})
		}
		noneMayGo = func(b *policyv1.PodDisruptionBudget) { b.Spec.MaxUnavailable = new(intstr.FromInt32(0)) }
	)
	for name, test := range map[string]struct {
		changes []change
		drain   Drain
		// want lists the obstacles' reasons and, after a slash, the risks'.
		want  string
		words []string
	}{
		"healthy":          {nil, Drain{}, "/", nil},
		"bare pod":         {[]change{bare}, Drain{}, "DrainRefusesPod/", []string{"--force"}},
		"bare pod, forced": {[]change{bare}, Drain{Force: true}, "/", nil},
		"bare pod, ended":  {[]change{bare, scratch, completed}, Drain{}, "/", nil},
		"emptyDir":         {[]change{scratch}, Drain{}, "DrainRefusesPod/", []string{"--delete-emptydir-data"}},
		"DaemonSet's pod":  {[]change{daemon, scratch, budgetOf("b", 1, 1, 1)}, Drain{IgnoreDaemonSets: true}, "/", nil},
		"DaemonSet gone":   {[]change{controlledBy("DaemonSet", "d")}, Drain{IgnoreDaemonSets: true}, "DrainRefusesPod/", nil},

		"Karpenter at work":     {[]change{bare, tainted(karpenterTaint), annotated(doNotDisrupt, "true")}, Drain{}, "DisruptionOptedOut/", nil},
		"another's opt-out":     {[]change{annotated(doNotDisrupt, "true")}, Drain{}, "/DisruptionOptedOut", nil},
		"autoscaler, opted out": {[]change{annotated(safeToEvict, "false")}, Drain{By: Autoscaler}, "DisruptionOptedOut/", nil},
		"autoscaler, storage":   {[]change{scratch}, Drain{By: Autoscaler}, "DrainRefusesPod/", []string{"local storage"}},
		"autoscaler, allowed":   {[]change{scratch, annotated(safeToEvict, "true")}, Drain{By: Autoscaler}, "/", nil},
		"autoscaler at work":    {[]change{scratch, tainted(autoscalerTaint)}, Drain{}, "/", nil},

		"two budgets":     {[]change{budgetOf("a", 3, 1, 3), budgetOf("b", 3, 1, 3)}, Drain{}, "BudgetsOverlap/", []string{"a and b"}},
		"no spare":        {[]change{budgetOf("b", 2, 2, 2)}, Drain{}, "BudgetAllowsNone/", []string{"Add a replica"}},
		"none may go":     {[]change{budgetOf("b", 2, 2, 2, noneMayGo)}, Drain{}, "BudgetAllowsNone/", []string{"!Add a replica"}},
		"all crash":       {[]change{crashing, budgetOf("b", 0, 1, 3)}, Drain{}, "BudgetAllowsNone/", []string{"AlwaysAllow", "!Add a replica"}},
		"another crashes": {[]change{budgetOf("b", 2, 2, 3)}, Drain{}, "BudgetAllowsNone/", []string{"not ready", "!Add a replica"}},
		"one at a time":   {[]change{serving("q"), spare, budgetOf("b", 3, 2, 3)}, Drain{}, "/BudgetRunsOut", nil},
		"nowhere to go":   {[]change{serving("q"), budgetOf("b", 2, 1, 2)}, Drain{}, "BudgetRunsOut/", []string{"no other node"}},

		"long grace": {[]change{func(s *scene) { s.pod.Spec.TerminationGracePeriodSeconds = new(int64(3600)) }},
			Drain{Timeout: time.Minute}, "GraceOutlastsDrain/", nil},
		"within its grace": {[]change{overdueBy(-time.Second)}, Drain{Timeout: time.Minute}, "/", nil},
		"already stuck":    {[]change{overdueBy(10 * time.Minute), reports(volumes, checks())}, Drain{}, string(volumes) + "/", nil},
		"silent node":      {[]change{silent}, Drain{}, "NodeFaulty/", []string{"out-of-service"}},
		"runtime down": {[]change{reportOf("node"), looked(nil), func(s *scene) { s.report.Status.NodeProblem = "containerd is down" }},
			Drain{}, "NodeFaulty/", []string{"containerd is down"}},

		"kubelet down": {[]change{reportOf("node"), looked(nil), func(s *scene) {
			s.report.Status.NodeProblem = "The kubelet's unit is inactive"
			s.report.Status.Forecast.Hazards = []api.Hazard{{
				Reason: api.KubeletDown, NextSteps: []api.Step{{ID: "start-kubelet", Params: api.StepParams{"kubelet-unit": "k3s.service"}}},
			}}
		}}, Drain{}, "NodeFaulty/", []string{"systemctl start k3s.service"}},
		"driver missing": {[]change{onDisk, drivers("other")}, Drain{}, "CSIDriverMissing/", nil},
		"driver crashes": {[]change{onDisk, drivers(driver), plugin, daemon, crashing},
			Drain{IgnoreDaemonSets: true}, "CSIDriverMissing/", nil},
		"driver is evicted": {[]change{onDisk, drivers(driver), plugin}, Drain{}, "CSIDriverEvictedFirst/", nil},
		"driver stays":      {[]change{onDisk, drivers(driver), plugin, daemon}, Drain{IgnoreDaemonSets: true}, "/", nil},

		"eviction webhook down": {[]change{guard(admissionv1.Create, "pods/eviction")}, Drain{}, "WebhookDown/", []string{"the eviction"}},
		"delete webhook down":   {[]change{guard(admissionv1.Delete, "*")}, Drain{}, "WebhookDown/", []string{"final delete"}},
		"create webhook down":   {[]change{guard(admissionv1.Create, "pods")}, Drain{}, "/", nil},
		"webhook only here":     {[]change{guard(admissionv1.Delete, "pods", "p")}, Drain{}, "WebhookOnlyOnNode/", nil},
		"webhook elsewhere too": {[]change{guard(admissionv1.Delete, "pods", "p", "far")}, Drain{}, "/", nil},
		"eviction webhook up":   {[]change{guard(admissionv1.Create, "pods/*", "far")}, Drain{}, "/AdmissionMayRefuse", nil},

		"finalizer, owner gone": {[]change{func(s *scene) { s.pod.Finalizers = []string{"backup.acme.io/snapshot"} }},
			Drain{}, "FinalizerWithoutOwner/", nil},
		"finalizer of Jobs": {[]change{func(s *scene) { s.pod.Finalizers = []string{"batch.kubernetes.io/job-tracking"} }}, Drain{}, "/", nil},
	} {
		drain := test.drain
		drain.Names = []string{"node"}
		forecast, err := drain.Forecast(newScene(append([]change{serving("p")}, test.changes...)...).snapshot(cluster.Scope{}, drain.Needs))
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		reasons := func(obstacles []Obstacle) string {
			var all []string
			for _, obstacle := range obstacles {
				all = append(all, string(obstacle.Reason))
			}
			return strings.Join(all, " ")
		}
		node := forecast.Nodes[0]
		if got := reasons(node.Obstacles) + "/" + reasons(node.Risks); got != test.want {
			t.Errorf("%s: want %s, got %+v", name, test.want, node)
		}
		for _, text := range test.words {
			if text, banned := strings.CutPrefix(text, "!"); strings.Contains(fmt.Sprint(node), text) == banned {
				t.Errorf("%s: %q: want present=%t in %v", name, text, !banned, node)
			}
		}
	}
}

func TestAForecastSaysWhatItCouldNotRead(t *testing.T) {
	drain := Drain{Names: []string{"node"}}
	forecast := func(changes ...change) (*Forecast, error) {
		return drain.Forecast(newScene(append([]change{serving("p")}, changes...)...).snapshot(cluster.Scope{}, drain.Needs))
	}
	if got, err := forecast(forbidden("poddisruptionbudgets")); err != nil || !got.Partial {
		t.Errorf("without budgets: got %+v, %v", got, err)
	}
	for want, broken := range map[string]change{"cannot list pods": forbidden("pods"), `node "node" not found`: nodeGone} {
		if _, err := forecast(broken); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %s, got %v", want, err)
		}
	}
}

func TestAForecastTakesHazardsOnlyFromAFreshLook(t *testing.T) {
	drain := Drain{Names: []string{"node"}}
	hazard := func(certain bool) change {
		return func(s *scene) {
			s.report.Status.Forecast.Hazards = []api.Hazard{{
				Reason: volumes, Summary: "NFS server filer does not answer", Certain: certain, Pods: []types.UID{s.pod.UID, "of a DaemonSet"},
				NextSteps: []api.Step{{ID: "restore-server", Params: api.StepParams{"server": "filer"}, Command: "reboot"}},
			}}
		}
	}
	forecast := func(changes ...change) NodeForecast {
		got, err := drain.Forecast(newScene(append([]change{serving("p"), reportOf("node")}, changes...)...).snapshot(cluster.Scope{}, drain.Needs))
		if err != nil {
			t.Fatal(err)
		}
		return got.Nodes[0]
	}
	got := forecast(hazard(true), looked(nil))
	if len(got.Obstacles) != 1 || !slices.Equal(got.Obstacles[0].Pods, []string{"ns/p"}) || got.Obstacles[0].NextSteps[0].Command != "ss -tno dst filer" {
		t.Errorf("a certain hazard: %+v", got)
	}
	if got := forecast(hazard(false), looked(nil)); len(got.Obstacles) > 0 || len(got.Risks) != 1 {
		t.Errorf("an uncertain one: %+v", got)
	}
	if got := forecast(hazard(true), looked(cluster.ErrNoAnswer)); len(got.Obstacles)+len(got.Risks) > 0 {
		t.Errorf("one from an earlier look: %+v", got)
	}
}
