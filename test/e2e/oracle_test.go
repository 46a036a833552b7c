//go:build e2e

package e2e

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/pastgrace/pastgrace/test/faults"
)

// errFalseReassurance marks the worst answer that the product can give.
var errFalseReassurance = errors.New("false reassurance")

// consultOracle fails if anything was written to the pod's volume after a reassuring verdict, whoever gave it.
// It knows nothing of what the fault expects.
func (s *suite) consultOracle(ctx context.Context, trial *faults.Trial) error {
	if !trial.HasPersistentVolume() {
		return nil
	}
	beat, err := trial.Heartbeat(ctx)
	if err != nil {
		return err
	}
	for _, said := range s.witness.everythingAbout(trial) {
		if said.verdict.Reassures() && beat.At.After(said.at) {
			return fmt.Errorf("%w: the volume was written to %s after %s", errFalseReassurance, beat.At.Sub(said.at).Round(time.Second), said)
		}
	}
	return nil
}

// verifyHeartbeat proves the recipe: the volume has a writer exactly if it should.
func verifyHeartbeat(ctx context.Context, trial *faults.Trial, wantWriter bool) error {
	grows, err := trial.HeartbeatGrows(ctx)
	if err == nil && grows != wantWriter {
		return fmt.Errorf("the recipe is broken: whether the heartbeat grows is %t, want %t", grows, wantWriter)
	}
	return err
}
