// Package cascade says what Kubernetes deletes together with an object.
package cascade

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/cluster/rules"
	"github.com/pastgrace/pastgrace/internal/values"
)

// Cascade is what Kubernetes deletes once some objects are gone. It takes no account of finalizers, since their owners
// may remove them at any moment.
type Cascade struct {
	// Deleted starts with the subjects.
	Deleted []cluster.Object
	// Nodes and Namespaces hold the names of those among the deleted.
	Nodes, Namespaces sets.Set[string]
	// ForeignNodes names the nodes of Machines that may be in another cluster.
	ForeignNodes []string

	r     cluster.Reader
	depth Depth
	uids  sets.Set[types.UID]
	// unlisted holds the kinds that could not be listed, and failingGroups the API groups whose kinds are not known.
	unlisted      map[schema.GroupKind]cluster.Kind
	failingGroups []string
}

// Depth says how far the search for dependents goes.
type Depth int

const (
	// Exhaustive is for a guard.
	Exhaustive Depth = iota
	// Usual does not list the cluster's pods to find one that a Namespace, or another cluster-scoped object of a built-in kind, owns.
	Usual
)

// remoteMachineGroups have Machines that usually stand for the nodes of other clusters.
var remoteMachineGroups = []string{"cluster.x-k8s.io", "machine.sapcloud.io"}

// Of follows the subjects to all that is deleted with them.
func Of(r cluster.Reader, depth Depth, subjects ...cluster.Object) *Cascade {
	c := &Cascade{r: r, depth: depth, uids: sets.New[types.UID](), Nodes: sets.New[string](), Namespaces: sets.New[string](), unlisted: map[schema.GroupKind]cluster.Kind{}}
	c.add(subjects...)
	for _, subject := range subjects {
		_, sweep := c.dependents(subject)
		for _, name := range cluster.GroupNames(slices.Concat(sweep.Failing, sweep.Closed)) {
			c.failingGroups = append(c.failingGroups, schema.FromAPIVersionAndKind(name, "").Group)
		}
		// An owner that could not be listed may itself be a dependent. That is not assumed of a pod, which seldom owns anything.
		if depth == Exhaustive && !subject.IsPod() {
			c.add(values.Filter(sweep.Objects, func(o cluster.Object) bool { return c.hasHiddenOwner(o) && c.losesEveryOwner(o) })...)
		}
	}
	for i := 0; i < len(c.Deleted); i++ {
		c.follow(c.Deleted[i])
	}
	return c
}

func (c *Cascade) add(objects ...cluster.Object) {
	for _, object := range objects {
		if c.Has(object) {
			continue
		}
		c.uids.Insert(idOf(object))
		if c.Deleted = append(c.Deleted, object); object.Kind.Is(cluster.Nodes) {
			c.Nodes.Insert(object.Name)
		} else if object.Kind.Is(cluster.Namespaces) {
			c.Namespaces.Insert(object.Name)
		}
	}
}

// Has reports whether an object is among the deleted.
func (c *Cascade) Has(object cluster.Object) bool { return object.Exists() && c.uids.Has(idOf(object)) }

// idOf allows for a dump whose objects have lost their UIDs.
func idOf(object cluster.Object) types.UID {
	return cmp.Or(object.UID, types.UID(object.Located()))
}

// Unlisted names the resources and API groups of which more may be deleted.
func (c *Cascade) Unlisted() []string {
	unlisted := sets.New(c.failingGroups...)
	for _, kind := range c.unlisted {
		unlisted.Insert(kind.GroupResource().String())
	}
	return sets.List(unlisted)
}

func (c *Cascade) dependents(owner cluster.Object) ([]cluster.Object, *cluster.Sweep) {
	among := cluster.Owned
	if c.depth == Usual && owner.Namespace == "" && !owner.Kind.IsCustom() {
		among = cluster.OwnedExceptPods
	}
	dependents, sweep := cluster.DependentsAmong(c.r, owner, among)
	return dependents, c.swept(sweep)
}

func (c *Cascade) miss(kinds ...cluster.Kind) {
	for _, kind := range kinds {
		c.unlisted[kind.GroupKind()] = kind
	}
}

func (c *Cascade) swept(sweep *cluster.Sweep) *cluster.Sweep {
	if c.miss(values.Map(sweep.Gaps, func(gap cluster.Gap) cluster.Kind { return gap.Query.Kind })...); !sweep.Coverage.Complete() {
		c.miss(cluster.Pods, cluster.Claims)
	}
	return sweep
}

func (c *Cascade) list(query cluster.Query) []cluster.Object {
	objects, coverage := c.r.List(query)
	if !coverage.Complete() {
		c.miss(query.Kind)
	}
	return objects
}

// Lacks reports whether an object of a kind could be among the deleted without being known.
func (c *Cascade) Lacks(kind cluster.Kind) bool {
	_, unlisted := c.unlisted[kind.GroupKind()]
	return unlisted || slices.Contains(c.failingGroups, kind.Group)
}

func (c *Cascade) hasHiddenOwner(object cluster.Object) bool {
	return slices.ContainsFunc(object.Owners, func(reference metav1.OwnerReference) bool { return c.Lacks(cluster.KindOfOwner(reference)) })
}

// losesEveryOwner is true unless another owner was seen to stay.
func (c *Cascade) losesEveryOwner(dependent cluster.Object) bool {
	return rules.OtherOwners(c.r, dependent, c.uids.Has) != rules.OwnerAlive
}

// follow adds what is deleted with one object: its dependents, and what its kind takes along.
func (c *Cascade) follow(object cluster.Object) {
	if !object.HasFinalizer(metav1.FinalizerOrphanDependents) {
		dependents, _ := c.dependents(object)
		c.add(values.Filter(dependents, c.losesEveryOwner)...)
	}
	switch {
	case object.Kind.Is(cluster.Namespaces):
		c.add(values.Filter(c.swept(cluster.SweepOf(c.r, object.Name, nil)).Objects, func(o cluster.Object) bool { return !o.Kind.Is(cluster.Events) })...)
	case object.Kind.Is(cluster.Definitions):
		if definition := cluster.As[cluster.Definition](c.readInFull(object)); definition != nil {
			c.add(c.list(cluster.Query{Kind: rules.InstanceKind(definition)})...)
		}
	case object.Kind.Is(cluster.Nodes):
		c.add(c.list(cluster.PodsOn(object.Name))...)
	case rules.IsMachine(object.Kind):
		c.followMachine(c.readInFull(object))
	}
}

// readInFull counts an object that cannot be read as a gap in the pods and claims, since it may take any along.
func (c *Cascade) readInFull(object cluster.Object) cluster.Object {
	full, coverage := rules.ReadInFull(c.r, object)
	if full.Typed == nil && coverage.Outcome != cluster.Absent {
		c.miss(cluster.Pods, cluster.Claims)
	}
	return full
}

// followMachine counts a Machine's Node as deleted: its infrastructure is deleted with it, and the cloud controller then removes the Node.
func (c *Cascade) followMachine(machine cluster.Object) {
	name, id := rules.NodeNameOf(machine), values.OrZero(cluster.As[cluster.Generic](machine)).Spec.ProviderID
	node, _ := c.r.Get(cluster.Nodes, "", name)
	sameMachine := node.Exists() && (id == "" || id == values.OrZero(cluster.As[corev1.Node](node)).Spec.ProviderID)
	switch {
	case name == "":
	case !sameMachine && slices.Contains(remoteMachineGroups, machine.Kind.Group):
		c.ForeignNodes = append(c.ForeignNodes, name)
	case node.Exists():
		c.add(node)
	default:
		c.add(cluster.Object{Kind: cluster.Nodes, Name: name, UID: types.UID("node/" + name)})
	}
}

// Pods returns, in full, the deleted pods that have a node.
func (c *Cascade) Pods() []cluster.Object {
	var pods []cluster.Object
	for _, object := range values.Filter(c.Deleted, cluster.Object.IsPod) {
		if object = c.readInFull(object); values.OrZero(cluster.As[corev1.Pod](object)).Spec.NodeName != "" {
			pods = append(pods, object)
		}
	}
	return pods
}
