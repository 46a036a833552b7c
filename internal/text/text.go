// Package text sanitizes untrusted text from a cluster, a journal or a process, so that it is safe to store, print and quote.
package text

import (
	"regexp"
	"strings"
	"unicode"
)

// Clean returns one line of valid UTF-8 with no control or bidirectional formatting characters.
func Clean(text string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case unicode.IsSpace(r):
			return ' '
		case unicode.IsPrint(r):
			return r
		}
		return -1
	}, text)
}

// Ellipsis marks truncated text.
const Ellipsis = "…"

// Truncate cuts text to at most limit bytes, on a rune boundary, and marks the cut.
func Truncate(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	if limit < len(Ellipsis) {
		return ""
	}
	return strings.ToValidUTF8(text[:limit-len(Ellipsis)], "") + Ellipsis
}

// BareWord matches what a shell takes literally without quotes.
const BareWord = `[\w@%+:,./-]+`

var shellWord = regexp.MustCompile("^" + BareWord + "$")

// ShellQuote quotes text as one literal word of a POSIX shell command.
func ShellQuote(text string) string {
	if shellWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(Clean(text), "'", `'\''`) + "'"
}

var credential = regexp.MustCompile(`(?i)(bearer\s+|(?:token|password|passwd|secret|key)(?:=|"\s*:\s*)"?)[^\s",&]+|` +
	`(://[^/\s:@]+:)[^/\s@]+(@)|eyJ[\w-]{8,}\.[\w.-]+`)

const excerptLimit = 512

func redact(text string) string {
	text = strings.TrimSpace(Clean(text))
	if !strings.ContainsAny(text, " =:.") { // most text is the name of a process, and each credential has one of these
		return text
	}
	return credential.ReplaceAllString(text, "${1}${2}[redacted]${3}")
}

// Excerpt prepares untrusted text for use as evidence. It cleans and truncates it, and redacts anything that looks like a
// credential.
func Excerpt(text string) string {
	// Clone, or a short excerpt would keep a huge line alive.
	return strings.Clone(Truncate(redact(Truncate(text, 4*excerptLimit)), excerptLimit))
}

// ExcerptEnds is Excerpt for an error, whose cause comes last. It cuts from the middle.
func ExcerptEnds(text string) string {
	const head = excerptLimit / 4
	if text = redact(text); len(text) <= excerptLimit {
		return strings.Clone(text)
	}
	return Truncate(text, head) + strings.ToValidUTF8(text[len(text)-(excerptLimit-head):], "")
}

// List formats the first few items.
func List[T any](items []T, format func(T) string) string {
	const shown = 5
	var words []string
	for _, item := range items[:min(len(items), shown)] {
		words = append(words, format(item))
	}
	if len(items) > shown {
		words = append(words, Ellipsis)
	}
	return strings.Join(words, ", ")
}

// WithError appends an error to a sentence, if there is one.
func WithError(sentence, err string) string {
	if err == "" {
		return sentence
	}
	return sentence + ": " + err
}

// Submatch returns what a pattern's first group matches, or "".
func Submatch(pattern *regexp.Regexp, text string) string {
	if match := pattern.FindStringSubmatch(text); match != nil {
		return match[1]
	}
	return ""
}
