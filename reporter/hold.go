package reporter

import (
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/pastgrace/pastgrace/internal/diagnosis"
)

// longestSpread is the time over which a fleet writes what it found during an outage.
const longestSpread = time.Minute

// hold keeps a finding from the cluster if it was made while the API server was
// away. By the time that it could be written it would be out of date, if only
// in its verdict, so the next finding is written instead. For that one, hold
// returns the time over which to spread the writes. The caller has the lock.
func (r *Reporter) hold(f diagnosis.Finding) (spread time.Duration) {
	since, held := r.heldSince[f.UID]
	// A warning against a force delete rests on the node, and is worth trying.
	urgent := gistOf(f).verdict == diagnosis.Unsafe && f.Reason != diagnosis.APIServerUnreachable
	switch away := r.options.Reached != nil && !r.options.Reached() && !urgent; {
	case away && !held:
		r.heldSince[f.UID] = time.Now()
	case !away && held:
		delete(r.heldSince, f.UID)
		return min(time.Since(since)+time.Millisecond, longestSpread)
	}
	return 0
}

func (r *Reporter) held(uid types.UID) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	_, held := r.heldSince[uid]
	return held
}
