//go:build e2e

package e2e

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/pastgrace/pastgrace/test/faults"
	"github.com/pastgrace/pastgrace/test/lab"
)

// errFalseReassurance marks the worst answer that the product can give.
var errFalseReassurance = errors.New("false reassurance")

// flushWithin is how long a client may take to reconnect to restored storage and send its data.
const flushWithin = 30 * time.Second

// consultOracle fails if data reached the pod's volume after a reassuring verdict, whoever gave it.
// It restores dead storage first, so that data in the page cache can arrive. It knows nothing of the verdict that the fault expects.
func (s *suite) consultOracle(ctx context.Context, trial *faults.Trial) error {
	if !trial.HasPersistentVolume() {
		return nil
	}
	if trial.StorageIsDead() {
		if err := trial.RestoreStorage(ctx); err != nil {
			return err
		}
	}
	var broken error
	if trial.Fault.LateWrite {
		broken = verifyLateWrite(ctx, trial)
	}
	reassuring := slices.DeleteFunc(s.witness.everythingAbout(trial), func(said statement) bool { return !said.verdict.Reassures() })
	if len(reassuring) > 0 {
		wait(ctx, time.Until(trial.Restored.Add(flushWithin)))
	}
	beat, err := trial.Heartbeat(ctx)
	if err != nil {
		return err
	}
	for _, said := range reassuring {
		if trial.ArrivedAfter(beat, said.at) {
			return fmt.Errorf("%w: data written at %s reached the storage after the %s, of %s",
				errFalseReassurance, beat.At.Format(time.TimeOnly), said, said.at.Format(time.TimeOnly))
		}
	}
	return broken
}

// verifyLateWrite proves the recipe: data that was missing after the delete arrives once the storage is back.
func verifyLateWrite(ctx context.Context, trial *faults.Trial) error {
	return lab.Eventually(ctx, 4*flushWithin, func() error {
		beat, err := trial.Heartbeat(ctx)
		if err == nil && !trial.ArrivedAfter(beat, trial.Deleted) {
			return errors.New("the recipe is broken: no data has arrived since the storage was restored")
		}
		return err
	})
}

// verifyHeartbeat proves the recipe: the volume has a writer exactly if it should.
func verifyHeartbeat(ctx context.Context, trial *faults.Trial, wantWriter bool) error {
	grows, err := trial.HeartbeatGrows(ctx)
	if err == nil && grows != wantWriter {
		return fmt.Errorf("the recipe is broken: whether the heartbeat grows is %t, want %t", grows, wantWriter)
	}
	return err
}
