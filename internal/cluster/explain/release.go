package explain

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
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
	Effects   Effects
}

// NodeProof says how far a pod's finding can be acted on.
type NodeProof struct {
	// Silence words why the machine is or may be out of reach.
	Silence string
	// NotFresh says why the finding does not come from a look that the node's own agent has just made.
	NotFresh string
}

func (p *NodeProof) holds() bool { return p.Silence == "" && p.NotFresh == "" }

// FinalizerProof is what is known of one finalizer.
type FinalizerProof struct {
	Name string
	// InSpec marks one in a namespace's spec, which only the finalize subresource can change.
	InSpec bool
	// Protection is nil unless the finalizer is one of Kubernetes' own. It looks for what that still protects.
	Protection *api.Check
	// Owner looks for the finalizer's owner, and for any sign of life since the delete. Clear does not prove that it is gone.
	Owner api.Check
	// PodsMayRun is set for the content of a namespace that is being deleted, unless that was seen to have no pod.
	PodsMayRun bool
}

// Needs is a cluster.Needs.
func (r Release) Needs(snapshot *cluster.Snapshot) []cluster.Query {
	queries, q := Needs(snapshot), newInquiry(snapshot)
	if object, err := q.releaseSubject(); err == nil {
		q.effectsOf(object)
		if r.Finalizer != "" {
			q.objectCase(object).finalizerProof(r.Finalizer)
		}
	}
	return slices.Concat(queries, q.wanted, q.lookNeeds())
}

// Concerned names the nodes of the terminating pods that the release would remove.
func (Release) Concerned(snapshot *cluster.Snapshot) []string {
	q := newInquiry(snapshot)
	object, err := q.releaseSubject()
	if err != nil {
		return nil
	}
	var nodes []string
	for _, pod := range values.Filter(q.cascadeOf(object).deleted, cluster.Object.Deleting) {
		if node := values.OrZero(cluster.As[corev1.Pod](pod)).Spec.NodeName; node != "" {
			nodes = append(nodes, node)
		}
	}
	slices.Sort(nodes)
	return slices.Compact(nodes)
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
	holding := &Holding{Result: q.resultOf(object), Effects: q.effectsOf(object)}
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
	proof := &NodeProof{}
	switch {
	case !c.node.seen():
		proof.Silence = "Node " + c.node.name + " could not be read, so it may be unreachable"
	case c.node.mayBeSilent() && (c.node.gone || !c.Looks.Answered(c.node.name)):
		proof.Silence = cmp.Or(c.node.silence(), "Node "+c.node.name+" may be unreachable")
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
	case believed == nil:
		proof.NotFresh = "The agent's answer was withdrawn"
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
	if proof.Protection = c.protection(name); proof.Protection != nil {
		proof.Protection.Detail = text.Clean(proof.Protection.Detail)
		proof.Owner = api.Check{Result: api.Found, Detail: "It belongs to Kubernetes itself, which should remove it"}
		return proof
	}
	proof.Owner = c.ownerCheck(*cmp.Or(own, &evidence.Finalizer{Name: name}))
	proof.Owner.Detail = text.Clean(proof.Owner.Detail)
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
