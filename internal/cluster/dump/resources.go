package dump

import (
	"slices"

	"github.com/pastgrace/pastgrace/internal/cluster"
)

// shortNames holds those of the built-in resources, which only discovery would tell.
var shortNames = map[string][]string{
	"configmaps": {"cm"}, "cronjobs.batch": {"cj"}, "customresourcedefinitions.apiextensions.k8s.io": {"crd", "crds"},
	"daemonsets.apps": {"ds"}, "deployments.apps": {"deploy"}, "endpoints": {"ep"}, "horizontalpodautoscalers.autoscaling": {"hpa"},
	"ingresses.networking.k8s.io": {"ing"}, "namespaces": {"ns"}, "networkpolicies.networking.k8s.io": {"netpol"}, "nodes": {"no"},
	"persistentvolumeclaims": {"pvc"}, "persistentvolumes": {"pv"}, "poddisruptionbudgets.policy": {"pdb"}, "pods": {"po"},
	"replicasets.apps": {"rs"}, "replicationcontrollers": {"rc"}, "resourcequotas": {"quota"}, "serviceaccounts": {"sa"},
	"services": {"svc"}, "statefulsets.apps": {"sts"}, "storageclasses.storage.k8s.io": {"sc"},
}

// discovery offers the kinds of which an object was saved.
func (s *source) discovery() cluster.Object {
	kinds, group := s.store.Kinds(), &cluster.APIGroup{}
	if len(s.podsIn) > 0 && !slices.ContainsFunc(kinds, cluster.Pods.Is) {
		kinds = append(kinds, cluster.Pods.Metadata())
	}
	for _, kind := range kinds {
		name, objects := kind.GroupResource().String(), s.store.Select(cluster.Query{Kind: kind})
		resource := cluster.Resource{Kind: kind, Namespaced: len(objects) == 0 || objects[0].Namespace != "", ShortNames: shortNames[name]}
		for _, definition := range cluster.AllAs[cluster.Definition](s.store.Select(cluster.Query{Kind: cluster.Definitions, Name: name})) {
			resource.ShortNames = definition.Spec.Names.ShortNames
		}
		if group.Resources = append(group.Resources, resource); kind.Is(cluster.Namespaces) {
			project := cluster.Kind{GroupVersionKind: cluster.Project.WithVersion("v1"), Resource: "projects"}
			group.Resources = append(group.Resources, cluster.Resource{Kind: project})
		}
	}
	return cluster.NewObject(cluster.Discovery, group)
}
