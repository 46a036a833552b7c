package explain

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/text"
	"github.com/pastgrace/pastgrace/internal/values"
)

// Release asks for the facts on which one object, that of an ObjectView, may be forced out.
type Release struct {
	// Finalizer is the one that is to be removed, if any.
	Finalizer string
}

// Holding is what holds an object, and what is proven about it.
type Holding struct {
	// Result is the object's finding. Its Object is the copy that was judged.
	Result
	// OnNode is nil for anything but a pod that has a node.
	OnNode *NodeProof
	// Finalizer is nil unless one was asked about.
	Finalizer *FinalizerProof
}

// NodeProof says how far a pod's finding can be acted on.
type NodeProof struct {
	// Silence words why the kubelet is or may be out of reach.
	Silence string
	// NotFresh says why the finding does not come from a look that the node's own agent has just made.
	NotFresh string
}

// FinalizerProof is what is known of one finalizer.
type FinalizerProof struct {
	Name string
	// InSpec marks one in a namespace's spec, which only the finalize subresource can change.
	InSpec bool
	// Protection marks one of Kubernetes' own. Protected then words what it still protects, or why that could not be seen.
	Protection bool
	Protected  string
	// OwnerGone is set when no controller looks like its owner. Owner words what was seen.
	OwnerGone bool
	Owner     string
	// PodsMayRun is set for the content of a namespace that is being deleted, unless that was seen to have no pod.
	PodsMayRun bool
}

// Needs is a cluster.Needs.
func (r Release) Needs(snapshot *cluster.Snapshot) []cluster.Query {
	queries, q := Needs(snapshot), newInquiry(snapshot)
	if object, err := q.releaseSubject(); err == nil && r.Finalizer != "" {
		q.objectCase(object).finalizerProof(r.Finalizer)
	}
	return slices.Concat(queries, q.wanted, q.lookNeeds())
}

// Concerned names the node of a pod.
func (Release) Concerned(snapshot *cluster.Snapshot) []string {
	object, _ := newInquiry(snapshot).releaseSubject()
	if node := values.OrZero(cluster.As[corev1.Pod](object)).Spec.NodeName; node != "" {
		return []string{node}
	}
	return nil
}

// Holding fails for an object that does not exist, is not being deleted, or lacks the finalizer.
func (r Release) Holding(snapshot *cluster.Snapshot) (*Holding, error) {
	q := newInquiry(snapshot)
	object, err := q.releaseSubject()
	if err != nil {
		return nil, err
	}
	if err := q.Coverage(wholeQuery(object)).Err; err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", object.Located(), err)
	}
	holding := &Holding{Result: q.resultOf(object)}
	if isPod(object) {
		if cluster.As[corev1.Pod](object) == nil {
			return nil, fmt.Errorf("cannot read %s whole", object.Located())
		}
		holding.OnNode = q.podCase(object).nodeProof()
	}
	if r.Finalizer == "" {
		return holding, nil
	}
	if holding.Finalizer = q.objectCase(object).finalizerProof(r.Finalizer); holding.Finalizer == nil {
		return nil, fmt.Errorf("%s has no finalizer %q; it has %q", object.Located(), r.Finalizer, FinalizerNames(object))
	}
	return holding, nil
}

func (q *Inquiry) releaseSubject() (cluster.Object, error) {
	switch subjects := q.subjects(); {
	case len(subjects) == 0:
		return cluster.Object{}, cmp.Or(q.Gap, q.subjectNotFound())
	case len(subjects) > 1:
		return cluster.Object{}, errors.New(subjects[0].Located() + " was created anew while it was being read")
	case !subjects[0].Deleting():
		return cluster.Object{}, errors.New(subjects[0].Located() + " is not being deleted")
	default:
		return subjects[0], nil
	}
}

// FinalizerNames lists an object's finalizers, with those in a namespace's spec.
func FinalizerNames(object cluster.Object) []string {
	var names []string
	for _, finalizer := range object.Finalizers {
		names = append(names, finalizer.Name)
	}
	for _, name := range values.OrZero(cluster.As[corev1.Namespace](object)).Spec.Finalizers {
		names = append(names, string(name))
	}
	return names
}

func (c podCase) nodeProof() *NodeProof {
	if c.node.name == "" {
		return nil
	}
	proof := &NodeProof{Silence: c.node.silence()}
	if proof.Silence == "" && c.node.mayBeSilent() {
		proof.Silence = "Node " + c.node.name + " may be silent"
	} else if proof.Silence == "" && c.node.object == nil {
		proof.Silence = "Node " + c.node.name + " could not be read, so it may be silent"
	}
	said, listed := c.reported(c.node.name, c.identity())
	switch believed, _ := c.believe(); {
	case !c.Looks.Answered(c.node.name):
		proof.NotFresh = "Node " + c.node.name + ": " + cmp.Or(c.whyUnanswered(c.node.name), "its agent was not asked")
	case !listed:
		proof.NotFresh = "The agent's answer has no finding for this pod"
	case !c.fresh(said):
		proof.NotFresh = "The agent's answer repeats an earlier finding"
	case c.doubt(said) != "":
		proof.NotFresh = "The agent's answer is set aside, because " + c.doubt(said)
	case believed.medium != inReport:
		proof.NotFresh = fmt.Sprintf("A later and graver %s overrules the agent's answer", believed.medium)
	}
	proof.Silence, proof.NotFresh = text.Clean(proof.Silence), text.Clean(proof.NotFresh)
	return proof
}

// finalizerProof is nil if the object has no such finalizer.
func (c objectCase) finalizerProof(name string) *FinalizerProof {
	if !slices.Contains(FinalizerNames(c.object), name) {
		return nil
	}
	own := values.Find(c.object.Finalizers, func(f evidence.Finalizer) bool { return f.Name == name })
	proof := &FinalizerProof{Name: name, InSpec: own == nil, PodsMayRun: c.podsMayRun()}
	if proof.Protected, proof.Protection = c.protected(name); proof.Protection {
		proof.Protected, proof.Owner = text.Clean(proof.Protected), "It belongs to Kubernetes itself, which should remove it"
		return proof
	}
	causes := c.heldBy(*cmp.Or(own, &evidence.Finalizer{Name: name}))
	proof.Owner = text.Clean(causes[0].Summary)
	proof.OwnerGone = !slices.ContainsFunc(causes, func(cause Cause) bool { return cause.Owner.State != OwnerGone })
	return proof
}

// podsMayRun is false for a pod, whose own node is what counts.
func (c objectCase) podsMayRun() bool {
	if c.object.Namespace == "" || isPod(c.object) {
		return false
	}
	c.read(cluster.Query{Kind: cluster.Namespaces, Name: c.object.Namespace})
	namespace, seen := c.Object(cluster.Namespaces, "", c.object.Namespace)
	return !seen || (namespace.Deleting() && (!c.reportsWhole() || !c.noPodRunsIn(namespace)))
}

// reportsWhole is false if a NodeReport could not be read, which may be all that shows what has outlived its pod.
func (q *Inquiry) reportsWhole() bool {
	return q.read(q.reportsQuery()) && q.seenAll(q.reportsQuery()) && len(q.flawedReports()) == 0
}

// protected reports whether a finalizer is one of Kubernetes' own protections, and words what it still protects. That is
// empty only where everything that it could protect was listed.
func (c objectCase) protected(finalizer string) (remains string, protection bool) {
	word := func(what string, objects []cluster.Object, queries ...cluster.Query) (string, bool) {
		c.read(queries...)
		switch {
		case len(objects) > 0:
			return what + " remain: " + references(objects), true
		case !c.seenAll(queries...):
			return what + " could not all be listed", true
		}
		return "", true
	}
	definition := cluster.As[cluster.Definition](c.object)
	switch {
	case finalizer == claimProtection:
		if c.outlivedIn()[c.object.Namespace] {
			return "A container, a writer or a mount that has outlived its pod may use the claim", true
		}
		if !c.reportsWhole() {
			return "The agents' reports could not all be read, and may show a writer that has outlived its pod", true
		}
		users := c.claimUsers()[objectKey{namespace: c.object.Namespace, name: c.object.Name}]
		return word("The pods that use the claim", users, cluster.Query{Kind: cluster.Pods, Namespace: c.object.Namespace})
	case finalizer == volumeProtection:
		if volume := cluster.As[corev1.PersistentVolume](c.object); volume == nil || volume.Status.Phase == corev1.VolumeBound {
			return "The volume is still bound to its claim", true
		}
		return "", true
	case finalizer == metav1.FinalizerDeleteDependents, finalizer == metav1.FinalizerOrphanDependents:
		if slices.ContainsFunc(c.groups(), func(group *cluster.APIGroup) bool { return group.Err != nil }) {
			return "Its dependents could not all be listed, since the discovery of an API group fails", true
		}
		return word("Its dependents", c.awaitedDependents(finalizer), c.dependentNeeds()...)
	case finalizer == definitionCleanup && definition != nil:
		if c.Outcome(instancesOf(definition)) == cluster.NotServed {
			return "Its instances are not served, so they could not be listed", true
		}
		return word("Its instances", c.Objects(instancesOf(definition).Kind, ""), instancesOf(definition))
	case finalizer == string(corev1.FinalizerKubernetes) && c.object.Kind.Is(cluster.Namespaces):
		c.read(c.contentNeeds(c.object.Name)...)
		if content := c.contentOf(c.object.Name); len(content.objects) > 0 || content.whole() {
			return word("Objects in the namespace", content.objects)
		}
		return "The namespace's content could not all be listed", true
	}
	return "", false
}
