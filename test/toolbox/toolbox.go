// Package toolbox finds the programs that the tests need, and installs those
// that are missing into a cache outside the checkout.
package toolbox

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"
)

// Tool is the name of a program that Path can provide.
type Tool string

// The tools on offer.
const (
	Etcd                  Tool = "etcd"
	KubeAPIServer         Tool = "kube-apiserver"
	KubeControllerManager Tool = "kube-controller-manager"
	KubeScheduler         Tool = "kube-scheduler"
	Kubelet               Tool = "kubelet"
	Kubectl               Tool = "kubectl"
	Helm                  Tool = "helm"
	Kustomize             Tool = "kustomize"
	K9s                   Tool = "k9s"
	GolangciLint          Tool = "golangci-lint"
	Prometheus            Tool = "prometheus"
	Promtool              Tool = "promtool"
	Alertmanager          Tool = "prometheus-alertmanager"
)

// Environment variables that change what is installed, and where.
const (
	CacheVariable      = "PASTGRACE_CACHE"
	KubernetesVariable = "PASTGRACE_KUBERNETES"
)

const defaultKubernetesVersion = "1.34.3"

// An installer returns the path of a tool, installing it first if need be.
type installer func(context.Context, Tool) (string, error)

var installers = map[Tool]installer{
	Etcd:                  etcd,
	KubeAPIServer:         kubernetes("kubernetes-server"),
	KubeControllerManager: kubernetes("kubernetes-server"),
	KubeScheduler:         kubernetes("kubernetes-server"),
	Kubelet:               kubernetes("kubernetes-server"),
	Kubectl:               kubernetes("kubernetes-client"),
	Helm:                  goRelease("kubernetes-helm", "helm.sh/helm/v3/cmd/helm", "3.19.0"),
	Kustomize:             goRelease("kustomize", "sigs.k8s.io/kustomize/kustomize/v5", "5.8.1"),
	K9s:                   goRelease("k9s", "github.com/derailed/k9s", "0.50.18"),
	GolangciLint:          goRelease("golangci-lint", "github.com/golangci/golangci-lint/v2/cmd/golangci-lint", "2.12.2"),
	Prometheus:            prometheus,
	Promtool:              prometheus,
	Alertmanager:          unpacked,
}

// Path returns the absolute path of tool. It is safe to call from several
// processes at once, and needs no network once the tool is cached.
func Path(ctx context.Context, tool Tool) (string, error) {
	install, known := installers[tool]
	if !known {
		return "", fmt.Errorf("unknown tool %q: choose from %v", tool, slices.Sorted(maps.Keys(installers)))
	}
	path, err := install(ctx, tool)
	if err != nil {
		return "", fmt.Errorf("install %s: %w", tool, err)
	}
	return exec.LookPath(path)
}

// KubernetesVersion is the release under test, without a leading "v".
func KubernetesVersion() string {
	return strings.TrimPrefix(cmp.Or(os.Getenv(KubernetesVariable), defaultKubernetesVersion), "v")
}
