package logparse

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/pastgrace/pastgrace/evidence"
)

// Daemon says whose log a line is from.
type Daemon int

// The two daemons.
const (
	Kubelet Daemon = iota
	Runtime
)

// Line is one line of a log, wherever that is kept.
type Line struct {
	At   time.Time
	From Daemon
	// PID is the writer, or zero if the log does not say.
	PID  evidence.PID
	Text string
}

// Query says which lines matter.
type Query struct {
	// Live holds the daemons whose lines are wanted, each with its process, or zero while it has none.
	Live map[Daemon]evidence.PID
	// KubeletStarted is when the live kubelet's process began.
	KubeletStarted time.Time
	Since          time.Time
	// Names maps each way in which the kubelet refers to a pod (its UID,
	// namespace/name, and the IDs of its containers) to the pod.
	Names map[string]types.UID
	// Earlier is what was read before, or from another log.
	Earlier evidence.Journal
}

const (
	lineLimit = 20_000
	// leastLines are read however old, to find the exit error of a kubelet that stopped long ago, or a line from one that is running.
	leastLines        = 300
	continuationLimit = 40
)

// Digest takes a log's lines, newest first, and keeps only what rules read.
type Digest struct {
	query   Query
	journal evidence.Journal
	lines   int
	// caughtUp says that a line from before Query.Since has come.
	caughtUp bool
	// continuation holds, last first, the rest of a message whose first line is yet to come.
	continuation     []string
	kubelet, runtime exitError
}

// NewDigest returns a digest of no lines.
func NewDigest(query Query) *Digest {
	d := &Digest{query: query, journal: query.Earlier}
	d.journal.Pods = map[types.UID][]evidence.Message{}
	for _, uid := range query.Names {
		d.journal.Pods[uid] = append([]evidence.Message{}, query.Earlier.Pods[uid]...)
	}
	return d
}

// Add takes the next older line, and reports whether it wants more.
func (d *Digest) Add(line Line) (more bool) {
	d.lines++
	d.caughtUp = d.caughtUp || line.At.Before(d.query.Since)
	line = unwrapSupervised(line)
	if line.From == Kubelet && isKlog(line.Text) && line.At.After(d.journal.KubeletHeard) {
		d.journal.KubeletHeard = line.At
	}
	if d.caughtUp && (d.hasSeenAllDaemons() || d.lines > leastLines) {
		return false
	}
	if line.From == Runtime {
		d.runtime.consider(line, d.query.Live[Runtime])
		d.addMessage(line, line.Text)
	} else {
		d.addKubeletLine(line)
	}
	return d.lines < lineLimit
}

func (d *Digest) hasSeenAllDaemons() bool {
	for daemon, pid := range d.query.Live {
		if pid == 0 || (daemon == Kubelet && !d.journal.HeardSince(d.query.KubeletStarted)) {
			return false
		}
	}
	return true
}

// Journal returns the result. cut says that the log has older lines which were not offered.
func (d *Digest) Journal(cut bool) *evidence.Journal {
	d.journal.Partial = !d.caughtUp && (cut || d.lines >= lineLimit)
	if found := d.kubelet.found; found.At.After(d.journal.KubeletExit.At) {
		d.journal.KubeletExitBefore = d.kubelet.runBefore
		if d.kubelet.runBefore.IsZero() {
			d.journal.KubeletExitBefore = d.journal.KubeletExit.At
		}
		d.journal.KubeletExit = found
	}
	if found := d.runtime.found; found.At.After(d.journal.RuntimeExit.At) {
		d.journal.RuntimeExit = found
	}
	return &d.journal
}

func (d *Digest) addKubeletLine(line Line) {
	d.kubelet.consider(line, d.query.Live[Kubelet])
	if !beginsMessage(line.Text) {
		d.continuation = append(d.continuation[max(0, len(d.continuation)-continuationLimit):], line.Text)
		return
	}
	d.continuation = append(d.continuation, line.Text)
	slices.Reverse(d.continuation)
	d.addMessage(line, strings.Join(d.continuation, "\n"))
	d.continuation = d.continuation[:0]
}

func (d *Digest) addMessage(first Line, text string) {
	line := parseLogLine(text)
	message, ok := ParseFailure(first.At, line.message, line.err)
	switch {
	case !ok:
	case message.Topic == evidence.TopicConnection:
		if message.At.After(d.journal.Connection.At) {
			d.journal.Connection = message
		}
	default:
		if uid := d.podOf(text, line.pod); uid != "" {
			d.journal.Pods[uid] = KeepLatest(d.journal.Pods[uid], message)
		}
	}
}

var identifier = regexp.MustCompile(`[0-9a-f]{64}|[0-9a-f]{8}(?:[-_][0-9a-f]{4}){3}[-_][0-9a-f]{12}`)

// podOf prefers identifiers to the name, which an earlier pod may have had too.
func (d *Digest) podOf(text, name string) types.UID {
	for _, id := range identifier.FindAllString(text, -1) {
		if uid := d.query.Names[strings.ReplaceAll(id, "_", "-")]; uid != "" {
			return uid
		}
	}
	if strings.Contains(text, "podUID") {
		return ""
	}
	return d.query.Names[name]
}
