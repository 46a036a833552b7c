.PHONY: bench

BENCH_TEST = go test -count=1 -timeout 1h -v

# Without the race detector, which would multiply every figure. docs/performance.md explains them.
# The targets come last, so that a missed one does not keep the outage tests from running.
bench: ## Measure the agent against its targets, and run the slow outage tests
	$(BENCH_TEST) -tags bench -run Fleet ./reporter
	$(BENCH_TEST) -tags integration,bench -run StoppedForMinutes ./test/agent
	$(BENCH_TEST) -tags bench ./test/bench
