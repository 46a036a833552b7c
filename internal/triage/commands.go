package triage

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/pastgrace/pastgrace/internal/diagnosis"
)

// fromCatalogue reports whether a command is one of the catalogue's, filled in
// with inert words. Whoever may write an Event can put any text after "Next:",
// and people paste next steps into a root shell.
func fromCatalogue(command string) bool {
	return command == "" || catalogueCommands().MatchString(command)
}

var catalogueCommands = sync.OnceValue(func() *regexp.Regexp {
	const inertWord = `(?:[\w@%+:,./-]+|'[^']*'(?:\\''[^']*')*)`
	placeholder := regexp.MustCompile(`<[a-z-]+>`)
	var patterns []string
	for _, entry := range diagnosis.Catalogue() {
		for _, step := range slices.Concat(entry.Remedy, entry.Confirm) {
			patterns = append(patterns, placeholder.ReplaceAllLiteralString(regexp.QuoteMeta(step.Command), inertWord))
		}
	}
	return regexp.MustCompile("^(?:" + strings.Join(patterns, "|") + ")$")
})
