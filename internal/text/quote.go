package text

import (
	"regexp"
	"strings"
)

var (
	// instruction matches the labels of our own verdicts and steps, and the start of a command that an admin might paste.
	instruction = regexp.MustCompile(`(?i)\b(next|force delete)\s*:|\((on the node|from a workstation)\)|\[(node|workstation)\]|` +
		`(kubectl|crictl|systemctl)\s|\b(oc|helm|sudo|curl|wget)\s|\b(rm|kill|pkill|sh|bash)\s+-`)
	// workstationInstruction does not match a process of that name, which is followed by its PID in parentheses.
	workstationInstruction = regexp.MustCompile(`(?i)\(from a workstation\)|\[workstation\]|(kubectl|\boc|\bhelm)\s+[^\s(]`)

	innerQuotes = strings.NewReplacer("“", `"`, "”", `"`)
	identifier  = regexp.MustCompile(`^[\w./:-]{1,128}$`)
)

// Defuse cuts untrusted text where it starts to look like a verdict, a step or a command.
func Defuse(untrusted string) string { return cutAt(instruction, untrusted) }

// DefuseReport is Defuse for the text of a NodeReport. Its writer is already root on the node, so only a command that
// would run with the reader's own credentials is cut.
func DefuseReport(untrusted string) string { return cutAt(workstationInstruction, untrusted) }

func cutAt(pattern *regexp.Regexp, untrusted string) string {
	untrusted = Clean(untrusted)
	if at := pattern.FindStringIndex(untrusted); at != nil {
		return untrusted[:at[0]] + "[instructions left out]"
	}
	return untrusted
}

// Quote marks untrusted text as a quotation, which the text cannot close.
func Quote(untrusted string) string {
	const limit = 400
	return "“" + Truncate(strings.TrimSpace(innerQuotes.Replace(Defuse(untrusted))), limit) + "”"
}

// NameOrQuote returns an identifier as it is, and quotes anything else.
func NameOrQuote(untrusted string) string {
	if identifier.MatchString(untrusted) {
		return untrusted
	}
	return Quote(untrusted)
}
