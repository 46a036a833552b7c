package explain

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/values"
)

// cascade is what Kubernetes deletes once a released object is gone. It takes no account of the object's other
// finalizers, since their owners may remove them at any moment.
type cascade struct {
	*Inquiry
	subject cluster.Object
	// deleted starts with the subject, and uids holds the UID of each.
	deleted []cluster.Object
	uids    map[types.UID]bool
	// unlisted holds the kinds that could not be listed, and failingGroups the API groups whose kinds are not known.
	unlisted      map[schema.GroupKind]cluster.Kind
	failingGroups []string
	// foreignNodes names the nodes of Machines that may be in another cluster.
	foreignNodes []string
}

// remoteMachineGroups have Machines that usually stand for the nodes of other clusters.
var remoteMachineGroups = []string{"cluster.x-k8s.io", "machine.sapcloud.io"}

func (q *Inquiry) cascadeOf(subject cluster.Object) *cascade {
	c := &cascade{Inquiry: q, subject: subject, uids: map[types.UID]bool{}, unlisted: map[schema.GroupKind]cluster.Kind{}}
	c.add(subject)
	for _, group := range q.groups() {
		if gv, err := schema.ParseGroupVersion(group.Name); err == nil && group.Err != nil {
			c.failingGroups = append(c.failingGroups, gv.Group)
		}
	}
	c.list(q.sweep(subject.Namespace, cluster.WithOwners)...)
	// An owner that could not be listed may itself be a dependent. That is not assumed of a pod, which seldom owns anything.
	if !isPod(subject) {
		c.add(values.Filter(q.distinct(c.hasHiddenOwner), c.losesEveryOwner)...)
	}
	for i := 0; i < len(c.deleted); i++ {
		c.follow(c.deleted[i])
	}
	return c
}

func (c *cascade) add(objects ...cluster.Object) {
	for _, object := range objects {
		if !c.uids[object.UID] {
			c.uids[object.UID], c.deleted = true, append(c.deleted, object)
		}
	}
}

func (c *cascade) list(queries ...cluster.Query) {
	for _, query := range queries {
		if c.read(query); !c.seenAll(query) {
			c.unlisted[query.Kind.GroupKind()] = query.Kind
		}
	}
}

// lacks reports whether an object of a kind could be among the deleted without being known.
func (c *cascade) lacks(kind cluster.Kind) bool {
	_, unlisted := c.unlisted[kind.GroupKind()]
	return unlisted || slices.Contains(c.failingGroups, kind.Group)
}

func (c *cascade) hasHiddenOwner(object cluster.Object) bool {
	inReach := c.subject.Namespace == "" || c.subject.Namespace == object.Namespace
	return inReach && slices.ContainsFunc(object.Owners, func(owner metav1.OwnerReference) bool { return c.lacks(kindOf(owner)) })
}

// losesEveryOwner is true unless another owner was seen to stay.
func (c *cascade) losesEveryOwner(dependent cluster.Object) bool {
	return c.otherOwners(dependent, func(uid types.UID) bool { return c.uids[uid] }) != ownerAlive
}

// follow adds what goes with one object: its dependents, and what its kind takes along.
func (c *cascade) follow(object cluster.Object) {
	if !hasFinalizer(object, metav1.FinalizerOrphanDependents) {
		c.add(values.Filter(c.dependents()[object.UID], c.losesEveryOwner)...)
	}
	switch {
	case object.Kind.Is(cluster.Namespaces):
		c.list(c.listings(object.Name)...)
		c.add(values.Filter(c.Content(object.Name), func(o cluster.Object) bool { return !o.Kind.Is(cluster.Events) })...)
	case object.Kind.Is(cluster.Definitions):
		if definition := cluster.As[cluster.Definition](c.readWhole(object)); definition != nil {
			c.list(instancesOf(definition))
			c.add(c.Objects(instancesOf(definition).Kind, "")...)
		}
	case object.Kind.Is(cluster.Nodes):
		c.list(podsOn(object.Name))
		c.add(c.podsByNode()[object.Name]...)
	case machineRules{}.covers(object.Kind):
		c.followMachine(c.readWhole(object))
	}
}

// readWhole counts an object that cannot be read as a gap in the pods and claims, since it may take any along.
func (c *cascade) readWhole(object cluster.Object) cluster.Object {
	whole, exists := c.whole(object)
	if exists && whole.Whole == nil {
		c.unlisted[cluster.Pods.GroupKind()], c.unlisted[cluster.Claims.GroupKind()] = cluster.Pods, cluster.Claims
	}
	return whole
}

// followMachine takes a Machine's Node for deleted: its infrastructure goes with it, and then the cloud controller removes the Node.
func (c *cascade) followMachine(object cluster.Object) {
	status := values.OrZero(cluster.As[cluster.Generic](object)).Status
	name := cmp.Or(status.NodeRef.Name, status.NodeName)
	if name == "" {
		return
	}
	c.read(nodeQuery(name))
	node, exists := c.Object(cluster.Nodes, "", name)
	if !exists {
		node = cluster.Object{Kind: cluster.Nodes, Name: name, UID: types.UID("node/" + name)}
	}
	id := values.OrZero(cluster.As[cluster.Generic](object)).Spec.ProviderID
	sameMachine := exists && (id == "" || id == values.OrZero(cluster.As[corev1.Node](node)).Spec.ProviderID)
	if !sameMachine && slices.Contains(remoteMachineGroups, object.Kind.Group) {
		c.foreignNodes = append(c.foreignNodes, name)
		return
	}
	c.add(node)
}

func podsOn(node string) cluster.Query {
	return cluster.Query{Kind: cluster.Pods, Fields: fields.OneTermEqualSelector("spec.nodeName", node).String()}
}

// removesNode reports whether the Node of that name is among the deleted.
func (c *cascade) removesNode(name string) bool {
	return slices.ContainsFunc(c.deleted, func(o cluster.Object) bool { return o.Kind.Is(cluster.Nodes) && o.Name == name })
}

// gaps names the kinds and API groups whose dependents are not known.
func (c *cascade) gaps() []string {
	gaps := slices.Clone(c.failingGroups)
	for _, kind := range c.unlisted {
		gaps = append(gaps, kind.GroupResource().String())
	}
	slices.Sort(gaps)
	return slices.Compact(gaps)
}
