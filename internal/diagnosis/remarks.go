package diagnosis

import (
	"regexp"
	"slices"
	"strings"
	"time"
)

// Remark is something that the kubelet or the runtime said, in its log or in an Event.
type Remark struct {
	At    time.Time `json:"at"`
	Topic Topic     `json:"topic"`
	// Subject is the volume or image that the remark is about, if any.
	Subject string `json:"subject,omitempty"`
	Error   string `json:"error,omitempty"`
}

// Topic is the step that a remark is about.
type Topic string

// The topics. All but the first three are failures.
const (
	TopicKilling       Topic = "killing"
	TopicPulling       Topic = "pulling"
	TopicPullEnded     Topic = "pullEnded"
	TopicStopContainer Topic = "stopContainer"
	TopicReap          Topic = "reap"
	TopicStopSandbox   Topic = "stopSandbox"
	TopicDevices       Topic = "devices"
	TopicStatus        Topic = "status"
	TopicVolume        Topic = "volume"
	TopicCgroup        Topic = "cgroup"
	TopicDelete        Topic = "delete"
	TopicConnection    Topic = "connection"
	TopicExit          Topic = "exit"
)

// failurePhrases maps the daemons' wording, in lower case, to the step that
// failed. A phrase only sorts a line; whether that step is the one that waits
// is decided from state.
var failurePhrases = []struct {
	topic   Topic
	phrases []string
}{
	{TopicStatus, []string{"failed to update status for pod"}},
	{TopicDelete, []string{"failed to delete status for pod", "failed deleting a mirror pod"}},
	{TopicConnection, []string{"failed to update lease", "failed to ensure lease", "error updating node status", "unable to register node"}},
	{TopicStopContainer, []string{"killcontainererror", "stopcontainer from runtime service failed", "container termination failed"}},
	{TopicStopSandbox, []string{"killpodsandboxerror", "stoppodsandbox from runtime service failed"}},
	{TopicReap, []string{"failed to handle container taskexit event", "failed to handle sandbox taskexit event"}},
	{TopicDevices, []string{"unprepare dynamic resources", "nodeunprepareresources"}},
	{TopicVolume, []string{"unmountvolume.", "unmountvolume failed", "unmapvolume.", "error cleaning subpath mounts"}},
	{TopicCgroup, []string{"failed to delete cgroup paths", "failed to kill all the processes attached to the"}},
}

var (
	volumeSubject  = regexp.MustCompile(`for volume "([^"]+)"`)
	escapedQuote   = regexp.MustCompile(`\\+"`)
	escapedNewline = regexp.MustCompile(`\\+n`)
	longID         = regexp.MustCompile(`([0-9a-f]{13})[0-9a-f]{51}`)
	// The kubelet wraps errors in identifiers, and a status error in the whole patch.
	wrapping = regexp.MustCompile(`^(?:.*\(UID: "[^"]*"\) : |failed to patch status .*\}" for pod "[^"]*"/"[^"]*": |.*? with Kill\w+Error: "|rpc error: code = Unknown desc = |failed to (?:handle \w+ TaskExit event|stop container|delete task): )+`)
	// What follows belongs to a later step of the same attempt.
	laterFailure = regexp.MustCompile(`", failed to "Kill\w+" for .*`)
	// A request that was never answered, as opposed to one that was refused.
	transportError = regexp.MustCompile(`^(?:(?:Get|Put|Post|Patch|Delete) "https?://|Unauthorized|http2: |context deadline exceeded|the server has (?:asked for|received too many))`)
)

// ParseFailure sorts one of the daemons' messages, with the error that it
// carries, if any. It reports false for a message that no rule reads: those are
// never kept, since the kubelet can log a container's whole specification.
func ParseFailure(at time.Time, message, cause string) (Remark, bool) {
	text := strings.ToLower(message + " " + cause)
	for _, candidate := range failurePhrases {
		if !slices.ContainsFunc(candidate.phrases, func(p string) bool { return strings.Contains(text, p) }) {
			continue
		}
		if cause == "" {
			cause = message
		}
		cause = escapedQuote.ReplaceAllString(Clean(cause), `"`)
		remark := Remark{At: at, Topic: candidate.topic, Error: unwrap(cause)}
		switch remark.Topic {
		case TopicVolume:
			remark.Subject = Excerpt(submatch(volumeSubject, message+" "+cause))
		case TopicStatus, TopicDelete:
			if transportError.MatchString(remark.Error) {
				remark.Topic = TopicConnection
			}
		}
		return remark, true
	}
	return Remark{}, false
}

func unwrap(cause string) string {
	text := wrapping.ReplaceAllString(laterFailure.ReplaceAllString(cause, `"`), "")
	if strings.HasPrefix(text, "failed to patch status") {
		return "failed to patch status" // cut short inside the patch, which is the pod's own text
	}
	if strings.Count(text, `"`)%2 == 1 {
		text = strings.TrimSuffix(strings.TrimSuffix(text, "]"), `"`)
	}
	// The cause comes last, so what stands before it must not use up the excerpt.
	return Excerpt(longID.ReplaceAllString(escapedNewline.ReplaceAllString(text, " "), "$1"))
}

// KeepLatest adds a remark to a list that holds only the latest of each topic
// and subject. It leaves the list it is given unchanged.
func KeepLatest(remarks []Remark, remark Remark) []Remark {
	const limit = 32
	i := slices.IndexFunc(remarks, func(r Remark) bool { return r.Topic == remark.Topic && r.Subject == remark.Subject })
	switch {
	case i < 0 && len(remarks) < limit:
		return append(slices.Clip(remarks), remark)
	case i >= 0 && remark.At.After(remarks[i].At):
		remarks = slices.Clone(remarks)
		remarks[i] = remark
	}
	return remarks
}

// timedOut reports whether the error says only that no answer came, or that a
// helper was killed for giving none. That names no culprit.
func (r Remark) timedOut() bool { return noAnswer.MatchString(r.Error) }

var noAnswer = regexp.MustCompile(`code = (?:DeadlineExceeded|Canceled|Unavailable)|context (?:deadline exceeded|canceled)|signal: killed|exit status 137`)

func submatch(pattern *regexp.Regexp, text string) string {
	if match := pattern.FindStringSubmatch(text); match != nil {
		return match[1]
	}
	return ""
}
