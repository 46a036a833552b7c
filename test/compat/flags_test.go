package compat

import (
	"regexp"
	"strings"
	"testing"
)

var (
	flagLine = regexp.MustCompile(`(?m)^ +(?:(-\w), )?(--[\w-]+)(?: (\w+))?(?:\[=.*?\])?  +(.*)$`)
	// pflag quotes the default of a string, which tells it from prose such as "(default $NODE_NAME)".
	defaultValue = regexp.MustCompile(`\(default (".*"|[^$ ]+)\)$`)
	continuation = regexp.MustCompile(`\n {12,}`)
	aliasesLine  = regexp.MustCompile(`(?m)^Aliases:\n +(.*)$`)
)

func TestCommandsAndFlags(t *testing.T) {
	facts := surface{}
	for _, program := range []string{"pastgrace", "kubectl-pastgrace", "pastgrace-watcher"} {
		facts.addCommand(t, program)
	}
	facts.mustKeep(t, "flags")
}

func (s surface) addCommand(t *testing.T, command string) {
	help := run(t, command+" --help").stdout
	if strings.HasPrefix(command, "kubectl-pastgrace") {
		help += run(t, "kubectl-pastgrace options").stdout
	}
	help = continuation.ReplaceAllString(help, " ")
	s.add(command)
	if aliases := aliasesLine.FindStringSubmatch(help); aliases != nil {
		for alias := range strings.SplitSeq(aliases[1], ", ") {
			s.add(command, "is also called", alias)
		}
	}
	for _, match := range flagLine.FindAllStringSubmatch(help, -1) {
		shorthand, name, valueType, usage := match[1], match[2], match[3], match[4]
		if shorthand != "" {
			s.add(command, name, "is also called", shorthand)
		}
		switch value := defaultValue.FindStringSubmatch(usage); {
		case value != nil:
			s.add(command, name, "defaults to", value[1])
		case valueType != "":
			s.add(command, name, "takes a value, and has no default")
		default:
			s.add(command, name, "is a switch")
		}
	}
	for _, name := range subcommands(help) {
		s.addCommand(t, command+" "+name)
	}
}

// subcommands leaves out those that cobra adds by itself.
func subcommands(help string) (names []string) {
	for section := range strings.SplitSeq(help, "\n\n") {
		title, lines, _ := strings.Cut(section, "\n")
		if !strings.HasSuffix(title, "Commands:") {
			continue
		}
		for line := range strings.Lines(lines) {
			if name := strings.Fields(line)[0]; name != "help" && name != "completion" {
				names = append(names, name)
			}
		}
	}
	return names
}
