package faults

import (
	"testing"
	"time"
)

func TestHeartbeatIsPutOnThisMachinesClock(t *testing.T) {
	asked := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	beat, err := parseHeartbeat("heartbeat:db:1700000007000\nheartbeat:db:1700000001000\nnow:1700000010000000", asked)
	if age := asked.Sub(beat.At); err != nil || age != 3*time.Second {
		t.Errorf("the last write is %s old (%v), want 3s", age, err)
	}
	if _, err := parseHeartbeat("now:1700000010000000", asked); err == nil {
		t.Error("a volume that was never written to passes for one that stands still")
	}
}
