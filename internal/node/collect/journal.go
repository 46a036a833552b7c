package collect

import (
	"context"
	"errors"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/node/systemd"
)

// journalMemory lets each pass read only the lines that are new.
type journalMemory struct {
	evidence.Journal
	readAt      time.Time
	withRuntime bool
	// cutAt is when a flood last left lines unread.
	cutAt time.Time
}

var errLogsToFile = errors.New("this distribution's kubelet logs to a file, not to the journal")

// journalReadable runs nothing, so that an idle agent can still tell whether it would get the journal.
func (r *readers) journalReadable(_ context.Context, s State) (Apply, error) {
	if s.Discovery.LogsToFile {
		return nil, errLogsToFile
	}
	return nil, r.systemd.JournalReadable()
}

func (r *readers) journal(ctx context.Context, s State) (Apply, error) {
	// longestRetry is the time within which the kubelet repeats any error that still holds.
	const longestRetry = 3 * time.Minute
	if s.Discovery.LogsToFile {
		return nil, errLogsToFile
	}
	query, memory := journalQuery(s), s.journalMemory
	journal, err := r.systemd.Journal(ctx, query)
	switch {
	case journal != nil:
		// Going back for what a flood has buried would cost as much every pass.
		if journal.Partial {
			memory.cutAt = s.Time
		}
		journal.Partial = s.Time.Sub(memory.cutAt) < longestRetry
		memory.Journal, memory.readAt, memory.withRuntime = *journal, s.Time, needsRuntimeLog(s)
	case !memory.readAt.IsZero(): // what was read before still counts until it is too old
		journal = new(memory.Journal)
		journal.Partial = true
	}
	return func(s *State) { s.Journal, s.journalMemory = journal, memory }, err
}

func needsRuntimeLog(s State) bool {
	needed := s.Runtime.Failing()
	for _, inquiry := range s.Overdue {
		needed = needed || inquiry.RuntimeLog
	}
	return needed
}

func journalQuery(s State) systemd.JournalQuery {
	const (
		// longestMemory covers the oldest line that a rule would still believe.
		longestMemory = 6 * time.Minute
		// overlap covers lines that journald had yet to write.
		overlap = 5 * time.Second
	)
	memory, runtimeLog := s.journalMemory, needsRuntimeLog(s)
	query := systemd.JournalQuery{
		KubeletUnit: s.Discovery.KubeletUnit, Kubelet: s.Discovery.Kubelet, Runtime: s.RuntimePID,
		Since: s.Time.Add(-longestMemory), Names: map[string]types.UID{}, Earlier: memory.Journal,
	}
	if runtimeLog && s.Discovery.RuntimeUnit != s.Discovery.KubeletUnit {
		query.RuntimeUnit = s.Discovery.RuntimeUnit
	}
	covered := memory.readAt.After(query.Since) && (memory.withRuntime || !runtimeLog)
	for _, pod := range s.Pods {
		query.Names[string(pod.UID)], query.Names[pod.Namespace+"/"+pod.Name] = pod.UID, pod.UID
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
