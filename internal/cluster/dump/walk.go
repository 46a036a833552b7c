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

// walker feeds a collector from folders and archives.
type walker struct {
	*collector
	progress func(string)
	bundles  bundles
	failures []failure
	// folders holds the real paths of those that were read, so that links cannot lead in a circle.
	folders map[string]bool
}

// failure is a file in a folder or an archive that could not be read.
type failure struct {
	path string
	err  error
}

// input is a stream of any format.
type input struct {
	io.Reader
	// path has slashes, and leads through any archive as through a folder.
	path string
	// size is 0 where it is not known.
	size int64
	// wrappers counts the archives and compressions around it.
	wrappers int
}

func (w *walker) folder(name string) error {
	resolved, err := filepath.EvalSymlinks(name)
	if err == nil {
		resolved, err = filepath.Abs(resolved)
	}
	if err != nil || w.folders[resolved] {
		return err
	}
	w.folders[resolved] = true
	entries, err := os.ReadDir(name)
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), ".") {
			w.folderEntry(filepath.Join(name, entry.Name()))
		}
	}
	return err
}

func (w *walker) folderEntry(name string) {
	slashed := filepath.ToSlash(name)
	switch info, err := os.Stat(name); {
	case err != nil:
		// A broken link may have stood for a folder.
		if roleOf(slashed) != unrelated {
			w.fail(slashed, err)
		}
	case info.IsDir():
		w.fail(slashed, w.folder(name))
	case info.Mode().IsRegular():
		w.entry(input{path: slashed, size: info.Size()}, func() (io.ReadCloser, error) { return os.Open(name) })
	case roleOf(slashed).promisesObjects():
		w.fail(slashed, errors.New("it is not a regular file"))
	}
}

// entry reads one file of a folder or an archive, if its name promises anything.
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

// logName matches the files that may well be empty, or hold an error message.
var logName = regexp.MustCompile(`(?i)(?:\b|_|std)(?:logs?|err|errors?)(?:\b|_)`)

// sniffPlainText reports whether a file with a name such as pods.txt holds objects. It fails if the file seems to have
// been meant to.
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
	return false, savedError(head)
}

func (w *walker) fail(name string, err error) {
	if pathError, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathError.Err
	}
	if err != nil {
		w.failures = append(w.failures, failure{name, err})
	}
}

// unread leaves out a bundle's extras. Only now is it known which those are, since an archive comes in any order.
func (w *walker) unread() []api.Unseen {
	var unread []api.Unseen
	for _, f := range w.failures {
		if !w.bundles.isExtra(f.path) {
			unread = append(unread, api.Unseen{Source: api.Source(f.path), Why: f.err.Error()})
		}
	}
	return unread
}

// role is what a file's name says of it.
type role int

const (
	unrelated role = iota
	documents
	// plainText counts only if it begins like an object.
	plainText
	archive
	gatherTime
	bundleMetadata
	collectorErrors
)

func (r role) promisesObjects() bool { return r == documents || r == archive }

// compression also matches what cannot be read, so that such a file is named.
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
