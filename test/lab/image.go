package lab

import (
	"archive/tar"
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing/fstest"

	"github.com/pastgrace/pastgrace/test/toolbox"
)

// BusyboxImage is on the node from the start, for pods and as their sandbox.
const BusyboxImage = "lab.invalid/busybox:static"

// LoadImage imports an OCI or Docker image archive into the node's containerd.
func (l *Lab) LoadImage(ctx context.Context, archive io.Reader) error {
	load := l.SSH(ctx, "ctr --namespace k8s.io images import -")
	load.Stdin = archive
	return toolbox.Run(load)
}

// image is a container image of one layer.
type image struct {
	name       string
	files      fs.FS
	entrypoint string
}

func (l *Lab) load(ctx context.Context, image image) error {
	layer, err := tarOf(image.files)
	if err != nil {
		return err
	}
	archive, err := tarOf(fstest.MapFS{
		"layer.tar":     {Data: layer},
		"manifest.json": {Data: fmt.Appendf(nil, `[{"Config": "config.json", "Layers": ["layer.tar"], "RepoTags": [%q]}]`, image.name)},
		"config.json": {Data: fmt.Appendf(nil, `{"architecture": "amd64", "os": "linux", "config": {"Entrypoint": [%q]},
			"rootfs": {"type": "layers", "diff_ids": ["sha256:%x"]}}`, image.entrypoint, sha256.Sum256(layer))},
	})
	if err != nil {
		return err
	}
	return l.LoadImage(ctx, bytes.NewReader(archive))
}

func tarOf(files fs.FS) ([]byte, error) {
	var archive bytes.Buffer
	writer := tar.NewWriter(&archive)
	if err := writer.AddFS(files); err != nil {
		return nil, err
	}
	err := writer.Close()
	return archive.Bytes(), err
}

func (l *Lab) loadBusybox(ctx context.Context, parts parts) error {
	program := filepath.Join(parts.guest, "busybox")
	busybox, err := os.ReadFile(program)
	if err != nil {
		return err
	}
	applets, err := toolbox.Output(toolbox.Command(ctx, program, "--list"))
	if err != nil {
		return err
	}
	files := fstest.MapFS{}
	for applet := range strings.FieldsSeq(applets) {
		files["bin/"+applet] = &fstest.MapFile{Data: []byte("busybox"), Mode: fs.ModeSymlink | 0o777}
	}
	files["bin/busybox"] = &fstest.MapFile{Data: busybox, Mode: 0o755}
	files["pause"] = &fstest.MapFile{Data: []byte("#!/bin/sh\nexec /bin/sleep 1000d\n"), Mode: 0o755}
	return l.load(ctx, image{name: BusyboxImage, files: files, entrypoint: "/pause"})
}
