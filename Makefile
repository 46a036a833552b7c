export CGO_ENABLED = 0

# Tools that only the tests and the release need are modules of their own.
MODULES = $(patsubst %/go.mod,%,$(shell find . -name go.mod -not -path './dist/*'))
TAGS = integration,controllers,k9s,e2e,bench

.PHONY: build test test-unit test-controllers test-k9s lint generate verify fuzz

# gRPC's tracing pulls in a template engine, which keeps the linker from dropping unused methods.
build: ## Build the programs into bin/
	go build -buildvcs=auto -tags grpcnotrace -o bin/ ./cmd/...

# These packages start no goroutine, and the race detector would make their property tests ten times slower.
SEQUENTIAL = ./internal/triage ./internal/node/diagnosis ./internal/cluster/dump

# Without -count=1, Go would reuse the result of a test that builds a program, although that program has changed.
test: test-release ## Unit and integration tests, with the race detector
	go test -tags integration $(SEQUENTIAL)
	CGO_ENABLED=1 go test -race -count=1 -tags integration -timeout 20m $(filter-out $(shell go list $(SEQUENTIAL)),$(shell go list -tags integration ./...))

# Several packages mostly wait, so more of them run at once than there are CPUs.
test-unit: ## Only the tests that need no server, with fewer random cases
	go test -short -p 4 ./...

test-controllers: ## Make Karpenter, Cluster API and the snapshot controller stick, and check the answers and forecasts
	go test -tags integration,controllers -count=1 -timeout 30m -run RealControllers ./test/plugin

test-k9s: ## Press each key of deploy/k9s in a real k9s; needs tmux and less
	go test -tags integration,k9s -count=1 -run K9s ./test/plugin

# The linter's cache holds absolute paths. Shared between checkouts, it applies exclusions to the files of the wrong one.
lint: export GOLANGCI_LINT_CACHE = $(CURDIR)/.cache/golangci-lint
lint: ## gofmt, go vet and golangci-lint
	@unformatted=$$(gofmt -l .) && test -z "$$unformatted" || { echo "not formatted: $$unformatted"; exit 1; }
	@linter=$$(go run ./test/cmd/toolbox golangci-lint) && for module in $(MODULES); do \
		echo "lint $$module"; \
		(cd $$module && { test -z "$$(go list -tags $(TAGS) ./... 2>/dev/null)" || \
			{ go vet -tags $(TAGS) ./... && $$linter run --config $(CURDIR)/.golangci.yml; }; }) || exit 1; \
	done

generate: generate-deploy ## Rewrite the runbook, the golden files and the manifests
	go test ./internal/catalogue ./cmd/pastgrace ./cmd/kubectl-pastgrace -update

verify: verify-deploy ## Fail if go.mod or a generated manifest is out of date
	go mod tidy -diff

# Left alone, the fuzzer would spend all its time shrinking the first large input that it likes.
FUZZTIME ?= 30s
fuzz: ## Fuzz each of the project's own parsers; what fails is kept in testdata as a seed
	@grep -rHo '^func Fuzz\w*' --include '*_test.go' . | while IFS=': ' read -r file _ name; do \
		go test -run '^$$' -fuzz "^$$name$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 1s "$${file%/*}" || exit 1; \
	done

include test/lab.mk test/bench.mk deploy/release.mk
