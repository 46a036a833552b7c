package dump

import (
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
)

// The decoders themselves refuse documents nested deeper than 10,000 levels.
const (
	maxJSONSize = 1 << 30
	// Decoding YAML takes some twenty times its size in memory.
	maxYAMLSize  = 128 << 20
	maxListDepth = 4
	sniffSize    = 4096
)

const saveCommand = "kubectl get namespaces,nodes,pods,events -A -o json"

var (
	errTooLarge = fmt.Errorf("larger than the limit of %d GiB for JSON or %d MiB for YAML; save JSON, or one namespace to a file", maxJSONSize>>30, maxYAMLSize>>20)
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
func decode(input io.Reader, visit func(item) error) error {
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(input, unicode.BOMOverride(transform.Nop)), maxJSONSize+1))
	if err != nil {
		return err
	}
	if len(text) > maxJSONSize || len(text) > maxYAMLSize && !yaml.IsJSONBuffer(text) {
		return errTooLarge
	}
	found := false
	err = decodeDocuments(text, func(i item) error {
		found = true
		return visit(i)
	})
	if err == nil && !found {
		err = errNoObjects
	}
	if err != nil {
		return cmp.Or(recognizePaste(text), err)
	}
	return nil
}

func decodeDocuments(text []byte, visit func(item) error) error {
	decoder := yaml.NewYAMLOrJSONDecoder(bytes.NewReader(text), sniffSize)
	for number := 1; ; number++ {
		var document json.RawMessage
		err := decoder.Decode(&document)
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case errors.Is(err, io.ErrUnexpectedEOF):
			err = errors.New("the JSON is cut short")
		case err == nil:
			err = unpack(document, metav1.TypeMeta{}, 0, visit)
		}
		if err != nil && number > 1 {
			return fmt.Errorf("document %d: %w", number, err)
		} else if err != nil {
			return err
		}
	}
}

// unpack visits a value and, if it is a list, its items. Those of a typed list,
// such as PodList, may leave their kind to it.
func unpack(raw json.RawMessage, implied metav1.TypeMeta, depth int, visit func(item) error) error {
	if depth > maxListDepth {
		return fmt.Errorf("lists are nested more than %d deep", maxListDepth)
	}
	i := item{TypeMeta: implied, raw: raw}
	switch {
	case bytes.HasPrefix(raw, []byte("[")): // as jq leaves .items
		if err := utiljson.Unmarshal(raw, &i.Items); err != nil {
			return err
		}
	case !bytes.HasPrefix(raw, []byte("{")):
		return nil
	default:
		if err := utiljson.Unmarshal(raw, &i); err != nil && (i.Kind != "" || i.APIVersion != "") {
			return err
		}
		switch {
		case i.Kind == "" && i.APIVersion != "":
			// kubectl writes a list's kind after its items.
			return errors.New("an object has an apiVersion and no kind; the file may be cut short")
		case i.Kind == "":
			return nil
		case i.APIVersion == "":
			return fmt.Errorf("a %s has no apiVersion; the start of the file may be missing", i.Kind)
		}
		if err := visit(i); err != nil || !i.isList() {
			return err
		}
	}
	implied = metav1.TypeMeta{}
	if kind := strings.TrimSuffix(i.Kind, "List"); kind != "" {
		implied = metav1.TypeMeta{APIVersion: i.APIVersion, Kind: kind}
	}
	for index, element := range i.Items {
		if err := unpack(element, implied, depth+1, visit); err != nil {
			return fmt.Errorf("item %d: %w", index+1, err)
		}
	}
	return nil
}

var pastes = []struct {
	pattern *regexp.Regexp
	advice  string
}{
	{regexp.MustCompile(`(?m)^\s*Name: +\S+\s*\n\s*(Namespace|Labels|Roles): `), "this is the output of `kubectl describe`, which leaves out what is needed; run instead: " + saveCommand},
	{regexp.MustCompile(`(?m)^\s*(NAMESPACE\s+)?NAME\s+(READY|STATUS|AGE)\s|^\S.*\sTerminating\s+\d`), "this is a table from `kubectl get`, which leaves out what is needed; run instead: " + saveCommand},
}

// recognizePaste explains input that could not be used, if it is kubectl's text.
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
