package lab

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"testing/fstest"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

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

// Deploy rolls out deploy/kustomize with nothing changed but the image, and
// puts the same binary on the node's PATH for check and doctor.
func (l *Lab) Deploy(ctx context.Context) error {
	image, err := l.LoadAgentImage(ctx)
	if err != nil {
		return err
	}
	overlay, err := l.writeOverlay(ctx, image)
	if err != nil {
		return err
	}
	return toolbox.Step("Rolling out the agent", func() error {
		// A run that crashed may have left the agent suspended.
		if err := l.selectNode(ctx, "null"); err != nil && !apierrors.IsNotFound(err) {
			return err
		}
		for _, args := range [][]string{
			{"apply", "--kustomize", overlay},
			{"rollout", "status", "--namespace", AgentNamespace, "daemonset/pastgrace", "--timeout=5m"},
		} {
			kubectl, err := l.Kubectl(ctx, args...)
			if err != nil {
				return err
			}
			if err := toolbox.Run(kubectl); err != nil {
				return err
			}
		}
		return l.Run(ctx, "install /proc/"+AgentPID+"/root/pastgrace /usr/local/bin/")
	})
}

func (l *Lab) writeOverlay(ctx context.Context, image string) (string, error) {
	root, err := toolbox.RepoRoot(ctx)
	if err != nil {
		return "", err
	}
	overlay := l.dir.path("overlay")
	if err := toolbox.EmptyDir(overlay); err != nil {
		return "", err
	}
	// kustomize refuses an absolute path to a base.
	base, err := filepath.Rel(overlay, filepath.Join(root, "deploy", "kustomize"))
	if err != nil {
		return "", err
	}
	tag := image[len(agentRepository+":"):]
	kustomization := fmt.Appendf(nil, "resources: [%q]\nimages: [{name: pastgrace, newName: %s, newTag: %q}]\n", base, agentRepository, tag)
	return overlay, os.WriteFile(filepath.Join(overlay, "kustomization.yaml"), kustomization, 0o644)
}

// AgentLog reads what every agent has logged from the node's disk, which works with the kubelet down.
func (l *Lab) AgentLog(ctx context.Context) (string, error) {
	// The runtime prefixes each line, and marks with P the pieces of a long one.
	return l.Output(ctx, "cat /var/log/pods/"+AgentNamespace+`_*/*/*.log | sed -E ':join; /^\S+ \S+ P /{N; s/^(\S+ \S+) P (.*)\n\S+ \S+ (.) /\1 \3 \2/; b join}; s/^\S+ \S+ F //'`)
}

// AgentMetrics scrapes the agent from the node itself.
func (l *Lab) AgentMetrics(ctx context.Context) (string, error) {
	return l.Output(ctx, "busybox wget -qO- http://127.0.0.1:9757/metrics")
}
