package release

import (
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/cluster/fleet"
	"github.com/pastgrace/pastgrace/internal/cluster/graph"
	"github.com/pastgrace/pastgrace/internal/cluster/owner"
	"github.com/pastgrace/pastgrace/internal/cluster/reports"
	"github.com/pastgrace/pastgrace/internal/cluster/rules"
	"github.com/pastgrace/pastgrace/internal/triage"
	"github.com/pastgrace/pastgrace/internal/values"
)

// Question asks for the facts on which one object may be forced out.
type Question struct {
	triage.Scope
	// Finalizer is the one to remove, if any.
	Finalizer string
}

// Facts is what blocks an object, and what is proven about it. Each proof is a check whose zero value refuses.
type Facts struct {
	*graph.Node
	// OnNode is nil for anything but a pod that has a node, and Finalizer unless one was asked about.
	OnNode    *NodeChecks
	Finalizer *FinalizerChecks
	Effects   Effects
}

// NodeChecks says how far a pod's finding can be acted on.
type NodeChecks struct{ Reachable, Refreshed api.Check }

// FinalizerChecks is what is known of one finalizer.
type FinalizerChecks struct {
	Name string
	// InSpec marks one in a namespace's spec, which only the finalize subresource can change.
	InSpec bool
	// Protection is nil unless the finalizer is one of Kubernetes' own. It looks for what that still protects.
	Protection *api.Check
	// Owner looks for the finalizer's owner, and for any sign of life since the delete. Clear does not prove that it is gone.
	Owner api.Check
	// NamespacePods looks for a pod in a namespace that is being deleted.
	NamespacePods api.Check
}

func (q Question) subject(r cluster.Reader) (cluster.Object, error) {
	switch objects, _, err := q.Lookup(r); {
	case err != nil:
		return cluster.Object{}, err
	case len(objects) == 0:
		return cluster.Object{}, q.NotFound()
	case len(objects) > 1:
		return cluster.Object{}, errors.New(objects[0].Located() + " was recreated while it was being read")
	case !objects[0].Deleting():
		return cluster.Object{}, errors.New(objects[0].Located() + " is not being deleted")
	case objects[0].Typed == nil && !rules.FullKind(r, objects[0].Kind).MetadataOnly():
		return cluster.Object{}, errors.Join(errors.New("only the metadata of "+objects[0].Located()+" could be read"), objects[0].Err)
	default:
		return objects[0], nil
	}
}

// AgentNodes names the nodes of the terminating pods that the release would remove.
func (q Question) AgentNodes(r cluster.Reader) ([]string, error) {
	object, err := q.subject(r)
	if err != nil {
		return nil, err
	}
	c, nodes := aftermathOf(r, object), sets.New[string]()
	for _, pod := range values.Filter(c.Pods(), cluster.Object.Deleting) {
		nodes.Insert(cluster.As[corev1.Pod](pod).Spec.NodeName)
	}
	return sets.List(nodes), nil
}

// Answer fails for an object that does not exist, is not being deleted, or lacks the finalizer.
func (q Question) Answer(r cluster.Reader) (*Facts, error) {
	object, err := q.subject(r)
	if err != nil {
		return nil, err
	}
	nodes := graph.Of(r).Follow(object)
	if len(nodes) == 0 {
		return nil, q.NotFound()
	}
	facts := &Facts{Node: nodes[0], Effects: aftermathOf(r, object).effects()}
	if pod := cluster.As[corev1.Pod](object); pod != nil && pod.Spec.NodeName != "" {
		facts.OnNode = new(checkNode(r, pod))
	}
	if q.Finalizer == "" {
		return facts, nil
	}
	finalizer := values.Find(object.AllFinalizers(), func(f evidence.Finalizer) bool { return f.Name == q.Finalizer })
	if finalizer == nil {
		return nil, fmt.Errorf("%s has no finalizer %q; it has %q", object.Located(), q.Finalizer, finalizerNames(object))
	}
	facts.Finalizer = checkFinalizer(r, object, *finalizer)
	return facts, nil
}

func finalizerNames(object cluster.Object) []string {
	return values.Map(object.AllFinalizers(), func(f evidence.Finalizer) string { return f.Name })
}

func checkNode(r cluster.Reader, pod *corev1.Pod) NodeChecks {
	const danger = ". The machine may be cut off and still run the pod. Until it is fenced (powered off, or cut off from its storage " +
		"and network), a replacement could run beside the original"
	node, checks := reports.NodeOf(r, pod.Spec.NodeName), NodeChecks{Refreshed: reports.PodOf(r, pod).CheckRefreshed()}
	if why := fleet.RefreshOf(r, node.Name).Why; why != "" {
		checks.Refreshed.Detail = "Node " + node.Name + ": " + why
	}
	switch {
	case !node.Seen():
		checks.Reachable.Detail = "Node " + node.Name + " could not be read, so it may be unreachable" + danger
	case !node.Gone && (node.Refresh.Answered() || !node.MayBeUnreachable()):
		checks.Reachable = api.Check{Result: api.Clear, Detail: "Node " + node.Name + " is reachable"}
	case node.Unreachable():
		checks.Reachable = api.Check{Result: api.Found, Detail: node.DescribeUnreachable() + danger}
	default:
		checks.Reachable.Detail = "Node " + node.Name + " may be unreachable" + danger
	}
	return checks
}

func checkFinalizer(r cluster.Reader, object cluster.Object, finalizer evidence.Finalizer) *FinalizerChecks {
	checks := &FinalizerChecks{Name: finalizer.Name, InSpec: !object.HasFinalizer(finalizer.Name), NamespacePods: rules.CheckNamespacePods(r, object)}
	if protection, own := rules.CheckProtection(r, object, finalizer.Name); own {
		checks.Protection, checks.Owner = &protection, api.Check{Result: api.Found, Detail: "It belongs to Kubernetes itself, which should remove it"}
	} else {
		checks.Owner = owner.Check(r, object, finalizer)
	}
	return checks
}
