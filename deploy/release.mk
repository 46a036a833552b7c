# Manifests and release files. The Makefile includes this, so paths start at the repository's root.

CHART := deploy/helm/pastgrace
HELM = $(shell go run ./test/cmd/toolbox helm)

# The oldest release that the chart supports.
RENDER = $(HELM) template pastgrace $(CHART) --namespace pastgrace --kube-version 1.30.0
GENERATED_NOTICE := \# Generated from $(CHART) by "make generate-deploy". Do not edit.

.PHONY: generate-deploy
generate-deploy:
	$(RENDER) | sed -e '1i $(GENERATED_NOTICE)' -e '/^$$/d' -e '/^# Source: /d' -e '/helm.sh\/chart: /d' -e '/managed-by: Helm$$/d' > deploy/kustomize/pastgrace.yaml
