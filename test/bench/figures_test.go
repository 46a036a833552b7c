//go:build bench

package bench

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"sync"
	"testing"
	"text/tabwriter"
)

// A figure is a row of the report. One without a target only informs.
type figure struct{ test, name, value, target, outcome string }

var report struct {
	sync.Mutex
	figures []figure
}

func add(t *testing.T, f figure) {
	t.Helper()
	t.Logf("%s: %s", f.name, f.value)
	report.Lock()
	defer report.Unlock()
	f.test = t.Name()
	report.figures = append(report.figures, f)
}

// note reports a figure that has no target. format has one verb, for the value.
func note(t *testing.T, name, format string, value float64) {
	t.Helper()
	add(t, figure{name: name, value: fmt.Sprintf(format, value)})
}

func atMost(t *testing.T, name, format string, value, limit float64) {
	t.Helper()
	judge(t, figure{name: name, value: fmt.Sprintf(format, value), target: "at most " + fmt.Sprintf(format, limit)}, value <= limit)
}

func exactly(t *testing.T, name string, value, want int) {
	t.Helper()
	judge(t, figure{name: name, value: fmt.Sprint(value), target: fmt.Sprint(want)}, value == want)
}

func judge(t *testing.T, f figure, met bool) {
	t.Helper()
	f.outcome = "met"
	if !met {
		f.outcome = "MISSED"
		t.Fail()
	}
	add(t, f)
}

func printFigures() {
	slices.SortStableFunc(report.figures, func(a, b figure) int { return cmp.Compare(a.test, b.test) })
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "\nFIGURE\tMEASURED\tTARGET\t")
	for _, f := range report.figures {
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", f.name, f.value, f.target, f.outcome)
	}
	_ = table.Flush()
}
