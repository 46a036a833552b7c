package logparse

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/text"
	"github.com/pastgrace/pastgrace/internal/values"
)

// Tail is the end of a log file.
type Tail struct {
	Content string
	// Cut says that the file has more before it.
	Cut      bool
	Modified time.Time
}

// DigestFile digests the end of one daemon's log file. The journal is partial if that does not reach back far enough.
func DigestFile(tail Tail, from Daemon, query Query) *evidence.Journal {
	lines, digest := datedLines(tail, from), NewDigest(query)
	for _, line := range slices.Backward(lines) {
		if !digest.Add(line) {
			break
		}
	}
	// A kubelet logs within moments of its start, so a file that begins much later has been rotated.
	const firstLineWithin = 10 * time.Second
	started := query.KubeletStarted
	rotated := from == Kubelet && !started.IsZero() && (len(lines) == 0 || lines[0].At.Sub(started) > firstLineWithin)
	return digest.Journal(tail.Cut || rotated)
}

// datedLines gives a line without a stamp the time and the writer of the one that it continues.
func datedLines(tail Tail, from Daemon) []Line {
	texts := strings.Split(tail.Content, "\n")
	texts = texts[:len(texts)-1] // what follows the last newline is still being written
	if tail.Cut && len(texts) > 0 {
		texts = texts[1:]
	}
	clock := newKlogClock(texts, tail.Modified)
	var lines []Line
	line := Line{From: from}
	for _, line.Text = range texts {
		if at, pid := clock.stamp(line.Text); !at.IsZero() {
			line.At, line.PID = at, pid
		}
		if !line.At.IsZero() {
			lines = append(lines, line)
		}
	}
	return lines
}

var (
	logrusStamp = regexp.MustCompile(`^time="([^"]+)"`)
	jsonStamp   = regexp.MustCompile(`^\{"ts":([\d.]+)`)
)

// klogClock reads klog's stamps, which are in the writer's time zone and name neither that nor the year.
type klogClock struct {
	zone *time.Location
	near time.Time
}

// newKlogClock learns the zone from the file's last stamp, which was written at about the time of its last change.
func newKlogClock(texts []string, modified time.Time) klogClock {
	const zoneStep = 15 * time.Minute
	clock := klogClock{time.UTC, modified}
	for _, line := range slices.Backward(texts) {
		if at, err := time.Parse(time.RFC3339Nano, text.Submatch(logrusStamp, line)); err == nil {
			return klogClock{at.Location(), modified}
		}
		if at, _ := clock.stamp(line); klogStamp.MatchString(line) {
			return klogClock{time.FixedZone("", int(at.Sub(modified).Round(zoneStep).Seconds())), modified}
		}
	}
	return clock
}

// stamp returns zero for a line that has none.
func (c klogClock) stamp(line string) (time.Time, evidence.PID) {
	if match := klogStamp.FindStringSubmatch(line); match != nil {
		return c.inNearestYear(match[1]), klogPID(line)
	}
	if millis, err := strconv.ParseFloat(text.Submatch(jsonStamp, line), 64); err == nil {
		return time.UnixMilli(int64(millis)), 0
	}
	at, _ := time.Parse(time.RFC3339Nano, text.Submatch(logrusStamp, line))
	return at, 0
}

func (c klogClock) inNearestYear(stamp string) time.Time {
	const halfAYear = 183 * 24 * time.Hour
	var candidates []time.Time
	for year := c.near.Year() - 1; year <= c.near.Year()+1; year++ {
		if at, err := time.ParseInLocation("2006 0102 15:04:05.000000", strconv.Itoa(year)+" "+stamp, c.zone); err == nil {
			candidates = append(candidates, at)
		}
	}
	return values.OrZero(values.Find(candidates, func(at time.Time) bool { return at.Sub(c.near).Abs() <= halfAYear }))
}
