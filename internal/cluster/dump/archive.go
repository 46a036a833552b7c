package dump

import (
	"archive/tar"
	"archive/zip"
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path"
	"strings"
)

const (
	// maxWrappers allows a .tar.gz in a .tar.gz, and a .gz in that.
	maxWrappers = 5
	// A zip's index is at its end, so a zip in a pipe or in another archive must be members in memory.
	maxZipInStream = 128 << 20
	tarMagicAt     = 257
	tarBlockSize   = 512
)

// read detects the format from the first bytes, because a ticket system may have renamed the file.
func (w *walker) read(in input) error {
	if in.wrappers > maxWrappers {
		return fmt.Errorf("archives are nested more than %d deep", maxWrappers)
	}
	onDisk, _ := in.Reader.(*os.File)
	if in.size == 0 {
		onDisk = nil // a pipe cannot be read twice
	}
	if in.wrappers == 0 {
		w.inputSize = 0
	}
	buffered := bufio.NewReaderSize(in.Reader, sniffSize)
	in.Reader = buffered
	switch head, _ := buffered.Peek(sniffSize); { // the next read returns any error again
	case bytes.HasPrefix(head, []byte("\x1f\x8b")):
		content, err := gzip.NewReader(buffered)
		if err != nil {
			return err
		}
		return w.read(input{Reader: content, path: in.path, wrappers: in.wrappers + 1, gzipFile: onDisk})
	case bytes.HasPrefix(head, []byte("PK\x03\x04")):
		if onDisk != nil {
			return w.zip(in, onDisk)
		}
		return w.zipInStream(in)
	case len(head) > tarMagicAt && bytes.HasPrefix(head[tarMagicAt:], []byte("ustar")):
		w.tar(in)
		return nil
	case bytes.HasPrefix(head, []byte("\xfd7zXZ")), bytes.HasPrefix(head, []byte("\x28\xb5\x2f\xfd")), bytes.HasPrefix(head, []byte("BZh")):
		return errors.New("only gzip and zip are supported; decompress it into a pipe, and use -f -")
	}
	if w.inputSize+in.decompressedSize() > maxInputSize {
		return errInputTooLarge
	}
	namedJSON := strings.Contains(strings.ToLower(path.Base(in.path)), ".json")
	return (&file{lineReader: newLineReader(in, &w.inputSize), impliedKind: impliedKind(in.path), namedJSON: namedJSON, visit: w.add}).decode()
}

// decompressedSize returns 0 for a pipe. Measuring a gzip file is far quicker than decoding it up to the limit.
func (in input) decompressedSize() int64 {
	if in.gzipFile == nil {
		return in.size
	}
	content, err := gzip.NewReader(io.NewSectionReader(in.gzipFile, 0, math.MaxInt64))
	if err != nil {
		return 0 // decoding reports it
	}
	size, _ := io.CopyN(io.Discard, content, maxInputSize+1)
	return size
}

func (in input) member(name string, size int64) input {
	// Compress-Archive in Windows PowerShell separates directories with backslashes.
	return input{path: in.path + path.Join("/", strings.ReplaceAll(name, `\`, "/")), size: size, wrappers: in.wrappers + 1}
}

// tar keeps the members that come before any damage, as in an incomplete download.
func (w *walker) tar(in input) {
	consumed := &zeroCounter{}
	archive, members, links := tar.NewReader(io.TeeReader(in, consumed)), map[string]bool{}, map[string]string{}
	for {
		_, _ = io.Copy(io.Discard, archive) // Next returns any error again
		*consumed = zeroCounter{}
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			w.fail(in.path, checkTarEnd(consumed.trailing, in))
			break
		}
		if err != nil {
			w.fail(in.path, fmt.Errorf("the rest of the archive is damaged or missing: %w", err))
			break
		}
		switch member := in.member(header.Name, header.Size); header.Typeflag {
		case tar.TypeReg, tar.TypeGNUSparse:
			members[member.path] = true
			w.entry(member, func() (io.ReadCloser, error) { return io.NopCloser(archive), nil })
		case tar.TypeSymlink:
			links[member.path] = path.Join(path.Dir(member.path), header.Linkname)
		case tar.TypeLink:
			links[member.path] = in.member(header.Linkname, 0).path
		}
	}
	w.checkLinks(links, members)
}

// checkTarEnd checks the number of zeros after the last member, and the rest of the input. archive/tar returns io.EOF both
// for a complete archive and for one that is truncated between two members.
func checkTarEnd(zeros int64, rest io.Reader) error {
	if zeros < tarBlockSize {
		return errors.New("the archive has no end marker, so it is truncated")
	}
	// gzip verifies its checksum only at the end of the stream.
	var padding zeroCounter
	size, err := io.Copy(&padding, rest)
	if err == nil && padding.trailing < size {
		return errors.New("data follows the end of the archive; pass each archive with its own -f")
	}
	return err
}

// zeroCounter counts the zeros at the end of what is written to it.
type zeroCounter struct{ trailing int64 }

func (z *zeroCounter) Write(p []byte) (int, error) {
	others := len(bytes.TrimRight(p, "\x00"))
	if others > 0 {
		z.trailing = 0
	}
	z.trailing += int64(len(p) - others)
	return len(p), nil
}

func (w *walker) zipInStream(in input) error {
	content, err := io.ReadAll(io.LimitReader(in, maxZipInStream+1))
	if err != nil {
		return err
	}
	if in.size = int64(len(content)); in.size > maxZipInStream {
		return fmt.Errorf("a zip in a pipe or in another archive is limited to %d MiB; save it as a file and pass that with -f", maxZipInStream>>20)
	}
	return w.zip(in, bytes.NewReader(content))
}

func (w *walker) zip(in input, content io.ReaderAt) error {
	archive, err := zip.NewReader(content, in.size)
	if err != nil {
		return fmt.Errorf("%w; it may be truncated", err)
	}
	members, links := map[string]bool{}, map[string]string{}
	for _, file := range archive.File {
		switch member := in.member(file.Name, file.FileInfo().Size()); file.Mode().Type() {
		case 0:
			members[member.path] = true
			w.entry(member, file.Open)
		case fs.ModeSymlink:
			links[member.path] = path.Join(path.Dir(member.path), linkTarget(file))
		}
	}
	w.checkLinks(links, members)
	return nil
}

// linkTarget returns "" for a damaged link, which then counts as broken.
func linkTarget(link *zip.File) string {
	content, err := link.Open()
	if err != nil {
		return ""
	}
	defer content.Close()
	target, _ := io.ReadAll(io.LimitReader(content, sniffSize))
	return string(target)
}

// checkLinks reports each link that is named like a file of objects, unless its target was read.
func (w *walker) checkLinks(links map[string]string, members map[string]bool) {
	for link, target := range links {
		if roleOf(link).expectsObjects() && (!members[target] || !roleOf(target).expectsObjects()) {
			w.fail(link, errors.New("it is a link to a file that was not read"))
		}
	}
}
