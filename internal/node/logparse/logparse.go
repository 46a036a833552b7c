// Package logparse classifies the kubelet's and the runtime's messages, from the journal, a file or an Event, by the step that
// failed. It does no I/O.
package logparse

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/text"
)

// failurePhrases maps the daemons' wording, in lower case, to the step that
// failed. A phrase only classifies a line; whether that step is the one that waits
// is decided from state. An ellipsis stands for any text.
var failurePhrases = []struct {
	topic   evidence.Topic
	phrases []string
}{
	// The status manager's syncPod gets the pod before each write, and gives up if that fails.
	{evidence.TopicStatus, []string{"failed to update status for pod", "failed to get status for pod"}},
	{evidence.TopicDelete, []string{"failed to delete status for pod", "failed deleting a mirror pod"}},
	{evidence.TopicConnection, []string{
		"failed to update lease", "failed to ensure lease", "error updating node status", "unable to register node",
	}},
	{evidence.TopicStopContainer, []string{
		"killcontainererror", "stopcontainer from runtime service failed", "container termination failed",
		"killing container … failed:", // CRI-O's own, which its StopContainer does not return
	}},
	{evidence.TopicStopSandbox, []string{"killpodsandboxerror", "stoppodsandbox from runtime service failed"}},
	{evidence.TopicReap, []string{"failed to handle container taskexit event", "failed to handle sandbox taskexit event"}},
	{evidence.TopicDevices, []string{"unprepare dynamic resources", "nodeunprepareresources", "get grpc client for dra driver"}},
	// The same operations log their success, in almost the same words.
	{evidence.TopicVolume, []string{
		"unmountvolume… failed for volume", "unmountvolume failed", "unmapvolume… failed for volume", "error cleaning subpath mounts",
	}},
	{evidence.TopicCgroup, []string{"failed to delete cgroup paths", "failed to kill all the processes attached to the"}},
}

var (
	volumeSubject  = regexp.MustCompile(`for volume "([^"]+)"`)
	escapedQuote   = regexp.MustCompile(`\\+"`)
	escapedNewline = regexp.MustCompile(`\\+n`)
	longID         = regexp.MustCompile(`([0-9a-f]{13})[0-9a-f]{51}`)
	// The kubelet wraps errors in identifiers, and a status error in the whole patch.
	wrapping = regexp.MustCompile(`^(?:.*\(UID: "[^"]*"\) : |failed to patch status .*\}" for pod "[^"]*"/"[^"]*": |` +
		`.*? with Kill\w+Error: "|rpc error: code = Unknown desc = |` +
		`failed to (?:handle \w+ TaskExit event|stop container|delete task): )+`)
	// What follows belongs to a later step of the same attempt.
	laterFailure = regexp.MustCompile(`", failed to "Kill\w+" for .*`)
	// A request that was never answered, as opposed to one that was refused.
	transportError = regexp.MustCompile(`^(?:(?:Get|Put|Post|Patch|Delete) "https?://|Unauthorized|http2: |` +
		`context deadline exceeded|the server has (?:asked for|received too many))`)
)

// ParseFailure classifies one of the daemons' messages, with the error that it
// carries, if any. It reports false for a message that no rule reads: those are
// never kept, since the kubelet can log a container's whole specification.
func ParseFailure(at time.Time, message, cause string) (evidence.Message, bool) {
	words := strings.ToLower(message + " " + cause)
	for _, candidate := range failurePhrases {
		if !slices.ContainsFunc(candidate.phrases, func(p string) bool { return containsPhrase(words, p) }) {
			continue
		}
		if cause == "" {
			cause = message
		}
		cause = escapedQuote.ReplaceAllString(text.Clean(cause), `"`)
		parsed := evidence.Message{At: at, Topic: candidate.topic, Error: unwrap(cause)}
		switch parsed.Topic {
		case evidence.TopicVolume:
			parsed.Subject = text.Excerpt(text.Submatch(volumeSubject, message+" "+cause))
		case evidence.TopicStatus, evidence.TopicDelete:
			if transportError.MatchString(parsed.Error) {
				parsed.Topic = evidence.TopicConnection
			}
		}
		return parsed, true
	}
	return evidence.Message{}, false
}

func containsPhrase(words, phrase string) bool {
	for part := range strings.SplitSeq(phrase, text.Ellipsis) {
		var found bool
		if _, words, found = strings.Cut(words, part); !found {
			return false
		}
	}
	return true
}

func unwrap(cause string) string {
	words := wrapping.ReplaceAllString(laterFailure.ReplaceAllString(cause, `"`), "")
	if strings.HasPrefix(words, "failed to patch status") {
		return "failed to patch status" // cut short inside the patch, which is the pod's own text
	}
	if strings.Count(words, `"`)%2 == 1 {
		words = strings.TrimSuffix(strings.TrimSuffix(words, "]"), `"`)
	}
	// The cause comes last, so what stands before it must not use up the excerpt.
	return text.ExcerptEnds(longID.ReplaceAllString(escapedNewline.ReplaceAllString(words, " "), "$1"))
}

// KeepLatest adds a message to a list that holds only the latest of each topic
// and subject. It leaves the list it is given unchanged.
func KeepLatest(messages []evidence.Message, message evidence.Message) []evidence.Message {
	const limit = 32
	i := slices.IndexFunc(messages, func(r evidence.Message) bool { return r.Topic == message.Topic && r.Subject == message.Subject })
	switch {
	case i < 0 && len(messages) < limit:
		return append(slices.Clip(messages), message)
	case i >= 0 && message.At.After(messages[i].At):
		messages = slices.Clone(messages)
		messages[i] = message
	}
	return messages
}
