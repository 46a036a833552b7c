// Package bench measures the release build of the agent, and prints each figure
// beside its target. It needs the build tag bench; run it with make bench.
package bench
