# The lab and what runs on it. docs/lab.md explains the settings.
export PASTGRACE_KUBERNETES ?= $(KUBERNETES)
export PASTGRACE_CONTAINERD ?= $(CONTAINERD)
export PASTGRACE_CGROUP ?= $(CGROUP)
export PASTGRACE_KVM ?= $(KVM)

LAB = go run ./test/cmd/lab
E2E = $(LAB) with go test -tags e2e -count=1 -timeout 2h -v ./test/e2e -faults='$(FAULTS)' $(E2E_FLAGS)

.PHONY: lab-up lab-down e2e e2e-short demo recordings accuracy

lab-up: ## Start the lab and leave it up
	$(LAB) up

lab-down: ## Stop the lab
	$(LAB) down

demo: ## Stick one pod for each blocker on a real node, and show what the agent says
	$(LAB) demo

# One run serves all that are asked for, as in: make e2e recordings accuracy
e2e: ## Run every fault, or FAULTS=name,name, against the agent
	$(E2E) $(addprefix -,$(filter recordings accuracy,$(MAKECMDGOALS)))

recordings: e2e ## The same, and save each fault's evidence in test/recordings
accuracy: e2e ## The same, and rewrite the table in docs/accuracy.md

e2e-short: ## Run one fault for each blocker
	$(E2E) -short
