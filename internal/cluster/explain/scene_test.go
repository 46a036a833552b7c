package explain

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/message"
)

var now = time.Date(2026, 5, 4, 12, 0, 0, 0, time.UTC)

func ago(d time.Duration) metav1.Time { return metav1.NewTime(now.Add(-d)) }

// scene is a cluster under construction. It starts with one Ready node, and shows the rules only what they ask for.
type scene struct {
	objects []placed
	// failures overrides the coverage of the queries for a resource, by its plural.
	failures map[string]cluster.Coverage
	dump     bool
	looks    cluster.Looks

	// Changes apply to the latest of each.
	node      *corev1.Node
	pod       *corev1.Pod
	event     *corev1.Event
	namespace *corev1.Namespace
	report    *cluster.Report
}

type placed struct {
	kind   cluster.Kind
	object metav1.Object
}

type change func(*scene)

func newScene(changes ...change) *scene {
	s := &scene{failures: map[string]cluster.Coverage{}, node: &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "node"}}}
	s.add(cluster.Nodes, s.node)
	for _, apply := range append([]change{nodeReady(corev1.ConditionTrue)}, changes...) {
		apply(s)
	}
	return s
}

func (s *scene) add(kind cluster.Kind, object metav1.Object) {
	s.objects = append(s.objects, placed{kind, object})
}

func fails(resource string, outcome cluster.Outcome, message string) change {
	return func(s *scene) { s.failures[resource] = cluster.Coverage{Outcome: outcome, Err: errors.New(message)} }
}

func forbidden(resource string) change {
	return fails(resource, cluster.Forbidden, resource+" is forbidden")
}

// dumped makes the scene a dump, which holds everything from the start and proves no list whole.
func dumped(s *scene) { s.dump = true }

func (s *scene) snapshot(scope cluster.Scope, needs cluster.Needs) *cluster.Snapshot {
	scope.StuckAfter = cluster.DefaultStuckAfter
	snapshot := cluster.NewSnapshot(scope)
	snapshot.Dump = s.dump
	snapshot.Clock.Now, snapshot.Looks = now, s.looks
	for _, p := range s.objects {
		if pod, isPod := p.object.(*corev1.Pod); isPod && scope.Covers(pod) {
			snapshot.CountPod(pod)
		}
		if s.dump {
			snapshot.Put(cluster.NewObject(p.kind, p.object))
		}
	}
	_ = snapshot.Fill(needs, func(round []cluster.Query) error {
		for _, query := range round {
			snapshot.Cover(query, s.read(snapshot, query))
		}
		return nil
	})
	return snapshot
}

func (s *scene) read(snapshot *cluster.Snapshot, query cluster.Query) cluster.Coverage {
	if failure, fails := s.failures[query.Kind.Resource]; fails {
		return failure
	}
	selector, _ := labels.Parse(query.Labels)
	found := false
	for _, p := range s.objects {
		named := query.Name == "" || query.Name == p.object.GetName()
		inNamespace := query.Namespace == "" || query.Namespace == p.object.GetNamespace()
		if p.kind.Is(query.Kind) && named && inNamespace && selector.Matches(labels.Set(p.object.GetLabels())) {
			if found = true; snapshot.Keeps(query, cluster.NewObject(query.Kind, p.object)) {
				snapshot.Put(cluster.NewObject(query.Kind, p.object))
			}
		}
	}
	switch {
	case s.dump && (!found || query.Kind == cluster.Discovery):
		return cluster.Coverage{Outcome: cluster.NotSaved}
	case query.Name != "" && !found:
		return cluster.Coverage{Outcome: cluster.Absent}
	}
	return cluster.Coverage{Outcome: cluster.Seen}
}

func (s *scene) explain(t *testing.T, scope cluster.Scope) *Answer {
	t.Helper()
	answer, err := Explain(s.snapshot(scope, Needs))
	if err != nil {
		t.Fatal(err)
	}
	return answer
}

// checkWords wants each text in the finding or, after a "!", not in it.
func checkWords(t *testing.T, finding api.Finding, texts []string) {
	t.Helper()
	all := fmt.Sprintf("%+v", finding)
	for _, text := range texts {
		if text, banned := strings.CutPrefix(text, "!"); strings.Contains(all, text) == banned {
			t.Errorf("%q: want present=%t in %s", text, !banned, all)
		}
	}
}

// podTest is a scene around the pod p, and the reason, verdict and origin of its finding.
type podTest struct {
	changes []change
	want    string
	words   []string
}

func runPodTests(t *testing.T, tests map[string]podTest) {
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			results := newScene(append([]change{pod("p")}, test.changes...)...).explain(t, cluster.Scope{Moving: true}).Results()
			if len(results) != 1 {
				t.Fatalf("want one finding, got %+v", results)
			}
			f := results[0].Finding
			if got := fmt.Sprint(f.Reason, " ", f.ForceDelete, " ", f.Origin); got != test.want {
				t.Errorf("got %s, want %s", got, test.want)
			}
			checkWords(t, f, test.words)
		})
	}
}

// pod adds a running pod, ten minutes past its deadline.
func pod(name string) change {
	return func(s *scene) {
		s.pod = &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{
				Namespace: "ns", Name: name, UID: types.UID("uid-" + name), Generation: 2,
				DeletionTimestamp: new(ago(10 * time.Minute)), DeletionGracePeriodSeconds: new(int64(30)),
			},
			Spec: corev1.PodSpec{NodeName: "node"},
			Status: corev1.PodStatus{Phase: corev1.PodRunning, ContainerStatuses: []corev1.ContainerStatus{
				{Name: "app", State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{}}},
			}},
		}
		s.add(cluster.Pods, s.pod)
	}
}

func notDeleted(s *scene) { s.pod.DeletionTimestamp = nil }

func nodeReady(status corev1.ConditionStatus) change {
	return func(s *scene) {
		s.node.Status.Conditions = []corev1.NodeCondition{
			{Type: corev1.NodeReady, Status: status, LastTransitionTime: ago(time.Hour), Message: "the kubelet's words"},
		}
	}
}

var silent = nodeReady(corev1.ConditionUnknown)

// nodeGone leaves the cluster with another node.
func nodeGone(s *scene) { s.node.Name = "another" }

func outOfService(s *scene) { s.node.Spec.Taints = []corev1.Taint{{Key: corev1.TaintNodeOutOfService}} }

func leaseRenewed(age time.Duration) change {
	return func(s *scene) {
		s.add(cluster.Leases, &coordinationv1.Lease{
			ObjectMeta: metav1.ObjectMeta{Namespace: corev1.NamespaceNodeLease, Name: "node"},
			Spec:       coordinationv1.LeaseSpec{RenewTime: new(metav1.NewMicroTime(now.Add(-age)))},
		})
	}
}

func overdueBy(d time.Duration) change {
	return func(s *scene) { s.pod.DeletionTimestamp = new(ago(d)) }
}

func graceZero(s *scene) { s.pod.DeletionGracePeriodSeconds = new(int64(0)) }

func finalizer(s *scene) { s.pod.Finalizers = []string{"example.com/hold"} }

// onNodeNamed moves the pod to another Ready node or, for "", to none.
func onNodeNamed(name string) change {
	return func(s *scene) {
		if s.pod.Spec.NodeName = name; name != "" {
			s.node = &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}}
			s.add(cluster.Nodes, s.node)
			nodeReady(corev1.ConditionTrue)(s)
		}
	}
}

func acknowledged(s *scene) { s.pod.Status.ObservedGeneration = 2 }

func exited(s *scene) {
	s.pod.Status.ContainerStatuses[0].State = corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{Reason: "Completed"}}
}

func phase(p corev1.PodPhase) change { return func(s *scene) { s.pod.Status.Phase = p } }

func completed(s *scene) {
	exited(s)
	s.pod.Status.Phase = corev1.PodSucceeded
}

func agentMessage(verdict api.Verdict, steps ...api.Step) string {
	return message.Format(api.Finding{ForceDelete: verdict, Summary: "What the agent saw", NextSteps: steps})
}

func rawCondition(status corev1.ConditionStatus, reason api.Reason, text string, age time.Duration) change {
	return func(s *scene) {
		s.pod.Status.Conditions = []corev1.PodCondition{{
			Type: api.ConditionType, Status: status, Reason: string(reason), Message: text,
			LastProbeTime: ago(age), LastTransitionTime: ago(age + time.Minute),
		}}
	}
}

func condition(reason api.Reason, verdict api.Verdict, age time.Duration, steps ...api.Step) change {
	return rawCondition(corev1.ConditionTrue, reason, agentMessage(verdict, steps...), age)
}

func event(pod, reason, note string, age time.Duration) change {
	return func(s *scene) {
		s.event = &corev1.Event{
			ObjectMeta:     metav1.ObjectMeta{Namespace: "ns", Name: fmt.Sprint("event-", len(s.objects))},
			InvolvedObject: corev1.ObjectReference{Kind: "Pod", Namespace: "ns", Name: pod, UID: types.UID("uid-" + pod)},
			Type:           corev1.EventTypeWarning, Reason: reason, Message: note, FirstTimestamp: ago(age),
		}
		s.add(cluster.Events, s.event)
	}
}

func agentEvent(pod string, reason api.Reason, verdict api.Verdict, age time.Duration, steps ...api.Step) change {
	return func(s *scene) {
		event(pod, string(reason), agentMessage(verdict, steps...), age)(s)
		s.event.ReportingController, s.event.ReportingInstance = api.EventController, "node"
	}
}

// regardingNode turns the Event into the one that an agent writes for a pod that cannot take its own.
func regardingNode(node, namespace string) change {
	return func(s *scene) {
		s.event.Namespace, s.event.Related = namespace, new(s.event.InvolvedObject)
		s.event.InvolvedObject = corev1.ObjectReference{Kind: "Node", Name: node}
	}
}
