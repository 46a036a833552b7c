//go:build e2e

package e2e

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"time"

	"github.com/pastgrace/pastgrace/test/faults"
	"github.com/pastgrace/pastgrace/test/lab"
)

const (
	tableBegins = "<!-- accuracy:begin -->\n"
	tableEnds   = "<!-- accuracy:end -->\n"
)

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
		result = "**failed**"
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

func (t *table) markdown(settings lab.Settings) string {
	var rows, notRun []string
	passed := 0
	for _, fault := range faults.All() {
		r, ran := t.rows[fault.Name]
		if !ran {
			notRun = append(notRun, "`"+fault.Name+"`")
			continue
		}
		rows = append(rows, r.String())
		if r.passed {
			passed++
		}
	}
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

// write replaces the text between the markers, which it appends if the page lacks them.
func (t *table) write(root string, settings lab.Settings) error {
	path := filepath.Join(root, "docs", "accuracy.md")
	page, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return err
	}
	before, rest, _ := strings.Cut(string(page), tableBegins)
	_, after, _ := strings.Cut(rest, tableEnds)
	return writeFile(path, before+tableBegins+t.markdown(settings)+tableEnds+after)
}
