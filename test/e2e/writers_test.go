//go:build e2e

package e2e

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"regexp"
	"slices"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/pastgrace/pastgrace/test/faults"
	"github.com/pastgrace/pastgrace/test/lab"
)

var (
	seed      = flag.Uint64("seed", 1, "the seed of TestWriters")
	caseCount = flag.Int("cases", 60, "how many cases TestWriters generates")
	caseNames = flag.String("only", "", "run only the generated cases whose names match this regular expression")
)

// attempt is one run of a generated case.
type attempt struct {
	faults.Case
	trial *faults.Trial
	// broken says why the case could not be set up, in which case it says nothing of the product.
	broken error
	writer string
	// answer is the observer's latest finding, and wrong says what is wrong with it.
	answer statement
	wrong  error
}

func TestWriters(t *testing.T) {
	ctx, stop := signal.NotifyContext(t.Context(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if *caseCount < 1 {
		t.Fatalf("-cases must be at least 1, not %d", *caseCount)
	}
	only, err := regexp.Compile(*caseNames)
	must(t, err)
	chosen := slices.DeleteFunc(faults.Generate(*seed, *caseCount), func(c faults.Case) bool { return !only.MatchString(c.Name) })
	if len(chosen) == 0 {
		t.Fatalf("no case of seed %d matches -only=%s", *seed, only)
	}
	t.Logf("seed %d, %d cases", *seed, len(chosen))
	s, started := newSuite(ctx, t), time.Now()

	var attempts []*attempt
	for _, cases := range writerBatches(chosen) {
		attempts = append(attempts, s.runCases(ctx, t, cases)...)
		must(t, errors.Join(ctx.Err(), s.lab.Running()))
	}
	if *holdOnly > 0 {
		return
	}
	counts := tally(attempts, s.lab.Settings, time.Since(started))
	t.Log("\n" + counts)
	if *accuracy {
		must(t, rewriteAccuracy(s.root, "writers", func(string) string { return counts }))
	}
}

// writerBatches runs the clean cases first and separately, since another case's detached mount correctly makes a CSI volume unknown.
func writerBatches(cases []faults.Case) [][]faults.Case {
	const size = 20
	clean := slices.DeleteFunc(slices.Clone(cases), func(c faults.Case) bool { return !c.Clean() })
	writers := slices.DeleteFunc(slices.Clone(cases), faults.Case.Clean)
	return slices.AppendSeq(slices.Collect(slices.Chunk(clean, size)), slices.Chunk(writers, size))
}

// batch is the cases that share the node, one start of the agent and one check.
type batch []*attempt

// each runs a stage of every case that is not broken, as many at once as the emulated node can take.
func (b batch) each(t *testing.T, name string, stage func(*attempt) error) {
	b.run(t, name, make(limit, 8), stage)
}

// all is each for a stage that mostly waits.
func (b batch) all(t *testing.T, name string, stage func(*attempt) error) {
	b.run(t, name, make(limit, len(b)), stage)
}

func (b batch) run(t *testing.T, name string, atOnce limit, stage func(*attempt) error) {
	var running sync.WaitGroup
	started := time.Now()
	for _, a := range b {
		if a.broken == nil {
			running.Go(func() {
				defer atOnce.enter()()
				a.broken = stage(a)
			})
		}
	}
	running.Wait()
	t.Logf("%s took %s for %d cases", name, time.Since(started).Round(time.Second), len(b))
}

func (b batch) where(keep func(*attempt) bool) batch {
	return slices.DeleteFunc(slices.Clone(b), func(a *attempt) bool { return !keep(a) })
}

func (b batch) trials() (trials []*faults.Trial) {
	for _, a := range b {
		trials = append(trials, a.trial)
	}
	return trials
}

func (s *suite) runCases(ctx context.Context, t *testing.T, cases []faults.Case) batch {
	var b batch
	for _, c := range cases {
		b = append(b, &attempt{Case: c, trial: faults.NewTrial(s.lab, c.Fault())})
	}
	defer func() { expect(t, faults.Together(ctx, b.trials(), (*faults.Trial).Close)) }()

	s.deletePods(ctx, t, b)
	var evidence string
	if *holdOnly > 0 {
		wait(ctx, *holdOnly)
	} else {
		evidence = s.collectAnswers(ctx, t, b)
	}
	expect(t, s.lab.VerifyNoBlockedThreads(ctx))
	b.all(t, "reading the heartbeats", func(a *attempt) error {
		if held, err := a.trial.Held(ctx); !held {
			return errors.Join(errors.New("the pod was not held"), err)
		}
		if !a.trial.HasPersistentVolume() {
			return nil
		}
		return verifyHeartbeat(ctx, a.trial, !a.Clean() && !a.Dead)
	})
	b.all(t, "restoring the storage", func(a *attempt) error {
		err := s.consultOracle(ctx, a.trial)
		if errors.Is(err, errFalseReassurance) {
			a.wrong, err = errors.Join(err, a.wrong), nil
		}
		return err
	})
	if failed := b.where(func(a *attempt) bool { return a.broken != nil || a.wrong != nil }); len(failed) > 0 && *holdOnly == 0 {
		s.keepForReplay(ctx, t, evidence, failed.trials()...)
	}
	b.all(t, "releasing the pods", func(a *attempt) error { return a.trial.Fix(ctx) })
	expect(t, s.lab.VerifyNoBlockedThreads(ctx))
	for _, a := range b {
		t.Run(a.Name, func(t *testing.T) {
			t.Log(a.Case)
			must(t, a.broken)
			if *holdOnly == 0 {
				t.Log(a.answer)
				expect(t, a.wrong)
			}
		})
	}
	return b
}

// deletePods deletes the pods. Those that no agent may have seen go first, while none runs.
func (s *suite) deletePods(ctx context.Context, t *testing.T, b batch) {
	withAgent := *holdOnly == 0
	if withAgent {
		must(t, s.lab.SuspendAgent(ctx))
	}
	start := func(a *attempt) (err error) {
		if err = a.trial.Make(ctx); err == nil && a.trial.Fault.Want.NamesWriter {
			a.writer, err = a.trial.Writer(ctx)
		}
		return err
	}
	// A monitoring pod keeps each filesystem alive that was mounted before it started. On dead storage, that case would not be clean.
	startsLast := func(a *attempt) bool { return a.Clean() && a.Dead }
	b.where(func(a *attempt) bool { return !startsLast(a) }).each(t, "starting", start)
	b.where(startsLast).each(t, "starting the clean cases whose storage will die", start)
	b.where(func(a *attempt) bool { return a.Observer != faults.RunningAgent }).
		each(t, "deleting with no agent", func(a *attempt) error { return a.trial.Break(ctx) })
	if withAgent {
		must(t, s.lab.ResumeAgent(ctx))
	}
	b.where(func(a *attempt) bool { return a.Observer == faults.RunningAgent }).
		each(t, "deleting under an agent", func(a *attempt) error { return a.trial.Break(ctx) })
}

// collectAnswers waits for the agent, then asks check and the plugin. It returns the evidence that check saved.
func (s *suite) collectAnswers(ctx context.Context, t *testing.T, b batch) (evidence string) {
	b = b.where(func(a *attempt) bool { return a.broken == nil })
	started := time.Now()
	// Wait until the conditions are correct. Those that never are fail below.
	_ = lab.Eventually(ctx, *findWithin, func() (err error) {
		for _, a := range b {
			// Waiting cannot take back a false reassurance, and check answers for itself.
			said := last(s.witness.about(a.trial), podCondition)
			settled := (!a.Clean() && said.verdict.Reassures()) || (a.Observer == faults.OneShot && said.reason != "")
			if !settled {
				err = errors.Join(err, a.checkVerdict(said))
			}
		}
		return err
	})
	t.Logf("the agent took %s more", time.Since(started).Round(time.Second))

	const file = "/run/faults/writers.json"
	checked, err := s.findingsOf(s.lab.SSH(ctx, checkCommand(file, faults.SharedNamespace)), checkOutput, exitBlocked)
	expect(t, err)
	evidence, err = s.lab.Output(ctx, "cat "+file)
	expect(t, err)
	// Only the oracle checks the plugin's output here.
	_, err = s.findingsOf(s.lab.Command(ctx, s.plugin, "-n", faults.SharedNamespace, "-o", "json"), pluginOutput, exitBlocked)
	expect(t, err)
	logged, err := s.logged(ctx)
	expect(t, err)

	for _, a := range b {
		if a.Observer == faults.OneShot {
			a.answer = last(concerning(a.trial, checked), checkOutput)
		} else {
			// The condition has no list of checks.
			a.answer = last(s.witness.about(a.trial), podCondition)
			a.answer.safety = last(concerning(a.trial, logged), agentLog).safety
		}
		a.wrong = a.check(a.answer)
	}
	return evidence
}

func (a *attempt) checkVerdict(said statement) error {
	want := a.trial.Fault.Want
	tolerated := said.verdict == faults.Unknown && a.MayBeUnknown()
	if !slices.Contains(a.Reasons(), said.reason) || (said.verdict != want.Verdict && !tolerated) {
		return fmt.Errorf("want %s and %s, got %s", a.Reasons(), want.Verdict, said)
	}
	return nil
}

func (a *attempt) check(said statement) error {
	if err := a.checkVerdict(said); err != nil || !a.Clean() {
		return err
	}
	// Behind a finalizer, only the checks say that the node is clean.
	if len(said.safety) == 0 || slices.ContainsFunc(said.safety, func(c check) bool { return c.Result != "clear" }) {
		return fmt.Errorf("want every check clear, got %v", said.safety)
	}
	return nil
}

func last(statements []statement, source source) statement {
	for _, said := range slices.Backward(statements) {
		if said.source == source {
			return said
		}
	}
	return statement{source: source, text: "nothing was said"}
}
