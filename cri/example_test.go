package cri_test

import (
	"context"
	"fmt"

	"github.com/pastgrace/pastgrace/cri"
)

// A runtime that is down is an answer, and no error.
func ExampleSnapshot() {
	runtime, _, err := cri.Snapshot(context.Background(), cri.Query{Socket: "testdata/no-such.sock"})
	switch {
	case err != nil:
		fmt.Println("could not look:", err)
	case runtime.Failing():
		fmt.Println("the runtime is away:", runtime.Answer)
	default:
		for _, pod := range runtime.Pods {
			fmt.Println(pod.Name, "runs", len(pod.Running()), "containers")
		}
	}
	// Output: the runtime is away: socketMissing
}
