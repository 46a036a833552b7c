package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"testing/fstest"
	"time"

	"github.com/distribution/reference"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

// parseImage normalizes a name as the container runtime does when it looks up the image.
func parseImage(repository, tag string) (reference.NamedTagged, error) {
	name, err := reference.ParseNormalizedNamed(repository)
	if err != nil {
		return nil, err
	}
	if !reference.IsNameOnly(name) {
		return nil, errors.New("must have no tag or digest")
	}
	return reference.WithTag(name, tag)
}

// writeImage writes one OCI archive for all the agent's architectures.
func (r *release) writeImage(binaries []binary) error {
	agents := slices.DeleteFunc(slices.Clone(binaries), func(b binary) bool { return b.program != agent })
	if len(agents) == 0 {
		return nil
	}
	index := v1.ImageIndex(empty.Index)
	for _, b := range agents {
		beside := slices.DeleteFunc(slices.Clone(binaries), func(w binary) bool { return w.program != watcher || w.platform != b.platform })
		image, err := r.imageOf(b, beside)
		if err != nil {
			return err
		}
		index = mutate.AppendManifests(index, mutate.IndexAddendum{
			Add:        image,
			Descriptor: v1.Descriptor{Platform: &v1.Platform{OS: b.os, Architecture: b.arch}},
		})
	}
	files, err := r.ociLayout(index)
	if err != nil {
		return err
	}
	return r.writePacked(fmt.Sprintf("pastgrace_%s_image.tar", r.version), packTar, files)
}

// imageOf builds the same image as the last stage of the Dockerfile.
func (r *release) imageOf(b binary, beside []binary) (v1.Image, error) {
	var content bytes.Buffer
	if err := packTar(&content, r.alone(append(beside, b)...)); err != nil {
		return nil, err
	}
	open := func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(content.Bytes())), nil }
	layer, err := tarball.LayerFromOpener(open, tarball.WithMediaType(types.OCILayer))
	if err != nil {
		return nil, err
	}
	base := mutate.ConfigMediaType(mutate.MediaType(empty.Image, types.OCIManifestSchema1), types.OCIConfigJSON)
	configured, err := mutate.ConfigFile(base, &v1.ConfigFile{
		OS:           b.os,
		Architecture: b.arch,
		Created:      v1.Time{Time: r.date},
		RootFS:       v1.RootFS{Type: "layers"},
		Config: v1.Config{
			Entrypoint: []string{"/" + b.fileName()},
			Env:        []string{"PATH=/"},
			Labels: map[string]string{
				"org.opencontainers.image.title":    string(agent),
				"org.opencontainers.image.version":  r.version,
				"org.opencontainers.image.revision": r.commit,
				"org.opencontainers.image.created":  r.date.Format(time.RFC3339),
			},
		},
	})
	if err != nil {
		return nil, err
	}
	return mutate.AppendLayers(configured, layer)
}

// ociLayout returns the files of an OCI layout, without local timestamps and owners.
func (r *release) ociLayout(index v1.ImageIndex) (fs.FS, error) {
	scratch, err := os.MkdirTemp("", "pastgrace-image-")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(scratch) }()

	named := mutate.AppendManifests(empty.Index, mutate.IndexAddendum{
		Add: index,
		Descriptor: v1.Descriptor{Annotations: map[string]string{
			"org.opencontainers.image.ref.name": r.image.Tag(),
			"io.containerd.image.name":          r.image.String(),
		}},
	})
	if _, err := layout.Write(scratch, named); err != nil {
		return nil, err
	}
	written, files := os.DirFS(scratch), fstest.MapFS{}
	err = fs.WalkDir(written, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.IsDir() {
			files[path] = &fstest.MapFile{Mode: fs.ModeDir | 0o755, ModTime: r.date}
			return nil
		}
		content, err := fs.ReadFile(written, path)
		files[path] = &fstest.MapFile{Data: content, Mode: 0o644, ModTime: r.date}
		return err
	})
	return files, err
}
