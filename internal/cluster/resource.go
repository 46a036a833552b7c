package cluster

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Resource is a kind as discovery offers it.
type Resource struct {
	Kind
	Namespaced bool
	ShortNames []string
}

// Project is OpenShift's view of a Namespace. The two are one object.
var Project = schema.GroupKind{Group: "project.openshift.io", Kind: "Project"}

// Resolve sets the kind that the scope's Type names, and reports whether there is one. As in kubectl, the type is a
// plural, a kind or a short name, with or without its version and group, and a built-in group goes before any other.
func (s *Scope) Resolve(offered []Resource) bool {
	name, group, _ := strings.Cut(strings.ToLower(s.Type), ".")
	var matches []Resource
	for _, r := range offered {
		named := name == r.Resource || name == strings.ToLower(r.Kind.Kind) || slices.Contains(r.ShortNames, name)
		if named && (strings.HasPrefix(r.Group+".", group+".") || group == "" || strings.TrimSuffix(group, "."+r.Group) == r.Version) {
			matches = append(matches, r)
		}
	}
	if len(matches) == 0 {
		return false
	}
	chosen := slices.MinFunc(matches, func(a, b Resource) int {
		return cmp.Or(cmp.Compare(a.rank(), b.rank()), cmp.Compare(a.Group, b.Group))
	})
	switch s.Kind = chosen.Kind; {
	case chosen.Is(Namespaces), chosen.GroupKind() == Project:
		s.Kind, s.Namespace = Namespaces, s.Name
	case !chosen.Namespaced:
		s.Namespace = ""
	}
	return true
}

func (r Resource) rank() int {
	switch {
	case !strings.Contains(r.Group, ".") && r.Group != "extensions":
		return 0
	case strings.HasSuffix(r.Group, ".k8s.io"):
		return 1
	}
	return 2
}
