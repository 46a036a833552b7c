package dump

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pastgrace/pastgrace/internal/text"
)

const saveCommand = "kubectl get namespaces,nodes,pods,events -A -o json"

var (
	// errNoObjects is for valid JSON or YAML of another type. It is ignored in a directory, where such files are common.
	errNoObjects = errors.New("no Kubernetes objects; save them with: " + saveCommand)
	// errNoData is for a file that is empty or has only plain text, which is what a failed command leaves.
	errNoData = errors.New("no Kubernetes objects and no other data, so the command that saved it may have failed; save them with: " + saveCommand)
)

var (
	// ignoredLine matches a comment, a document marker or a log line of kubectl between documents.
	ignoredLine = regexp.MustCompile(`^(?:[ \t]*#|(?:---|\.\.\.)[ \t\r]*(?:#|\n|$)|%YAML |[IWE]\d{4} \d\d:\d\d:\d\d|Warning: )`)
	jsonStart   = regexp.MustCompile(`^(?:[\s\[]*(?:\{\s*["}]|\])|null\s*$)`)

	// `kubectl cluster-info dump` prints each container's log between these markers.
	logStart = []byte("==== START logs for container ")
	logEnd   = []byte("==== END logs for container ")
)

// file is a sequence of JSON and YAML documents. Any part of it that cannot be decoded is an error.
//
// apimachinery's YAMLOrJSONDecoder cannot replace this. It silently drops whatever follows a "..." marker, or follows
// JSON that comes after a comment, and a dropped pod is a false all-clear. It also holds a whole list in memory.
type file struct {
	*lineReader
	// impliedKind is the kind of objects that have none, if the file's path in a support bundle implies one.
	impliedKind metav1.TypeMeta
	visit       func(item) error
	// namedJSON is set if the file name says JSON. An error message can be valid YAML.
	namedJSON bool

	// hasObjects is set by a Kubernetes object or list, and hasData by any document except plain text.
	hasObjects, hasData bool
	// foreignLine is the line of the first document that is not a Kubernetes object.
	foreignLine int
	// foreignDeletion is set if such a document contains a deletionTimestamp.
	foreignDeletion bool
}

func (f *file) decode() error {
	head, _ := f.peek() // the next read returns any error again
	head = slices.Clone(head)
	err := ignoreEOF(f.readDocuments())
	switch {
	case err != nil:
		return cmp.Or(recognizePaste(head), err)
	case f.foreignLine > 0 && (f.hasObjects || f.foreignDeletion):
		return fmt.Errorf("line %d: this is neither a Kubernetes object nor a list of them; remove it", f.foreignLine)
	case f.hasObjects:
		return nil
	case f.hasData:
		return cmp.Or(recognizePaste(head), errNoObjects)
	}
	return cmp.Or(recognizePaste(head), errNoData)
}

// readDocuments returns io.EOF at the end of a valid file.
func (f *file) readDocuments() error {
	for {
		f.objectSize = 0
		ahead, err := f.peek()
		space := leadingSpace(ahead)
		switch blankLines := space[:bytes.LastIndexByte(space, '\n')+1]; {
		case err != nil:
		case len(blankLines) > 0:
			f.consume(blankLines)
		case len(space) == len(ahead):
			f.consume(space)
		case ignoredLine.Match(firstLine(ahead)):
			_, err = f.appendLine(nil)
		case jsonStart.Match(ahead):
			err = f.readJSON()
		case bytes.HasPrefix(ahead, logStart):
			err = f.skipLog()
		default:
			err = f.readYAML()
			f.hasData = f.hasData && !f.namedJSON
		}
		if err != nil {
			return err
		}
	}
}

func (f *file) skipLog() (err error) {
	start := f.nextLine()
	// The end marker is not at the start of a line if the log has no final newline.
	for line := []byte{}; !bytes.Contains(line, logEnd); f.objectSize = 0 {
		if line, err = f.appendLine(line[:0]); err != nil || len(line) == 0 {
			return cmp.Or(err, fmt.Errorf("line %d: this container log has no end marker; the file may be truncated", start))
		}
	}
	return nil
}

// kubectlError matches an error of kubectl at the start of a file or after its log lines.
var kubectlError = regexp.MustCompile(
	`\A(?:[IWE]\d{4} .*\n|Warning: .*\n|\s)*((?:error: |Error from server|Unable to connect to the server|The connection to the server ).*)`)

// kubectlErrorIn returns the kubectl error that a file contains instead of objects, or nil.
func kubectlErrorIn(head []byte) error {
	if message := text.Submatch(kubectlError, string(head)); message != "" {
		return errors.New("the file contains a kubectl error instead of objects: " + text.Excerpt(message))
	}
	return nil
}

var pastes = []struct {
	pattern *regexp.Regexp
	advice  string
}{
	{regexp.MustCompile("(?m)^```(json|ya?ml)"), "this is Markdown; keep only the text between the ``` lines"},
	{regexp.MustCompile(`(?m)^\s*Name: +\S+\s*\n\s*(Namespace|Labels|Roles): `),
		"this is the output of `kubectl describe`, which omits required fields; run instead: " + saveCommand},
	{regexp.MustCompile(`(?m)^\s*(NAMESPACE\s+)?NAME\s+(READY|STATUS|AGE)\s|^\S.*\sTerminating\s+\d`),
		"this is a table from `kubectl get`, which omits required fields; run instead: " + saveCommand},
}

// recognizePaste returns a specific error for the types of unusable text that people often paste, or nil.
func recognizePaste(head []byte) error {
	for _, paste := range pastes {
		if paste.pattern.Match(head) {
			return errors.New(paste.advice)
		}
	}
	return kubectlErrorIn(head)
}
