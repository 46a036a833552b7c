package collect

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/node/logparse"
	"github.com/pastgrace/pastgrace/internal/values"
)

// journalState lets each pass read only the lines that are new.
type journalState struct {
	evidence.Journal
	readAt      time.Time
	withRuntime bool
	// cutAt is when a flood last left lines unread.
	cutAt time.Time
}

// journalReadable runs nothing, so that an idle agent can still tell whether it would get the kubelet's log.
func (r *readers) journalReadable(ctx context.Context, s State) (Apply, error) {
	if file := s.Discovery.KubeletLog; file != "" {
		_, err := r.host.ReadLog(ctx, file, 0)
		return nil, err
	}
	return nil, r.systemd.JournalReadable()
}

// journal reads the daemons' logs, from the journal or from their files.
func (r *readers) journal(ctx context.Context, s State) (Apply, error) {
	// maxRetryInterval is the time within which the kubelet repeats any error that still holds.
	const maxRetryInterval = 3 * time.Minute
	query, memory := logQuery(s), s.journalState
	journal, err := r.readLogs(ctx, s, query)
	switch {
	case journal != nil:
		// Reading the skipped lines of a flooded log would be just as expensive in every pass.
		cut := journal.Partial
		if cut {
			memory.cutAt = s.Time
		}
		journal.Partial = s.Time.Sub(memory.cutAt) < maxRetryInterval
		memory.Journal, memory.readAt, memory.withRuntime = *journal, s.Time, needsRuntimeLog(s)
		// An empty log proves nothing unless the kubelet was seen to write to it.
		if s.Discovery.Kubelet != 0 && !cut && !journal.HeardSince(query.KubeletStarted) {
			journal.Partial = true
			where := cmp.Or(s.Discovery.KubeletLog, "the journal")
			err = cmp.Or(err, fmt.Errorf("%s has no entries from the running kubelet, so it must log elsewhere", where))
		}
	case !memory.readAt.IsZero(): // what was read before still counts until it is too old
		journal = new(memory.Journal)
		journal.Partial = true
	}
	return func(s *State) { s.Journal, s.journalState = journal, memory }, err
}

// readLogs returns nil if the kubelet's log could not be read. A failure to read the runtime's costs only its lines.
func (r *readers) readLogs(ctx context.Context, s State, query logparse.Query) (*evidence.Journal, error) {
	layout := s.Discovery.Layout
	query.Live = map[logparse.Daemon]evidence.PID{logparse.Kubelet: s.Discovery.Kubelet}
	journal, err := r.readLog(ctx, logparse.Kubelet, layout.KubeletLog, layout.KubeletUnit, query)
	ownLog := layout.RuntimeLog != "" || (layout.RuntimeUnit != "" && layout.RuntimeUnit != layout.KubeletUnit)
	if journal == nil || !ownLog || !needsRuntimeLog(s) {
		return journal, err
	}
	query.Live, query.Earlier = map[logparse.Daemon]evidence.PID{logparse.Runtime: s.RuntimePID}, *journal
	both, runtimeErr := r.readLog(ctx, logparse.Runtime, layout.RuntimeLog, layout.RuntimeUnit, query)
	if both == nil {
		journal.Partial = true
		return journal, cmp.Or(err, runtimeErr)
	}
	both.Partial = both.Partial || journal.Partial
	return both, cmp.Or(err, runtimeErr)
}

func (r *readers) readLog(ctx context.Context, of logparse.Daemon, file, unit string, query logparse.Query) (*evidence.Journal, error) {
	if file == "" {
		return r.systemd.Journal(ctx, of, unit, query)
	}
	// Most passes need only the last few lines. The most that is read is about what the journal's limit on lines allows.
	const least, most = 64 << 10, 4 << 20
	for limit := int64(least); ; limit *= 8 {
		tail, err := r.host.ReadLog(ctx, file, limit)
		if err != nil {
			return nil, err
		}
		if journal := logparse.DigestFile(tail, of, query); !journal.Partial || !tail.Cut || limit >= most {
			return journal, nil
		}
	}
}

// CRI-O tells the kubelet nothing of a kill that fails, so its log is always needed.
func needsRuntimeLog(s State) bool {
	needed := s.Runtime.Failing() || values.OrZero(s.Runtime).Name == evidence.CRIO
	for _, inquiry := range s.Overdue {
		needed = needed || inquiry.RuntimeLog
	}
	return needed
}

func logQuery(s State) logparse.Query {
	const (
		// maxLogAge covers the oldest line that a rule would still use.
		maxLogAge = 6 * time.Minute
		// overlap covers lines that journald had yet to write.
		overlap = 5 * time.Second
	)
	memory := s.journalState
	query := logparse.Query{
		KubeletStarted: values.OrZero(values.OrZero(s.Daemons).Kubelet).Started,
		Since:          s.Time.Add(-maxLogAge), Names: map[string]types.UID{}, Earlier: memory.Journal,
	}
	covered := memory.readAt.After(query.Since) && (memory.withRuntime || !needsRuntimeLog(s))
	for _, pod := range s.Pods {
		query.Names[string(pod.UID)] = pod.UID
		if pod.Presence != evidence.Gone { // its name may be another pod's by now
			query.Names[pod.Namespace+"/"+pod.Name] = pod.UID
		}
		for _, id := range s.inRuntime(pod).IDs() {
			query.Names[string(id)] = pod.UID
		}
		// A pod that is newer than the last read has no line before it.
		covered = covered && (memory.Pods[pod.UID] != nil || pod.FirstDelete.Requested().After(memory.readAt))
	}
	if covered {
		query.Since = memory.readAt.Add(-overlap)
	}
	return query
}
