package dump

import (
	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/values"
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

// resources stands in for discovery, with the kinds of which an object was saved.
func (c coverer) resources() []cluster.Resource {
	kinds := c.store.Kinds()
	if len(c.podsIn) > 0 {
		kinds = append(kinds, cluster.Pods)
	}
	var resources []cluster.Resource
	for _, kind := range kinds {
		name, objects := kind.GroupResource().String(), c.store.Objects(kind, "")
		definition := values.OrZero(cluster.Get[cluster.Definition](c.store, cluster.Definitions, "", name))
		resources = append(resources, cluster.Resource{
			Kind: kind, Namespaced: len(objects) == 0 || objects[0].Namespace != "",
			ShortNames: append(definition.Spec.Names.ShortNames, shortNames[name]...),
		})
		if kind.Is(cluster.Namespaces) {
			project := cluster.Kind{GroupVersionKind: cluster.Project.WithVersion("v1"), Resource: "projects"}
			resources = append(resources, cluster.Resource{Kind: project})
		}
	}
	return resources
}
