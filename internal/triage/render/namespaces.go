package render

import (
	"fmt"
	"slices"

	"github.com/pastgrace/pastgrace/internal/triage"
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
func (p *printer) namespace(namespace triage.NamespaceFinding, inFull bool) {
	p.blank()
	if namespace.Blocked() {
		p.paragraph(indent(0), red, fmt.Sprintf("Namespace %s: %s for %s (blocker %s)", namespace.Name, namespace.Reason, p.Clock.Age(namespace.Since), namespace.Blocker))
	} else {
		p.paragraph(indent(0), green, fmt.Sprintf("Namespace %s is not stuck: %s", namespace.Name, namespace.Reason))
	}
	var branches []triage.Link
	for _, cause := range namespace.Causes {
		branch := triage.Link{Fact: cause.Summary}
		if cause.Reason != namespace.Reason {
			branch.Fact = string(cause.Reason) + ": " + cause.Summary
		}
		if inFull {
			branch.Behind = slices.Concat(p.podLinks(cause.Pods), cause.Chain)
		}
		branches = append(branches, branch)
	}
	p.tree("", branches)
	if !inFull {
		return
	}
	if namespace.Stranded != "" {
		p.blank()
		p.paragraph(indent(1), yellow, sentence(namespace.Stranded))
	}
	// In the overview, the steps for stuck pods stand above.
	if p.Scope.View == triage.NamespaceView || len(namespace.Causes) > 1 || len(namespace.Causes[0].Pods) == 0 {
		p.steps(indent(1), "Next:", namespace.NextSteps)
	}
}

func (p *printer) podLinks(pods []triage.PodFinding) []triage.Link {
	var links []triage.Link
	for _, problem := range triage.Problems(pods) {
		branch := triage.Link{Fact: title(problem)}
		branch.Behind = p.eachPod(problem, func(pod triage.PodFinding) string {
			fact := fmt.Sprintf("%s for %s, force delete %s", pod.Reason, p.Clock.Age(pod.Since), pod.ForceDelete)
			if pod.Summary != problem[0].Summary && p.Scope.View == triage.NamespaceView {
				fact += ". " + sentence(pod.Summary)
			}
			return fact
		})
		// In the overview, the problem is explained above.
		if p.Scope.View == triage.NamespaceView {
			branch.Behind = append(branch.Behind, triage.Link{Fact: "Why: " + sentence(problem[0].Summary)})
		}
		links = append(links, branch)
	}
	moving := slices.DeleteFunc(slices.Clone(pods), triage.PodFinding.Blocked)
	return append(links, p.eachPod(moving, func(pod triage.PodFinding) string {
		return fmt.Sprintf("%s, deadline %s", pod.Reason, p.deadline(pod))
	})...)
}

func (p *printer) eachPod(pods []triage.PodFinding, describe func(triage.PodFinding) string) []triage.Link {
	var links []triage.Link
	listed, rest := p.shown(pods)
	for _, pod := range listed {
		links = append(links, triage.Link{Fact: "pod/" + pod.Name + ": " + describe(pod)})
	}
	if rest != "" {
		links = append(links, triage.Link{Fact: rest})
	}
	return links
}

func (p *printer) tree(trunk string, links []triage.Link) {
	for i, link := range links {
		m := margin{trunk + "├─ ", trunk + "│  "}
		if i == len(links)-1 {
			m = margin{trunk + "└─ ", trunk + "   "}
		}
		p.paragraph(m, plain, link.Fact)
		p.tree(m.rest, link.Behind)
	}
}
