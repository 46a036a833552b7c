package explain

import (
	"cmp"
	"fmt"
	"slices"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/values"
)

// Answer is the answer to a scope.
type Answer struct {
	Scope cluster.Scope
	Clock cluster.Clock
	// Pods and Namespaces hold the deletions that are not stuck only where the scope asks for them. Moving counts those
	// that it left out.
	Pods, Namespaces []Result
	Moving           int
	PodsSeen         int
	// Objects takes their place for a scope of any kind, and KindsSeen counts the kinds that `all` listed.
	Objects   []Result
	KindsSeen int
	// Dump is set for an answer from a dump, and Gone for the last answer of a watch, whose object no longer exists.
	Dump, Gone bool
	// NamespacesListed is set when every namespace of the cluster was judged.
	NamespacesListed bool
	// Drain is set when the scope names a node. It is no deletion, and so no finding.
	Drain *Result
	// BlindSpots is set when nothing is stuck, and Looks when agents were asked for a fresh look.
	BlindSpots BlindSpots
	Looks      []Look
	// NotDeleting is set when the pod or namespace asked for by name exists, and nobody has deleted it.
	NotDeleting bool
	Unseen      []api.Unseen
	// Partial is set when some of what was asked about is among the Unseen, so that the answer cannot clear the whole scope.
	Partial bool
}

// Explain works out what is stuck and why. It fails rather than say that nothing is stuck in what it could not see.
func Explain(snapshot *cluster.Snapshot) (*Answer, error) {
	q, scope := newInquiry(snapshot), snapshot.Scope
	if scope.AnyKind() {
		return q.answerAnyKind()
	}
	answer := &Answer{
		Scope: scope, Clock: q.Clock, Pods: q.pods(), PodsSeen: q.PodsSeen(), NotDeleting: q.notDeleting(), Unseen: cleanUnseen(q.gaps()),
		NamespacesListed: scope.Namespace == "" && q.Outcome(scope.Namespaces()) == cluster.Seen,
	}
	for _, namespace := range q.terminatingNamespaces() {
		answer.Namespaces = append(answer.Namespaces, q.resultOf(namespace))
	}
	for _, node := range q.drainedNode() {
		answer.Drain = new(q.explain(node))
	}
	answer.Unseen, answer.Partial = append(answer.Unseen, cleanUnseen(q.Unread)...), len(q.Unread) > 0
	answer.narrow()
	if err := cmp.Or(snapshot.Gap, q.notFound()); err != nil && !answer.Blocked() {
		return nil, q.despiteUnread(err)
	}
	if answer.Looks = q.looks(); !answer.Blocked() {
		answer.BlindSpots = q.blindSpots()
	}
	return answer, nil
}

// despiteUnread names a file that was passed over, since what is missing may be in it.
func (q *Inquiry) despiteUnread(err error) error {
	if len(q.Unread) == 0 {
		return err
	}
	return fmt.Errorf("%s: %s; without it: %w", q.Unread[0].Source, q.Unread[0].Why, err)
}

// narrow drops the results that were worked out but not asked for.
func (a *Answer) narrow() {
	// A user who may not read the namespace still gets its pods.
	if a.Scope.View == cluster.NamespaceView && !a.Lacks(cluster.Namespaces) {
		terminating := map[string]bool{}
		for _, namespace := range a.Namespaces {
			terminating[namespace.Name] = true
		}
		a.Pods = values.Filter(a.Pods, func(pod Result) bool { return terminating[pod.Namespace] })
	}
	if !a.Scope.ShowsMoving() {
		all := len(a.Pods) + len(a.Namespaces)
		a.Pods, a.Namespaces = stuckAmong(a.Pods), stuckAmong(a.Namespaces)
		a.Moving = all - len(a.Pods) - len(a.Namespaces)
	}
}

// Results returns the flat list: namespaces, then pods. One object is followed by all that it waits for.
func (a *Answer) Results() []Result {
	switch {
	case a.Scope.View == cluster.ObjectView:
		return withBeneath(a.Objects)
	case a.Scope.AnyKind():
		return a.Objects
	}
	return slices.Concat(a.Namespaces, a.Pods)
}

// Lacks reports whether a kind could not be read.
func (a *Answer) Lacks(kind cluster.Kind) bool {
	return slices.ContainsFunc(a.Unseen, func(u api.Unseen) bool { return u.Source == kind.Source() })
}

// Blocked reports whether anything is stuck.
func (a *Answer) Blocked() bool {
	return slices.ContainsFunc([][]Result{a.Namespaces, a.Pods, a.Objects}, func(results []Result) bool {
		return slices.ContainsFunc(results, Result.Blocked)
	})
}

func (q *Inquiry) notDeleting() bool {
	switch q.Scope.View {
	case cluster.PodView:
		return len(q.podsInScope()) > 0 && len(q.terminatingPods()) == 0
	case cluster.NamespaceView:
		namespace, exists := q.Object(cluster.Namespaces, "", q.Scope.Namespace)
		return exists && q.Scope.Namespace != "" && !namespace.Deleting()
	}
	return false
}

// notFound keeps a mistyped name from reading as good news.
func (q *Inquiry) notFound() error {
	switch scope := q.Scope; {
	case q.PodsSeen() > 0:
		return nil
	case scope.View == cluster.PodView && scope.Namespace == "":
		return fmt.Errorf("pod %q %w", scope.Pod, cluster.ErrNotFound)
	case scope.View == cluster.PodView:
		return fmt.Errorf("pod %q %w in namespace %q", scope.Pod, cluster.ErrNotFound, scope.Namespace)
	case scope.Node != "" && q.node(scope.Node).gone:
		return fmt.Errorf("node %q not found, and no pod is bound to it", scope.Node)
	}
	return nil
}
