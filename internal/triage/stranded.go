package triage

import (
	"slices"
	"strconv"
	"strings"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
)

// stranded says what the usual shortcut, clearing spec.finalizers, would cost.
func (c namespaceCase) stranded(causes []Cause) string {
	if !c.awaitsController() {
		return ""
	}
	var left []string
	if len(c.content.Objects) > 0 {
		left = append(left, inventory(c.content.Objects))
	}
	unlistable := slices.ContainsFunc(causes, func(cause Cause) bool { return cause.Reason == api.APIServerDiscoveryFailed })
	if unlistable || !c.content.Complete {
		left = append(left, "anything that could not be listed")
	}
	if len(left) == 0 {
		return "Clearing spec.finalizers would strand nothing in etcd: every resource was listed, and is empty"
	}
	text := "Do not clear spec.finalizers: that would strand in etcd " + strings.Join(left, ", and ") +
		". Stranded objects are not cleaned up, and reappear in a new namespace of this name"
	if slices.ContainsFunc(c.content.Objects, Object.isPod) {
		text += ". It stops no pod"
	}
	return text
}

// inventory words objects as "pods (2), widgets.example.com (1)".
func inventory(objects []Object) string {
	var kinds []string
	for _, group := range groupBy(objects, func(o Object) string { return o.Resource.GroupResource().String() }) {
		kinds = append(kinds, group[0].Resource.GroupResource().String()+" ("+strconv.Itoa(len(group))+")")
	}
	return strings.Join(kinds, ", ")
}

func references(objects []Object) []string {
	var names []string
	for _, object := range objects {
		names = append(names, object.reference())
	}
	return names
}
