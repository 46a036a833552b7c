package triage

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
)

// Report is the answer to a Scope.
type Report struct {
	Scope Scope
	Clock Clock
	// Pods and Namespaces hold the deletions that are not stuck only where the
	// scope asks for them. Moving counts those that it left out.
	Pods       []PodFinding
	Namespaces []NamespaceFinding
	Moving     int
	PodsSeen   int
	// NamespacesListed is set when every namespace of the cluster was judged.
	NamespacesListed bool
	// Drain is set when the scope names a node.
	Drain *Drain
	// NotDeleting is set when the pod or namespace asked for by name exists,
	// and nobody has deleted it.
	NotDeleting bool
	Unseen      []api.Unseen
}

// judge holds what every rule reads.
type judge struct {
	*Snapshot
	scope Scope
	// events lists each pod's Events, newest first.
	events map[types.UID][]Event
}

// Judge works out what is stuck and why. It fails rather than report that
// nothing is stuck in what it could not see.
func Judge(snapshot *Snapshot, scope Scope) (*Report, error) {
	j := judge{Snapshot: snapshot, scope: scope, events: map[types.UID][]Event{}}
	newestFirst := func(a, b Event) int { return b.Last.Compare(a.Last) }
	for _, event := range slices.SortedStableFunc(slices.Values(snapshot.Events), newestFirst) {
		j.events[event.Pod.UID] = append(j.events[event.Pod.UID], event)
	}

	report := &Report{Scope: scope, Clock: snapshot.Clock, PodsSeen: snapshot.PodsSeen, Pods: j.pods(), Drain: j.drain()}
	report.Namespaces = j.namespaces(report.Pods)
	report.NamespacesListed, report.NotDeleting = snapshot.AllNamespaces, j.notDeleting()
	report.Unseen = cleanUnseen(snapshot.Unseen)
	slices.SortFunc(report.Unseen, func(a, b api.Unseen) int { return cmp.Compare(a.Source, b.Source) })
	report.narrow()

	if !report.Blocked() {
		if err := cmp.Or(snapshot.Gap, j.notFound()); err != nil {
			return nil, err
		}
	}
	return report, nil
}

// narrow drops the findings that were worked out but not asked for.
func (r *Report) narrow() {
	// A user who may not read the namespace still gets its pods.
	if r.Scope.View == NamespaceView && !r.Lacks(SourceNamespaces) {
		r.Pods = filter(r.Pods, func(pod PodFinding) bool {
			return slices.ContainsFunc(r.Namespaces, func(ns NamespaceFinding) bool { return ns.Name == pod.Namespace })
		})
	}
	if !r.Scope.showsMoving() {
		all := len(r.Pods) + len(r.Namespaces)
		r.Pods = filter(r.Pods, PodFinding.Blocked)
		r.Namespaces = filter(r.Namespaces, NamespaceFinding.Blocked)
		r.Moving = all - len(r.Pods) - len(r.Namespaces)
	}
}

// Findings returns the flat list: namespaces, then pods.
func (r *Report) Findings() []api.Finding {
	var findings []api.Finding
	for _, namespace := range r.Namespaces {
		findings = append(findings, namespace.Finding)
	}
	for _, pod := range r.Pods {
		findings = append(findings, pod.Finding)
	}
	return findings
}

// Lacks reports whether a source could not be read.
func (r *Report) Lacks(source api.Source) bool {
	return slices.ContainsFunc(r.Unseen, func(u api.Unseen) bool { return u.Source == source })
}

// Blocked reports whether anything is stuck.
func (r *Report) Blocked() bool { return slices.ContainsFunc(r.Findings(), api.Finding.Blocked) }

func (j judge) notDeleting() bool {
	switch {
	case j.scope.View == PodView:
		return len(j.Pods) > 0 && !slices.ContainsFunc(j.Pods, func(pod *corev1.Pod) bool { return pod.DeletionTimestamp != nil })
	case j.scope.View == NamespaceView && j.scope.Namespace != "":
		return len(j.Namespaces) == 1 && j.Namespaces[0].DeletionTimestamp == nil
	}
	return false
}

// notFound keeps a mistyped name from reading as good news.
func (j judge) notFound() error {
	switch {
	case j.scope.View == PodView && j.PodsSeen == 0:
		if j.scope.Namespace == "" {
			return fmt.Errorf("pod %q not found", j.scope.Pod)
		}
		return fmt.Errorf("pod %q not found in namespace %q", j.scope.Pod, j.scope.Namespace)
	case j.scope.Node != "" && j.PodsSeen == 0 && j.Nodes[j.scope.Node].Gone:
		return fmt.Errorf("node %q not found, and no pod is bound to it", j.scope.Node)
	}
	return nil
}
