// Package words holds the phrases that the plugin's readers, rules and views share.
package words

import (
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/pastgrace/pastgrace/internal/text"
)

const (
	quoteLimit = 400
	namesShown = 3
)

// Count words a number of things whose plural takes an s.
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// Timestamp words a time as the API does.
func Timestamp(t time.Time) string { return t.UTC().Format(time.RFC3339) }

// Some words the first few of many names.
func Some(names []string) string {
	if len(names) <= namesShown {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:namesShown], ", "), len(names)-namesShown)
}

// instruction matches the labels of our own verdicts and steps, and the start of a command that an admin might paste.
var instruction = regexp.MustCompile(`(?i)\b(next|force delete)\s*:|\((on the node|from a workstation)\)|\[(node|workstation)\]|` +
	`(kubectl|crictl|systemctl)\s|\b(oc|helm|sudo|curl|wget)\s|\b(rm|kill|pkill|sh|bash)\s+-`)

// Defuse cuts foreign text where it begins to read as a verdict, a step or a command.
func Defuse(foreign string) string { return cutAt(instruction, foreign) }

// workstationInstruction leaves out a process of that name, which is followed by its PID in brackets.
var workstationInstruction = regexp.MustCompile(`(?i)\(from a workstation\)|\[workstation\]|(kubectl|\boc|\bhelm)\s+[^\s(]`)

// DefuseReport is Defuse for the text of a NodeReport. Its writer is root on the node, and gains nothing by having a
// command run there, so only what would run with the reader's own rights is cut.
func DefuseReport(foreign string) string { return cutAt(workstationInstruction, foreign) }

func cutAt(pattern *regexp.Regexp, foreign string) string {
	foreign = text.Clean(foreign)
	if at := pattern.FindStringIndex(foreign); at != nil {
		return foreign[:at[0]] + "[instructions left out]"
	}
	return foreign
}

var innerQuotes = strings.NewReplacer("“", `"`, "”", `"`)

// Quote marks foreign text as such. The text cannot close the quotation itself.
func Quote(foreign string) string {
	return "“" + text.Truncate(strings.TrimSpace(innerQuotes.Replace(Defuse(foreign))), quoteLimit) + "”"
}
