# The lab and what runs on it. docs/lab.md explains the settings.
export PASTGRACE_KUBERNETES ?= $(KUBERNETES)
export PASTGRACE_CONTAINERD ?= $(CONTAINERD)
export PASTGRACE_OCI_RUNTIME ?= $(OCI_RUNTIME)
export PASTGRACE_CGROUP ?= $(CGROUP)
export PASTGRACE_NODE ?= $(NODE_TYPE)
export PASTGRACE_SELINUX ?= $(SELINUX)
export PASTGRACE_KVM ?= $(KVM)

LAB = go run ./test/cmd/lab
ON_LAB = $(LAB) with go test -tags e2e -count=1 -timeout 2h -v ./test/e2e $(E2E_FLAGS)
E2E = $(ON_LAB) -run TestFaults -faults='$(FAULTS)'
SEED ?= 1
CASES ?= 60

.PHONY: lab-up lab-down e2e e2e-short e2e-writers e2e-drain e2e-oncall e2e-upgrade e2e-idle demo recordings accuracy

lab-up: ## Start the lab and leave it up
	$(LAB) up

lab-down: ## Stop the lab
	$(LAB) down

demo: ## Stick one pod for each blocker on a real node, and show what the agent says
	@echo 'This takes about 3 minutes, and up to 10 the first time, when it builds the node.'
	$(LAB) demo

# One run serves all that are asked for, as in: make e2e recordings accuracy
e2e: ## Run every fault, or FAULTS=name,name, against the agent
	$(E2E) $(addprefix -,$(filter recordings accuracy,$(MAKECMDGOALS)))

recordings: e2e ## The same, and save each fault's evidence in test/recordings
accuracy: $(or $(filter e2e e2e-writers,$(MAKECMDGOALS)),e2e) ## The same, or with e2e-writers, and rewrite the results in docs/accuracy.md

e2e-writers: ## Run CASES generated pods, most with a writer that outlives them, from SEED
	$(ON_LAB) -run TestWriters -seed=$(SEED) -cases=$(CASES) $(addprefix -,$(filter accuracy,$(MAKECMDGOALS)))

e2e-drain: ## Forecast drains and then run them, release a pod, and tell a stopped kubelet from a stopped machine
	$(ON_LAB) -run 'TestDrain|TestRelease|TestKubeletOrMachine'

e2e-oncall: ## Compare a probe with the agent, start from a waiting object, and set the Node condition
	$(ON_LAB) -run 'TestProbe|TestWaiting|TestNodeCondition|TestDoctor'

e2e-upgrade: ## Upgrade from the previous release's chart while pods are stuck
	$(ON_LAB) -run TestUpgrade

e2e-idle: ## Measure the agent with real D-Bus and journal: idle, and on a starved node
	$(ON_LAB) -run 'TestIdle|TestStarved'

e2e-short: ## Run one fault for each blocker
	$(E2E) -short
