package triage

import (
	"regexp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/lifecycle"
)

// A namespace's conditions are hearsay: they lag, and can report success while
// pods remain. They name a culprit, and decide only what could not be looked at.
var (
	heardGroup      = regexp.MustCompile(`(?:: |, )([a-z0-9][a-z0-9.-]*)/([a-z][a-z0-9]*): `)
	heardConversion = regexp.MustCompile(`conversion webhook for ([a-z0-9.-]+)/[a-z0-9]+, Kind=(\w+)`)
	heardWebhook    = regexp.MustCompile(`(?:admission webhook|failed calling webhook) "([^"]+)"`)
	heardPolicy     = regexp.MustCompile(`ValidatingAdmissionPolicy '([^']+)'`)
	heardPods       = regexp.MustCompile(`[:,] pods\. has \d+ resource instances`)
	heardFinalizer  = regexp.MustCompile(`[:,] (\S+) in \d+ resource instances`)
)

// complaint returns the message of a condition that is True.
func (c namespaceCase) complaint(conditionType corev1.NamespaceConditionType) string {
	for _, condition := range c.namespace.Status.Conditions {
		if condition.Type == conditionType && condition.Status == corev1.ConditionTrue {
			return condition.Message
		}
	}
	return ""
}

// heard returns the distinct names that a pattern finds in a condition.
func (c namespaceCase) heard(conditionType corev1.NamespaceConditionType, pattern *regexp.Regexp) []string {
	var names []string
	for _, match := range pattern.FindAllStringSubmatch(c.complaint(conditionType), -1) {
		names = append(names, match[1])
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (c namespaceCase) hearsayLink(conditionType corev1.NamespaceConditionType) Link {
	return link("The namespace controller reports " + quote(c.complaint(conditionType)))
}

func (c namespaceCase) heardGroups() []schema.GroupVersion {
	var groups []schema.GroupVersion
	for _, match := range heardGroup.FindAllStringSubmatch(c.complaint(corev1.NamespaceDeletionDiscoveryFailure), -1) {
		groups = append(groups, schema.GroupVersion{Group: match[1], Version: match[2]})
	}
	return groups
}

func (c namespaceCase) heardConversions() []schema.GroupKind {
	var kinds []schema.GroupKind
	for _, match := range heardConversion.FindAllStringSubmatch(c.complaint(corev1.NamespaceDeletionContentFailure), -1) {
		if kind := (schema.GroupKind{Group: match[1], Kind: match[2]}); !slices.Contains(kinds, kind) {
			kinds = append(kinds, kind)
		}
	}
	return kinds
}

func (c namespaceCase) podsByHearsay() []Cause {
	podsListed := len(c.pods) > 0 || c.content.Complete || c.Discovery != nil && len(c.unseen(SourcePods)) == 0
	if podsListed || !heardPods.MatchString(c.complaint(corev1.NamespaceContentRemaining)) {
		return nil
	}
	return []Cause{{
		Reason: api.NamespaceWaitingForPods, Summary: "Waiting for pods that could not be read",
		Chain: []Link{c.hearsayLink(corev1.NamespaceContentRemaining)}, Steps: []api.Step{c.askLive()},
	}}
}

// finalizersByHearsay names the finalizers that no object in sight accounts for.
func (c namespaceCase) finalizersByHearsay() []Cause {
	if c.content.Complete {
		return nil
	}
	var causes []Cause
	for _, name := range c.heard(corev1.NamespaceFinalizersRemaining, heardFinalizer) {
		inSight := slices.ContainsFunc(c.content.Objects, func(o Object) bool {
			return slices.ContainsFunc(o.Finalizers, func(f evidence.Finalizer) bool { return f.Name == name })
		})
		if inSight || name == claimProtection && len(c.pods) > 0 {
			continue
		}
		cause := Cause{
			Reason: api.APIServerFinalizerPending, Culprit: api.Culprit{Kind: api.CulpritFinalizer, Name: name},
			Summary: "Finalizer " + name + " holds objects that could not be read",
			Chain:   []Link{link("Likely owner: " + lifecycle.FinalizerOwner(evidence.Finalizer{Name: name})), c.hearsayLink(corev1.NamespaceFinalizersRemaining)},
			Steps:   []api.Step{c.askLive()},
		}
		if c.complaint(corev1.NamespaceContentRemaining) != "" {
			cause.Chain = append(cause.Chain, c.hearsayLink(corev1.NamespaceContentRemaining))
		}
		causes = append(causes, cause)
	}
	return causes
}

func (c namespaceCase) askLive() api.Step {
	return withKubectl("Ask the live cluster, as someone who may list everything in the namespace", "kubectl pastgrace namespace %s", c.namespace.Name)
}
