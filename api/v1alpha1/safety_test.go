package v1alpha1

import "testing"

// allClear is every check clear, but for those given.
func allClear(others ...Check) Safety {
	var safety Safety
	for _, name := range CheckNames() {
		check := Check{Name: name, Result: Clear}
		for _, other := range others {
			if other.Name == name {
				check = other
			}
		}
		safety = append(safety, check)
	}
	return safety
}

func TestVerdictIsTheFirstThatApplies(t *testing.T) {
	writer, leak := Check{Name: CheckWriters, Result: Found}, Check{Name: CheckVolumes, Result: Found}
	forgotten := Check{Name: CheckProcesses}
	for name, c := range map[string]struct {
		safety     Safety
		finalizers bool
		want       Verdict
		deciding   CheckName
	}{
		"all clear":                     {allClear(), false, Safe, ""},
		"clean, with finalizers":        {allClear(), true, Ineffective, ""},
		"a leak":                        {allClear(leak), false, Leaky, CheckVolumes},
		"finalizers outrank a leak":     {allClear(leak), true, Ineffective, CheckVolumes},
		"a result that was never set":   {allClear(forgotten, leak), true, Unknown, CheckProcesses},
		"a danger outranks a doubt":     {allClear(forgotten, writer), true, Unsafe, CheckWriters},
		"no checks":                     {nil, false, Unknown, ""},
		"a check left out":              {allClear()[1:], false, Unknown, CheckProcesses},
		"a result of a later release":   {allClear(Check{Name: CheckDevices, Result: "fine"}), false, Unknown, CheckDevices},
		"a check of a later release":    {append(allClear(), Check{Name: "new", Result: Found}), false, Unsafe, "new"},
		"a clear copy of a found check": {append(allClear(writer), Check{Name: CheckWriters, Result: Clear}), false, Unsafe, CheckWriters},
	} {
		deciding, _ := c.safety.Deciding()
		if got := c.safety.Verdict(c.finalizers); got != c.want || deciding.Name != c.deciding {
			t.Errorf("%s: got %s by %q, want %s by %q", name, got, deciding.Name, c.want, c.deciding)
		}
	}
}
