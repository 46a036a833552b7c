package lab

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"testing/fstest"

	"github.com/pastgrace/pastgrace/test/toolbox"
)

const (
	// AgentNamespace holds the agent's DaemonSet.
	AgentNamespace = "pastgrace"
	// AgentPID is a shell expression for the agent's process on the node.
	AgentPID = `$(pgrep --newest --full '^/pastgrace agent')`

	agentRepository = "lab.invalid/pastgrace"
)

// Build compiles a program under cmd/ and returns its path.
func (l *Lab) Build(ctx context.Context, program string) (string, error) {
	path := l.dir.path("bin", program)
	return path, toolbox.Step("Building "+program, func() error { return toolbox.Build(ctx, "./cmd/"+program, path) })
}

// LoadAgentImage builds the agent, puts its image on the node and returns the
// image's name. The tag follows the binary, so an unchanged agent is not loaded again.
func (l *Lab) LoadAgentImage(ctx context.Context) (string, error) {
	path, err := l.Build(ctx, "pastgrace")
	if err != nil {
		return "", err
	}
	return l.loadAgent(ctx, path)
}

func (l *Lab) loadAgent(ctx context.Context, path string) (string, error) {
	binary, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	name := fmt.Sprintf("%s:%.6x", agentRepository, sha256.Sum256(binary))
	if listed, err := l.Output(ctx, "ctr --namespace k8s.io images list --quiet name=="+name); err != nil || listed != "" {
		return name, err
	}
	return name, toolbox.Step("Loading "+name, func() error {
		return l.load(ctx, image{name: name, files: fstest.MapFS{"pastgrace": {Data: binary, Mode: 0o755}}, entrypoint: "/pastgrace"})
	})
}

// Deploy installs or upgrades the chart with nothing changed but the image and the settings, and
// puts the same binary on the node's PATH for check and doctor.
func (l *Lab) Deploy(ctx context.Context, settings ...string) error {
	image, err := l.LoadAgentImage(ctx)
	if err != nil {
		return err
	}
	return l.rollOut(ctx, "deploy/helm/pastgrace", image, settings...)
}

// DeployPreviousRelease is Deploy for the chart and the agent of the previous release.
func (l *Lab) DeployPreviousRelease(ctx context.Context) error {
	root, err := toolbox.RepoRoot(ctx)
	if err != nil {
		return err
	}
	dir, err := toolbox.Cached(ctx, "chart-"+toolbox.PreviousRelease, func(dir string) error {
		return toolbox.Run(toolbox.Command(ctx, "git", "-C", root, "archive", "--prefix=pastgrace/",
			"--output", filepath.Join(dir, "chart.tgz"), toolbox.PreviousRelease+":deploy/helm/pastgrace"))
	})
	if err != nil {
		return err
	}
	path, err := toolbox.BuildAt(ctx, toolbox.PreviousRelease, "./cmd/pastgrace")
	if err != nil {
		return err
	}
	image, err := l.loadAgent(ctx, path)
	if err != nil {
		return err
	}
	return l.rollOut(ctx, filepath.Join(dir, "chart.tgz"), image)
}

// rollOut takes an absolute path, or one from the repository's root.
func (l *Lab) rollOut(ctx context.Context, chart, image string, settings ...string) error {
	root, err := toolbox.RepoRoot(ctx)
	if err != nil {
		return err
	}
	helm, err := toolbox.Path(ctx, toolbox.Helm)
	if err != nil {
		return err
	}
	if !filepath.IsAbs(chart) {
		chart = filepath.Join(root, chart)
	}
	install := l.Command(ctx, helm, "upgrade", "--install", "pastgrace", chart,
		"--namespace", AgentNamespace, "--create-namespace",
		"--set-string", "image.repository="+agentRepository+",image.tag="+image[len(agentRepository+":"):])
	for _, setting := range settings {
		install.Args = append(install.Args, "--set", setting)
	}
	await, err := l.Kubectl(ctx, "rollout", "status", "--namespace", AgentNamespace, "daemonset/pastgrace", "--timeout=5m")
	if err != nil {
		return err
	}
	return toolbox.Step("Rolling out the agent", func() error {
		if err := toolbox.Run(install); err != nil {
			return err
		}
		// A run that crashed may have left the agent suspended.
		if err := l.selectNode(ctx, "null"); err != nil {
			return err
		}
		if err := toolbox.Run(await); err != nil {
			return err
		}
		return l.Run(ctx, "install /proc/"+AgentPID+"/root/pastgrace /usr/local/bin/")
	})
}

// AgentLog reads what every agent has logged from the node's disk, which works with the kubelet down.
func (l *Lab) AgentLog(ctx context.Context) (string, error) { return l.LogOf(ctx, AgentNamespace) }

// LogOf is the same for the pods of a NAMESPACE, or for NAMESPACE_POD.
func (l *Lab) LogOf(ctx context.Context, pods string) (string, error) {
	// The runtime prefixes each line, and marks with P the pieces of a long one.
	return l.Output(ctx, "cat /var/log/pods/"+pods+`_*/*/*.log | sed -E ':join; /^\S+ \S+ P /{N; s/^(\S+ \S+) P (.*)\n\S+ \S+ (.) /\1 \3 \2/; b join}; s/^\S+ \S+ F //'`)
}

// AgentMetrics scrapes the agent from the node itself.
func (l *Lab) AgentMetrics(ctx context.Context) (string, error) {
	return l.Output(ctx, "busybox wget -qO- http://127.0.0.1:9757/metrics")
}
