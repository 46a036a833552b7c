package cluster

import (
	"cmp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/values"
)

// Resource is a kind as discovery offers it.
type Resource struct {
	Kind
	Namespaced bool
	ShortNames []string
}

// APIGroup is what discovery says of the group version after which it is named.
type APIGroup struct {
	metav1.ObjectMeta
	// Resources lists those that can be listed and deleted, if this is their preferred version.
	Resources []Resource
	// Err says why discovery of the group failed. Forbidden marks a failure that only this user has.
	Err       error
	Forbidden bool
}

// Unseen describes a group whose discovery fails.
func (g *APIGroup) Unseen() api.Unseen {
	return api.Unseen{Source: api.Source(g.Name), Why: "its discovery fails: " + g.Err.Error()}
}

// Project is OpenShift's view of a Namespace. The two are one object.
var Project = schema.GroupKind{Group: "project.openshift.io", Kind: "Project"}

// API is the result of discovery. A dump offers the kinds that it contains.
type API struct {
	Resources []Resource
	// Failing holds the groups whose discovery fails for everyone, and Closed those that this user may not discover.
	Failing, Closed []*APIGroup
	Coverage        Coverage
	byKind          map[schema.GroupKind]Resource
}

// Discover asks which kinds there are.
func Discover(r Reader) API {
	type key struct{}
	return Memo(r, key{}, func() API {
		groups, coverage := List[APIGroup](r, Query{Kind: Discovery})
		found := API{Coverage: coverage, byKind: map[schema.GroupKind]Resource{}}
		for _, group := range groups {
			if found.Resources = append(found.Resources, group.Resources...); group.Forbidden {
				found.Closed = append(found.Closed, group)
			} else if group.Err != nil {
				found.Failing = append(found.Failing, group)
			}
		}
		slices.SortStableFunc(found.Resources, func(a, b Resource) int { return a.Compare(b.Kind) })
		for _, resource := range found.Resources {
			found.byKind[resource.GroupKind()] = resource
		}
		return found
	})
}

// Lookup returns the resource that serves a kind, at its preferred version.
func (a API) Lookup(kind schema.GroupKind) (Resource, bool) {
	resource, offered := a.byKind[kind]
	return resource, offered
}

// FailureOf returns a version of an API group whose discovery has failed, or nil.
func (a API) FailureOf(group string) *APIGroup {
	return values.OrZero(values.Find(slices.Concat(a.Failing, a.Closed), func(g *APIGroup) bool { return strings.HasPrefix(g.Name, group+"/") }))
}

// GroupNames lists the groups' versions by name.
func GroupNames(groups []*APIGroup) []string {
	return values.Map(groups, func(group *APIGroup) string { return group.Name })
}

// Resolve finds the resource that a user means. As in kubectl, the type is a plural, a kind or a short name, with or
// without its version and group, and a built-in group is preferred.
func Resolve(typeName string, offered []Resource) (Resource, bool) {
	name, group, _ := strings.Cut(strings.ToLower(typeName), ".")
	matches := values.Filter(offered, func(r Resource) bool {
		named := name == r.Resource || name == strings.ToLower(r.Kind.Kind) || slices.Contains(r.ShortNames, name)
		return named && (strings.HasPrefix(r.Group+".", group+".") || group == "" || strings.TrimSuffix(group, "."+r.Group) == r.Version)
	})
	if len(matches) == 0 {
		return Resource{}, false
	}
	rank := func(r Resource) int {
		return slices.Index([]bool{!strings.Contains(r.Group, ".") && r.Group != "extensions", strings.HasSuffix(r.Group, ".k8s.io"), true}, true)
	}
	chosen := slices.MinFunc(matches, func(a, b Resource) int { return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a.Group, b.Group)) })
	if chosen.GroupKind() == Project {
		return Resource{Kind: Namespaces}, true
	}
	return chosen, true
}

// OwnerOf reads the metadata of the object that an owner reference names. The caller compares the UID.
func OwnerOf(r Reader, dependent Object, reference metav1.OwnerReference) (Object, Coverage) {
	discovered := Discover(r)
	resource, offered := discovered.Lookup(KindOfOwner(reference).GroupKind())
	switch {
	case !offered && discovered.Coverage.Pending():
		return Object{}, discovered.Coverage
	case !offered:
		return Object{}, Coverage{Outcome: Unlistable}
	case !resource.Namespaced:
		return r.Get(resource.Kind, "", reference.Name)
	}
	return r.Get(resource.Kind, dependent.Namespace, reference.Name)
}

// KindOfOwner returns the kind that an owner reference names, without its resource.
func KindOfOwner(reference metav1.OwnerReference) Kind {
	return Kind{GroupVersionKind: schema.FromAPIVersionAndKind(reference.APIVersion, reference.Kind)}
}
