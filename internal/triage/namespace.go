package triage

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/catalogue"
)

// NamespaceFinding is a finding with the tree of what holds the namespace.
type NamespaceFinding struct {
	api.Finding
	// Causes is never empty. The first gives the finding its reason.
	Causes []Cause
	// Stranded says what clearing spec.finalizers would leave behind.
	Stranded string
}

// Cause is one thing that a namespace waits for.
type Cause struct {
	Reason  api.Reason
	Culprit api.Culprit
	Summary string
	// Pods and Chain lead from the summary down to the root.
	Pods  []PodFinding
	Chain []Link
	Steps []api.Step
}

// Link is a fact, and the facts behind it.
type Link struct {
	Fact   string
	Behind []Link
}

func link(fact string, behind ...Link) Link { return Link{fact, behind} }

// namespaceCase is one terminating namespace and what is known of its content.
type namespaceCase struct {
	judge
	namespace *corev1.Namespace
	content   Content
	pods      []PodFinding
}

// namespaceRules all run, since each cause alone would hold the namespace. They
// are in the order in which the namespace controller meets them.
var namespaceRules = []func(namespaceCase) []Cause{
	namespaceCase.refusedDeletes,
	namespaceCase.stuckPods,
	namespaceCase.failedDiscovery,
	namespaceCase.failedLists,
	namespaceCase.heldObjects,
	namespaceCase.ownFinalizers,
}

func (j judge) namespaces(pods []PodFinding) []NamespaceFinding {
	if !j.scope.CoversNamespaces() {
		return nil
	}
	var findings []NamespaceFinding
	for _, namespace := range j.Namespaces {
		if namespace.DeletionTimestamp == nil {
			continue
		}
		c := namespaceCase{judge: j, namespace: namespace}
		// Containers that outlived their pod hold no namespace.
		c.pods = filter(pods, func(pod PodFinding) bool { return pod.Namespace == namespace.Name && !pod.Deadline.IsZero() })
		if content := j.Contents[namespace.Name]; content != nil {
			c.content = *content
		}
		findings = append(findings, c.find())
	}
	slices.SortFunc(findings, func(a, b NamespaceFinding) int { return cmp.Compare(a.Name, b.Name) })
	return findings
}

func (c namespaceCase) find() NamespaceFinding {
	causes := c.causes()
	first := causes[0]
	f := NamespaceFinding{Causes: causes, Finding: api.Finding{
		Kind: api.KindNamespace, Name: c.namespace.Name, UID: c.namespace.UID, Phase: string(c.namespace.Status.Phase),
		Blocker: first.blocker(), Reason: first.Reason, Summary: first.Summary, Culprit: first.Culprit, Origin: api.OriginAPI,
	}}
	for _, cause := range causes {
		f.Evidence = append(f.Evidence, flatten([]Link{link(cause.Summary, cause.Chain...)})...)
		f.NextSteps = append(f.NextSteps, cause.Steps...)
	}
	f.Evidence = f.Evidence[1:] // the first is the summary
	if f.Blocked() {
		f.Since, f.Stranded = c.namespace.DeletionTimestamp.UTC(), c.stranded(causes)
		f.Unseen = slices.Concat(c.content.Unseen,
			c.unseen(SourceContent, SourceDiscovery, SourceAPIServices, SourceDefinitions, SourceWebhooks, SourceEndpoints))
	}
	if f.Stranded != "" {
		f.Evidence = append(f.Evidence, f.Stranded)
	}
	clean(&f.Finding)
	return f
}

func (c namespaceCase) causes() []Cause {
	if !c.overdue(c.namespace.DeletionTimestamp.Time) {
		return []Cause{{Reason: api.Progressing, Pods: c.pods, Summary: fmt.Sprintf("The namespace was deleted less than %s ago", c.scope.StuckAfter)}}
	}
	var causes []Cause
	for _, rule := range namespaceRules {
		causes = append(causes, rule(c)...)
	}
	if causes = append(causes, c.stillMoving()...); len(causes) == 0 {
		return []Cause{c.undetermined()}
	}
	return causes
}

func (c namespaceCase) overdue(deadline time.Time) bool {
	return c.scope.Overdue(deadline, c.Clock.Now)
}

// blocker is the reason's, or for stuck pods that of the largest problem that has one.
func (c Cause) blocker() api.Blocker {
	if c.Reason == api.NamespaceWaitingForPods {
		for _, problem := range Problems(c.Pods) {
			if blocker := problem[0].Blocker; blocker != api.BlockerUnknown {
				return blocker
			}
		}
	}
	return catalogue.Lookup(c.Reason).Blocker
}

func flatten(links []Link) []string {
	var facts []string
	for _, l := range links {
		facts = append(append(facts, l.Fact), flatten(l.Behind)...)
	}
	return facts
}

func (c namespaceCase) stuckPods() []Cause {
	problems := Problems(c.pods)
	if len(problems) == 0 {
		return c.podsByHearsay()
	}
	var reasons []string
	for _, problem := range problems {
		if reason := string(problem[0].Reason); !slices.Contains(reasons, reason) {
			reasons = append(reasons, reason)
		}
	}
	first := problems[0][0]
	cause := Cause{
		Reason: api.NamespaceWaitingForPods, Pods: c.pods, Steps: slices.Clone(first.NextSteps),
		Culprit: cmp.Or(first.Culprit, api.Culprit{Kind: api.CulpritPod, Name: first.Name}),
		Summary: fmt.Sprintf("Waiting for %s (%s)", Count(len(c.pods), "pod"), Some(reasons)),
	}
	if len(problems) > 1 {
		cause.Steps = append(cause.Steps, withKubectl("See the steps for the other pods", "kubectl pastgrace -n %s", c.namespace.Name))
	}
	// A webhook can keep a pod's finalizer on, as it can any other object's.
	held := filter(c.content.Objects, func(o Object) bool { return o.isPod() && o.deleting() && len(o.Finalizers) > 0 })
	for _, webhook := range c.webhooksOn(update, held) {
		cause.Chain = append(cause.Chain, c.updateLink(webhook))
	}
	return []Cause{cause}
}

// stillMoving reports the content that is going at its own pace.
func (c namespaceCase) stillMoving() []Cause {
	if c.podsMoving() {
		last := slices.MaxFunc(c.pods, func(a, b PodFinding) int { return a.Deadline.Compare(b.Deadline) })
		return []Cause{{Reason: last.Reason, Pods: c.pods, Summary: fmt.Sprintf("Waiting for %s, not stuck; the last deadline is %s (%s)",
			Count(len(c.pods), "pod"), Timestamp(last.Deadline), c.Clock.Relative(last.Deadline))}}
	}
	recent := filter(c.content.Objects, func(o Object) bool { return !o.isPod() && o.deleting() && !c.overdue(o.Deadline) })
	if len(recent) > 0 {
		return []Cause{{Reason: api.Progressing, Summary: fmt.Sprintf("Deleted less than %s ago: %s", c.scope.StuckAfter, Some(references(recent)))}}
	}
	return nil
}

func (c namespaceCase) podsMoving() bool {
	return len(c.pods) > 0 && !slices.ContainsFunc(c.pods, PodFinding.Blocked)
}

func (c namespaceCase) undetermined() Cause {
	cause := Cause{Reason: api.Undetermined}
	switch {
	case len(c.content.Objects) > 0:
		cause.Summary = "The namespace controller has not removed " + inventory(c.content.Objects) + ", and nothing shows why"
	case c.content.Complete:
		cause.Summary = "The namespace is empty, and the namespace controller has not finished it. After pods with a long grace period, its next try can be minutes away"
	default:
		cause.Summary = "Nothing that could be read holds the namespace, but not all of its content could be read"
	}
	for _, condition := range c.namespace.Status.Conditions {
		if condition.Status == corev1.ConditionTrue {
			cause.Chain = append(cause.Chain, c.hearsayLink(condition.Type))
		}
	}
	for _, webhook := range c.webhooksOn(deletion, c.undeleted()) {
		cause.Chain = append(cause.Chain, c.webhookLink(webhook, "matches these deletes, and could refuse them"))
	}
	if !c.content.Complete {
		cause.Steps = append(cause.Steps, c.askLive())
	}
	cause.Steps = append(cause.Steps, withKubectl("Check that kube-controller-manager has a leader, and search its log for the namespace's name",
		"kubectl -n kube-system get lease kube-controller-manager -o yaml"))
	return cause
}
