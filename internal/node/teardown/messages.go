package teardown

import (
	"regexp"
	"strings"
	"time"

	"github.com/pastgrace/pastgrace/evidence"
)

// LatestMessage returns the latest message on a topic that matches, or nil.
func (p *Pod) LatestMessage(topic evidence.Topic, match func(evidence.Message) bool) *evidence.Message {
	var found *evidence.Message
	for i, message := range p.Messages {
		if message.Topic != topic || !match(message) {
			continue
		}
		if found == nil || message.At.After(found.At) {
			found = &p.Messages[i]
		}
	}
	return found
}

// Failure returns the latest failure of a step, if it StillHolds.
func (p *Pod) Failure(topic evidence.Topic) *evidence.Message {
	return p.LatestMessage(topic, p.StillHolds)
}

// StillHolds reports whether a failure is of this teardown, and so recent that the kubelet would not have retried and
// succeeded since.
func (p *Pod) StillHolds(failure evidence.Message) bool {
	// An attempt ends at runtimeRequestTimeout, 2 min, and the longest backoff is the volume manager's 2 min 2 s.
	lifetime := 5 * time.Minute
	switch failure.Topic {
	case evidence.TopicStatus, evidence.TopicDelete:
		// The status manager retries every 10 s, and the journal may be read only once a minute.
		lifetime = 90 * time.Second
	case evidence.TopicStopContainer:
		lifetime += p.Object.Delete.Grace()
	}
	return p.SinceDelete(failure.At) && p.Now.Sub(failure.At) < lifetime
}

// StopAnnounced returns the kubelet's latest Killing Event since the delete, or nil.
func (p *Pod) StopAnnounced() *evidence.Message {
	return p.LatestMessage(evidence.TopicKilling, func(m evidence.Message) bool { return p.SinceDelete(m.At) })
}

// RefusedStop leaves out timeouts and a runtime that was unavailable, which say nothing about the signal.
func (p *Pod) RefusedStop() *evidence.Message {
	return p.LatestMessage(evidence.TopicStopContainer, func(m evidence.Message) bool { return p.StillHolds(m) && !TimedOut(m) })
}

var noAnswer = regexp.MustCompile(
	`code = (?:DeadlineExceeded|Canceled|Unavailable)|context (?:deadline exceeded|canceled)|signal: killed|exit status 137`)

// TimedOut reports whether an error says only that no answer came, or that a helper was killed for giving none. That
// names no culprit.
func TimedOut(failure evidence.Message) bool { return noAnswer.MatchString(failure.Error) }

var success = regexp.MustCompile(`^\S+ (?:succeeded|started) for volume`)

// reportsSuccess finds the volume manager's progress lines, which saved evidence of version 1 has among the failures.
func reportsSuccess(m evidence.Message) bool { return success.MatchString(m.Error) }

var (
	// The mounter repeats its arguments before the program's output, and the volume manager wraps that in its retry.
	volumeWrappers = regexp.MustCompile(`^.*(?:Output: |\(UID: "[^"]*"\) : )`)
	podPaths       = regexp.MustCompile(`/\S*/pods/[^/\s]+/(?:volumes/[^/\s]+|volume-subpaths)/|/\S*/[0-9a-f]{13,64}/`)
	otherWrappers  = regexp.MustCompile(`rpc error: code = \w+ desc = |: (?:unknown|<nil>)$| Unmounting arguments: .*`)
	// CRI-O quotes the OCI runtime's whole command line before its output.
	crioWrapper = regexp.MustCompile("^Killing container \\S+ failed: `[^`]*` failed: (.*\\S)\\s*: exit status \\d+$")
)

// Clause shortens an error to its useful part. Go's errors put their cause last, so a long one loses its beginning.
func Clause(err string) string {
	const longest = 240
	err = crioWrapper.ReplaceAllString(err, "$1")
	err = otherWrappers.ReplaceAllString(podPaths.ReplaceAllString(volumeWrappers.ReplaceAllString(err, ""), ""), "")
	for len(err) > longest {
		_, rest, wrapped := strings.Cut(err, ": ")
		if !wrapped {
			break
		}
		err = rest
	}
	return strings.TrimSpace(err)
}
