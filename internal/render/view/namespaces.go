package view

import (
	"fmt"
	"slices"

	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/cluster/explain"
)

func (p *printer) namespaceView() {
	switch {
	case p.NotDeleting:
		p.paragraph(indent(0), green, "Namespace "+p.Scope.Namespace+" is not being deleted.")
	case len(p.Namespaces) > 0:
		for _, namespace := range p.Namespaces {
			p.namespace(namespace, true)
		}
	case len(p.Pods) > 0: // the namespace itself could not be read
		p.overview()
	default:
		p.paragraph(indent(0), green, "No namespace is being deleted.")
	}
}

// namespace prints the tree of causes, or only its first level.
func (p *printer) namespace(namespace explain.Result, inFull bool) {
	p.blank()
	if namespace.Blocked() {
		p.paragraph(indent(0), red, fmt.Sprintf("Namespace %s: %s for %s (blocker %s)",
			namespace.Name, namespace.Reason, p.Clock.Age(namespace.Since), namespace.Blocker))
	} else {
		p.paragraph(indent(0), green, fmt.Sprintf("Namespace %s is not stuck: %s", namespace.Name, namespace.Reason))
	}
	var branches []branch
	for _, cause := range namespace.Causes {
		b := branch{text: cause.Summary}
		if cause.Reason != namespace.Reason {
			b.text = string(cause.Reason) + ": " + cause.Summary
		}
		if inFull {
			b.behind = slices.Concat(p.podBranches(cause.Beneath), branchesOf(cause.Edges))
		}
		branches = append(branches, b)
	}
	p.tree("", branches)
	if !inFull {
		return
	}
	if namespace.Warning != "" {
		p.blank()
		p.paragraph(indent(1), yellow, sentence(namespace.Warning))
	}
	// In the overview, the steps for stuck pods stand above.
	if p.Scope.View == cluster.NamespaceView || len(namespace.Causes) > 1 || len(namespace.Causes[0].Beneath) == 0 {
		p.steps(indent(1), "Next:", namespace.NextSteps)
	}
}

func (p *printer) podBranches(pods []explain.Result) []branch {
	var branches []branch
	for _, problem := range explain.Problems(pods) {
		b := branch{text: title(problem)}
		b.behind = p.eachPod(problem, func(pod explain.Result) string {
			fact := fmt.Sprintf("%s for %s, force delete %s", pod.Reason, p.Clock.Age(pod.Since), pod.ForceDelete)
			if pod.Summary != problem[0].Summary && p.Scope.View == cluster.NamespaceView {
				fact += ". " + sentence(pod.Summary)
			}
			return fact
		})
		// In the overview, the problem is explained above.
		if p.Scope.View == cluster.NamespaceView {
			b.behind = append(b.behind, branch{text: "Why: " + sentence(problem[0].Summary)})
		}
		branches = append(branches, b)
	}
	moving := slices.DeleteFunc(slices.Clone(pods), explain.Result.Blocked)
	return append(branches, p.eachPod(moving, func(pod explain.Result) string {
		return fmt.Sprintf("%s, deadline %s", pod.Reason, p.deadline(pod))
	})...)
}

func (p *printer) eachPod(pods []explain.Result, describe func(explain.Result) string) []branch {
	var branches []branch
	listed, rest := p.shown(pods)
	for _, pod := range listed {
		branches = append(branches, branch{text: "pod/" + pod.Name + ": " + describe(pod)})
	}
	if rest != "" {
		branches = append(branches, branch{text: rest})
	}
	return branches
}
