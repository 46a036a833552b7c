package dump

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
)

// walker feeds a collector from directories and archives.
type walker struct {
	*collector
	progress func(string)
	bundles  bundles
	failures []failure
	// directories holds the real paths of the directories already read, so that symbolic links cannot cause a loop.
	directories map[string]bool
	// inputSize counts the bytes decoded from the current file on disk.
	inputSize int64
}

// failure is a file in a directory or an archive that could not be read.
type failure struct {
	path string
	err  error
}

// input is a stream of any format.
type input struct {
	io.Reader
	// path uses slashes, and treats an archive as a directory.
	path string
	// size is 0 where it is not known.
	size int64
	// wrappers counts the archive and compression layers around the input.
	wrappers int
	// gzipFile is set if the input is the content of a gzip file on disk.
	gzipFile *os.File
}

func (w *walker) directory(name string) error {
	resolved, err := filepath.EvalSymlinks(name)
	if err == nil {
		resolved, err = filepath.Abs(resolved)
	}
	if err != nil || w.directories[resolved] {
		return err
	}
	w.directories[resolved] = true
	entries, err := os.ReadDir(name)
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), ".") {
			w.directoryEntry(filepath.Join(name, entry.Name()))
		}
	}
	return err
}

func (w *walker) directoryEntry(name string) {
	slashed := filepath.ToSlash(name)
	switch info, err := os.Stat(name); {
	case err != nil:
		// A broken link may have pointed to a directory.
		if roleOf(slashed) != unrelated {
			w.fail(slashed, err)
		}
	case info.IsDir():
		w.fail(slashed, w.directory(name))
	case info.Mode().IsRegular():
		w.entry(input{path: slashed, size: info.Size()}, func() (io.ReadCloser, error) { return os.Open(name) })
	case roleOf(slashed).expectsObjects():
		w.fail(slashed, errors.New("it is not a regular file"))
	}
}

// entry reads one file of a directory or an archive, if its name suggests that it is relevant.
func (w *walker) entry(in input, open func() (io.ReadCloser, error)) {
	w.bundles.note(in.path)
	role := roleOf(in.path)
	if role == unrelated || (role == archive && w.bundles.isExtra(in.path)) {
		return
	}
	w.progress("Reading " + in.path)
	content, err := open()
	if err == nil {
		defer content.Close()
		in.Reader = content
		err = w.readAs(role, in)
	}
	if role == archive || !errors.Is(err, errNoObjects) {
		w.fail(in.path, err)
	}
}

func (w *walker) readAs(role role, in input) error {
	switch role {
	case gatherTime:
		return w.times.readGatherTime(in)
	case collectorErrors:
		return readCollectorErrors(in)
	case plainText:
		text := bufio.NewReaderSize(in.Reader, sniffSize)
		if isObjects, err := sniffPlainText(in.path, text); !isObjects {
			return err
		}
		in.Reader = text
	case bundleMetadata:
		text, err := io.ReadAll(io.LimitReader(in, sniffSize))
		if err != nil || w.times.readBundleTime(text) {
			return err
		}
		in.Reader = io.MultiReader(bytes.NewReader(text), in.Reader)
	}
	w.allNodes = w.allNodes || gatheredNode.MatchString(in.path)
	return w.read(in)
}

// logName matches files that can normally be empty or contain an error message.
var logName = regexp.MustCompile(`(?i)(?:\b|_|std)(?:logs?|err|errors?)(?:\b|_)`)

// sniffPlainText reports whether a file with a name such as pods.txt contains objects. It returns an error if the file looks
// like a failed attempt to save them.
func sniffPlainText(name string, text *bufio.Reader) (isObjects bool, _ error) {
	const firstKey = "apiVersion"
	head, err := text.Peek(sniffSize)
	// PowerShell saves text as UTF-16.
	head = bytes.TrimLeft(bytes.ReplaceAll(head, []byte{0}, nil), "\xff\xfe\ufeff")
	switch {
	case bytes.Contains(head, []byte(firstKey)):
		return true, nil
	case logName.MatchString(path.Base(name)):
		return false, nil
	case ignoreEOF(err) != nil:
		return false, err
	case strings.HasPrefix(firstKey, strings.Trim(string(head), "{[\"- \t\r\n")):
		return false, errNoData
	}
	return false, kubectlErrorIn(head)
}

func (w *walker) fail(name string, err error) {
	if pathError, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathError.Err
	}
	if err != nil {
		w.failures = append(w.failures, failure{name, err})
	}
}

// unread omits a bundle's extra files. They are known only now, because an archive's members come in any order.
func (w *walker) unread() []api.Unseen {
	var unread []api.Unseen
	for _, f := range w.failures {
		if !w.bundles.isExtra(f.path) {
			unread = append(unread, api.Unseen{Source: api.Source(f.path), Why: f.err.Error()})
		}
	}
	return unread
}

// role is the type of content that a file's name suggests.
type role int

const (
	unrelated role = iota
	documents
	// plainText is read only if it starts like an object.
	plainText
	archive
	gatherTime
	bundleMetadata
	collectorErrors
)

func (r role) expectsObjects() bool { return r == documents || r == archive }

// compression also matches unsupported formats, so that such a file is reported and not ignored.
var compression = regexp.MustCompile(`\.(gz|xz|zst|bz2)$`)

func roleOf(name string) role {
	base := strings.ToLower(path.Base(name))
	switch {
	case strings.HasPrefix(base, "."): // such as the ._ files that macOS adds to an archive
		return unrelated
	case base == "timestamp":
		return gatherTime
	case base == "metadata.yaml":
		return bundleMetadata
	case troubleshootNoObjects.MatchString(name):
		return unrelated
	case troubleshootErrors.MatchString(name):
		return collectorErrors
	}
	plain := compression.ReplaceAllString(base, "")
	switch path.Ext(plain) {
	case ".json", ".jsonl", ".ndjson", ".yaml", ".yml":
		return documents
	case ".tar", ".tgz", ".zip":
		return archive
	case "", ".txt", ".out":
		if plain != base {
			return documents
		}
		return plainText
	}
	return unrelated
}
