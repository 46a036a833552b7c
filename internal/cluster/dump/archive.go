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
	"os"
	"path"
	"strings"
)

const (
	// maxWrappers allows a .tar.gz in a .tar.gz, and a .gz in that.
	maxWrappers = 5
	// A zip's index is at its end, so one that is no file of its own has to be held in memory.
	maxZipInStream = 256 << 20
	tarMagicAt     = 257
	tarBlockSize   = 512
)

// read goes by an input's first bytes, since a ticket system may have renamed it.
func (w *walker) read(in input) error {
	if in.wrappers > maxWrappers {
		return fmt.Errorf("archives are nested more than %d deep", maxWrappers)
	}
	original, buffered := in.Reader, bufio.NewReaderSize(in.Reader, sniffSize)
	in.Reader = buffered
	switch head, _ := buffered.Peek(sniffSize); { // the next read meets any error again
	case bytes.HasPrefix(head, []byte("\x1f\x8b")):
		content, err := gzip.NewReader(buffered)
		if err != nil {
			return err
		}
		return w.read(input{Reader: content, path: in.path, wrappers: in.wrappers + 1})
	case bytes.HasPrefix(head, []byte("PK\x03\x04")):
		if file, ok := original.(*os.File); ok && in.size > 0 {
			return w.zip(in, file)
		}
		return w.zipInStream(in)
	case len(head) > tarMagicAt && bytes.HasPrefix(head[tarMagicAt:], []byte("ustar")):
		w.tar(in)
		return nil
	case bytes.HasPrefix(head, []byte("\xfd7zXZ")), bytes.HasPrefix(head, []byte("\x28\xb5\x2f\xfd")), bytes.HasPrefix(head, []byte("BZh")):
		return errors.New("only gzip and zip are read; decompress it into a pipe, and use -f -")
	}
	namedJSON := strings.Contains(strings.ToLower(path.Base(in.path)), ".json")
	return (&file{lines: newLines(in), size: in.size, kind: impliedKind(in.path), namedJSON: namedJSON, visit: w.add}).decode()
}

func (in input) member(name string, size int64) input {
	// Compress-Archive of Windows PowerShell parts folders by backslashes.
	return input{path: in.path + path.Join("/", strings.ReplaceAll(name, `\`, "/")), size: size, wrappers: in.wrappers + 1}
}

// tar keeps what came before any damage, as with a download that was cut short.
func (w *walker) tar(in input) {
	consumed := &zeroCounter{}
	archive, held, links := tar.NewReader(io.TeeReader(in, consumed)), map[string]bool{}, map[string]string{}
	for {
		_, _ = io.Copy(io.Discard, archive) // Next meets any error again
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
			held[member.path] = true
			w.entry(member, func() (io.ReadCloser, error) { return io.NopCloser(archive), nil })
		case tar.TypeSymlink:
			links[member.path] = path.Join(path.Dir(member.path), header.Linkname)
		case tar.TypeLink:
			links[member.path] = in.member(header.Linkname, 0).path
		}
	}
	w.checkLinks(links, held)
}

// checkTarEnd takes the zeros that followed the last member, and the rest of the input. archive/tar gives io.EOF for
// an archive that is cut between two members, as it does for one that ends with its blocks of zeros.
func checkTarEnd(zeros int64, rest io.Reader) error {
	if zeros < tarBlockSize {
		return errors.New("the archive has no end marker, so it is cut short")
	}
	// gzip checks its sum only at its end.
	var padding zeroCounter
	size, err := io.Copy(&padding, rest)
	if err == nil && padding.trailing < size {
		return errors.New("data follows the end of the archive; name each archive with a -f of its own")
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
		return fmt.Errorf("a zip in a pipe or an archive is read up to %d MiB; name it with -f as a file of its own", maxZipInStream>>20)
	}
	return w.zip(in, bytes.NewReader(content))
}

func (w *walker) zip(in input, content io.ReaderAt) error {
	archive, err := zip.NewReader(content, in.size)
	if err != nil {
		return fmt.Errorf("%w; it may be cut short", err)
	}
	held, links := map[string]bool{}, map[string]string{}
	for _, file := range archive.File {
		switch member := in.member(file.Name, file.FileInfo().Size()); file.Mode().Type() {
		case 0:
			held[member.path] = true
			w.entry(member, file.Open)
		case fs.ModeSymlink:
			links[member.path] = path.Join(path.Dir(member.path), linkTarget(file))
		}
	}
	w.checkLinks(links, held)
	return nil
}

// linkTarget is empty for a link that is damaged, which then counts as leading nowhere.
func linkTarget(link *zip.File) string {
	content, err := link.Open()
	if err != nil {
		return ""
	}
	defer content.Close()
	target, _ := io.ReadAll(io.LimitReader(content, sniffSize))
	return string(target)
}

// checkLinks names the links of an archive that promise objects, unless those were read under their own name.
func (w *walker) checkLinks(links map[string]string, held map[string]bool) {
	for link, target := range links {
		if roleOf(link).promisesObjects() && (!held[target] || !roleOf(target).promisesObjects()) {
			w.fail(link, errors.New("it is a link to a file that was not read"))
		}
	}
}
