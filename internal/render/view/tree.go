package view

import api "github.com/pastgrace/pastgrace/api/v1alpha1"

// branch is a line of a tree, and the lines behind it.
type branch struct {
	text   string
	behind []branch
	tone   tone
}

// branchesOf nests edges that are listed depth first: those that start where one ends, and follow it, hang beneath it.
func branchesOf(edges []api.Edge) []branch {
	var branches []branch
	for len(edges) > 0 {
		edge, end := edges[0], 1
		for reached := map[api.End]bool{edge.To: true}; end < len(edges) && reached[edges[end].From]; end++ {
			reached[edges[end].To] = true
		}
		var behind []branch
		for _, fact := range edge.Facts {
			behind = append(behind, branch{text: fact})
		}
		behind, edges = append(behind, branchesOf(edges[1:end])...), edges[end:]
		if len(edge.Facts) > 0 {
			behind = []branch{{text: edge.Facts[0], behind: behind[1:]}}
		}
		branches = append(branches, behind...)
	}
	return branches
}

func (p *page) tree(trunk string, branches []branch) {
	for i, b := range branches {
		m := margin{trunk + "├─ ", trunk + "│  "}
		if i == len(branches)-1 {
			m = margin{trunk + "└─ ", trunk + "   "}
		}
		p.paragraph(m, b.tone, b.text)
		p.tree(m.rest, b.behind)
	}
}
