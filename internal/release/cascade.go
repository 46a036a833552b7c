package release

import (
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

// cascade is what Kubernetes deletes once a released object is gone. It takes no account of the object's other
// finalizers, since their owners may remove them at any moment.
type cascade struct {
	r cluster.Reader
	// deleted starts with the subject.
	deleted []cluster.Object
	uids    sets.Set[types.UID]
	// nodes and namespaces hold the names of those among the deleted.
	nodes, namespaces sets.Set[string]
	// unlisted holds the kinds that could not be listed, and failingGroups the API groups whose kinds are not known.
	unlisted      map[schema.GroupKind]cluster.Kind
	failingGroups []string
	// foreignNodes names the nodes of Machines that may be in another cluster.
	foreignNodes []string
}

// remoteMachineGroups have Machines that usually stand for the nodes of other clusters.
var remoteMachineGroups = []string{"cluster.x-k8s.io", "machine.sapcloud.io"}

func cascadeOf(r cluster.Reader, subject cluster.Object) *cascade {
	c := &cascade{r: r, uids: sets.New[types.UID](), nodes: sets.New[string](), namespaces: sets.New[string](), unlisted: map[schema.GroupKind]cluster.Kind{}}
	c.add(subject)
	sweep := c.swept(cluster.SweepOf(r, subject.Namespace, cluster.Owned))
	for _, name := range cluster.GroupNames(slices.Concat(sweep.Failing, sweep.Closed)) {
		c.failingGroups = append(c.failingGroups, schema.FromAPIVersionAndKind(name, "").Group)
	}
	// An owner that could not be listed may itself be a dependent. That is not assumed of a pod, which seldom owns anything.
	if !subject.IsPod() {
		c.add(values.Filter(sweep.Objects, func(o cluster.Object) bool { return c.hasHiddenOwner(o) && c.losesEveryOwner(o) })...)
	}
	for i := 0; i < len(c.deleted); i++ {
		c.follow(c.deleted[i])
	}
	return c
}

func (c *cascade) add(objects ...cluster.Object) {
	for _, object := range values.Filter(objects, func(o cluster.Object) bool { return !c.uids.Has(o.UID) }) {
		c.uids.Insert(object.UID)
		if c.deleted = append(c.deleted, object); object.Kind.Is(cluster.Nodes) {
			c.nodes.Insert(object.Name)
		} else if object.Kind.Is(cluster.Namespaces) {
			c.namespaces.Insert(object.Name)
		}
	}
}

func (c *cascade) miss(kinds ...cluster.Kind) {
	for _, kind := range kinds {
		c.unlisted[kind.GroupKind()] = kind
	}
}

func (c *cascade) swept(sweep *cluster.Sweep) *cluster.Sweep {
	if c.miss(values.Map(sweep.Gaps, func(gap cluster.Gap) cluster.Kind { return gap.Query.Kind })...); !sweep.Coverage.Complete() {
		c.miss(cluster.Pods, cluster.Claims)
	}
	return sweep
}

func (c *cascade) list(query cluster.Query) []cluster.Object {
	objects, coverage := c.r.List(query)
	if !coverage.Complete() {
		c.miss(query.Kind)
	}
	return objects
}

// lacks reports whether an object of a kind could be among the deleted without being known.
func (c *cascade) lacks(kind cluster.Kind) bool {
	_, unlisted := c.unlisted[kind.GroupKind()]
	return unlisted || slices.Contains(c.failingGroups, kind.Group)
}

func (c *cascade) hasHiddenOwner(object cluster.Object) bool {
	return slices.ContainsFunc(object.Owners, func(reference metav1.OwnerReference) bool { return c.lacks(cluster.KindOfOwner(reference)) })
}

// losesEveryOwner is true unless another owner was seen to stay.
func (c *cascade) losesEveryOwner(dependent cluster.Object) bool {
	return rules.OtherOwners(c.r, dependent, c.uids.Has) != rules.OwnerAlive
}

// follow adds what is deleted with one object: its dependents, and what its kind takes along.
func (c *cascade) follow(object cluster.Object) {
	if !object.HasFinalizer(metav1.FinalizerOrphanDependents) {
		dependents, sweep := cluster.Dependents(c.r, object)
		c.swept(sweep)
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
func (c *cascade) readInFull(object cluster.Object) cluster.Object {
	full, coverage := rules.ReadInFull(c.r, object)
	if full.Typed == nil && coverage.Outcome != cluster.Absent {
		c.miss(cluster.Pods, cluster.Claims)
	}
	return full
}

// followMachine counts a Machine's Node as deleted: its infrastructure is deleted with it, and the cloud controller then removes the Node.
func (c *cascade) followMachine(machine cluster.Object) {
	name, id := rules.NodeNameOf(machine), values.OrZero(cluster.As[cluster.Generic](machine)).Spec.ProviderID
	node, _ := c.r.Get(cluster.Nodes, "", name)
	sameMachine := node.Exists() && (id == "" || id == values.OrZero(cluster.As[corev1.Node](node)).Spec.ProviderID)
	switch {
	case name == "":
	case !sameMachine && slices.Contains(remoteMachineGroups, machine.Kind.Group):
		c.foreignNodes = append(c.foreignNodes, name)
	case node.Exists():
		c.add(node)
	default:
		c.add(cluster.Object{Kind: cluster.Nodes, Name: name, UID: types.UID("node/" + name)})
	}
}

// pods returns, in full, the deleted pods that have a node.
func (c *cascade) pods() []cluster.Object {
	var pods []cluster.Object
	for _, object := range values.Filter(c.deleted, cluster.Object.IsPod) {
		if object = c.readInFull(object); values.OrZero(cluster.As[corev1.Pod](object)).Spec.NodeName != "" {
			pods = append(pods, object)
		}
	}
	return pods
}
