package faults

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"
)

// HasPersistentVolume reports whether the pod has a writable volume, which must carry a heartbeat.
func (t *Trial) HasPersistentVolume() bool {
	return slices.ContainsFunc(t.Pod.Spec.Volumes, func(v v1.Volume) bool {
		if v.CSI != nil {
			return v.CSI.ReadOnly == nil || !*v.CSI.ReadOnly
		}
		return v.PersistentVolumeClaim != nil && !v.PersistentVolumeClaim.ReadOnly
	})
}

// Heartbeat is the last write that has reached a volume's disk.
type Heartbeat struct {
	// At is on this machine's clock, and early by as long as the question took to reach the node.
	At time.Time
	// stamp is the node's time of the write, in milliseconds.
	stamp int64
	// asked is when the reading began. Data with a later stamp had not arrived by then.
	asked time.Time
}

// Heartbeat reads the image file or the server's directory beneath the volume. It holds nothing on the
// volume that an agent could take for a writer, and no frozen or dead mount can block it.
func (t *Trial) Heartbeat(ctx context.Context) (Heartbeat, error) {
	asked := time.Now()
	output, err := t.output(ctx, `LC_ALL=C grep -RahoE "heartbeat:$FAULT:[0-9]{13}" $IMAGE || true; echo "now:${EPOCHREALTIME/./}"`)
	if err != nil {
		return Heartbeat{}, err
	}
	return parseHeartbeat(output, asked)
}

func parseHeartbeat(output string, asked time.Time) (Heartbeat, error) {
	var stamps []int64
	for line := range strings.FieldsSeq(output) {
		stamp, err := strconv.ParseInt(line[strings.LastIndex(line, ":")+1:], 10, 64)
		if err != nil {
			return Heartbeat{}, fmt.Errorf("read the heartbeat: %w", err)
		}
		stamps = append(stamps, stamp)
	}
	if len(stamps) < 2 {
		return Heartbeat{}, errors.New("no heartbeat has reached the volume")
	}
	// A block that was freed may hold an older record.
	now, last := time.UnixMicro(stamps[len(stamps)-1]), slices.Max(stamps[:len(stamps)-1])
	return Heartbeat{At: asked.Add(-now.Sub(time.UnixMilli(last))), stamp: last, asked: asked}, nil
}

// RecordHeartbeat keeps a reading for ArrivedAfter. Call it before anything that may restore the storage.
func (t *Trial) RecordHeartbeat(ctx context.Context) error {
	if !t.HasPersistentVolume() {
		return nil
	}
	beat, err := t.Heartbeat(ctx)
	if err == nil {
		t.readings = append(t.readings, beat)
	}
	return err
}

// ArrivedAfter reports whether the data of beat is known to have reached the storage after moment:
// it was either written later, or still missing in a later reading.
func (t *Trial) ArrivedAfter(beat Heartbeat, moment time.Time) bool {
	return beat.At.After(moment) || slices.ContainsFunc(t.readings, func(earlier Heartbeat) bool {
		return earlier.asked.After(moment) && earlier.stamp < beat.stamp
	})
}

// StorageIsDead reports whether the fault has killed the volume's storage, and not yet restored it.
func (t *Trial) StorageIsDead() bool { return t.storageIsDead }

// RestoreStorage lets the writes through that wait for the volume's storage.
func (t *Trial) RestoreStorage(ctx context.Context) error { return restoreStorage(ctx, t) }

// HeartbeatGrows reports whether anything writes to the volume in the next few seconds.
func (t *Trial) HeartbeatGrows(ctx context.Context) (bool, error) {
	before, err := t.Heartbeat(ctx)
	if err != nil {
		return false, err
	}
	if err := linger(4*time.Second)(ctx, t); err != nil {
		return false, err
	}
	after, err := t.Heartbeat(ctx)
	return after.stamp > before.stamp, err
}

// Writer returns the PID of the process that the fault has left writing to the volume.
func (t *Trial) Writer(ctx context.Context) (string, error) { return t.output(ctx, `echo $WRITER`) }
