# Manifests and release files. The Makefile includes this, so paths start at the repository's root.

CHART := deploy/helm/pastgrace

# Settings of `make dist`, explained in docs/install.md.
VERSION ?= $(shell sed -n 's/^appVersion: //p' $(CHART)/Chart.yaml)
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64
IMAGE ?= pastgrace
DOWNLOAD_URL ?=
RUNBOOK_URL ?=

COMMIT = $(shell git describe --always --dirty --abbrev=40 --exclude '*' 2>/dev/null || echo unknown)
COMMIT_TIME = $(shell git log -1 --format=%ct 2>/dev/null || echo 0)

# Starts a recipe's script: any failure ends it, and $$work is a temporary directory.
DEPLOY_SCRIPT = set -e; work=$$(mktemp -d); trap 'rm -rf "$$work"' EXIT; helm=$$(go run ./test/cmd/toolbox helm)
OLDEST_KUBERNETES := --kube-version 1.30.0

# $(call render,CHART,FLAGS) prints a chart's objects without Helm's comments and labels.
render = "$$helm" template pastgrace $(1) --namespace pastgrace $(OLDEST_KUBERNETES) $(2) >"$$work/rendered"; \
	sed -e '/^$$/d' -e '/^. Source: /d' -e '/helm.sh\/chart: /d' -e '/managed-by: Helm$$/d' "$$work/rendered"
# $(call render-alerts,CHART) prints the PrometheusRule's spec, which is a plain rules file.
render-alerts = $(call render,$(1),--set prometheusRule.enabled=true --show-only templates/prometheusrule.yaml) | sed -e '1,/^spec:/d' -e 's/^  //'

GENERATED_NOTICE := \# Generated from $(CHART) by "make generate-deploy". Do not edit.
CRD := $(CHART)/files/nodereports.yaml
# Writes it to $$work. The chart reads it, so it comes before the files below.
GENERATE_CRD = { echo '\# Generated from api/v1alpha1 by "make generate-deploy". Do not edit.'; go run ./hack/crd; } >"$$work/nodereports.yaml"
GENERATED := deploy/kustomize/pastgrace.yaml deploy/monitoring/alerts.yaml $(CHART)/files/dashboard.json
# Writes each of them to $$work, under its base name.
GENERATE = go -C hack/dashboard run . >"$$work/dashboard.json"; \
	{ echo '$(GENERATED_NOTICE)'; $(call render,$(CHART)); } >"$$work/pastgrace.yaml"; \
	{ echo '$(GENERATED_NOTICE)'; $(call render-alerts,$(CHART)); } >"$$work/alerts.yaml"

.PHONY: generate-deploy verify-deploy test-release dist e2e-fleet

generate-deploy: ## Rewrite the CRD, the kustomize base, the plain alerts and the dashboard
	@$(DEPLOY_SCRIPT); $(GENERATE_CRD); cp "$$work/nodereports.yaml" $(CRD); $(GENERATE); \
	for file in $(GENERATED); do cp "$$work/$${file##*/}" $$file; done

verify-deploy: ## Fail if those are out of date, or if the chart or the alerts are wrong
	@$(DEPLOY_SCRIPT); $(GENERATE_CRD); $(GENERATE); \
	for file in $(CRD) $(GENERATED); do \
		diff -u $$file "$$work/$${file##*/}" || { echo "$$file is out of date: run make generate-deploy"; exit 1; }; \
	done; \
	"$$helm" lint --strict $(OLDEST_KUBERNETES) $(CHART); \
	promtool=$$(go run ./test/cmd/toolbox promtool); \
	"$$promtool" check rules --lint-fatal deploy/monitoring/alerts.yaml; \
	"$$promtool" test rules deploy/monitoring/*_test.yaml

test-release: ## Test the tool behind `make dist`
	go -C hack/release test ./...

dist: ## Write the release files to dist/
	@$(DEPLOY_SCRIPT); rm -rf dist; mkdir dist; \
	cp -R $(CHART) "$$work/chart"; \
	sed -e 's|^  repository: .*|  repository: $(IMAGE)|' -e 's|^  runbookURL: .*|  runbookURL: "$(subst &,\&,$(RUNBOOK_URL))"|' \
		$(CHART)/values.yaml >"$$work/chart/values.yaml"; \
	"$$helm" package "$$work/chart" --version '$(VERSION)' --app-version '$(VERSION)' --destination dist; \
	{ cat deploy/kustomize/namespace.yaml; $(call render,dist/*.tgz); } >dist/install.yaml; \
	{ $(call render-alerts,dist/*.tgz); } >dist/alerts.yaml; \
	cp $(CHART)/files/dashboard.json dist; cp deploy/k9s/plugins.yaml dist/k9s-plugins.yaml; \
	go -C hack/release run . -source '$(CURDIR)' -output '$(CURDIR)/dist' -version '$(VERSION)' -commit $(COMMIT) \
		-date $(COMMIT_TIME) -platforms '$(PLATFORMS)' -image '$(IMAGE)' -download-url '$(DOWNLOAD_URL)'

e2e-fleet: ## Install, upgrade and monitor a release on the lab
	$(MAKE) dist PLATFORMS=linux/amd64 IMAGE=pastgrace
	go run ./test/cmd/lab with go test -tags e2e -count=1 -timeout 30m -v ./test/fleet
