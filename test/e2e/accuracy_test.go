//go:build e2e

package e2e

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"sync"
	"time"

	"github.com/pastgrace/pastgrace/test/faults"
	"github.com/pastgrace/pastgrace/test/lab"
)

const failedCell = "**failed**"

// row is how the agent did on one fault.
type row struct {
	fault  faults.Fault
	first  statement
	delay  time.Duration
	passed bool
}

func (r row) String() string {
	name, finding, verdict, seconds, result := "`"+r.fault.Name+"`", "none", "", "", "right"
	if r.fault.Invented {
		name += " †"
	}
	if r.first.reason != "" {
		finding, verdict, seconds = "`"+string(r.first.reason)+"`", string(r.first.verdict), fmt.Sprintf("%.0f", r.delay.Seconds())
	}
	if !r.passed {
		result = failedCell
	}
	return fmt.Sprintf("| %s | %s | %s | %s | %s | %s |", name, r.fault.Story, finding, verdict, seconds, result)
}

type table struct {
	mutex sync.Mutex
	rows  map[string]row
}

func (t *table) add(r row) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if t.rows == nil {
		t.rows = map[string]row{}
	}
	t.rows[r.fault.Name] = r
}

// markdown keeps the old table's rows for faults that did not run, if it had the same settings.
func (t *table) markdown(settings lab.Settings, old string) string {
	if !strings.Contains(old, settings.String()) {
		old = ""
	}
	var rows, notRun []string
	for _, fault := range faults.All() {
		name := "`" + fault.Name + "`"
		if r, ran := t.rows[fault.Name]; ran {
			rows = append(rows, r.String())
		} else if kept := regexp.MustCompile(`(?m)^\| ` + name + ` .*`).FindString(old); kept != "" {
			rows = append(rows, kept)
		} else {
			notRun = append(notRun, name)
		}
	}
	passed := len(rows) - strings.Count(strings.Join(rows, ""), failedCell)
	text := fmt.Sprintf(`%d of %d cases right on %s, on a machine with %d cores.

| Case | What happens | Finding | Force delete | Seconds from delete to finding | Result |
|---|---|---|---|--:|---|
%s

† Invented to test the rules beyond the cases that they were designed on.
`, passed, len(rows), settings, runtime.NumCPU(), strings.Join(rows, "\n"))
	if len(notRun) > 0 {
		text += "\nNot in this run: " + strings.Join(notRun, ", ") + ".\n"
	}
	return text
}

func (t *table) write(root string, settings lab.Settings) error {
	return rewriteAccuracy(root, "accuracy", func(old string) string { return t.markdown(settings, old) })
}

// rewriteAccuracy replaces the text between a section's markers, which it appends if the page lacks them.
func rewriteAccuracy(root, section string, rewrite func(old string) string) error {
	begins, ends := "<!-- "+section+":begin -->\n", "<!-- "+section+":end -->\n"
	path := filepath.Join(root, "docs", "accuracy.md")
	page, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return err
	}
	before, rest, _ := strings.Cut(string(page), begins)
	old, after, _ := strings.Cut(rest, ends)
	return writeFile(path, before+begins+rewrite(old)+ends+after)
}
