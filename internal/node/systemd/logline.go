package systemd

import (
	"encoding/json"
	"regexp"
	"strconv"
	"strings"

	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/text"
)

// logLine is a daemon's message, taken apart.
type logLine struct{ message, err, pod string }

var (
	// k0s passes the kubelet's lines on inside its own, and k3s mixes in its own.
	messageStart = regexp.MustCompile(`^(?:[IWEF]\d{4} |\{"|time=")`)
	wrappedLine  = regexp.MustCompile(`^time="[^"]*" level=\w+ msg=("(?:[^"\\]|\\.)*")(?: error=("(?:[^"\\]|\\.)*"))?`)
	klogHeader   = regexp.MustCompile(`^[IWEF]\d{4} [^\]]*\] `)
	// klog quotes a value, or sets it between < and > if it has several lines.
	errValue = regexp.MustCompile(`(?s) err=(?:("(?:[^"\\]|\\.)*")|<\n(.*?)\n ?>)`)
	podValue = regexp.MustCompile(` pod="([^"]+)"`)
)

func beginsMessage(line string) bool { return messageStart.MatchString(line) }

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

// lastWords finds, reading backwards, why a daemon's latest finished run ended.
type lastWords struct {
	pid   evidence.PID
	found evidence.Message
	fatal bool
}

var fatalLine = regexp.MustCompile(`^(?:F\d{4} |panic: |fatal error: |Error: |containerd: )|"command failed"|level=fatal|Failed at step `)

func (w *lastWords) consider(e entry, live evidence.PID) {
	if w.fatal || e.PID == live || w.pid != 0 && e.PID != w.pid {
		return
	}
	// An ordinary error counts only as the very last line, and never if it is one
	// of those that print a container's specification.
	final := w.pid == 0 && strings.HasPrefix(e.Message, "E") && beginsMessage(e.Message) && !strings.Contains(e.Message, "Container{")
	w.pid, w.fatal = e.PID, fatalLine.MatchString(e.Message)
	if !w.fatal && !final {
		return
	}
	line := parseLogLine(e.Message)
	if line.err != "" {
		line.message += ": " + line.err
	}
	w.found = evidence.Message{At: e.time(), Topic: evidence.TopicExit, Error: text.Excerpt(line.message)}
}

func (w *lastWords) update(known *evidence.Message) {
	if w.found.At.After(known.At) {
		*known = w.found
	}
}
