package collect

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/pastgrace/pastgrace/internal/diagnosis"
	"github.com/pastgrace/pastgrace/internal/systemd"
)

// timeouts bound each source's share of a pass.
var timeouts = map[diagnosis.Source]time.Duration{
	diagnosis.SourceAPIServer:   8 * time.Second,
	diagnosis.SourceCRI:         30 * time.Second,
	diagnosis.SourceSystemd:     5 * time.Second,
	diagnosis.SourceJournal:     10 * time.Second,
	diagnosis.SourceProcesses:   15 * time.Second,
	diagnosis.SourceCgroups:     10 * time.Second,
	diagnosis.SourceMounts:      10 * time.Second,
	diagnosis.SourceKubeletRoot: 10 * time.Second,
}

// probe reads one source and records how that went.
func (c *Collector) probe(ctx context.Context, source diagnosis.Source, read func(context.Context) error) {
	ctx, cancel := context.WithTimeout(ctx, timeouts[source])
	defer cancel()
	began := time.Now()
	err := read(ctx)
	result := diagnosis.Probe{Source: source, Duration: time.Since(began)}
	if err != nil {
		result.Failure = diagnosis.Excerpt(err.Error())
		result.Absent = errors.Is(err, systemd.ErrAbsent) || errors.Is(err, errLogsToFile)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.probes[source] = result
}

// Probes returns the latest attempt at each source.
func (c *Collector) Probes() []diagnosis.Probe {
	c.mu.Lock()
	defer c.mu.Unlock()
	var probes []diagnosis.Probe
	for _, source := range diagnosis.Sources() {
		if probe, ok := c.probes[source]; ok {
			probes = append(probes, probe)
		}
	}
	return probes
}

func (c *Collector) unseen(s *diagnosis.Sample) []diagnosis.Unseen {
	var unseen []diagnosis.Unseen
	for _, probe := range slices.DeleteFunc(c.Probes(), func(p diagnosis.Probe) bool { return p.Failure == "" }) {
		// A runtime that is seen to be down has been seen.
		if probe.Source != diagnosis.SourceCRI || s.Runtime == nil {
			unseen = append(unseen, diagnosis.Unseen{Source: probe.Source, Why: probe.Failure})
		}
	}
	return unseen
}
