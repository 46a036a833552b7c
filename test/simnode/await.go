package simnode

import (
	"testing"
	"time"
)

// waitTimeout is far more than anything should take, since CI machines are slow.
const waitTimeout = 4 * time.Minute

// Await polls until done, and fails the test if that never comes.
func Await(tb testing.TB, what string, done func() bool) {
	tb.Helper()
	for deadline := time.Now().Add(waitTimeout); !done(); time.Sleep(250 * time.Millisecond) {
		if time.Now().After(deadline) {
			tb.Fatalf("waited %s for %s", waitTimeout, what)
		}
	}
}

// Must ends the test on an error.
func Must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}
