package dump

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pastgrace/pastgrace/internal/text"
)

const saveCommand = "kubectl get namespaces,nodes,pods,events -A -o json"

var (
	// errNoObjects is for sound data of another sort. It is no error in a folder, where such files are expected.
	errNoObjects = errors.New("no Kubernetes objects; save them with: " + saveCommand)
	// errNoData is for a file that is empty or holds only text, as a command that failed leaves it.
	errNoData = errors.New("no Kubernetes objects and no other data, so the command that saved it may have failed; save them with: " + saveCommand)
)

var (
	// aside matches a line between documents that holds no object: a blank, a comment, a marker, or what kubectl logs.
	aside     = regexp.MustCompile(`^(?:[ \t\r]*(?:#|\n|$)|(?:---|\.\.\.)[ \t\r]*(?:#|\n|$)|%YAML |[IWE]\d{4} \d\d:\d\d:\d\d|Warning: )`)
	startJSON = regexp.MustCompile(`^[\s\[]*(?:\{\s*["}]|\])|^null\s*$`)

	// kubectl cluster-info dump prints each container's log between these.
	startLogs = []byte("==== START logs for container ")
	endLogs   = []byte("==== END logs for container ")
)

// file is one input: any run of JSON and YAML documents. Either all of it is understood, or it is an error.
type file struct {
	lines *lines
	// size is 0 unless it is known beforehand, which lets a large input be refused unread.
	size int64
	// kind is that of the objects that name none, where the file's place in a bundle tells.
	kind  metav1.TypeMeta
	visit func(item) error

	// namedJSON is set if its name promises JSON. An error message can pass for YAML.
	namedJSON bool

	// found is set by a Kubernetes object or list, and hasData by any document but bare text.
	found, hasData bool
	// foreign is the line of the first document that is no Kubernetes object, and hides is set if one has a deletion inside.
	foreign int
	hides   bool
}

func (f *file) decode() error {
	head, _ := f.lines.ahead() // the next read meets any error again
	head = slices.Clone(head)
	err := ignoreEOF(f.documents())
	switch {
	case err != nil:
		return cmp.Or(recognizePaste(head), err)
	case f.foreign > 0 && (f.found || f.hides):
		return fmt.Errorf("line %d: this is neither a Kubernetes object nor a list of them; take it out", f.foreign)
	case f.found:
		return nil
	case f.hasData:
		return cmp.Or(recognizePaste(head), errNoObjects)
	}
	return cmp.Or(recognizePaste(head), errNoData)
}

// documents returns io.EOF at the end of a sound file.
func (f *file) documents() error {
	for {
		ahead, err := f.lines.ahead()
		switch {
		case err != nil:
		case startJSON.Match(ahead):
			err = f.jsonDocuments()
		case aside.Match(ahead):
			err = f.lines.copyLine(io.Discard)
		case bytes.HasPrefix(ahead, startLogs):
			err = f.skipLogs()
		default:
			err = f.yamlDocument()
			f.hasData = f.hasData && !f.namedJSON
		}
		if err != nil {
			return err
		}
	}
}

func (f *file) skipLogs() error {
	start := f.lines.next()
	var line bytes.Buffer
	// A log need not end its last line.
	for !bytes.Contains(line.Bytes(), endLogs) {
		line.Reset()
		if err := f.lines.copyLine(&line); err != nil {
			return err
		}
		if line.Len() == 0 {
			return fmt.Errorf("line %d: this log has no end; the file may be cut short", start)
		}
	}
	return nil
}

// kubectlError matches what kubectl prints when it fails, at the start of a file or after its log lines.
var kubectlError = regexp.MustCompile(
	`\A(?:[IWE]\d{4} .*\n|Warning: .*\n|\s)*((?:error: |Error from server|Unable to connect to the server|The connection to the server ).*)`)

// savedError returns the error that a file holds in place of objects, or nil.
func savedError(head []byte) error {
	if said := text.Submatch(kubectlError, string(head)); said != "" {
		return errors.New("kubectl's error was saved in place of objects: " + text.Excerpt(said))
	}
	return nil
}

var pastes = []struct {
	pattern *regexp.Regexp
	advice  string
}{
	{regexp.MustCompile("(?m)^```(json|ya?ml)"), "this is Markdown; keep only what stands between the ``` lines"},
	{regexp.MustCompile(`(?m)^\s*Name: +\S+\s*\n\s*(Namespace|Labels|Roles): `),
		"this is the output of `kubectl describe`, which leaves out what is needed; run instead: " + saveCommand},
	{regexp.MustCompile(`(?m)^\s*(NAMESPACE\s+)?NAME\s+(READY|STATUS|AGE)\s|^\S.*\sTerminating\s+\d`),
		"this is a table from `kubectl get`, which leaves out what is needed; run instead: " + saveCommand},
}

// recognizePaste explains input that could not be used, if it begins as text that people paste.
func recognizePaste(head []byte) error {
	for _, paste := range pastes {
		if paste.pattern.Match(head) {
			return errors.New(paste.advice)
		}
	}
	return savedError(head)
}
