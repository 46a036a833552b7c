package explain

import (
	"regexp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/catalogue"
	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/cluster/words"
)

// A namespace's conditions lag, and can report success while pods remain. So they name a culprit, but decide only what
// could not be looked at. These match the messages of namespaceConditionUpdater, and the errors that it passes on.
var (
	failingGroup       = regexp.MustCompile(`(?:: |, )([a-z0-9][a-z0-9.-]*)/([a-z][a-z0-9]*): `)
	failingConversion  = regexp.MustCompile(`conversion webhook for ([a-z0-9.-]+)/[a-z0-9]+, Kind=(\w+)`)
	remainingPods      = regexp.MustCompile(`[:,] pods\. has \d+ resource instances`)
	remainingFinalizer = regexp.MustCompile(`[:,] (\S+) in \d+ resource instances`)
)

// condition returns the message of a condition that is True.
func (c namespaceCase) condition(conditionType corev1.NamespaceConditionType) string {
	for _, condition := range c.namespace.Status.Conditions {
		if condition.Type == conditionType && condition.Status == corev1.ConditionTrue {
			return condition.Message
		}
	}
	return ""
}

func (c namespaceCase) conditionEdge(conditionType corev1.NamespaceConditionType, to api.End) api.Edge {
	return reported(c.object.End(), to, "The namespace controller reports "+words.Quote(c.condition(conditionType)))
}

func (c namespaceCase) reportedGroups() []schema.GroupVersion {
	var groups []schema.GroupVersion
	for _, match := range failingGroup.FindAllStringSubmatch(c.condition(corev1.NamespaceDeletionDiscoveryFailure), -1) {
		groups = append(groups, schema.GroupVersion{Group: match[1], Version: match[2]})
	}
	return groups
}

func (c namespaceCase) reportedConversions() []schema.GroupKind {
	var kinds []schema.GroupKind
	for _, match := range failingConversion.FindAllStringSubmatch(c.condition(corev1.NamespaceDeletionContentFailure), -1) {
		if kind := (schema.GroupKind{Group: match[1], Kind: match[2]}); !slices.Contains(kinds, kind) {
			kinds = append(kinds, kind)
		}
	}
	return kinds
}

// reportedPods names the pods that remain, if none is in sight and they could not be listed.
func (c namespaceCase) reportedPods() []Cause {
	listedLive := c.discoveryAsked() && c.podsListed()
	if len(c.pods) > 0 || listedLive || !remainingPods.MatchString(c.condition(corev1.NamespaceContentRemaining)) {
		return nil
	}
	return []Cause{{
		Reason: api.NamespaceWaitingForPods, Summary: "Waiting for pods that could not be read",
		Edges: []api.Edge{c.conditionEdge(corev1.NamespaceContentRemaining, api.Culprit{Kind: api.CulpritPod}.End())},
		Steps: []api.Step{c.step(catalogue.AskLiveCluster, nil)},
	}}
}

func (c namespaceCase) podsListed() bool {
	swept := cluster.Query{Kind: cluster.Pods.Metadata(), Namespace: c.Scope.Namespace, Keep: cluster.BeingDeleted}
	return c.Outcome(c.podsQuery(c.namespace.Name)) == cluster.Seen || c.Outcome(swept) == cluster.Seen
}

// reportedFinalizers names the finalizers that no object in sight accounts for.
func (c namespaceCase) reportedFinalizers() []Cause {
	if c.content.answered {
		return nil
	}
	var names []string
	for _, match := range remainingFinalizer.FindAllStringSubmatch(c.condition(corev1.NamespaceFinalizersRemaining), -1) {
		names = append(names, match[1])
	}
	slices.Sort(names)
	var causes []Cause
	for _, name := range slices.Compact(names) {
		inSight := slices.ContainsFunc(c.content.objects, func(o cluster.Object) bool { return hasFinalizer(o, name) })
		if inSight || (name == claimProtection && len(c.pods) > 0) {
			continue
		}
		culprit := api.Culprit{Kind: api.CulpritFinalizer, Name: name}
		cause := Cause{
			Reason: api.APIServerFinalizerPending, Culprit: culprit, Summary: "Finalizer " + name + " holds objects that could not be read",
			Edges: []api.Edge{
				reported(c.object.End(), culprit.End(), likelyOwner(evidence.Finalizer{Name: name})),
				c.conditionEdge(corev1.NamespaceFinalizersRemaining, culprit.End()),
			},
			Steps: []api.Step{c.step(catalogue.AskLiveCluster, nil)},
		}
		if c.condition(corev1.NamespaceContentRemaining) != "" {
			cause.Edges = append(cause.Edges, c.conditionEdge(corev1.NamespaceContentRemaining, culprit.End()))
		}
		causes = append(causes, cause)
	}
	return causes
}
