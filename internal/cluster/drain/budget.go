package drain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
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
	"github.com/pastgrace/pastgrace/internal/cluster/cause"
	"github.com/pastgrace/pastgrace/internal/lifecycle"
	"github.com/pastgrace/pastgrace/internal/text"
	"github.com/pastgrace/pastgrace/internal/values"
)

// budget is a PodDisruptionBudget with its selector parsed.
type budget struct {
	*policyv1.PodDisruptionBudget
	object   cluster.Object
	selector labels.Selector
}

func (b *budget) String() string { return "PodDisruptionBudget " + b.Namespace + "/" + b.Name }

func (d *Drain) budgetsSelecting(pod Pod) []*budget {
	type key struct{ namespace string }
	inNamespace := cluster.Memo(d.r, key{pod.Namespace}, func() (budgets []*budget) {
		objects, _ := d.r.List(cluster.Query{Kind: cluster.Budgets, Namespace: pod.Namespace})
		for _, object := range objects {
			pdb := cluster.As[policyv1.PodDisruptionBudget](object)
			if selector, err := metav1.LabelSelectorAsSelector(values.OrZero(pdb).Spec.Selector); err == nil && pdb != nil {
				budgets = append(budgets, &budget{pdb, object, selector})
			}
		}
		return budgets
	})
	return values.Filter(inNamespace, func(b *budget) bool { return b.selector.Matches(labels.Set(pod.Labels)) })
}

// Budgets lists the PodDisruptionBudgets in the drain's way. It mirrors EvictionREST.Create in
// https://github.com/kubernetes/kubernetes/blob/v1.34.3/pkg/registry/core/pod/storage/eviction.go
func (d *Drain) Budgets() []Obstacle {
	var obstacles []Obstacle
	var spending []Pod
	for _, pod := range values.Filter(d.needKubelet(), func(pod Pod) bool { return pod.Status.Phase != corev1.PodPending }) {
		switch budgets := d.budgetsSelecting(pod); {
		case len(budgets) == 0:
		case len(budgets) > 1:
			obstacles = append(obstacles, overlap(pod, budgets))
		case !budgets[0].isSpentBy(pod) && (d.By != Autoscaler || d.UnderWay):
			// The autoscaler chooses no node with a pod whose budget allows no disruption, whether or not the pod is ready.
		case budgets[0].Status.DisruptionsAllowed <= 0 || budgets[0].Status.ObservedGeneration < budgets[0].Generation:
			obstacles = append(obstacles, d.allowsNone(budgets[0], pod))
		default:
			spending = append(spending, pod)
		}
	}
	for _, pods := range values.GroupBy(spending, func(pod Pod) *budget { return d.budgetsSelecting(pod)[0] }) {
		obstacles = append(obstacles, d.runsOut(d.budgetsSelecting(pods[0])[0], pods)...)
	}
	return obstacles
}

func (d *Drain) allowsNone(b *budget, pod Pod) Obstacle {
	why, fixes := b.whyNone(pod)
	if manager := b.manager(pod); manager != nil {
		why += ". " + manager.grounds
	}
	o := b.obstacle(pod, BudgetAllowsNone, b.String()+" allows no eviction: "+why, fixes...)
	if profile := d.r.Profiles().Budget(pod.Labels); profile != nil {
		return d.inProjectsTerms(o, b, pod, profile)
	}
	if o.NextSteps[0].ID == catalogue.AddReplica.ID {
		o.NextSteps[0] = d.addReplica(b, pod, o.NextSteps[0])
	}
	return o
}

// addReplica names the HorizontalPodAutoscaler of the pod's workload, which would undo a scale.
func (d *Drain) addReplica(b *budget, pod Pod, general api.Step) api.Step {
	workload := lifecycle.WorkloadOf(&pod.ObjectMeta)
	autoscalers, _ := d.r.Optional().List(cluster.Query{Kind: cluster.Autoscalers, Namespace: pod.Namespace})
	for _, object := range autoscalers {
		spec, needed := cluster.As[autoscalingv2.HorizontalPodAutoscaler](object).Spec, b.Status.DesiredHealthy+1
		if spec.ScaleTargetRef.Kind == string(workload.Kind) && spec.ScaleTargetRef.Name == workload.Name && needed <= spec.MaxReplicas {
			return cause.Step(object, catalogue.RaiseMinReplicas, api.StepParams{catalogue.Patch: fmt.Sprintf(`{"spec":{"minReplicas":%d}}`, needed)})
		}
	}
	return general
}

// isSpentBy reports whether evicting a pod takes one of the budget's allowed disruptions.
func (b *budget) isSpentBy(pod Pod) bool {
	met := b.Status.DesiredHealthy > 0 && b.Status.CurrentHealthy >= b.Status.DesiredHealthy
	return cluster.IsReady(pod.Pod) || (!met && values.OrZero(b.Spec.UnhealthyPodEvictionPolicy) != policyv1.AlwaysAllow)
}

func overlap(pod Pod, budgets []*budget) Obstacle {
	// The steps are about a budget that may be edited, if there is one.
	editable := *cmp.Or(values.Find(budgets, func(b *budget) bool { return b.manager(pod) == nil }), &budgets[0])
	names := strings.Join(values.Map(budgets, (*budget).GetName), " and ")
	o := editable.obstacle(pod, BudgetsOverlap, fmt.Sprintf(
		"PodDisruptionBudgets %s in namespace %s select the same pod, and the eviction API refuses such a pod whatever they allow",
		names, pod.Namespace), catalogue.CompareBudgets, catalogue.SeparateBudgets)
	o.Budgets = values.Map(budgets, func(b *budget) cluster.Object { return b.object })
	return o.as(names)
}

// obstacle never offers to edit a budget that a controller manages, nor to scale what that controller runs.
func (b *budget) obstacle(pod Pod, reason Reason, summary string, fixes ...catalogue.Template) Obstacle {
	params := api.StepParams{catalogue.Namespace: b.Namespace, catalogue.Budget: b.Name, catalogue.BudgetSelector: b.selector.String()}
	edits := func(t catalogue.Template) bool {
		return t.ID == catalogue.SeparateBudgets.ID || t.ID == catalogue.RelaxBudget.ID || t.ID == catalogue.EvictUnhealthy.ID
	}
	if manager := b.manager(pod); manager != nil && slices.ContainsFunc(fixes, edits) {
		params[catalogue.Subject], params[catalogue.Object] = manager.name, manager.object
		fixes = append(values.Filter(fixes, func(t catalogue.Template) bool {
			return !edits(t) && t.ID != catalogue.AskBudgetOwner.ID && (t.ID != catalogue.AddReplica.ID || !manager.runsPods)
		}), catalogue.AskBudgetManager)
	}
	o := pod.obstacle(reason, summary, values.Map(fixes, func(t catalogue.Template) api.Step { return t.Step(params) })...)
	o.Budgets, o.Culprit = []cluster.Object{b.object}, cause.CulpritOf(b.object)
	return o
}

// whyNone advises another replica only where that would be healthy, and would count.
func (b *budget) whyNone(pod Pod) (string, []catalogue.Template) {
	status := b.Status
	needsScale := b.Spec.MaxUnavailable != nil || values.OrZero(b.Spec.MinAvailable).StrVal != ""
	status.ExpectedPods = max(status.ExpectedPods, status.CurrentHealthy)
	failure := values.OrZero(meta.FindStatusCondition(status.Conditions, policyv1.DisruptionAllowedCondition))
	counts := fmt.Sprintf("it needs %d healthy, and has %d of %s", status.DesiredHealthy, status.CurrentHealthy, text.Count(int(status.ExpectedPods), "pod"))
	switch {
	case failure.Reason == policyv1.SyncFailedReason:
		return "its controller cannot count its pods: " + text.Quote(failure.Message), []catalogue.Template{catalogue.ShowBudget}
	case status.ObservedGeneration < b.Generation:
		return "the disruption controller has not processed its last change", []catalogue.Template{catalogue.CheckBudgetStatus}
	case needsScale && b.Status.ExpectedPods == 0:
		return "maxUnavailable and percentages count only the pods of a controller with a scale subresource, and it has none",
			[]catalogue.Template{catalogue.AskBudgetOwner, catalogue.RelaxBudget}
	case !cluster.IsReady(pod.Pod):
		return counts + ". It also protects the pods here that are not ready", []catalogue.Template{catalogue.FixBudgetPods, catalogue.EvictUnhealthy}
	case status.DesiredHealthy < status.ExpectedPods:
		return counts, []catalogue.Template{catalogue.FixBudgetPods}
	case b.Spec.MaxUnavailable != nil, values.OrZero(b.Spec.MinAvailable).StrVal == "100%":
		return "it needs every one of its pods, however many there are", []catalogue.Template{catalogue.AskBudgetOwner, catalogue.RelaxBudget}
	case status.CurrentHealthy < status.ExpectedPods:
		return counts, []catalogue.Template{catalogue.FixBudgetPods, catalogue.RelaxBudget}
	}
	return counts, []catalogue.Template{catalogue.AddReplica, catalogue.RelaxBudget}
}

// runsOut is for a budget that allows fewer evictions than the node needs. The rest wait until replacements are ready.
func (d *Drain) runsOut(b *budget, pods []Pod) []Obstacle {
	if len(pods) <= int(b.Status.DisruptionsAllowed) {
		return nil
	}
	summary := fmt.Sprintf("%s allows %s, and has %d pods here. The rest wait for replacements",
		b, text.Count(int(b.Status.DisruptionsAllowed), "eviction"), len(pods))
	var fixes []catalogue.Template
	switch {
	case !slices.ContainsFunc(pods, func(pod Pod) bool { return pod.Object.Controller() != nil }):
		summary, fixes = summary+", which no controller creates", []catalogue.Template{catalogue.AskBudgetOwner, catalogue.RelaxBudget}
	case d.By == Kubectl && !slices.ContainsFunc(pods, d.mayFitElsewhere):
		// The other drainers can add a node.
		summary, fixes = summary+", which no other node can take", []catalogue.Template{catalogue.PlaceReplacements, catalogue.RelaxBudget}
	}
	return values.Map(pods, func(pod Pod) Obstacle { return b.obstacle(pod, BudgetRunsOut, summary, fixes...).riskIf(fixes == nil) })
}

// mayFitElsewhere goes by readiness, selectors and taints. It counts no resources, so only a false answer is certain.
func (d *Drain) mayFitElsewhere(pod Pod) bool {
	nodes, coverage := cluster.List[corev1.Node](d.r, cluster.Query{Kind: cluster.Nodes})
	affinity := nodeaffinity.GetRequiredNodeAffinity(pod.Pod)
	repels := func(taint *corev1.Taint) bool { return taint.Effect != corev1.TaintEffectPreferNoSchedule }
	return !coverage.Complete() || slices.ContainsFunc(nodes, func(node *corev1.Node) bool {
		matches, _ := affinity.Match(node)
		_, repelled := schedulingv1.FindMatchingUntoleratedTaint(klog.Logger{}, node.Spec.Taints, pod.Spec.Tolerations, repels, true)
		schedulable := !node.Spec.Unschedulable && cluster.NodeReady(node).Status == corev1.ConditionTrue
		return node.Name != d.Node.Name && schedulable && matches && !repelled
	})
}
