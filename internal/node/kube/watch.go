package kube

import (
	"errors"
	"io"
	"sync"
	"time"
)

const (
	// watchSettles is how long a watch must last to count: an expired one also begins with 200.
	watchSettles = time.Second
	// watchGap allows for the renewal of a watch, and for a relist.
	watchGap = 5 * time.Second
)

var errWatchLost = errors.New("the watch on the node's pods was lost and has not been re-established yet")

// watchState tells whether the cached pods are current. After an outage the
// watch backs off for up to a minute, while other requests already succeed.
type watchState struct {
	mu sync.Mutex
	// opened is zero while there is no watch; lost is when the last one that settled ended, or else the first.
	opened, lost time.Time
}

// follow counts a watch as open until its body is closed.
func (w *watchState) follow(body io.ReadCloser) io.ReadCloser {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.opened = time.Now()
	return watchBody{body, sync.OnceFunc(w.end)}
}

func (w *watchState) end() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.settled() || w.lost.IsZero() {
		w.lost = time.Now()
	}
	w.opened = time.Time{}
}

func (w *watchState) settled() bool {
	return !w.opened.IsZero() && time.Since(w.opened) >= watchSettles
}

func (w *watchState) behind() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return !w.settled() && !w.lost.IsZero() && time.Since(w.lost) > watchGap
}

type watchBody struct {
	io.ReadCloser
	closed func()
}

func (b watchBody) Close() error {
	b.closed()
	return b.ReadCloser.Close()
}
