package main

import (
	"runtime"
	"runtime/debug"
)

// tuneRuntime suits the Go runtime to a program that idles on every node; see docs/performance.md.
func tuneRuntime() {
	// The work is system calls, one after another. Each further processor would keep its own caches, and wake to look for work.
	runtime.GOMAXPROCS(1)
	// The live heap is a few megabytes, so collecting twice as often costs almost nothing.
	debug.SetGCPercent(50)
	// With the pages of the binary, this keeps a large node's agent under 64 MiB. It also keeps the garbage of the largest
	// CRI replies, of which gRPC holds three copies, from taking the agent past its container's memory limit.
	debug.SetMemoryLimit(42 << 20)
	// Nothing serves a heap profile.
	runtime.MemProfileRate = 0
}
