package text

import (
	"fmt"
	"strings"
	"time"
)

// Count formats a number of things whose plural takes an s.
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// Timestamp formats a time as the API does.
func Timestamp(t time.Time) string { return t.UTC().Format(time.RFC3339) }

// Some lists the first few names, and counts the rest.
func Some(names []string) string {
	const shown = 3
	if len(names) <= shown {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
}
