//go:build e2e

package e2e

import (
	"errors"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/pastgrace/pastgrace/test/faults"
	"github.com/pastgrace/pastgrace/test/lab"
)

// count is how some generated cases came out. Each is in one of right, unknown, falselyReassuring, otherwiseWrong and notRun.
type count struct{ cases, right, named, unknown, falselyReassuring, otherwiseWrong, notRun int }

func (c *count) add(a *attempt) {
	c.cases++
	switch {
	case errors.Is(a.wrong, errFalseReassurance):
		c.falselyReassuring++
	case a.broken != nil:
		c.notRun++
	case a.wrong != nil:
		c.otherwiseWrong++
	case a.answer.verdict == faults.Unknown:
		c.unknown++
	default:
		c.right++
		if a.writer != "" && a.answer.names(a.writer) {
			c.named++
		}
	}
}

// tally formats a run of generated cases for docs/accuracy.md.
func tally(attempts batch, settings lab.Settings, took time.Duration) string {
	var writers, clean count
	var text strings.Builder
	rows := map[string]*count{}
	for _, a := range attempts {
		total, title := &writers, fmt.Sprintf("Writer `%s` | %s", a.Way, a.Way.Story())
		if a.Clean() {
			total, title = &clean, fmt.Sprintf("Clean `%s` | %s", a.Bystander, a.Bystander.Story())
		}
		if rows[title] == nil {
			rows[title] = &count{}
		}
		rows[title].add(a)
		total.add(a)
	}
	fmt.Fprintf(&text, `Seed %d gave %d cases, which took %s on %s, on a machine with %d cores.

- Of %d with a writer, %d got a reassuring verdict. %d were unsafe, %d of them with the writer's PID, and %d unknown where that is allowed.
- Of %d clean ones, %d were safe, or ineffective with every check clear.
- The storage was dead in %d cases, and in %d the pod had finished before its delete.

| Case | What happens | Cases | Right | Unknown, as allowed | Falsely reassuring | Otherwise wrong | Could not be run |
|---|---|--:|--:|--:|--:|--:|--:|
`, *seed, len(attempts), took.Round(time.Second), settings, runtime.NumCPU(),
		writers.cases, writers.falselyReassuring, writers.right, writers.named, writers.unknown, clean.cases, clean.right,
		len(attempts.where(func(a *attempt) bool { return a.Dead })), len(attempts.where(func(a *attempt) bool { return a.Finished })))
	for _, title := range slices.Sorted(maps.Keys(rows)) {
		c := rows[title]
		fmt.Fprintf(&text, "| %s | %d | %d | %d | %d | %d | %d |\n",
			title, c.cases, c.right, c.unknown, c.falselyReassuring, c.otherwiseWrong, c.notRun)
	}
	return text.String()
}
