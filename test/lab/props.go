package lab

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"

	"github.com/pastgrace/pastgrace/test/toolbox"
)

// InstallProps brings the node's copy of test/tools/props up to date, so that a change to it needs no new lab.
// Processes that already run, such as the CSI driver's pod, keep the old one.
func (l *Lab) InstallProps(ctx context.Context) error {
	const installed = "/usr/local/bin/props"
	dir, err := toolbox.BuildTools(ctx, "props")
	if err != nil {
		return err
	}
	binary, err := os.ReadFile(filepath.Join(dir, "props"))
	if err != nil {
		return err
	}
	if l.Run(ctx, fmt.Sprintf("echo '%x %s' | sha256sum --check --status", sha256.Sum256(binary), installed)) == nil {
		return nil
	}
	install := l.SSH(ctx, "install /dev/stdin", installed)
	install.Stdin = bytes.NewReader(binary)
	return toolbox.Run(install)
}
