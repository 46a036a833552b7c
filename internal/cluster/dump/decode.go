package dump

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/yaml"
	sigsyaml "sigs.k8s.io/yaml"
)

// The decoders themselves refuse documents nested deeper than 10,000 levels.
const (
	maxJSONSize = 1 << 30
	// Decoding YAML takes many times its size in memory.
	maxYAMLSize  = 128 << 20
	maxListDepth = 4
	sniffSize    = 4096
)

const saveCommand = "kubectl get namespaces,nodes,pods,events -A -o json"

var (
	errTooLarge = fmt.Errorf("larger than the limit of %d GiB for JSON or %d MiB for YAML; save JSON, or one namespace to a file",
		maxJSONSize>>30, maxYAMLSize>>20)
	// errNoObjects is no error in a folder, where other files are expected.
	errNoObjects = errors.New("no Kubernetes objects; save them with: " + saveCommand)
)

// item is one saved object or list, with all but its header left undecoded.
type item struct {
	metav1.TypeMeta
	Metadata struct {
		Name     string `json:"name"`
		Continue string `json:"continue"`
	} `json:"metadata"`
	Items []json.RawMessage `json:"items"`

	raw json.RawMessage
}

func (i item) isList() bool {
	// A custom resource may be called AllowList, but it has a name.
	return strings.HasSuffix(i.Kind, "List") && i.Metadata.Name == ""
}

// decode passes each list and each object of a stream of documents to visit.
// A size that is known beforehand lets it refuse a large input unread.
func decode(input io.Reader, size int64, visit func(item) error) error {
	text := bufio.NewReaderSize(transform.NewReader(input, unicode.BOMOverride(unicode.UTF8.NewDecoder())), sniffSize)
	head, _ := text.Peek(sniffSize) // the next read meets any error again
	limit, documents := maxYAMLSize, yamlDocuments
	if yaml.IsJSONBuffer(head) {
		limit, documents = maxJSONSize, jsonDocuments
	}
	if size > int64(limit) {
		return errTooLarge
	}
	all, err := io.ReadAll(io.LimitReader(text, int64(limit)+1))
	if err != nil {
		return err
	}
	if len(all) > limit {
		return errTooLarge
	}
	if err := visitDocuments(documents(all), visit); err != nil {
		return cmp.Or(recognizePaste(all), err)
	}
	return nil
}

// nextDocument returns a stream's next document as JSON, or io.EOF.
type nextDocument func() (json.RawMessage, error)

func jsonDocuments(text []byte) nextDocument {
	decoder := yaml.NewYAMLOrJSONDecoder(bytes.NewReader(text), sniffSize)
	return func() (document json.RawMessage, err error) {
		if err = decoder.Decode(&document); errors.Is(err, io.ErrUnexpectedEOF) {
			err = errors.New("the JSON is cut short")
		}
		return document, err
	}
}

// yamlDocuments is strict about repeated keys. Outputs appended to one file read
// as one document, in which each would silently replace the one before.
func yamlDocuments(text []byte) nextDocument {
	reader := yaml.NewYAMLReader(bufio.NewReader(bytes.NewReader(text)))
	return func() (json.RawMessage, error) {
		document, err := reader.Read()
		if err != nil {
			return nil, err
		}
		converted, err := sigsyaml.YAMLToJSONStrict(document)
		if err != nil && strings.Contains(err.Error(), "already set") {
			err = fmt.Errorf("put a line of --- between outputs that share a file: %w", err)
		}
		return converted, err
	}
}

func visitDocuments(next nextDocument, visit func(item) error) error {
	outcome := errNoObjects
	for number := 1; ; number++ {
		document, err := next()
		if errors.Is(err, io.EOF) {
			return outcome
		}
		if err == nil {
			err = unpack(document, item{}, 0, func(i item) error {
				outcome = nil
				return visit(i)
			})
		}
		switch {
		case err != nil && number > 1:
			return fmt.Errorf("document %d: %w", number, err)
		case err != nil:
			return err
		}
	}
}

// unpack visits a value and, if it is a list, its items. Outside a list, it
// passes over what is not a Kubernetes object.
func unpack(raw json.RawMessage, list item, depth int, visit func(item) error) error {
	if depth > maxListDepth {
		return fmt.Errorf("lists are nested more than %d deep", maxListDepth)
	}
	i, err := parse(raw, list)
	if err == nil && i.Kind != "" {
		err = visit(i)
	}
	if err != nil || (i.Kind != "" && !i.isList()) {
		return err
	}
	for index, element := range i.Items {
		if err := unpack(element, i, depth+1, visit); err != nil {
			return fmt.Errorf("item %d: %w", index+1, err)
		}
	}
	return nil
}

var builtInKind = regexp.MustCompile(`^[A-Z]+[a-z][A-Za-z]*$`)

func parse(raw json.RawMessage, list item) (item, error) {
	i := item{raw: raw}
	// The items of a typed list, such as PodList, may leave their kind to it.
	if kind := strings.TrimSuffix(list.Kind, "List"); kind != "" {
		i.TypeMeta = metav1.TypeMeta{APIVersion: list.APIVersion, Kind: kind}
	}
	if bytes.HasPrefix(raw, []byte("[")) { // as jq leaves .items
		err := utiljson.Unmarshal(raw, &i.Items)
		return i, err
	}
	err := utiljson.Unmarshal(raw, &i)
	switch {
	case i.TypeMeta == metav1.TypeMeta{} && list.Kind == "":
		return item{}, nil
	case i.Kind == "":
		// kubectl writes a list's kind after its items.
		return i, errors.New("an object has no kind; the file may be cut short")
	case i.APIVersion == "":
		return i, fmt.Errorf("a %s has no apiVersion; the start of the file may be missing", i.Kind)
	case i.APIVersion == "v1" && !builtInKind.MatchString(i.Kind):
		// Passing over a mistyped Pod would hide it.
		return i, fmt.Errorf("%q is not a kind of v1", i.Kind)
	case i.Metadata.Name != "":
		return i, nil // a named object's items are its own affair
	}
	return i, err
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

// recognizePaste explains input that could not be used, if it is text that people paste.
func recognizePaste(text []byte) error {
	if bytes.Contains(text, []byte("\n==== START logs for container")) {
		return errors.New("this is what `kubectl cluster-info dump` prints, with logs among the objects; " +
			"run instead: kubectl cluster-info dump -A --output-directory DIR")
	}
	for _, paste := range pastes {
		if paste.pattern.Match(text[:min(len(text), sniffSize)]) {
			return errors.New(paste.advice)
		}
	}
	return nil
}
