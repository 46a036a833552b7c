package dump

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/watch"
)

const maxListDepth = 4

// item is one saved object or list, with all but its header left undecoded.
type item struct {
	metav1.TypeMeta
	Metadata struct {
		// Name is raw, since an anonymiser may have left a number there.
		Name         json.RawMessage `json:"name"`
		GenerateName string          `json:"generateName"`
		Deleted      string          `json:"deletionTimestamp"`
		Continue     string          `json:"continue"`
	} `json:"metadata"`
	// Type and Object make up an event of a watch.
	Type   watch.EventType `json:"type"`
	Object json.RawMessage `json:"object"`
	// Message is the API server's, in a Status.
	Message string `json:"message"`

	raw json.RawMessage
	// count is the number of a list's items.
	count int
	// deleted marks the last state of an object that a watch saw go.
	deleted bool
}

// parse leaves empty whatever does not fit the header. For an object, decoding it whole then names the fault.
func parse(raw json.RawMessage) item {
	i := item{raw: raw}
	_ = utiljson.Unmarshal(raw, &i)
	return i
}

func (i item) named() bool { return len(i.Metadata.Name) > len(`""`) }

// isList minds that a custom resource may be called AllowList, but it has a name.
func (i item) isList() bool { return strings.HasSuffix(i.Kind, "List") && !i.named() }

// itemKind is the kind that the items of a typed list, such as PodList, may leave to it.
func (i item) itemKind() metav1.TypeMeta {
	if kind := strings.TrimSuffix(i.Kind, "List"); kind != "" {
		return metav1.TypeMeta{APIVersion: i.APIVersion, Kind: kind}
	}
	return metav1.TypeMeta{}
}

// paged reports whether a list has further pages. Rancher's bundles write "null" for an empty string.
func (i item) paged() bool { return i.Metadata.Continue != "" && i.Metadata.Continue != "null" }

// members returns an item's top-level fields.
func (i item) members() (members map[string]json.RawMessage) {
	_ = json.Unmarshal(i.raw, &members) // anything but an object has none
	return members
}

// beginsAnObject tells the start of an object from a Helm Chart.yaml, which also has an apiVersion and no kind.
func (i item) beginsAnObject() bool {
	members := i.members()
	return members["apiVersion"] != nil && members["name"] == nil
}

// lostItsName reports whether an object ends before its name. A kubeconfig or a Kustomization has content and no
// metadata, and a manifest may leave its name to be generated.
func (i item) lostItsName() bool {
	if i.named() || (i.Metadata.GenerateName != "" && i.Metadata.Deleted == "") {
		return false
	}
	members := i.members()
	const typeFields = 2
	return members["metadata"] != nil || len(members) <= typeFields
}

func (i item) isWatchEvent() bool { return i.Kind == "" && i.Type != "" && len(i.Object) > 0 }

// document is an object or a list. Which, and of what kind, may show only after its items: kubectl sorts the keys.
type document struct {
	*file
	line, depth int
	kind        metav1.TypeMeta
	count       int
	// kindless holds back the items that wait for the list's kind.
	kindless  []numbered
	malformed bool
}

type numbered struct {
	item
	number int
}

func (d *document) add(raw json.RawMessage) error {
	d.count++
	i := numbered{parse(raw), d.count}
	isArray := bytes.HasPrefix(raw, []byte("["))
	if i.Kind == "" && d.kind.Kind == "" && !isArray && !i.isWatchEvent() {
		d.kindless = append(d.kindless, i)
		return nil
	}
	return d.take(i)
}

func (d *document) take(i numbered) (err error) {
	if i.isList() || bytes.HasPrefix(i.raw, []byte("[")) {
		err = d.nested(i.raw)
	} else {
		err = d.object(i.item, cmp.Or(d.kind, d.file.kind))
	}
	if err != nil {
		return fmt.Errorf("item %d: %w", i.number, err)
	}
	return nil
}

func (d *document) nested(raw json.RawMessage) error {
	if d.depth == maxListDepth {
		return fmt.Errorf("lists are nested more than %d deep", maxListDepth)
	}
	inner, decoder := &document{file: d.file, line: d.line, depth: d.depth + 1}, json.NewDecoder(bytes.NewReader(raw))
	return inner.read(decoder)
}

// finish takes the document once its header is known. That of an array is empty.
func (d *document) finish(header item) error {
	switch {
	case header.named() && header.TypeMeta == metav1.TypeMeta{} && d.file.kind.Kind == "":
		d.passOver(d.line, header.raw)
		return nil
	case header.named(), header.isWatchEvent(), header.Kind != "" && !header.isList():
		return d.object(header, d.file.kind) // a named object's items are its own affair
	case header.Kind == "" && header.APIVersion != "" && d.count > 0:
		return errors.New("the list has no kind; the file may be cut short")
	case header.Kind == "" && d.file.kind.Kind == "" && header.beginsAnObject():
		return errors.New("an object has no kind; the file may be cut short")
	case header.Kind == "" && d.file.kind.Kind == "" && len(d.kindless) == d.count:
		d.passOverAll(header)
		return nil
	case d.malformed:
		return errors.New("the list's items are no list")
	}
	d.kind = header.itemKind()
	for _, i := range d.kindless {
		if err := d.take(i); err != nil {
			return err
		}
	}
	if header.Kind == "" {
		return nil
	}
	header.count, d.found = d.count, true
	return d.visit(header)
}

func (d *document) passOverAll(header item) {
	if header.raw != nil {
		d.passOver(d.line, header.raw)
	}
	for _, i := range d.kindless {
		d.passOver(d.line, i.raw)
	}
}

var deletion = regexp.MustCompile(`"deletionTimestamp":\s*"\d`)

// passOver notes a document that is no Kubernetes object.
func (f *file) passOver(line int, raw json.RawMessage) {
	f.foreign, f.hides = cmp.Or(f.foreign, line), f.hides || deletion.Match(raw)
}

var builtInKind = regexp.MustCompile(`^[A-Z]+[a-z][A-Za-z]*$`)

func (f *file) object(i item, implied metav1.TypeMeta) error {
	if i.isWatchEvent() {
		event := i.Type
		if i = parse(i.Object); event == watch.Bookmark {
			return nil
		}
		i.deleted = event == watch.Deleted
	}
	if i.Kind == "" || i.Kind == implied.Kind {
		i.Kind, i.APIVersion = implied.Kind, cmp.Or(i.APIVersion, implied.APIVersion)
	}
	switch {
	case i.Kind == "":
		return errors.New("an object has no kind; the file may be cut short")
	case i.Kind == "Status" && !i.named():
		return fmt.Errorf("the API server's error was saved in place of objects: %s", i.Message)
	case strings.HasPrefix(i.APIVersion, metav1.GroupName+"/"):
		return fmt.Errorf("a %s does not hold whole objects; save them with: %s", i.Kind, saveCommand)
	case i.APIVersion == "":
		return fmt.Errorf("a %s has no apiVersion; the start of the file may be missing", i.Kind)
	case i.APIVersion == "v1" && !builtInKind.MatchString(i.Kind):
		// Passing over a mistyped Pod would hide it.
		return fmt.Errorf("%q is not a kind of v1", i.Kind)
	case i.lostItsName():
		return fmt.Errorf("a %s has no name; the file may be cut short", i.Kind)
	}
	f.found = true
	return f.visit(i)
}
