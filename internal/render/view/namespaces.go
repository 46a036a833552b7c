package view

import (
	"fmt"
	"slices"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/cluster/explain"
	"github.com/pastgrace/pastgrace/internal/cluster/words"
)

func (p *printer) namespaceView() {
	switch {
	case p.NotDeleting:
		p.paragraph(indent(0), green, "Namespace "+p.Scope.Namespace+" is not being deleted.")
	case len(p.Namespaces) > 0:
		p.namespaces(true)
	case len(p.Pods) > 0: // the namespace itself could not be read
		p.overview()
	default:
		p.paragraph(indent(0), green, "No namespace is being deleted.")
	}
}

// namespaces prints one namespace for all those with the same root causes, unless -o wide asks for each.
func (p *printer) namespaces(inFull bool) {
	var groups [][]explain.Result
	places := map[string]int{}
	for _, namespace := range p.Namespaces {
		key := string(namespace.Reason)
		for _, root := range namespace.Roots {
			key += fmt.Sprint(root.Repair)
		}
		if _, known := places[key]; !known || p.wide() {
			places[key], groups = len(groups), append(groups, nil)
		}
		groups[places[key]] = append(groups[places[key]], namespace)
	}
	listed, _ := firstOf(groups, p.limit(problemsShown))
	for _, group := range listed {
		if p.namespace(group[0], inFull); len(group) > 1 {
			p.paragraph(indent(1), bold, "For the same cause: "+namespaceNames(group[1:])+".")
		}
	}
	if rest := slices.Concat(groups[len(listed):]...); len(rest) > 0 {
		p.blank()
		p.paragraph(indent(0), bold, "For other causes, which -o wide explains: "+namespaceNames(rest)+".")
	}
}

func namespaceNames(namespaces []explain.Result) string {
	var names []string
	for _, namespace := range namespaces {
		names = append(names, namespace.Name)
	}
	return words.Some(names)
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
	content := p.newChain(nil)
	for _, cause := range namespace.Causes {
		b := branch{text: cause.Summary}
		if cause.Reason != namespace.Reason {
			b.text = string(cause.Reason) + ": " + cause.Summary
		}
		switch ofPods := len(cause.Beneath) > 0 && cause.Beneath[0].Kind == api.KindPod; {
		case !inFull && !ofPods && len(cause.Beneath) > 0:
			b.behind = []branch{{text: cause.Beneath[0].Summary}}
		case inFull && ofPods:
			b.behind = slices.Concat(p.podBranches(cause.Beneath), branchesOf(cause.Edges))
		case inFull:
			b.behind = slices.Concat(content.objects(cause.Beneath, namespace.Name), branchesOf(cause.Edges))
		}
		branches = append(branches, b)
	}
	p.tree("", withRest(firstOf(branches, p.limit(problemsShown))))
	if !inFull {
		return
	}
	content.atStake(indent(1))
	if namespace.Warning != "" {
		p.blank()
		p.paragraph(indent(1), yellow, sentence(namespace.Warning))
	}
	// In the overview, the steps for stuck pods stand above.
	if p.Scope.View == cluster.NamespaceView || len(namespace.Causes) > 1 || namespace.Reason != api.NamespaceWaitingForPods {
		p.steps(indent(1), "Next:", namespace.NextSteps)
	}
}

func (p *printer) podBranches(pods []explain.Result) []branch {
	var branches []branch
	problems, rest := firstOf(explain.Problems(pods), p.limit(problemsShown))
	for _, problem := range problems {
		b := branch{text: p.title(problem)}
		b.behind = p.eachPod(problem, func(pod explain.Result) string {
			fact := fmt.Sprintf("%s for %s, force delete %s", pod.Reason, p.Clock.Age(pod.Since), pod.ForceDelete)
			if pod.Summary != problem[0].Summary && p.Scope.View == cluster.NamespaceView {
				fact += ". " + sentence(pod.Summary)
			}
			return fact
		})
		// In the overview, the problem is explained above.
		if p.Scope.View == cluster.NamespaceView {
			b.behind = append(b.behind, branch{text: "Why: " + sentence(problem[0].Summary), behind: branchesOf(problem[0].WaitsOn)})
		}
		branches = append(branches, b)
	}
	moving := slices.DeleteFunc(slices.Clone(pods), explain.Result.Blocked)
	return append(withRest(branches, rest), p.eachPod(moving, func(pod explain.Result) string {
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
