package dump

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/pastgrace/pastgrace/internal/cluster"
)

// idlePods holds, by namespace, the pods that are not being deleted. They are most of a dump and few are ever asked
// for, so they stay in protobuf, at a fraction of their decoded size.
type idlePods map[string][]idlePod

type idlePod struct {
	cluster.Ref
	node   string
	packed []byte
}

func (p idlePods) add(object cluster.Object, pod *corev1.Pod) error {
	packed, err := pod.Marshal()
	p[pod.Namespace] = append(p[pod.Namespace], idlePod{object.Ref(), pod.Spec.NodeName, packed})
	return err
}

// load stores the pods that a request asks for. It unpacks only those whose namespace, name and node can match.
func (p idlePods) load(store *cluster.Snapshot, request cluster.Request) error {
	namespaces, names, nodes := sets.New[string](), sets.New[string](), sets.New[string]()
	request.For = slices.Clone(request.For)
	for i, query := range request.For {
		namespaces.Insert(query.Namespace)
		switch query.By {
		case cluster.PodsByNode:
			nodes.Insert(query.Key)
		case cluster.Terminating:
			request.For[i].By = nil // the others are counted
		}
		names.Insert(query.Name)
	}
	wanted := request.Filter()
	for namespace, pods := range p {
		if !namespaces.HasAny("", namespace) {
			continue
		}
		for _, idle := range pods {
			if !names.HasAny("", idle.Name) || (len(nodes) > 0 && !nodes.HasAny("", idle.node)) {
				continue
			}
			pod := &corev1.Pod{}
			if err := pod.Unmarshal(idle.packed); err != nil {
				return err
			}
			if object := cluster.NewObject(cluster.Pods, pod); wanted(object) {
				store.Put(object)
			}
		}
	}
	return nil
}
