package view

import (
	"fmt"
	"math"
)

const (
	// objectsShown is how many objects of one root cause -o table draws.
	objectsShown = 3
	movingShown  = 50
)

// limit is how many of something to list: all of them with -o wide.
func (p *printer) limit(inTable int) int {
	if p.wide() {
		return math.MaxInt
	}
	return inTable
}

// firstOf splits off the items to list, and counts the rest.
func firstOf[T any](items []T, limit int) (listed []T, rest int) {
	listed = items[:min(len(items), limit)]
	return listed, len(items) - len(listed)
}

func more(count int) string { return fmt.Sprintf("and %d more, which -o wide lists", count) }

// bounded cuts a list of lines that could be as long as the cluster is large.
func (p *printer) bounded(lines []string) []string {
	listed, rest := firstOf(lines, p.limit(problemsShown))
	if rest == 0 {
		return listed
	}
	return append(listed[:len(listed):len(listed)], more(rest))
}
