package toolbox

import (
	"fmt"
	"os"
	"time"
)

const heartbeat = 20 * time.Second

// Step runs work, and says on standard error what it is and that it is still going.
func Step(title string, work func() error) error {
	fmt.Fprintf(os.Stderr, "==> %s\n", title)
	started := time.Now()
	done := make(chan error, 1)
	go func() { done <- work() }()
	for {
		select {
		case err := <-done:
			return err
		case <-time.After(heartbeat):
			fmt.Fprintf(os.Stderr, "    %s so far\n", time.Since(started).Round(time.Second))
		}
	}
}
