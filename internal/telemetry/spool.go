package telemetry

import (
	"io"
	"sync"
	"time"
)

const (
	// spoolLimit holds a finding for every pod of a full node, twice over.
	spoolLimit = 1 << 20
	// stallTimeout is how long a record may take before the output counts as stalled.
	stallTimeout = time.Second
)

// spool keeps a stalled output from blocking the program. A container's log is a pipe, which is not read while the runtime
// is down or its disk is frozen. That is when the agent logs the most.
type spool struct {
	out io.Writer
	// onDropped is called with the number of dropped records, once the output has caught up.
	onDropped func(records int)

	mu       sync.Mutex
	waiting  []byte
	dropped  int
	draining bool
}

// Write takes one record. It returns once that is written, unless the output is stalled.
func (s *spool) Write(record []byte) (int, error) {
	if stalled := s.add(record); stalled {
		return len(record), nil
	}
	drained := make(chan struct{})
	go func() {
		dropped := s.drain()
		close(drained)
		if dropped > 0 {
			s.onDropped(dropped)
		}
	}()
	select {
	case <-drained:
	case <-time.After(stallTimeout):
	}
	return len(record), nil
}

func (s *spool) add(record []byte) (stalled bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	stalled, s.draining = s.draining, true
	if stalled && len(s.waiting)+len(record) > spoolLimit {
		s.dropped++
	} else {
		s.waiting = append(s.waiting, record...)
	}
	return stalled
}

func (s *spool) drain() (dropped int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for len(s.waiting) > 0 {
		records := s.waiting
		s.waiting = nil
		s.mu.Unlock()
		_, _ = s.out.Write(records) // there is nowhere to report a failure
		s.mu.Lock()
	}
	dropped, s.dropped, s.draining = s.dropped, 0, false
	return dropped
}
