//go:build integration && bench

package agent

import (
	"testing"
	"time"
)

// This outage is long enough for every backoff to reach its limit.
func TestAPIServerStoppedForMinutes(t *testing.T) { surviveOutage(t, 5*time.Minute) }
