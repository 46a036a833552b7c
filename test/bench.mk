.PHONY: bench

BENCH_TEST = go test -count=1 -timeout 1h -v

# Without the race detector, which would multiply every figure. docs/performance.md explains them.
# The targets come last, so that a missed one does not keep the outage tests from running.
bench: ## Measure the agent and the plugin against their targets, and run the slow outage tests
	$(BENCH_TEST) -tags integration,bench -run 'Fleet|StoppedForMinutes' ./reporter ./test/agent
	$(BENCH_TEST) -tags bench ./test/bench
	$(BENCH_TEST) -tags integration -run '^$$' -bench 'Forecast|MustGather' -benchtime 3x ./test/triage
