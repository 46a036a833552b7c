package drain_test

import (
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
	"github.com/pastgrace/pastgrace/internal/cluster/drain"
	"github.com/pastgrace/pastgrace/internal/triage"
	. "github.com/pastgrace/pastgrace/test/scene"
)

func TestForecast(t *testing.T) {
	const driver = "disk.example.com"
	var (
		bare      = func(s *Scene) { s.Pod.OwnerReferences = nil }
		scratch   = WithVolume(corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}})
		annotated = func(key, value string) Change {
			return func(s *Scene) { s.Pod.Annotations = map[string]string{key: value} }
		}
		tainted = func(key string) Change { return func(s *Scene) { s.Node.Spec.Taints = []corev1.Taint{{Key: key}} } }
		spare   = Together(Serving("elsewhere"), OnNode("other"))
		daemon  = Together(ControlledBy("DaemonSet", "d"), func(s *Scene) {
			s.Add(cluster.DaemonSets, &appsv1.DaemonSet{ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "d"}})
		})
		onDisk  = WithVolume(corev1.VolumeSource{CSI: &corev1.CSIVolumeSource{Driver: driver}})
		drivers = func(names ...string) Change {
			node := &storagev1.CSINode{ObjectMeta: metav1.ObjectMeta{Name: "node"}}
			for _, name := range names {
				node.Spec.Drivers = append(node.Spec.Drivers, storagev1.CSINodeDriver{Name: name})
			}
			return func(s *Scene) { s.Add(cluster.CSINodes, node) }
		}
		plugin = Together(Serving("csi"), WithVolume(corev1.VolumeSource{
			HostPath: &corev1.HostPathVolumeSource{Path: "/var/lib/kubelet/plugins/" + driver + "/"},
		}))
		guard = func(operation admissionv1.OperationType, resource string, backends ...string) Change {
			slice := &discoveryv1.EndpointSlice{ObjectMeta: metav1.ObjectMeta{
				Namespace: Backend.Namespace, Labels: map[string]string{discoveryv1.LabelServiceName: Backend.Name},
			}}
			for _, name := range backends {
				slice.Endpoints = append(slice.Endpoints, discoveryv1.Endpoint{TargetRef: &corev1.ObjectReference{Namespace: "ns", Name: name}})
			}
			return Together(WebhookOn(operation, func(w *admissionv1.ValidatingWebhook) {
				w.Rules[0].APIVersions, w.Rules[0].Resources = []string{"v1"}, []string{resource}
			}), func(s *Scene) {
				s.Add(cluster.Services, &corev1.Service{ObjectMeta: metav1.ObjectMeta{Namespace: Backend.Namespace, Name: Backend.Name}})
				s.Add(cluster.EndpointSlices, slice)
			})
		}
		noneMayGo = func(b *policyv1.PodDisruptionBudget) { b.Spec.MaxUnavailable = new(intstr.FromInt32(0)) }
	)
	for name, test := range map[string]struct {
		changes []Change
		options drain.Options
		// want lists the obstacles' reasons and, after a slash, the risks'.
		want  string
		words []string
	}{
		"healthy":          {nil, drain.Options{}, "/", nil},
		"bare pod":         {[]Change{bare}, drain.Options{}, "DrainRefusesPod/", []string{"--force"}},
		"bare pod, forced": {[]Change{bare}, drain.Options{Force: true}, "/", nil},
		"bare pod, ended":  {[]Change{bare, scratch, Completed}, drain.Options{}, "/", nil},
		"emptyDir":         {[]Change{scratch}, drain.Options{}, "DrainRefusesPod/", []string{"--delete-emptydir-data"}},
		"DaemonSet's pod":  {[]Change{daemon, scratch, Budget("b", 1, 1, 1)}, drain.Options{IgnoreDaemonSets: true}, "/", nil},
		"DaemonSet gone":   {[]Change{ControlledBy("DaemonSet", "d")}, drain.Options{IgnoreDaemonSets: true}, "DrainRefusesPod/", nil},

		"Karpenter at work":     {[]Change{bare, tainted("karpenter.sh/disrupted"), annotated("karpenter.sh/do-not-disrupt", "true")}, drain.Options{}, "DisruptionOptedOut/", nil},
		"another's opt-out":     {[]Change{annotated("karpenter.sh/do-not-disrupt", "true")}, drain.Options{}, "/DisruptionOptedOut", nil},
		"autoscaler, opted out": {[]Change{annotated("cluster-autoscaler.kubernetes.io/safe-to-evict", "false")}, drain.Options{By: drain.Autoscaler}, "DisruptionOptedOut/", nil},
		"autoscaler, storage":   {[]Change{scratch}, drain.Options{By: drain.Autoscaler}, "DrainRefusesPod/", []string{"local storage"}},
		"autoscaler, allowed":   {[]Change{scratch, annotated("cluster-autoscaler.kubernetes.io/safe-to-evict", "true")}, drain.Options{By: drain.Autoscaler}, "/", nil},
		"autoscaler at work":    {[]Change{scratch, tainted("ToBeDeletedByClusterAutoscaler")}, drain.Options{}, "/", nil},

		"two budgets":     {[]Change{Budget("a", 3, 1, 3), Budget("b", 3, 1, 3)}, drain.Options{}, "BudgetsOverlap/", []string{"a and b"}},
		"no spare":        {[]Change{Budget("b", 2, 2, 2)}, drain.Options{}, "BudgetAllowsNone/", []string{"Add a replica"}},
		"none may go":     {[]Change{Budget("b", 2, 2, 2, noneMayGo)}, drain.Options{}, "BudgetAllowsNone/", []string{"!Add a replica"}},
		"all crash":       {[]Change{NotReady, Budget("b", 0, 1, 3)}, drain.Options{}, "BudgetAllowsNone/", []string{"AlwaysAllow", "!Add a replica"}},
		"another crashes": {[]Change{Budget("b", 2, 2, 3)}, drain.Options{}, "BudgetAllowsNone/", []string{"not ready", "!Add a replica"}},
		"one at a time":   {[]Change{Serving("q"), spare, Budget("b", 3, 2, 3)}, drain.Options{}, "/BudgetRunsOut", nil},
		"nowhere to go":   {[]Change{Serving("q"), Budget("b", 2, 1, 2)}, drain.Options{}, "BudgetRunsOut/", []string{"no other node"}},

		"long grace": {[]Change{func(s *Scene) { s.Pod.Spec.TerminationGracePeriodSeconds = new(int64(3600)) }},
			drain.Options{Timeout: time.Minute}, "GraceOutlastsDrain/", nil},
		"within its grace": {[]Change{OverdueBy(-time.Second)}, drain.Options{Timeout: time.Minute}, "/", nil},
		"already stuck":    {[]Change{OverdueBy(10 * time.Minute), Reports(api.KubeletVolumeTeardownBlocked, Checks())}, drain.Options{}, string(api.KubeletVolumeTeardownBlocked) + "/", nil},
		"silent node":      {[]Change{Unreachable}, drain.Options{}, "NodeFaulty/", []string{"out-of-service"}},
		"runtime down": {[]Change{ReportOf("node"), Refreshed(nil), func(s *Scene) { s.Report.Status.NodeProblem = "containerd is down" }},
			drain.Options{}, "NodeFaulty/", []string{"containerd is down"}},

		"kubelet down": {[]Change{ReportOf("node"), Refreshed(nil), func(s *Scene) {
			s.Report.Status.NodeProblem = "The kubelet's unit is inactive"
			s.Report.Status.Forecast.Hazards = []api.Hazard{{
				Reason: api.KubeletDown, NextSteps: []api.Step{{ID: "start-kubelet", Params: api.StepParams{"kubelet-unit": "k3s.service"}}},
			}}
		}}, drain.Options{}, "NodeFaulty/", []string{"systemctl start k3s.service"}},
		"driver missing": {[]Change{onDisk, drivers("other")}, drain.Options{}, "CSIDriverMissing/", nil},
		"driver crashes": {[]Change{onDisk, drivers(driver), plugin, daemon, NotReady},
			drain.Options{IgnoreDaemonSets: true}, "CSIDriverMissing/", nil},
		"driver is evicted": {[]Change{onDisk, drivers(driver), plugin}, drain.Options{}, "CSIDriverEvictedFirst/", nil},
		"driver stays":      {[]Change{onDisk, drivers(driver), plugin, daemon}, drain.Options{IgnoreDaemonSets: true}, "/", nil},

		"eviction webhook down": {[]Change{guard(admissionv1.Create, "pods/eviction")}, drain.Options{}, "WebhookDown/", []string{"the eviction"}},
		"delete webhook down":   {[]Change{guard(admissionv1.Delete, "*")}, drain.Options{}, "WebhookDown/", []string{"final delete"}},
		"create webhook down":   {[]Change{guard(admissionv1.Create, "pods")}, drain.Options{}, "/", nil},
		"webhook only here":     {[]Change{guard(admissionv1.Delete, "pods", "p")}, drain.Options{}, "WebhookOnlyOnNode/", nil},
		"webhook elsewhere too": {[]Change{guard(admissionv1.Delete, "pods", "p", "far")}, drain.Options{}, "/", nil},
		"eviction webhook up":   {[]Change{guard(admissionv1.Create, "pods/*", "far")}, drain.Options{}, "/AdmissionMayRefuse", nil},

		"finalizer, owner gone": {[]Change{func(s *Scene) { s.Pod.Finalizers = []string{"backup.acme.io/snapshot"} }},
			drain.Options{}, "FinalizerWithoutOwner/", nil},
		"finalizer of Jobs": {[]Change{func(s *Scene) { s.Pod.Finalizers = []string{"batch.kubernetes.io/job-tracking"} }}, drain.Options{}, "/", nil},
	} {
		question := triage.Drains{Names: []string{"node"}, Options: test.options}
		forecast, err := Ask(t, New(Serving("p"), Together(test.changes...)), question.Answer)
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		reasons := func(obstacles []drain.Obstacle) string {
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
		CheckContent(t, node, test.words)
	}
}

func TestAForecastSaysWhatItCouldNotRead(t *testing.T) {
	question := triage.Drains{Names: []string{"node"}}
	forecast := func(changes ...Change) (*triage.Forecast, error) {
		return Ask(t, New(append([]Change{Serving("p")}, changes...)...), question.Answer)
	}
	if got, err := forecast(Forbidden("poddisruptionbudgets")); err != nil || !got.Partial {
		t.Errorf("without budgets: got %+v, %v", got, err)
	}
	for want, broken := range map[string]Change{"cannot list pods": Forbidden("pods"), `node "node" not found`: NodeGone} {
		if _, err := forecast(broken); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %s, got %v", want, err)
		}
	}
}

func TestAForecastTakesHazardsOnlyFromAFreshLook(t *testing.T) {
	question := triage.Drains{Names: []string{"node"}}
	hazard := func(certain bool) Change {
		return func(s *Scene) {
			s.Report.Status.Forecast.Hazards = []api.Hazard{{
				Reason: api.KubeletVolumeTeardownBlocked, Summary: "NFS server filer does not answer", Certain: certain, Pods: []types.UID{s.Pod.UID, "of a DaemonSet"},
				NextSteps: []api.Step{{ID: "restore-server", Params: api.StepParams{"server": "filer"}, Command: "reboot"}},
			}}
		}
	}
	forecast := func(changes ...Change) triage.NodeForecast {
		got, err := Ask(t, New(append([]Change{Serving("p"), ReportOf("node")}, changes...)...), question.Answer)
		if err != nil {
			t.Fatal(err)
		}
		return got.Nodes[0]
	}
	got := forecast(hazard(true), Refreshed(nil))
	if len(got.Obstacles) != 1 || !slices.Equal(got.Obstacles[0].Pods, []string{"ns/p"}) || got.Obstacles[0].NextSteps[0].Command != "ss -tno dst filer" {
		t.Errorf("a certain hazard: %+v", got)
	}
	if got := forecast(hazard(false), Refreshed(nil)); len(got.Obstacles) > 0 || len(got.Risks) != 1 {
		t.Errorf("an uncertain one: %+v", got)
	}
	if got := forecast(hazard(true), Refreshed(cluster.ErrNoAnswer)); len(got.Obstacles)+len(got.Risks) > 0 {
		t.Errorf("one from an earlier look: %+v", got)
	}
}
