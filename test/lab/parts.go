package lab

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strconv"

	"github.com/pastgrace/pastgrace/test/toolbox"
)

var hostPackages = []string{
	"debian-archive-keyring", "e2fsprogs", "iproute2", "mmdebstrap", "openssh-client", "qemu-system-x86", "qemu-utils",
}

// parts are the cached pieces that a node is put together from.
type parts struct {
	// guest holds the root disk, the kernel, the initrd and a static busybox.
	guest string
	// programs go into the node's /usr/local/bin.
	programs []string
}

// Prepare fills the cache for the settings in the environment, without starting anything.
func Prepare(ctx context.Context) error {
	settings, err := SettingsFromEnvironment()
	if err != nil {
		return err
	}
	_, err = gatherParts(ctx, settings)
	return err
}

// gatherParts runs once outside the lab's network, where it can download, and again inside.
func gatherParts(ctx context.Context, settings Settings) (p parts, err error) {
	if runtime.GOARCH != "amd64" {
		return p, errors.New("the lab needs an amd64 machine")
	}
	if err := toolbox.InstallPackages(ctx, hostPackages...); err != nil {
		return p, err
	}
	if p.guest, err = buildGuest(ctx, settings); err != nil {
		return p, err
	}
	for _, tool := range []toolbox.Tool{toolbox.Etcd, toolbox.KubeAPIServer, toolbox.KubeControllerManager, toolbox.KubeScheduler, toolbox.Kubectl} {
		if _, err := toolbox.Path(ctx, tool); err != nil {
			return p, err
		}
	}
	kubelet, err := toolbox.Path(ctx, toolbox.Kubelet)
	if err != nil {
		return p, err
	}
	props, err := toolbox.BuildTools(ctx, "props")
	if err != nil {
		return p, err
	}
	p.programs = []string{kubelet, filepath.Join(props, "props")}
	if settings.Containerd2 {
		dir, err := toolbox.BuildTools(ctx, "containerd")
		if err != nil {
			return p, err
		}
		p.programs = append(p.programs, filepath.Join(dir, "containerd"), filepath.Join(dir, "containerd-shim-runc-v2"))
	}
	return p, nil
}

func buildGuest(ctx context.Context, settings Settings) (string, error) {
	kernelSuite := "trixie"
	if settings.CgroupV1 {
		// Later kernels are built without the v1 memory and cpuset controllers.
		kernelSuite = "bookworm"
	}
	security := "apparmor"
	if settings.SELinux {
		security = "selinux"
	}
	return toolbox.Cached(ctx, fmt.Sprintf("guest-%s-%s-%.6x", kernelSuite, security, sha256.Sum256([]byte(guestScript))), func(dir string) error {
		mirror, err := toolbox.DebianMirror(ctx)
		if err != nil {
			return err
		}
		owner := strconv.Itoa(os.Getuid()) + ":" + strconv.Itoa(os.Getgid())
		// A mount namespace of its own keeps an interrupted build's mounts off the machine.
		return toolbox.Run(toolbox.AsRoot(ctx, "unshare", "--mount", "sh", "-ec", guestScript, "guest.sh", dir, mirror, owner, kernelSuite, security))
	})
}
