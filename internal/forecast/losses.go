package forecast

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/cluster/cascade"
	"github.com/pastgrace/pastgrace/internal/cluster/rules"
	"github.com/pastgrace/pastgrace/internal/text"
	"github.com/pastgrace/pastgrace/internal/values"
)

// losses lists what cannot be had back by applying the same manifests again.
func (d deletion) losses() (losses []string) {
	for _, object := range d.Deleted {
		if data, holds := cascade.DataOf(d.r, object); holds && data.Destroyed {
			losses = append(losses, data.Description)
		} else if external := d.externalResourceOf(object); external != "" {
			losses = append(losses, object.Located()+": "+external)
		}
	}
	for _, object := range d.ofKind(cluster.Definitions) {
		losses = append(losses, d.instancesOf(object)...)
	}
	return losses
}

func (d deletion) externalResourceOf(object cluster.Object) string {
	if len(object.Finalizers) == 0 {
		return ""
	}
	object, _ = rules.ReadInFull(d.r, object)
	switch policy := values.OrZero(cluster.As[cluster.Generic](object)).Spec.DeletionPolicy; {
	case values.OrZero(cluster.As[corev1.Service](object)).Spec.Type == corev1.ServiceTypeLoadBalancer:
		return "its load balancer, with the address"
	case policy == "Delete":
		return "its external resource, since the deletionPolicy is Delete"
	case policy != "":
		return ""
	}
	for _, finalizer := range object.Finalizers {
		if managed := d.r.Profiles().Finalizer(finalizer.Name, object.Kind.GroupKind()).LeavesBehind; managed != "" {
			return "its controller may delete " + managed
		}
	}
	return ""
}

// instancesOf counts the instances that a CRD takes along, and that were neither named nor in a deleted namespace.
func (d deletion) instancesOf(object cluster.Object) []string {
	object, _ = rules.ReadInFull(d.r, object)
	definition := cluster.As[cluster.Definition](object)
	if definition == nil {
		return nil
	}
	named := sets.New(values.Map(d.subjects, cluster.Object.Ref)...)
	instances := values.Filter(d.ofKind(rules.InstanceKind(definition)), func(o cluster.Object) bool { return !named.Has(o.Ref()) && !d.Namespaces.Has(o.Namespace) })
	if len(instances) == 0 {
		return nil
	}
	return []string{fmt.Sprintf("%s of CRD %s: %s", text.Count(len(instances), "instance"), object.Name, text.Some(values.Map(instances, cluster.Object.Located)))}
}
