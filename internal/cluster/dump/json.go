package dump

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
)

// jsonDocuments reads documents until one ends its line.
func (f *file) jsonDocuments() error {
	if f.size > maxJSONSize {
		return errTooLarge
	}
	decoder := json.NewDecoder(f.lines)
	for start := f.lines.next(); ; start = f.lines.number {
		err := (&document{file: f, line: start}).read(decoder)
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			err = errors.New("the JSON is cut short")
		}
		if err != nil {
			return fmt.Errorf("line %d: %w", f.lines.number, err)
		}
		if rest, _ := io.ReadAll(decoder.Buffered()); len(bytes.TrimSpace(rest)) == 0 {
			return nil
		}
	}
}

// read takes a list's items one at a time, so that a file is never in memory as a whole.
func (d *document) read(decoder *json.Decoder) error {
	opening, err := decoder.Token()
	if err != nil {
		return err
	}
	d.hasData = d.hasData || opening == nil || nesting(opening) > 0
	switch opening {
	case json.Delim('['): // as jq leaves .items
		if err := d.elements(decoder); err != nil {
			return err
		}
		return d.finish(item{})
	case json.Delim('{'):
		return d.members(decoder)
	case nil:
		return nil
	}
	d.passOver(d.line, nil)
	return nil
}

func (d *document) elements(decoder *json.Decoder) error {
	for decoder.More() {
		var element json.RawMessage
		if err := decoder.Decode(&element); err != nil {
			return err
		}
		if err := d.add(element); err != nil {
			return err
		}
	}
	_, err := decoder.Token()
	return err
}

// members reads an object, which is a list if it has items and no name.
func (d *document) members(decoder *json.Decoder) error {
	members := map[string]json.RawMessage{}
	for decoder.More() {
		key, err := decoder.Token()
		if err != nil {
			return err
		}
		name, _ := key.(string)
		if _, repeated := members[name]; repeated {
			return fmt.Errorf("key %q is repeated", name)
		}
		value := json.RawMessage("null")
		if name == "items" {
			err = d.items(decoder, members)
		} else {
			err = decoder.Decode(&value)
		}
		if err != nil {
			return err
		}
		members[name] = value
	}
	if _, err := decoder.Token(); err != nil {
		return err
	}
	header, err := headerOf(members)
	if err != nil {
		return err
	}
	return d.finish(header)
}

func (d *document) items(decoder *json.Decoder, before map[string]json.RawMessage) error {
	// The API server writes a typed list's kind first, which spares holding its items back.
	if header, _ := headerOf(before); header.isList() && header.APIVersion != "" {
		d.kind = header.itemKind()
	}
	opening, err := decoder.Token()
	if err != nil || opening == nil {
		return err
	}
	if opening == json.Delim('[') {
		return d.elements(decoder)
	}
	d.malformed = true
	for depth := nesting(opening); depth > 0 && err == nil; depth += nesting(opening) {
		opening, err = decoder.Token()
	}
	return err
}

func nesting(token json.Token) int {
	switch token {
	case json.Delim('{'), json.Delim('['):
		return 1
	case json.Delim('}'), json.Delim(']'):
		return -1
	}
	return 0
}

func headerOf(members map[string]json.RawMessage) (item, error) {
	raw, err := json.Marshal(members)
	return parse(raw), err
}
