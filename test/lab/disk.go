package lab

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/pastgrace/pastgrace/test/controlplane"
	"github.com/pastgrace/pastgrace/test/toolbox"
)

var (
	//go:embed guest.sh
	guestScript string
	//go:embed node
	nodeFiles embed.FS
)

// writeLocalDisk makes the node's /usr/local, which carries all that differs
// between runs. That way one cached root disk serves every setting.
func writeLocalDisk(ctx context.Context, dir stateDir, settings Settings, parts parts, plane *controlplane.ControlPlane) error {
	tree := dir.path(localTree)
	files, err := fs.Sub(nodeFiles, "node")
	if err != nil {
		return err
	}
	if err := os.CopyFS(tree, files); err != nil {
		return err
	}
	if err := toolbox.Run(toolbox.Command(ctx, "ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", dir.path(sshKeyFile))); err != nil {
		return err
	}
	kubelet, err := plane.NodeConfig(NodeName)
	if err != nil {
		return err
	}
	environment := fmt.Appendf(nil, "NODE_NAME=%s\nNODE_ADDRESS=%s\nCONTROL_PLANE_ADDRESS=%s\nSERVICE_ADDRESS=%s\nAPI_SERVER=%s\n",
		NodeName, NodeAddress, ControlPlaneAddress, controlplane.ServiceIP, hostPort(plane.Config))
	environment = fmt.Appendf(environment, "USE_CRUN=%t\nIN_CONTAINER=%t\n", settings.Crun, settings.InContainer)
	onNode := func(path string) string { return filepath.Join(tree, "lab", path) }
	if err := errors.Join(
		controlplane.WriteKubeconfig(kubelet, onNode("/etc/kubernetes/kubelet.conf")),
		controlplane.WriteKubeconfig(plane.Config, onNode(AdminKubeconfig)),
		os.WriteFile(onNode("/etc/kubernetes/ca.crt"), plane.Config.CAData, 0o644),
		os.Rename(dir.path(sshKeyFile+".pub"), onNode("/etc/ssh/authorized_keys")),
		os.Mkdir(onNode("/etc/default"), 0o755),
		os.WriteFile(onNode("/etc/default/lab"), environment, 0o644),
		toolbox.Run(toolbox.Command(ctx, append([]string{"install", "-D", "-t", filepath.Join(tree, "bin")}, parts.programs...)...)),
	); err != nil {
		return err
	}
	// /sbin is not on an ordinary user's PATH.
	return toolbox.Run(toolbox.Command(ctx, "/sbin/mke2fs", "-q", "-t", "ext4", "-d", tree, dir.path(localDiskFile), "1G"))
}
