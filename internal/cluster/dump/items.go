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

var errNoKind = errors.New("an object has no kind; the file may be truncated")

// item is one saved object or list. Only its header is decoded.
type item struct {
	metav1.TypeMeta
	Metadata struct {
		// Name is raw because an anonymizer may have replaced it with a number.
		Name         json.RawMessage `json:"name"`
		GenerateName string          `json:"generateName"`
		Deleted      string          `json:"deletionTimestamp"`
		Continue     string          `json:"continue"`
	} `json:"metadata"`
	Items json.RawMessage `json:"items"`
	// Type and Object are the fields of a watch event.
	Type   watch.EventType `json:"type"`
	Object json.RawMessage `json:"object"`
	// Message is the error in a Status.
	Message string `json:"message"`

	raw json.RawMessage
	// count is the number of items in a list, and number is an item's position in its list.
	count, number int
	// deleted marks the object of a DELETED watch event.
	deleted bool
}

// parse leaves header fields of the wrong type empty. Decoding the full object reports them later.
func parse(raw json.RawMessage) item {
	i := item{raw: raw}
	_ = utiljson.Unmarshal(raw, &i)
	return i
}

func (i item) named() bool { return len(i.Metadata.Name) > len(`""`) }

func (i item) isArray() bool { return bytes.HasPrefix(i.raw, []byte("[")) }

// isList checks the name too, because a custom resource can have a kind such as AllowList.
func (i item) isList() bool { return strings.HasSuffix(i.Kind, "List") && !i.named() }

func (i item) isWatchEvent() bool { return i.Kind == "" && i.Type != "" && len(i.Object) > 0 }

// itemKind is the kind that the items of a typed list, such as a PodList, may omit.
func (i item) itemKind() metav1.TypeMeta {
	if kind := strings.TrimSuffix(i.Kind, "List"); kind != "" {
		return metav1.TypeMeta{APIVersion: i.APIVersion, Kind: kind}
	}
	return metav1.TypeMeta{}
}

// paged reports whether a list has more pages. Rancher's bundles write "null" for an empty string.
func (i item) paged() bool { return i.Metadata.Continue != "" && i.Metadata.Continue != "null" }

// fields returns the top-level fields, or nil if the item is not a JSON object.
func (i item) fields() (fields map[string]json.RawMessage) {
	_ = json.Unmarshal(i.raw, &fields)
	return fields
}

// truncatedBeforeKind excludes a Helm Chart.yaml, which also has an apiVersion and no kind.
func (i item) truncatedBeforeKind() bool {
	fields := i.fields()
	return fields["apiVersion"] != nil && fields["name"] == nil
}

// truncatedBeforeName excludes a manifest with generateName, and a kubeconfig or Kustomization, which has no metadata.
func (i item) truncatedBeforeName() bool {
	if i.named() || (i.Metadata.GenerateName != "" && i.Metadata.Deleted == "") {
		return false
	}
	const typeFields = 2
	fields := i.fields()
	return fields["metadata"] != nil || len(fields) <= typeFields
}

// document is an object or a list. Its kind may be known only after its items, because kubectl sorts the keys.
type document struct {
	*file
	start, depth int
	itemKind     metav1.TypeMeta
	count        int
	// pending holds the items that wait for the list's kind, and hasTypedItems is set by any that did not have to.
	pending                   []item
	hasTypedItems, hasUnnamed bool
}

// decode processes a document, or the part of it that was not streamed.
func (d *document) decode(raw json.RawMessage) error {
	header := parse(raw)
	if header.isArray() {
		header = item{Items: raw}
	}
	var items []json.RawMessage
	switch {
	case string(raw) == "null":
		d.hasData = true
		return nil
	case header.Items != nil && json.Unmarshal(header.Items, &items) != nil && header.isList():
		return errors.New("the list's items field is not an array")
	}
	for _, raw := range items {
		if err := d.add(raw); err != nil {
			return err
		}
	}
	return d.finish(header)
}

func (d *document) add(raw json.RawMessage) error {
	i := parse(raw)
	d.count++
	i.number = d.count
	if i.Kind != "" || d.itemKind.Kind != "" || i.isArray() || i.isWatchEvent() {
		d.hasTypedItems = true
		return d.visitItem(i)
	}
	// One unnamed item is enough to reject a list, and a large array of other data must not fill the memory.
	if i.named() || !d.hasUnnamed || deletion.Match(raw) {
		d.pending, d.hasUnnamed = append(d.pending, i), d.hasUnnamed || !i.named()
	}
	return nil
}

func (d *document) visitItem(i item) (err error) {
	switch {
	case !i.isList() && !i.isArray():
		err = d.visitObject(i, cmp.Or(d.itemKind, d.impliedKind))
	case d.depth == maxListDepth:
		err = fmt.Errorf("lists are nested more than %d deep", maxListDepth)
	default:
		err = (&document{file: d.file, start: d.start, depth: d.depth + 1}).decode(i.raw)
	}
	if err != nil {
		return fmt.Errorf("item %d: %w", i.number, err)
	}
	return nil
}

// finish processes the document once its header is known. An array has an empty header.
func (d *document) finish(header item) error {
	d.hasData = d.hasData || header.raw == nil || header.raw[0] == '{'
	unknownKind := header.Kind == "" && d.impliedKind.Kind == ""
	switch {
	case header.named() && header.APIVersion == "" && unknownKind:
		d.noteForeign(header)
		return nil
	case header.named(), header.isWatchEvent(), header.Kind != "" && !header.isList():
		return d.visitObject(header, d.impliedKind) // the items field of a named object is its own data
	case header.Kind == "" && header.APIVersion != "" && d.count > 0:
		return errors.New("the list has no kind; the file may be truncated")
	case unknownKind && header.truncatedBeforeKind():
		return errNoKind
	case unknownKind && !d.hasTypedItems:
		for _, i := range append(d.pending, header) {
			d.noteForeign(i)
		}
		return nil
	}
	d.itemKind = header.itemKind()
	for _, i := range d.pending {
		if err := d.visitItem(i); err != nil {
			return err
		}
	}
	if header.Kind == "" {
		return nil
	}
	header.count, d.hasObjects = d.count, true
	return d.visit(header)
}

var deletion = regexp.MustCompile(`"deletionTimestamp":\s*"\d`)

// noteForeign records data that is not a Kubernetes object.
func (d *document) noteForeign(i item) {
	if i.raw != nil {
		d.foreignLine, d.foreignDeletion = cmp.Or(d.foreignLine, d.start), d.foreignDeletion || deletion.Match(i.raw)
	}
}

var builtInKind = regexp.MustCompile(`^[A-Z]+[a-z][A-Za-z]*$`)

func (f *file) visitObject(i item, implied metav1.TypeMeta) error {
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
		return errNoKind
	case i.Kind == "Status" && !i.named():
		return fmt.Errorf("the file contains an API server error instead of objects: %s", i.Message)
	case strings.HasPrefix(i.APIVersion, metav1.GroupName+"/"):
		return fmt.Errorf("a %s does not contain full objects; save them with: %s", i.Kind, saveCommand)
	case i.APIVersion == "":
		return fmt.Errorf("a %s has no apiVersion; the start of the file may be missing", i.Kind)
	case i.APIVersion == "v1" && !builtInKind.MatchString(i.Kind):
		// Ignoring a misspelled Pod would hide it.
		return fmt.Errorf("%q is not a kind of v1", i.Kind)
	case i.truncatedBeforeName():
		return fmt.Errorf("a %s has no name; the file may be truncated", i.Kind)
	}
	f.hasObjects = true
	return f.visit(i)
}
