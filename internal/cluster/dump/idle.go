package dump

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/pastgrace/pastgrace/internal/cluster"
)

// idlePods holds, by namespace, the pods that nobody has deleted. They are the bulk of a dump and few are ever asked
// for, so they stay in protobuf, at a fraction of their decoded size.
type idlePods map[string][]idlePod

type idlePod struct {
	identity
	node   string
	packed []byte
	// inScope is whether it counts as looked at.
	inScope bool
}

func (p idlePods) add(object cluster.Object, pod *corev1.Pod, inScope bool) error {
	packed, err := pod.Marshal()
	p[pod.Namespace] = append(p[pod.Namespace], idlePod{identityOf(object), pod.Spec.NodeName, packed, inScope})
	return err
}

// load puts into the store the pods that a query selects.
func (p idlePods) load(store *cluster.Snapshot, query cluster.Query) error {
	byLabels, err := labels.Parse(query.Labels)
	if err != nil {
		return err
	}
	byFields, err := fields.ParseSelector(query.Fields)
	if err != nil {
		return err
	}
	node, onNode := byFields.RequiresExactMatch("spec.nodeName")
	name, named := byFields.RequiresExactMatch("metadata.name")
	if query.Name != "" {
		name, named = query.Name, true
	}
	namespaces := []string{query.Namespace}
	if query.Namespace == "" {
		namespaces = slices.Collect(maps.Keys(p))
	}
	for _, namespace := range namespaces {
		for _, idle := range p[namespace] {
			if (onNode && idle.node != node) || (named && idle.name != name) {
				continue
			}
			pod := &corev1.Pod{}
			if err := pod.Unmarshal(idle.packed); err != nil {
				return err
			}
			if object := cluster.NewObject(cluster.Pods, pod); byLabels.Matches(labels.Set(pod.Labels)) && store.Keeps(query, object) {
				store.Put(object)
			}
		}
	}
	return nil
}
