package rules

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/cluster/owner"
	"github.com/pastgrace/pastgrace/internal/profiles"
	"github.com/pastgrace/pastgrace/internal/values"
)

// referrer is an object that names another in one of its fields.
type referrer struct {
	cluster.Object
	field profiles.Field
	// kind and namespace are those that the reference states, if it does.
	kind, namespace string
}

// referrersOf lists what refers to an object: by the profile's entry if that has any, or else by the names of fields.
func referrersOf(r cluster.Reader, object cluster.Object, profile profiles.Finalizer) (found []referrer, known bool) {
	for _, entry := range profile.KeptBy {
		resource, offered := cluster.Discover(r).Lookup(entry.Kind.GroupKind())
		namespace := object.Namespace
		if entry.AnyNamespace || !resource.Namespaced {
			namespace = ""
		}
		if offered {
			found = append(found, declaredReferences(r, resource, namespace, entry)[object.Name]...)
		}
	}
	if len(profile.KeptBy) > 0 || !object.Kind.IsCustom() {
		return found, true
	}
	for _, resource := range relatedKinds(r, object.Kind.Group) {
		namespace := object.Namespace
		if !resource.Namespaced {
			namespace = ""
		}
		found = append(found, values.Filter(references(r, resource, namespace)[object.Name], func(ref referrer) bool { return ref.means(object) })...)
	}
	return slices.CompactFunc(found, func(a, b referrer) bool { return a.Ref() == b.Ref() }), false
}

// relatedKinds lists the kinds of a group's project or, if those are as many as a cloud provider's, of the group alone.
func relatedKinds(r cluster.Reader, group string) []cluster.Resource {
	const most = 40
	type key struct{ group string }
	return cluster.Memo(r, key{group}, func() []cluster.Resource {
		kinds := values.Filter(cluster.Discover(r).Resources, func(other cluster.Resource) bool {
			return other.IsCustom() && owner.SameProject(group, other.Group)
		})
		if len(kinds) > most {
			kinds = values.Filter(kinds, func(other cluster.Resource) bool { return other.Group == group })
		}
		return values.First(kinds, most)
	})
}

func listInFull(r cluster.Reader, resource cluster.Resource, namespace string) []cluster.Object {
	objects, _ := r.Optional().List(cluster.Query{Kind: FullKind(r, resource.Kind), Namespace: namespace})
	return objects
}

// declaredReferences indexes a kind by the names in one field.
func declaredReferences(r cluster.Reader, resource cluster.Resource, namespace string, entry profiles.Referrer) map[string][]referrer {
	type key struct {
		profiles.Referrer
		namespace string
	}
	return cluster.Memo(r, key{entry, namespace}, func() map[string][]referrer {
		byName := map[string][]referrer{}
		for _, object := range listInFull(r, resource, namespace) {
			if content := object.Content(); content.Passes(entry.When) && (entry.Unless == nil || !content.Passes(entry.Unless)) {
				for _, value := range content.At(entry.Field) {
					byName[value.Text] = append(byName[value.Text], referrer{Object: object, field: entry.Field})
				}
			}
		}
		return byName
	})
}

// references indexes a kind by every text in its spec.
func references(r cluster.Reader, resource cluster.Resource, namespace string) map[string][]referrer {
	type key struct {
		cluster.Kind
		namespace string
	}
	return cluster.Memo(r, key{resource.Kind, namespace}, func() map[string][]referrer {
		byName := map[string][]referrer{}
		for _, object := range listInFull(r, resource, namespace) {
			object.Content().EachMap("spec", func(path profiles.Field, fields cluster.Value) {
				for _, name := range slices.Sorted(maps.Keys(fields.Fields)) {
					ref := referrer{Object: object, field: path + "." + profiles.Field(name)}
					if name == "name" {
						ref.kind, ref.namespace = fields.TextAt("kind"), fields.TextAt("namespace")
					}
					for _, value := range values.Filter(fields.Fields[name].At(""), func(v cluster.Value) bool { return v.Text != "" }) {
						byName[value.Text] = append(byName[value.Text], ref)
					}
				}
			})
		}
		return byName
	})
}

// referenceSuffix matches what follows the kind in a field's path, as in issuerRef.name.
var referenceSuffix = regexp.MustCompile(`(?:ref|reference)?s?(?:\.?names?)?$`)

// means reports whether a field with the object's name in it is named after the object's kind. A dependent does not
// count, since it is deleted after its owner.
func (ref referrer) means(object cluster.Object) bool {
	if ref.Ref() == object.Ref() || (ref.namespace != "" && object.Namespace != "" && ref.namespace != object.Namespace) ||
		slices.ContainsFunc(ref.Owners, func(o metav1.OwnerReference) bool { return o.UID == object.UID }) {
		return false
	}
	if ref.kind != "" {
		return ref.kind == object.Kind.Kind
	}
	const shortest = 4
	path, kind := referenceSuffix.ReplaceAllString(strings.ToLower(string(ref.field)), ""), strings.TrimRight(strings.ToLower(object.Kind.Kind), "s")
	word := strings.TrimRight(path[strings.LastIndex(path, ".")+1:], "s")
	return len(word) >= min(shortest, len(kind)) && (strings.HasSuffix(kind, word) || strings.HasSuffix(word, kind))
}

// child is an object as a parent lists it.
type child struct {
	schema.GroupKind
	namespace, name string
}

// terminatingChildren lists the objects that a parent names, in its status or where its profile says, and that are being deleted.
func terminatingChildren(r cluster.Reader, parent cluster.Object, profile profiles.Finalizer) (children []cluster.Object, complete bool) {
	if !parent.Kind.IsCustom() {
		return nil, true
	}
	var listed []child
	content := parent.Content()
	for _, entry := range profile.Children {
		listed = append(listed, values.Map(content.At(entry.Field), func(v cluster.Value) child { return childOf(v, entry.Kind) })...)
	}
	// Only the items of a list count by default. A single reference in a status is more often to a parent or a peer.
	content.EachMap("status", func(_ profiles.Field, fields cluster.Value) {
		for _, name := range slices.Sorted(maps.Keys(fields.Fields)) {
			listed = append(listed, values.Map(fields.Fields[name].Items, func(v cluster.Value) child { return childOf(v, "") })...)
		}
	})
	complete = true
	for _, same := range values.GroupBy(values.Filter(listed, func(c child) bool { return c.Kind != "" && c.name != "" }), func(c child) child { return c }) {
		resource, offered := cluster.Discover(r).Lookup(same[0].GroupKind)
		namespace := cmp.Or(same[0].namespace, parent.Namespace)
		if !resource.Namespaced {
			namespace = ""
		}
		if !offered || (resource.Namespaced && namespace == "") {
			continue
		}
		object, coverage := r.Optional().Get(resource.Kind, namespace, same[0].name)
		if complete = complete && (coverage.Complete() || coverage.Saved()); object.Deleting() && object.Ref() != parent.Ref() {
			children = append(children, object)
		}
	}
	return children, complete
}

func childOf(value cluster.Value, kind profiles.Kind) child {
	if kind != "" {
		return child{GroupKind: kind.GroupKind(), name: value.Text}
	}
	if id := strings.Split(value.Text, "_"); len(id) == 4 {
		return child{schema.GroupKind{Group: id[2], Kind: id[3]}, id[0], id[1]}
	}
	group := cmp.Or(value.TextAt("group"), value.TextAt("apiGroup"), schema.FromAPIVersionAndKind(value.TextAt("apiVersion"), "").Group)
	return child{schema.GroupKind{Group: group, Kind: value.TextAt("kind")}, value.TextAt("namespace"), value.TextAt("name")}
}
