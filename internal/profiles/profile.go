// Package profiles holds what is known of other projects, as data. docs/profiles.md describes the format.
package profiles

import (
	"path"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Profile describes one project.
type Profile struct {
	Name string `json:"name"`
	// Sources link to the project's code at a tag.
	Sources    []string    `json:"sources"`
	Finalizers []Finalizer `json:"finalizers"`
	Budgets    []Budget    `json:"budgets"`
	Evictions  []Eviction  `json:"evictions"`
}

// Finalizer describes finalizers that have one owner.
type Finalizer struct {
	Names Patterns `json:"names"`
	// Kinds limits the entry to some kinds, each written Kind.group.
	Kinds    Patterns   `json:"kinds"`
	Owner    Owner      `json:"owner"`
	KeptBy   []Referrer `json:"keptBy"`
	Children []Children `json:"children"`
	// LeavesBehind completes "Removing the finalizer leaves behind".
	LeavesBehind string `json:"leavesBehind"`
	// Project is the profile's name.
	Project string `json:"-"`
}

// Owner says what removes a finalizer. If it is empty, the general search applies.
type Owner struct {
	// Workloads match the name of a workload, of one of its containers, or the last part of an image's name.
	Workloads Patterns `json:"workloads"`
	// NamedAfterGroup is for a finalizer that many controllers share, each of which serves its own API group.
	NamedAfterGroup bool `json:"namedAfterGroup"`
	// External says who may run the owner where no workload shows it.
	External string `json:"external"`
}

// Referrer is a field whose value is the name of the object with the finalizer.
type Referrer struct {
	Kind  Kind  `json:"kind"`
	Field Field `json:"field"`
	// AnyNamespace is set if a referrer can be in another namespace than the object.
	AnyNamespace bool `json:"anyNamespace"`
	// When and Unless limit which referrers count.
	When   *Test `json:"when"`
	Unless *Test `json:"unless"`
}

// Children is a field that lists objects which the owner deletes first. Its values are references with a kind and a
// name, or IDs of the form namespace_name_group_kind. If Kind is set, they are plain names.
type Children struct {
	Field Field `json:"field"`
	Kind  Kind  `json:"kind"`
}

// Budget describes PodDisruptionBudgets that the project manages.
type Budget struct {
	Pods Selector `json:"pods"`
	Advice
	// LiftedByDrain is set if the project removes or relaxes the budget by itself once the node is cordoned.
	LiftedByDrain bool `json:"liftedByDrain"`
	// Copies, if set, names the data of which the node has the only copy.
	Copies *Copies `json:"copies"`
}

// Advice explains a protection in the project's terms.
type Advice struct {
	Why     string `json:"why"`
	Instead string `json:"instead"`
	// Show is the resource to list in the step.
	Show string `json:"show"`
}

// Copies is a kind of which each object is one copy of some data, on one node.
type Copies struct {
	Kind Kind  `json:"kind"`
	Node Field `json:"node"`
	Of   Field `json:"of"`
}

// Eviction describes a webhook of the project that refuses evictions.
type Eviction struct {
	Pods Selector `json:"pods"`
	Advice
	// MovesPod holds parts of the refusals with which the project starts to move the pod by itself.
	MovesPod []string `json:"movesPod"`
	// The webhook refuses for good if the pod's controller passes RefusedWhen, and has the condition RefusedUnless set to False.
	RefusedWhen   *Test  `json:"refusedWhen"`
	RefusedUnless string `json:"refusedUnless"`
}

// Test passes if a field has a value.
type Test struct {
	Field  Field  `json:"field"`
	Equals string `json:"equals"`
}

// Field is a path such as spec.source.name. It goes through every item of a list.
type Field string

// Kind is written Kind.group.
type Kind string

// GroupKind parses the kind.
func (k Kind) GroupKind() schema.GroupKind { return schema.ParseGroupKind(string(k)) }

// Selector is a label selector.
type Selector string

func (s Selector) matches(set labels.Set) bool {
	selector, err := labels.Parse(string(s))
	return err == nil && selector.Matches(set)
}

// Patterns are names in which * stands for any text.
type Patterns []string

// Match reports whether a pattern matches one of the names.
func (p Patterns) Match(names ...string) bool {
	// A finalizer's slash is an ordinary character.
	flat := func(s string) string { return strings.ReplaceAll(s, "/", ":") }
	return slices.ContainsFunc(p, func(pattern string) bool {
		return slices.ContainsFunc(names, func(name string) bool {
			matched, _ := path.Match(flat(pattern), flat(name)) // validate has checked the pattern
			return matched
		})
	})
}

// Set is the profiles in use. An earlier one outranks a later one.
type Set []Profile

// Finalizer returns the entry for a finalizer on a kind, or the zero one.
func (s Set) Finalizer(name string, kind schema.GroupKind) Finalizer {
	for _, profile := range s {
		for _, entry := range profile.Finalizers {
			if entry.Names.Match(name) && (len(entry.Kinds) == 0 || entry.Kinds.Match(kind.String())) {
				entry.Project = profile.Name
				return entry
			}
		}
	}
	return Finalizer{}
}

// Budget returns the entry for the budgets of a pod, or nil.
func (s Set) Budget(podLabels labels.Set) *Budget {
	for _, profile := range s {
		if i := slices.IndexFunc(profile.Budgets, func(b Budget) bool { return b.Pods.matches(podLabels) }); i >= 0 {
			return &profile.Budgets[i]
		}
	}
	return nil
}

// Eviction returns the entry for the evictions of a pod, or nil.
func (s Set) Eviction(podLabels labels.Set) *Eviction {
	for _, profile := range s {
		if i := slices.IndexFunc(profile.Evictions, func(e Eviction) bool { return e.Pods.matches(podLabels) }); i >= 0 {
			return &profile.Evictions[i]
		}
	}
	return nil
}

// Fields lists every field that the profiles read.
func (s Set) Fields() (fields []Field) {
	for _, profile := range s {
		var tests []*Test
		for _, finalizer := range profile.Finalizers {
			for _, referrer := range finalizer.KeptBy {
				fields, tests = append(fields, referrer.Field), append(tests, referrer.When, referrer.Unless)
			}
			for _, children := range finalizer.Children {
				fields = append(fields, children.Field)
			}
		}
		for _, budget := range profile.Budgets {
			if budget.Copies != nil {
				fields = append(fields, budget.Copies.Node, budget.Copies.Of)
			}
		}
		for _, eviction := range profile.Evictions {
			tests = append(tests, eviction.RefusedWhen)
		}
		for _, test := range tests {
			if test != nil {
				fields = append(fields, test.Field)
			}
		}
	}
	return fields
}
