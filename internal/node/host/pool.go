package host

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"
)

const (
	poolSize    = 16
	readTimeout = 2 * time.Second
)

// errBlocked marks a read that did not return in time.
var errBlocked = errors.New("blocked")

// A pool runs reads that may block in the kernel forever. Each such read costs
// a thread, so there is at most one for each key, and poolSize in all.
type pool struct {
	mu       sync.Mutex
	inFlight map[string]bool
}

func newPool() *pool { return &pool{inFlight: map[string]bool{}} }

func (p *pool) enter(key string) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case p.inFlight[key]:
		return fmt.Errorf("an earlier read of %s is still %w", key, errBlocked)
	case len(p.inFlight) >= poolSize:
		return fmt.Errorf("%s was not read: %d other reads are %w", key, poolSize, errBlocked)
	}
	p.inFlight[key] = true
	return nil
}

func (p *pool) leave(key string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.inFlight, key)
}

// guarded gives up on a read after readTimeout. The read may go on after that,
// so it must share nothing with its caller but its result.
func guarded[T any](ctx context.Context, p *pool, key string, read func() (T, error)) (T, error) {
	return guardedFor(ctx, p, readTimeout, key, read)
}

// guardedFor is guarded with a timeout of the caller's choice.
func guardedFor[T any](ctx context.Context, p *pool, timeout time.Duration, key string, read func() (T, error)) (T, error) {
	type result struct {
		value T
		err   error
	}
	var nothing T
	if err := ctx.Err(); err != nil {
		return nothing, err
	}
	if err := p.enter(key); err != nil {
		return nothing, err
	}
	done := make(chan result, 1)
	go func() {
		value, err := read()
		p.leave(key)
		done <- result{value, err}
	}()
	select {
	case r := <-done:
		return r.value, r.err
	case <-time.After(timeout):
		return nothing, fmt.Errorf("reading %s %w for %s", key, errBlocked, timeout)
	case <-ctx.Done():
		return nothing, ctx.Err()
	}
}
