//go:build integration

package triage

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/pastgrace/pastgrace/internal/cluster/drain"
	"github.com/pastgrace/pastgrace/internal/triage"
)

func (c cluster) forecast(args string) (triage.NodeForecast, result) {
	c.Helper()
	got := c.try("kubectl-pastgrace drain -o json "+args, "")
	var forecast triage.Forecast
	if err := json.Unmarshal([]byte(got.stdout), &forecast); err != nil {
		c.Fatalf("%v: %s", err, got)
	}
	return forecast.Nodes[0], got
}

func TestDrainForecast(t *testing.T) {
	c := startCluster(t)
	var tests sync.WaitGroup
	tests.Go(func() { c.subtest("budgets agree with the eviction API", testBudgetsAgainstEviction) })
	for name, test := range drains {
		tests.Go(func() { c.subtest(name, func(c cluster) { test.run(c, name) }) })
	}
	tests.Wait()
}

// testBudgetsAgainstEviction draws pods and budgets, and has the API server judge each eviction in a dry run.
func testBudgetsAgainstEviction(c cluster) {
	const name, groups = "budgets", 40
	c.createLiveNode(name, 0)
	c.createNamespace(name)
	random, pods, budgets := rand.New(rand.NewPCG(15, 1)), c.admin.CoreV1().Pods(name), c.admin.PolicyV1().PodDisruptionBudgets(name)
	var names []string
	for group := range groups {
		labels := map[string]string{"group": fmt.Sprint(group)}
		for i := range 1 + random.IntN(3) {
			pod := c.runPod(name, fmt.Sprintf("p%d-%d", group, i), name)
			pod.Labels, pod.ResourceVersion, names = labels, "", append(names, pod.Name)
			if random.IntN(3) == 0 {
				pod.Status.Conditions = nil
				pod.Status.Phase = []corev1.PodPhase{corev1.PodRunning, corev1.PodRunning, corev1.PodPending, corev1.PodFailed}[random.IntN(4)]
			}
			_, err := pods.UpdateStatus(c.Context(), pod, metav1.UpdateOptions{})
			check(c, err)
		}
		for i := range []int{0, 1, 1, 1, 1, 2}[random.IntN(6)] {
			spec := policyv1.PodDisruptionBudgetSpec{Selector: &metav1.LabelSelector{MatchLabels: labels}}
			if bound := new(intstr.FromInt(random.IntN(3))); random.IntN(5) == 0 {
				spec.MaxUnavailable = bound
			} else {
				spec.MinAvailable = bound
			}
			if random.IntN(3) == 0 {
				spec.UnhealthyPodEvictionPolicy = new(policyv1.AlwaysAllow)
			}
			budget := &policyv1.PodDisruptionBudget{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprintf("b%d-%d", group, i)}, Spec: spec}
			_, err := budgets.Create(c.Context(), budget, metav1.CreateOptions{})
			check(c, err)
		}
	}
	// The two may differ for a moment, while the disruption controller counts.
	eventually(c, time.Minute, func() error {
		node, _ := c.forecast(name + " --force")
		var foreseen, refused []string
		for _, obstacle := range node.Obstacles {
			if obstacle.Reason == drain.BudgetsOverlap || obstacle.Reason == drain.BudgetAllowsNone {
				foreseen = append(foreseen, obstacle.Pods...)
			}
		}
		for _, pod := range names {
			eviction := &policyv1.Eviction{
				ObjectMeta: metav1.ObjectMeta{Namespace: name, Name: pod}, DeleteOptions: &metav1.DeleteOptions{DryRun: []string{metav1.DryRunAll}},
			}
			request := c.admin.CoreV1().RESTClient().Post().Namespace(name).Resource("pods").Name(pod).SubResource("eviction")
			if request.MaxRetries(0).Body(eviction).Do(c.Context()).Error() != nil {
				refused = append(refused, name+"/"+pod)
			}
		}
		slices.Sort(foreseen)
		slices.Sort(refused)
		if !slices.Equal(foreseen, refused) || len(refused) < groups/4 || len(names)-len(refused) < groups/4 {
			return fmt.Errorf("of %d pods, foreseen %v and refused %v", len(names), foreseen, refused)
		}
		c.Logf("the API server refuses %d of %d evictions, as foreseen", len(refused), len(names))
		return nil
	})
}

// drainTrial is a node with one pod, app, and something in its way. The forecast comes first, and then a real kubectl drain.
type drainTrial struct {
	// setUp and flags have NAME for the node and the namespace.
	setUp, flags string
	want         drain.Reason
	// kubectlSays is part of the output of a drain that fails.
	kubectlSays string
}

const stillWaiting = "error when waiting for pod"

const deadWebhook = `kubectl apply --validate=false -f - <<EOF
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: NAME}, webhooks: [{
  name: guard.example.com, sideEffects: None, admissionReviewVersions: [v1], timeoutSeconds: 1,
  namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: NAME}}, clientConfig: {service: {namespace: NAME, name: absent}},
  rules: [{apiGroups: [""], apiVersions: [v1], %s}]}]}
EOF`

var drains = map[string]drainTrial{
	"healthy":  {"true", "--force", "", ""},
	"bare-pod": {"true", "", drain.DrainRefusesPod, "declare no controller"},
	"budget": {"kubectl -n NAME create pdb b --selector app=app --min-available 1", "--force",
		drain.BudgetAllowsNone, "disruption budget"},
	"two-budgets": {"for b in a b; do kubectl -n NAME create pdb $b --selector app=app --min-available 0; done", "--force",
		drain.BudgetsOverlap, "more than one PodDisruptionBudget"},
	"crashing": {`kubectl -n NAME patch pod app --subresource status --type merge -p '{"status":{"conditions":null}}' &&
		kubectl -n NAME create pdb b --selector app=app --min-available 1`, "--force", drain.BudgetAllowsNone, "disruption budget"},
	"empty-dir": {`kubectl -n NAME run scratch --image app --overrides '{"spec":{"nodeName":"NAME",
		"terminationGracePeriodSeconds":1,"volumes":[{"name":"v","emptyDir":{}}]}}'`,
		"--force", drain.DrainRefusesPod, "local storage"},
	"long-grace": {`kubectl -n NAME run slow --image app --overrides '{"spec":{"nodeName":"NAME","terminationGracePeriodSeconds":3600}}'`,
		"--force", drain.GraceOutlastsDrain, stillWaiting},
	"eviction-webhook": {fmt.Sprintf(deadWebhook, "operations: [CREATE], resources: [pods/eviction]"), "--force",
		drain.WebhookDown, "failed calling webhook"},
	"delete-webhook": {fmt.Sprintf(deadWebhook, "operations: [DELETE], resources: [pods]"), "--force",
		drain.WebhookDown, stillWaiting},
	"finalizer": {`kubectl -n NAME patch pod app -p '{"metadata":{"finalizers":["backup.acme.io/snapshot"]}}'`, "--force",
		drain.FinalizerWithoutOwner, stillWaiting},
}

func (d drainTrial) run(c cluster, name string) {
	c.createLiveNode(name, 0)
	c.createNamespace(name)
	c.runPod(name, "app", name)
	c.expect(strings.ReplaceAll(d.setUp, "NAME", name), 0)
	c.finishDeletes(name)
	args := name + " --timeout 15s " + d.flags
	eventually(c, patience, func() error {
		node, got := c.forecast(args)
		if (d.want == "" && got.exit == 0) || (len(node.Obstacles) == 1 && node.Obstacles[0].Reason == d.want && got.exit == 1) {
			return nil
		}
		return fmt.Errorf("want %q, got %s", d.want, got)
	})
	if d.want == "" {
		c.expect("kubectl pastgrace drain "+args, 0, "nothing was found that would block")
		c.expect("kubectl drain --ignore-daemonsets "+args, 0, "drained")
		return
	}
	c.expect("kubectl pastgrace drain "+args, 1, "would be blocked")
	c.expect("kubectl drain --ignore-daemonsets "+args, 1, d.kubectlSays)
	c.expect(pastgrace+"drain "+args, 1, "the drain by kubectl is blocked")
}

// finishDeletes is the last step of a kubelet whose pods use all of their grace.
func (c cluster) finishDeletes(namespace string) {
	pods := c.admin.CoreV1().Pods(namespace)
	go wait.UntilWithContext(c.Context(), func(ctx context.Context) {
		list, err := pods.List(ctx, metav1.ListOptions{})
		for i := 0; err == nil && i < len(list.Items); i++ {
			if pod := list.Items[i]; pod.DeletionTimestamp != nil && pod.DeletionTimestamp.Time.Before(time.Now()) {
				_ = pods.Delete(ctx, pod.Name, *metav1.NewDeleteOptions(0)) // a webhook may refuse it
			}
		}
	}, time.Second)
}
