package explain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	schedulingv1 "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/klog/v2"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/catalogue"
	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/cluster/words"
	"github.com/pastgrace/pastgrace/internal/values"
)

// disruptionBudget is a budget with its selector parsed.
type disruptionBudget struct {
	*policyv1.PodDisruptionBudget
	selector labels.Selector
}

// budgetIndex holds each namespace's budgets.
type budgetIndex map[string][]disruptionBudget

func (q *Inquiry) indexBudgets() budgetIndex {
	index := budgetIndex{}
	for _, pdb := range cluster.List[policyv1.PodDisruptionBudget](q.Snapshot, cluster.Budgets, "") {
		if selector, err := metav1.LabelSelectorAsSelector(pdb.Spec.Selector); err == nil {
			index[pdb.Namespace] = append(index[pdb.Namespace], disruptionBudget{pdb, selector})
		}
	}
	return index
}

func (i budgetIndex) selecting(pod *corev1.Pod) []disruptionBudget {
	return values.Filter(i[pod.Namespace], func(b disruptionBudget) bool { return b.selector.Matches(labels.Set(pod.Labels)) })
}

// governing lists the budgets that the eviction API consults for a pod. It refuses outright if there are several.
func (i budgetIndex) governing(pod *corev1.Pod) []disruptionBudget {
	if ignoresBudgets(pod) {
		return nil
	}
	return i.selecting(pod)
}

// ignoresBudgets mirrors canIgnorePDB in the API server.
func ignoresBudgets(pod *corev1.Pod) bool {
	return !alive(pod) || pod.Status.Phase == corev1.PodPending
}

// spends reports whether evicting a pod takes one of its budget's allowed disruptions.
func spends(pdb *policyv1.PodDisruptionBudget, pod *corev1.Pod) bool {
	met := pdb.Status.DesiredHealthy > 0 && pdb.Status.CurrentHealthy >= pdb.Status.DesiredHealthy
	return podReady(pod) || (!met && values.OrZero(pdb.Spec.UnhealthyPodEvictionPolicy) != policyv1.AlwaysAllow)
}

// refusesEviction mirrors EvictionREST.Create in the API server, for a pod that this one budget governs.
func refusesEviction(pdb *policyv1.PodDisruptionBudget, pod *corev1.Pod) bool {
	return spends(pdb, pod) && (pdb.Status.DisruptionsAllowed <= 0 || pdb.Status.ObservedGeneration < pdb.Generation)
}

func (b disruptionBudget) String() string { return "Budget " + b.Namespace + "/" + b.Name }

// editsBudget lists the steps that change a PodDisruptionBudget.
var editsBudget = []api.StepID{catalogue.SeparateBudgets.ID, catalogue.RelaxBudget.ID, catalogue.EvictUnhealthy.ID}

// steps never offers to edit a budget that a controller manages, nor to scale what that controller runs.
func (b disruptionBudget) steps(pod *corev1.Pod, templates ...catalogue.Template) []api.Step {
	params := api.StepParams{catalogue.Namespace: b.Namespace, catalogue.Budget: b.Name, catalogue.BudgetSelector: b.selector.String()}
	if manager := b.manager(pod); manager != nil {
		params[catalogue.Subject], params[catalogue.Object] = manager.name, manager.object
		ask := func(t catalogue.Template) bool {
			return t.ID == catalogue.AskBudgetOwner.ID || (t.ID == catalogue.AddReplica.ID && manager.runsPods)
		}
		edits := func(t catalogue.Template) bool { return slices.Contains(editsBudget, t.ID) }
		if slices.ContainsFunc(templates, edits) {
			templates = slices.DeleteFunc(slices.Clone(templates), func(t catalogue.Template) bool { return ask(t) || edits(t) })
			templates = append(templates, catalogue.AskBudgetManager)
		}
	}
	var steps []api.Step
	for _, template := range templates {
		steps = append(steps, template.Step(params))
	}
	return steps
}

// refusal says why the eviction API refuses a pod, and what would help. It is empty if no budget stands in the way.
func (i budgetIndex) refusal(pod *corev1.Pod) (ObstacleReason, string, []api.Step) {
	budgets := i.governing(pod)
	if len(budgets) > 1 {
		var names []string
		for _, b := range budgets {
			names = append(names, b.Name)
		}
		// The steps are about a budget that may be edited, if there is one.
		editable := cmp.Or(values.Find(budgets, func(b disruptionBudget) bool { return b.manager(pod) == nil }), &budgets[0])
		return BudgetsOverlap, fmt.Sprintf(
			"Budgets %s of namespace %s select the same pod, and the eviction API refuses such a pod whatever they allow",
			strings.Join(names, " and "), pod.Namespace), editable.steps(pod, catalogue.CompareBudgets, catalogue.SeparateBudgets)
	}
	if len(budgets) == 0 || !refusesEviction(budgets[0].PodDisruptionBudget, pod) {
		return "", "", nil
	}
	why, remedies := budgets[0].whyNone(pod)
	if manager := budgets[0].manager(pod); manager != nil {
		why += ". " + manager.grounds
	}
	return BudgetAllowsNone, budgets[0].String() + " allows no eviction: " + why, budgets[0].steps(pod, remedies...)
}

// whyNone advises another replica only where that would be healthy, and would count.
func (b disruptionBudget) whyNone(pod *corev1.Pod) (string, []catalogue.Template) {
	status := b.Status
	needsScale := b.Spec.MaxUnavailable != nil || values.OrZero(b.Spec.MinAvailable).StrVal != ""
	status.ExpectedPods = max(status.ExpectedPods, status.CurrentHealthy)
	failure := values.OrZero(meta.FindStatusCondition(status.Conditions, policyv1.DisruptionAllowedCondition))
	counts := fmt.Sprintf("it needs %d healthy, and has %d of %s", status.DesiredHealthy, status.CurrentHealthy,
		words.Count(int(status.ExpectedPods), "pod"))
	switch {
	case failure.Reason == policyv1.SyncFailedReason:
		return "its controller cannot count its pods: " + words.Quote(failure.Message), []catalogue.Template{catalogue.ShowBudget}
	case status.ObservedGeneration < b.Generation:
		return "the disruption controller has not taken up its last change", []catalogue.Template{catalogue.CheckBudgetStatus}
	case needsScale && b.Status.ExpectedPods == 0:
		return "maxUnavailable and percentages count only the pods of a controller with a scale, and it has none",
			[]catalogue.Template{catalogue.AskBudgetOwner, catalogue.RelaxBudget}
	case !podReady(pod):
		return counts + ". It also protects the pods here that are not ready",
			[]catalogue.Template{catalogue.MendBudgetPods, catalogue.EvictUnhealthy}
	case status.DesiredHealthy < status.ExpectedPods:
		return counts, []catalogue.Template{catalogue.MendBudgetPods}
	case b.Spec.MaxUnavailable != nil, values.OrZero(b.Spec.MinAvailable).StrVal == "100%":
		return "it needs every one of its pods, however many there are", []catalogue.Template{catalogue.AskBudgetOwner, catalogue.RelaxBudget}
	case status.CurrentHealthy < status.ExpectedPods:
		return counts, []catalogue.Template{catalogue.MendBudgetPods, catalogue.RelaxBudget}
	}
	return counts, []catalogue.Template{catalogue.AddReplica, catalogue.RelaxBudget}
}

func (c drainCase) budgets() []Obstacle {
	var obstacles []Obstacle
	var spending []*corev1.Pod
	for _, pod := range c.leaving {
		if reason, summary, steps := c.budgetIndex.refusal(pod); reason != "" {
			obstacles = append(obstacles, c.obstacle(pod, reason, summary, steps...))
		} else if budgets := c.budgetIndex.governing(pod); len(budgets) == 1 && spends(budgets[0].PodDisruptionBudget, pod) {
			spending = append(spending, pod)
		}
	}
	budgetOf := func(pod *corev1.Pod) *policyv1.PodDisruptionBudget {
		return c.budgetIndex.governing(pod)[0].PodDisruptionBudget
	}
	for _, pods := range groupBy(spending, budgetOf) {
		obstacles = append(obstacles, c.runsOut(c.budgetIndex.governing(pods[0])[0], pods)...)
	}
	return obstacles
}

// runsOut is for a budget that allows fewer evictions than the node needs. The rest wait until replacements are ready.
func (c drainCase) runsOut(b disruptionBudget, pods []*corev1.Pod) []Obstacle {
	if len(pods) <= int(b.Status.DisruptionsAllowed) {
		return nil
	}
	summary := fmt.Sprintf("%s allows %s, and has %d pods here. The rest wait for replacements",
		b, words.Count(int(b.Status.DisruptionsAllowed), "eviction"), len(pods))
	var steps []api.Step
	switch {
	case !slices.ContainsFunc(pods, func(pod *corev1.Pod) bool { return metav1.GetControllerOfNoCopy(pod) != nil }):
		summary, steps = summary+", which no controller creates", b.steps(pods[0], catalogue.AskBudgetOwner, catalogue.RelaxBudget)
	case c.By == Kubectl && c.Outcome(allNodesQuery) == cluster.Seen && !slices.ContainsFunc(pods, c.fitsElsewhere):
		// The other drainers can add a node.
		summary, steps = summary+", which no other node can take", b.steps(pods[0], catalogue.PlaceReplacements, catalogue.RelaxBudget)
	}
	var obstacles []Obstacle
	for _, pod := range pods {
		obstacles = append(obstacles, c.obstacle(pod, BudgetRunsOut, summary, steps...).riskIf(steps == nil))
	}
	return obstacles
}

// fitsElsewhere goes by readiness, selectors and taints. It counts no resources, so only a false answer is certain.
func (c drainCase) fitsElsewhere(pod *corev1.Pod) bool {
	affinity := nodeaffinity.GetRequiredNodeAffinity(pod)
	repels := func(taint *corev1.Taint) bool { return taint.Effect != corev1.TaintEffectPreferNoSchedule }
	return slices.ContainsFunc(c.allNodes, func(node *corev1.Node) bool {
		matches, _ := affinity.Match(node)
		_, repelled := schedulingv1.FindMatchingUntoleratedTaint(klog.Logger{}, node.Spec.Taints, pod.Spec.Tolerations, repels, true)
		open := !node.Spec.Unschedulable && cluster.NodeReady(node).Status == corev1.ConditionTrue
		return node.Name != c.node.name && open && matches && !repelled
	})
}
