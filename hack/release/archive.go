package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"
	"testing/fstest"
)

func (r *release) archiveName(b binary) string {
	extension := "tar.gz"
	if b.os == "windows" {
		extension = "zip"
	}
	return fmt.Sprintf("%s_%s_%s_%s.%s", b.program, r.version, b.os, b.arch, extension)
}

// alone is a file system that contains only the binaries.
func (r *release) alone(binaries ...binary) fs.FS {
	files := fstest.MapFS{}
	for _, b := range binaries {
		files[b.fileName()] = &fstest.MapFile{Data: b.content, Mode: 0o755, ModTime: r.date}
	}
	return files
}

func (r *release) writeArchives(binaries []binary) error {
	for _, b := range binaries {
		name, pack := r.archiveName(b), packTarGzip
		if strings.HasSuffix(name, ".zip") {
			pack = packZip
		}
		if err := r.writePacked(name, pack, r.alone(b)); err != nil {
			return err
		}
	}
	return nil
}

func (r *release) writePacked(name string, pack func(io.Writer, fs.FS) error, files fs.FS) error {
	var packed bytes.Buffer
	if err := pack(&packed, files); err != nil {
		return fmt.Errorf("pack %s: %w", name, err)
	}
	return r.write(name, packed.Bytes())
}

func packTar(out io.Writer, files fs.FS) error {
	archive := tar.NewWriter(out)
	return errors.Join(archive.AddFS(files), archive.Close())
}

func packTarGzip(out io.Writer, files fs.FS) error {
	compressed := gzip.NewWriter(out)
	return errors.Join(packTar(compressed, files), compressed.Close())
}

func packZip(out io.Writer, files fs.FS) error {
	archive := zip.NewWriter(out)
	return errors.Join(archive.AddFS(files), archive.Close())
}
