package cluster

import (
	"bytes"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/pastgrace/pastgrace/internal/profiles"
)

// Value is a part of an object whose schema is not known: a scalar as text, a map or a list.
type Value struct {
	Text   string
	Fields map[string]Value
	Items  []Value
}

// UnmarshalJSON accepts any JSON value.
func (v *Value) UnmarshalJSON(data []byte) error {
	switch data[0] {
	case '{':
		return json.Unmarshal(data, &v.Fields)
	case '[':
		return json.Unmarshal(data, &v.Items)
	case '"':
		return json.Unmarshal(data, &v.Text)
	case 'n':
		return nil
	}
	v.Text = string(data)
	return nil
}

// At returns the values of a field, through every list on the way.
func (v Value) At(field profiles.Field) []Value {
	if v.Items != nil {
		var all []Value
		for _, item := range v.Items {
			all = append(all, item.At(field)...)
		}
		return all
	}
	if field == "" {
		return []Value{v}
	}
	name, rest, _ := strings.Cut(string(field), ".")
	if next, exists := v.Fields[name]; exists {
		return next.At(profiles.Field(rest))
	}
	return nil
}

// TextAt returns the first value of a field, or "".
func (v Value) TextAt(field profiles.Field) string { return append(v.At(field), Value{})[0].Text }

// Passes applies a profile's test. A nil one passes.
func (v Value) Passes(test *profiles.Test) bool {
	return test == nil || slices.ContainsFunc(v.At(test.Field), func(found Value) bool { return found.Text == test.Equals })
}

// EachMap visits every map at or below a field, in a stable order, with its path.
func (v Value) EachMap(field profiles.Field, visit func(profiles.Field, Value)) {
	var walk func(profiles.Field, Value)
	walk = func(path profiles.Field, value Value) {
		for _, item := range value.Items {
			walk(path, item)
		}
		if value.Fields != nil {
			visit(path, value)
		}
		for _, name := range slices.Sorted(maps.Keys(value.Fields)) {
			walk(path+"."+profiles.Field(name), value.Fields[name])
		}
	}
	for _, value := range v.At(field) {
		walk(field, value)
	}
}

// Content decodes the object anew. It is empty if only the metadata was read.
func (o Object) Content() (content Value) {
	data := o.content
	if data == nil && o.Typed != nil {
		data, _ = json.Marshal(o.Typed) // it was decoded from JSON or protobuf
	}
	_ = json.Unmarshal(data, &content) // it is valid or empty
	return content
}

// JSON encodes all that is kept of an object that was read in full.
func (o Object) JSON() ([]byte, error) {
	data, err := json.Marshal(o.Typed)
	if err != nil || o.content == nil {
		return data, err
	}
	var parts map[string]json.RawMessage
	if err := errors.Join(json.Unmarshal(data, &parts), json.Unmarshal(o.content, &parts)); err != nil {
		return nil, err
	}
	return json.Marshal(parts)
}

// contentOf keeps the spec and the status of a custom resource. Of one that is not being deleted it drops a part that is
// very large, since a cluster can have thousands of those, and references are seldom in them.
func contentOf(data []byte, deleting bool) []byte {
	const largest = 64 << 10
	var parts map[string]json.RawMessage
	_ = json.Unmarshal(data, &parts) // it has been decoded once already
	maps.DeleteFunc(parts, func(name string, part json.RawMessage) bool {
		return (name != "spec" && name != "status") || (!deleting && len(part) > largest)
	})
	content, _ := json.Marshal(parts)
	return bytes.Clone(content)
}
