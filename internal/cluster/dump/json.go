package dump

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
)

// readJSON reads JSON documents until one ends at the end of a line.
func (f *file) readJSON() error {
	decoder := json.NewDecoder(f.lineReader)
	for start := f.nextLine(); ; start = f.line {
		err := (&document{file: f, start: start}).stream(decoder)
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			err = errors.New("the JSON is truncated")
		}
		if err != nil {
			return fmt.Errorf("line %d: %w", f.line, err)
		}
		if isBlank(decoder.Buffered()) {
			return nil
		}
	}
}

// isBlank stops at the first other byte, since one line can hold any number of documents.
func isBlank(r io.Reader) bool {
	for next := []byte(" "); len(leadingSpace(next)) > 0; {
		if _, err := r.Read(next); err != nil {
			return true
		}
	}
	return false
}

// stream decodes the items of a list one at a time. A list of 50,000 pods takes hundreds of MiB as text.
func (d *document) stream(decoder *json.Decoder) error {
	opening, err := decoder.Token()
	switch {
	case err != nil:
		return err
	case opening == json.Delim('['): // the output of `jq .items`
		if err := d.streamItems(decoder); err != nil {
			return err
		}
		return d.finish(item{})
	case opening == json.Delim('{'):
		return d.streamFields(decoder)
	}
	return d.decode(encode(opening))
}

func (d *document) streamItems(decoder *json.Decoder) error {
	for decoder.More() {
		var raw json.RawMessage
		if err := decoder.Decode(&raw); err != nil {
			return err
		}
		if err := d.add(raw); err != nil {
			return err
		}
		d.objectSize = 0
	}
	_, err := decoder.Token()
	return err
}

func (d *document) streamFields(decoder *json.Decoder) error {
	fields := map[string]json.RawMessage{}
	for decoder.More() {
		key, err := decoder.Token()
		if err != nil {
			return err
		}
		name, _ := key.(string)
		if _, duplicate := fields[name]; duplicate {
			return fmt.Errorf("duplicate key %q", name)
		}
		var value json.RawMessage
		if name == "items" {
			// The API server writes a list's kind before its items, so they need not wait for it.
			if header := parse(encode(fields)); header.isList() && header.APIVersion != "" {
				d.itemKind = header.itemKind()
			}
			value, err = d.streamItemsField(decoder)
		} else {
			err = decoder.Decode(&value)
		}
		if err != nil {
			return err
		}
		fields[name] = value
	}
	if _, err := decoder.Token(); err != nil {
		return err
	}
	return d.decode(encode(fields))
}

// streamItemsField returns what is left of the value: null for an array, and a placeholder for any other type.
func (d *document) streamItemsField(decoder *json.Decoder) (json.RawMessage, error) {
	opening, err := decoder.Token()
	switch opening {
	case json.Delim('['):
		return nil, d.streamItems(decoder)
	case json.Delim('{'):
		for err == nil && decoder.More() {
			if _, err = decoder.Token(); err == nil {
				err = decoder.Decode(new(json.RawMessage))
			}
		}
		_, closeErr := decoder.Token()
		return json.RawMessage("{}"), cmp.Or(err, closeErr)
	}
	return encode(opening), err
}

// encode is for values that came from a decoder, so it cannot fail.
func encode[T any](value T) json.RawMessage {
	raw, _ := json.Marshal(value)
	return raw
}
