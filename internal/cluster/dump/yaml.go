package dump

import (
	"bytes"
	"cmp"
	"fmt"
	"regexp"
	"slices"
)

// readYAML reads one document. It decodes the items of a list one at a time, because the parser's tree takes about 30
// times the memory of its text.
func (f *file) readYAML() error {
	d := &document{file: f, start: f.nextLine()}
	var text []byte
	var err error
	if ahead, _ := f.peek(); !startsItem(ahead, len(leadingSpace(ahead))) {
		text, err = f.appendYAML(nil, func(text, _ []byte) bool { return endsWithItemsKey(text) })
	}
	if err == nil {
		text, err = d.splitItems(text)
	}
	if ahead, _ := f.peek(); err == nil && !endsYAML(ahead) {
		text, err = f.appendYAML(text, func(_, _ []byte) bool { return false })
	}
	if err != nil {
		return err
	}
	raw, _, err := yamlToJSON(text, d.start)
	if err == nil {
		err = d.decode(raw)
	}
	return inFile(fmt.Sprint("the document at line ", d.start), err)
}

// splitItems decodes the items that come next, and appends blank lines to text in their place. It leaves the last item
// in text, so that the parser still checks the structure of the document. It stops early at an item that defines an
// anchor or does not parse on its own.
func (d *document) splitItems(text []byte) ([]byte, error) {
	ahead, _ := d.peek()
	indent := len(leadingSpace(ahead))
	endsItem := func(_, next []byte) bool {
		space := len(leadingSpace(firstLine(next)))
		return space <= indent && space < len(firstLine(next)) && next[space] != '#'
	}
	for item := []byte{}; startsItem(ahead, indent); d.objectSize = len(text) {
		var err error
		if item, err = d.appendYAML(item[:0], endsItem); err != nil {
			return nil, err
		}
		if ahead, _ = d.peek(); !startsItem(ahead, indent) {
			return append(text, item...), nil
		}
		array, hasAnchors, err := yamlToJSON(item, 1)
		if err != nil || hasAnchors {
			return append(text, item...), nil //nolint:nilerr // parsing the rest of the document reports it with its line number
		}
		if err := d.add(array[1 : len(array)-1]); err != nil {
			return nil, fmt.Errorf("the document at line %d: %w", d.start, err)
		}
		text = append(text, bytes.Repeat([]byte("\n"), bytes.Count(item, []byte("\n")))...)
	}
	return text, nil
}

// appendYAML appends at least one line to text, and continues until the document ends or stop is true.
func (f *file) appendYAML(text []byte, stop func(text, next []byte) bool) (_ []byte, err error) {
	for {
		text, err = f.appendLine(text)
		if next, peekErr := f.peek(); err != nil || endsYAML(next) || stop(text, next) {
			return text, cmp.Or(err, ignoreEOF(peekErr))
		}
	}
}

var yamlEnd = regexp.MustCompile(`^(?:(?:---|\.\.\.)(?:\s|$)|==== START logs )`)

func endsYAML(next []byte) bool {
	return len(next) == 0 || (len(next) > 2 && next[0] == next[2] && next[0] != ' ' && yamlEnd.Match(firstLine(next)))
}

func endsWithItemsKey(text []byte) bool {
	before, found := bytes.CutSuffix(bytes.TrimSuffix(bytes.TrimSuffix(text, []byte("\n")), []byte("\r")), []byte("items:"))
	return found && (len(before) == 0 || before[len(before)-1] == '\n')
}

func startsItem(next []byte, indent int) bool {
	line := firstLine(next)
	return len(leadingSpace(line)) == indent && len(line) > indent+1 && line[indent] == '-' && len(leadingSpace(line[indent+1:])) > 0
}

// bulk lists the fields that no rule reads and that make up three quarters of a must-gather. Only a field of the object
// itself is dropped, unless it is marked as nested.
var bulk = []struct {
	kind, field string
	nested      bool
}{
	{"Secret", "data", false},
	{"ConfigMap", "data", false},
	{"ConfigMap", "binaryData", false},
	{"APIRequestCount", "status", false},
	{"CustomResourceDefinition", "openAPIV3Schema", true},
}

// dropBulk empties those fields in an object that kubectl printed, so that they need not be parsed.
func dropBulk(text []byte) []byte {
	// splitItems leaves a list's last item in it.
	if header, _, isList := bytes.Cut(text, []byte("\n- ")); isList && bytes.Count(text, []byte("\n- ")) == 1 &&
		endsWithItemsKey(bytes.TrimRight(header, "\n")) {
		return slices.Concat(header, []byte("\n"), dropBulk(text[len(header)+1:]))
	}
	margin := "\n"
	if indent := len(leadingSpace(text)); startsItem(text, indent) {
		margin += string(text[:indent]) + "  "
	}
	for _, b := range bulk {
		hasAnchor := func() bool { return bytes.Contains(text, []byte(": &")) || bytes.Contains(text, []byte("- &")) }
		if !bytes.Contains(text, []byte(margin+"kind: "+b.kind+"\n")) || hasAnchor() {
			continue
		}
		var kept []byte
		dropBelow := -1
		for line := range bytes.Lines(text) {
			indent := len(leadingSpace(line))
			if dropBelow >= 0 && (indent > dropBelow || indent == len(line)) {
				continue
			}
			kept, dropBelow = append(kept, line...), -1
			if string(line[indent:]) == b.field+":\n" && (b.nested || indent == len(margin)-1) {
				dropBelow = indent
			}
		}
		text = kept
	}
	return text
}
