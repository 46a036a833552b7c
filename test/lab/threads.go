package lab

import (
	"context"
	"fmt"
)

// VerifyNoBlockedThreads fails if a thread of the agent, or of a one-shot check, stays in
// uninterruptible sleep. Any thread passes through state D now and then, so it must be there in five samples in a row.
func (l *Lab) VerifyNoBlockedThreads(ctx context.Context) error {
	stacks, err := l.Output(ctx, `
		blocked=$(ps -L -C pastgrace -o tid=,state= | awk '$2 == "D" { print $1 }')
		for thread in $blocked; do
			for _ in 1 2 3 4; do
				sleep 1
				grep -qs '^State:.D' /proc/$thread/status || continue 2
			done
			echo "thread $thread:"
			cat /proc/$thread/stack || true
		done`)
	if stacks != "" {
		return fmt.Errorf("pastgrace has a thread in state D:\n%s", stacks)
	}
	return err
}
