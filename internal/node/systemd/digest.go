package systemd

import (
	"bufio"
	"encoding/json"
	"io"
	"regexp"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/node/logparse"
)

// JournalQuery says which lines matter.
type JournalQuery struct {
	KubeletUnit string
	// RuntimeUnit is set only when it is needed, since the runtime logs a great deal.
	RuntimeUnit string
	// The daemons' live processes, whose errors are not last words.
	Kubelet, Runtime evidence.PID
	Since            time.Time
	// Names maps each way in which the kubelet refers to a pod (its UID,
	// namespace/name, and the IDs of its containers) to the pod.
	Names map[string]types.UID
	// Earlier is what was read before Since.
	Earlier evidence.Journal
}

const (
	lineLimit = 20_000
	// leastLines are read however old, for the last words of a kubelet that died long ago.
	leastLines        = 300
	continuationLimit = 40
	longestLine       = 1 << 20
)

type entry struct {
	Micros  int64        `json:"__REALTIME_TIMESTAMP,string"`
	PID     evidence.PID `json:"_PID,string"`
	Unit    string       `json:"_SYSTEMD_UNIT"`
	Message string       `json:"MESSAGE"`
}

func (e entry) time() time.Time { return time.UnixMicro(e.Micros) }

type digester struct {
	JournalQuery
	journal evidence.Journal
	// continuation holds, last first, the rest of a message whose first line is yet to come.
	continuation     []string
	kubelet, runtime lastWords
}

// digest reads journalctl's JSON, newest line first, and keeps only what rules read.
func digest(input io.Reader, query JournalQuery) (journal *evidence.Journal, lines int) {
	d := digester{JournalQuery: query, journal: query.Earlier}
	d.journal.Pods = map[types.UID][]evidence.Message{}
	for _, uid := range query.Names {
		d.journal.Pods[uid] = append([]evidence.Message{}, query.Earlier.Pods[uid]...)
	}
	scanner := bufio.NewScanner(input)
	scanner.Buffer(nil, longestLine)
	caughtUp := false
	for ; lines < lineLimit && scanner.Scan(); lines++ {
		var e entry
		if json.Unmarshal(scanner.Bytes(), &e) != nil {
			continue // a message that is not text comes as an array
		}
		caughtUp = e.time().Before(query.Since)
		if caughtUp && (query.Kubelet != 0 && (query.RuntimeUnit == "" || query.Runtime != 0) || lines >= leastLines) {
			lines++
			break
		}
		d.add(e)
	}
	d.journal.Partial = !caughtUp && (lines >= lineLimit || scanner.Err() != nil)
	d.kubelet.update(&d.journal.KubeletExit)
	d.runtime.update(&d.journal.RuntimeExit)
	return &d.journal, lines
}

func (d *digester) add(e entry) {
	if e.Unit != d.KubeletUnit {
		d.runtime.consider(e, d.Runtime)
		d.addMessage(e, e.Message)
		return
	}
	d.kubelet.consider(e, d.Kubelet)
	if !beginsMessage(e.Message) {
		d.continuation = append(d.continuation[max(0, len(d.continuation)-continuationLimit):], e.Message)
		return
	}
	d.continuation = append(d.continuation, e.Message)
	slices.Reverse(d.continuation)
	d.addMessage(e, strings.Join(d.continuation, "\n"))
	d.continuation = d.continuation[:0]
}

func (d *digester) addMessage(e entry, text string) {
	line := parseLogLine(text)
	message, ok := logparse.ParseFailure(e.time(), line.message, line.err)
	switch {
	case !ok:
	case message.Topic == evidence.TopicConnection:
		if message.At.After(d.journal.Connection.At) {
			d.journal.Connection = message
		}
	default:
		if uid := d.podOf(text, line.pod); uid != "" {
			d.journal.Pods[uid] = logparse.KeepLatest(d.journal.Pods[uid], message)
		}
	}
}

var identifier = regexp.MustCompile(`[0-9a-f]{64}|[0-9a-f]{8}(?:[-_][0-9a-f]{4}){3}[-_][0-9a-f]{12}`)

// podOf prefers identifiers to the name, which an earlier pod may have had too.
func (d *digester) podOf(text, name string) types.UID {
	for _, id := range identifier.FindAllString(text, -1) {
		if uid := d.Names[strings.ReplaceAll(id, "_", "-")]; uid != "" {
			return uid
		}
	}
	if strings.Contains(text, "podUID") {
		return ""
	}
	return d.Names[name]
}
