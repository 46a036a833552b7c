//go:build e2e

package e2e

import (
	"context"
	"flag"
	"os"
	"os/signal"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/pastgrace/pastgrace/test/faults"
	"github.com/pastgrace/pastgrace/test/lab"
	"github.com/pastgrace/pastgrace/test/toolbox"
)

var (
	faultNames = flag.String("faults", "", "run only these faults, separated by commas")
	recordings = flag.Bool("recordings", false, "save each fault's evidence in test/recordings")
	accuracy   = flag.Bool("accuracy", false, "rewrite the results in docs/accuracy.md")
	findWithin = flag.Duration("find-within", 3*time.Minute, "how long after a fault is set the agent may take")
	holdOnly   = flag.Duration("hold-only", 0, "test the faults, not the agent: each must hold its pod this long, and its fix must free it")
)

// suite is what the trials of a run share.
type suite struct {
	lab     *lab.Lab
	root    string
	plugin  string
	witness *witness
	table   table
	// Too many at once on emulated CPUs all run into their deadlines.
	starts, checks limit
	refreshes      limit
}

// limit admits as many callers at once as its capacity.
type limit chan struct{}

func (l limit) enter() (leave func()) {
	l <- struct{}{}
	return func() { <-l }
}

func TestFaults(t *testing.T) {
	// On Ctrl-C the trials fail at once, and still repair the node.
	ctx, stop := signal.NotifyContext(t.Context(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	chosen := chooseFaults(t)
	s := newSuite(ctx, t)

	for _, batch := range batches(chosen) {
		s.runBatch(ctx, t, batch)
		// A failure caused by a stopped node must not go into the table as a wrong answer.
		must(t, s.lab.Running())
	}
	if *accuracy {
		must(t, s.table.write(s.root, s.lab.Settings))
	}
}

func chooseFaults(t *testing.T) []faults.Fault {
	switch {
	case *faultNames != "":
		var chosen []faults.Fault
		for name := range strings.SplitSeq(*faultNames, ",") {
			fault, err := faults.Named(strings.TrimSpace(name))
			must(t, err)
			chosen = append(chosen, fault)
		}
		return chosen
	case testing.Short():
		return faults.OnePerBlocker()
	default:
		return faults.All()
	}
}

// batches groups faults of one scope. Batches are small because even an idle
// pod takes its share of an emulated node, and healthy deletes must stay quick.
// The widest go first, so that the others also test a node that has been through them.
func batches(chosen []faults.Fault) [][]faults.Fault {
	const size = 9
	var all [][]faults.Fault
	for _, scope := range []faults.Scope{faults.Crowd, faults.WholeNode, faults.OnePod} {
		inScope := slices.DeleteFunc(slices.Clone(chosen), func(fault faults.Fault) bool { return fault.Scope != scope })
		all = slices.AppendSeq(all, slices.Chunk(inScope, size))
	}
	return all
}

func newSuite(ctx context.Context, t *testing.T) *suite {
	l, err := lab.Attach()
	must(t, err)
	t.Log(l.Settings)
	s := &suite{lab: l, starts: make(limit, 4), checks: make(limit, 2), refreshes: make(limit, 1)}
	s.root, err = toolbox.RepoRoot(ctx)
	must(t, err)
	must(t, faults.Sweep(ctx, l))
	must(t, l.InstallProps(ctx))
	if *holdOnly > 0 {
		s.witness = &witness{}
		return s
	}
	s.plugin, err = l.Build(ctx, "kubectl-pastgrace")
	must(t, err)
	must(t, l.Deploy(ctx))
	s.witness, err = startWitness(ctx, l)
	must(t, err)
	return s
}

// runBatch starts the pods of all its faults together, which is the slow part.
// Each fault is then set when the one before it passes the turn.
func (s *suite) runBatch(ctx context.Context, t *testing.T, batch []faults.Fault) {
	var starting, running sync.WaitGroup
	starting.Add(len(batch))
	awaitTurn := starting.Wait
	for _, fault := range batch {
		mine, next := awaitTurn, make(chan struct{})
		awaitTurn = func() { <-next }
		place := turn{started: sync.OnceFunc(starting.Done), await: mine, pass: sync.OnceFunc(func() { close(next) })}
		running.Go(func() {
			// Not t.Parallel, which would allow only as many at once as there are CPUs.
			t.Run(fault.Name, func(t *testing.T) { s.runFault(ctx, t, fault, place) })
			place.started()
			place.await()
			place.pass()
		})
	}
	running.Wait()
}

// turn is a fault's place in its batch.
type turn struct{ started, await, pass func() }

func (s *suite) runFault(ctx context.Context, t *testing.T, fault faults.Fault, place turn) {
	if fault.Needs != nil {
		if lacking := fault.Needs(s.lab.Settings); lacking != "" {
			t.Skip("needs " + lacking)
		}
	}
	trial := faults.NewTrial(s.lab, fault)
	defer func() { expect(t, trial.Close(ctx)) }()

	must(t, s.start(ctx, trial))
	place.started()
	place.await()
	must(t, s.lab.AwaitSpareCPU(ctx))
	if fault.Scope == faults.OnePod {
		time.AfterFunc(2*time.Second, place.pass)
	}
	must(t, s.lab.AwaitNodeReady(ctx))
	must(t, trial.Break(ctx))

	if *holdOnly > 0 {
		testRecipe(ctx, t, trial)
		return
	}
	s.testAgent(ctx, t, trial)
}

func (s *suite) start(ctx context.Context, trial *faults.Trial) error {
	defer s.starts.enter()()
	return trial.Make(ctx)
}

func testRecipe(ctx context.Context, t *testing.T, trial *faults.Trial) {
	if !trial.Fault.Silent() {
		wait(ctx, *holdOnly)
		mustBeHeld(ctx, t, trial)
	}
	if trial.HasPersistentVolume() {
		expect(t, verifyHeartbeat(ctx, trial, trial.Fault.Want.NamesWriter))
	}
	must(t, trial.RecordHeartbeat(ctx))
	if trial.Fault.Relief != nil {
		must(t, trial.Relieve(ctx))
		expect(t, verifyHeartbeat(ctx, trial, false))
		mustBeHeld(ctx, t, trial)
	}
	applyFix(ctx, t, trial)
	if trial.Fault.LateWrite {
		expect(t, verifyLateWrite(ctx, trial))
	}
}

func wait(ctx context.Context, duration time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(duration):
	}
}

func mustBeHeld(ctx context.Context, t *testing.T, trial *faults.Trial) {
	t.Helper()
	held, err := trial.Held(ctx)
	must(t, err)
	if !held {
		t.Fatal("the fault did not hold its pod")
	}
}

func applyFix(ctx context.Context, t *testing.T, trial *faults.Trial) {
	t.Helper()
	started := time.Now()
	must(t, trial.Fix(ctx))
	t.Logf("gone %s after the fix", time.Since(started).Round(time.Second))
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func expect(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Error(err)
	}
}
