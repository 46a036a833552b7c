package logparse

import (
	"encoding/json"
	"regexp"
	"strconv"
	"strings"

	"github.com/pastgrace/pastgrace/evidence"
)

// logLine is a daemon's message, taken apart.
type logLine struct{ message, err, pod string }

var (
	// k3s mixes its own lines in with the kubelet's.
	messageStart = regexp.MustCompile(`^(?:[IWEF]\d{4} |\{"|time=")`)
	wrappedLine  = regexp.MustCompile(`^time="[^"]*" level=\w+ msg=("(?:[^"\\]|\\.)*")(?: error=("(?:[^"\\]|\\.)*"))?`)
	klogHeader   = regexp.MustCompile(`^[IWEF]\d{4} [^\]]*\] `)
	klogStamp    = regexp.MustCompile(`^[IWEF](\d{4} \d\d:\d\d:\d\d\.\d{6}) +(\d+) `)
	supervised   = regexp.MustCompile(`^time="[^"]*" level=\w+ msg=("(?:[^"\\]|\\.)*"|\S*) component=(kubelet|containerd)(?: stream=\w+)?$`)
	// klog quotes a value, or sets it between < and > if it has several lines.
	errValue = regexp.MustCompile(`(?s) err=(?:("(?:[^"\\]|\\.)*")|<\n(.*?)\n ?>)`)
	podValue = regexp.MustCompile(` pod="([^"]+)"`)
)

func beginsMessage(line string) bool { return messageStart.MatchString(line) }

// isKlog reports whether a line is in one of the kubelet's two formats.
func isKlog(line string) bool { return klogHeader.MatchString(line) || jsonStamp.MatchString(line) }

func klogPID(line string) evidence.PID {
	match := klogStamp.FindStringSubmatch(line)
	if match == nil {
		return 0
	}
	pid, _ := strconv.ParseUint(match[2], 10, 31)
	return evidence.PID(pid)
}

// unwrapSupervised undoes what k0s does to the output of its children: it logs each line by itself, inside one of its own.
func unwrapSupervised(line Line) Line {
	match := supervised.FindStringSubmatch(line.Text)
	if match == nil {
		if strings.HasPrefix(line.Text, `time="`) && strings.Contains(line.Text, " component=") {
			line.PID = 0 // the supervisor's own, and of no run of the kubelet
		}
		return line
	}
	line.Text = unquote(match[1])
	line.PID = klogPID(line.Text)
	if match[2] == "containerd" {
		line.From = Runtime
	}
	return line
}

// parseLogLine reads klog's text format, the kubelet's JSON format and containerd's logrus lines.
func parseLogLine(content string) logLine {
	if strings.HasPrefix(content, "{") {
		var structured struct {
			Msg, Err string
			Pod      struct{ Namespace, Name string }
		}
		_ = json.NewDecoder(strings.NewReader(content)).Decode(&structured) // what did decode is still of use
		return logLine{structured.Msg, structured.Err, structured.Pod.Namespace + "/" + structured.Pod.Name}
	}
	var line logLine
	if match := wrappedLine.FindStringSubmatch(content); match != nil {
		content, line.err = unquote(match[1]), unquote(match[2])
	}
	content = strings.TrimPrefix(content, klogHeader.FindString(content))
	line.message = content
	if quoted, err := strconv.QuotedPrefix(content); err == nil {
		line.message = unquote(quoted)
	}
	if match := errValue.FindStringSubmatch(content); match != nil {
		line.err = strings.Join(strings.Fields(unquote(match[1])+match[2]), " ")
	}
	if match := podValue.FindStringSubmatch(content); match != nil {
		line.pod = match[1]
	}
	return line
}

func unquote(quoted string) string {
	if content, err := strconv.Unquote(quoted); err == nil {
		return content
	}
	return quoted
}
