package dump

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	yamlv3 "go.yaml.in/yaml/v3"
	"sigs.k8s.io/yaml"
)

var (
	endYAML = regexp.MustCompile(`^(?:(?:---|\.\.\.)(?:\s|$)|==== START logs )`)
	// redacted is what troubleshoot.sh puts in place of a secret or an address, with no regard for the syntax.
	redacted = regexp.MustCompile(`\*\*\*HIDDEN\*\*\*`)
	anchor   = regexp.MustCompile(`(?:^|[\s\[{,])&[\w-]+[\s,\]}]`)
	// itemsBlock matches the start of a list's items as kubectl prints them, with their indentation.
	itemsBlock = regexp.MustCompile(`(?m)^items:\r?\n( *)- `)
)

func (f *file) yamlDocument() error {
	if f.size > maxYAMLSize && f.lines.size < sniffSize {
		return errTooLarge
	}
	start := f.lines.next()
	text, err := f.readYAML()
	if err != nil {
		return err
	}
	converted, err := listToJSON(mendRedactions(text), start)
	if err != nil {
		return err
	}
	if err := (&document{file: f, line: start}).read(json.NewDecoder(bytes.NewReader(converted))); err != nil {
		return fmt.Errorf("the document at line %d: %w", start, err)
	}
	return nil
}

// mendRedactions numbers the redactions. As they are, a value would read as an alias, and two keys as the same.
func mendRedactions(text []byte) []byte {
	if !redacted.Match(text) {
		return text
	}
	count := 0
	return redacted.ReplaceAllFunc(text, func([]byte) []byte {
		count++
		return fmt.Append(nil, "HIDDEN-", count)
	})
}

// readYAML takes the lines up to the next marker.
func (f *file) readYAML() ([]byte, error) {
	var text bytes.Buffer
	for {
		if err := f.lines.copyLine(&text); err != nil {
			return nil, err
		}
		if text.Len() > maxYAMLSize {
			return nil, errTooLarge
		}
		if ahead, err := f.lines.ahead(); err != nil || endYAML.Match(ahead) {
			return text.Bytes(), ignoreEOF(err)
		}
	}
}

// listToJSON converts a list an item at a time, since the parser's tree takes many times the memory of its text. Items
// that may share an anchor have to stay together.
func listToJSON(text []byte, line int) ([]byte, error) {
	block := itemsBlock.FindSubmatchIndex(text)
	if block == nil || hasAnchor(text) {
		return toJSON(text, line)
	}
	indentation, head := string(text[block[2]:block[3]]), text[:block[2]]
	starts, end := itemStarts(text, len(head), indentation)
	lineOf := func(offset int) int { return line + bytes.Count(text[:offset], []byte("\n")) }

	converted := []byte(`{"items":[`)
	for i, start := range starts[:len(starts)-1] {
		one, err := toJSON(text[start:starts[i+1]], 1)
		if err != nil {
			_, err = toJSON(text[start:starts[i+1]], lineOf(start))
			return nil, err
		}
		converted = append(append(converted, one[1:len(one)-1]...), ',')
	}
	// Blank lines stand in for the items, so that an error after them names the right line.
	header, err := toJSON(bytes.Join([][]byte{head, text[end:]}, bytes.Repeat([]byte("\n"), lineOf(end)-lineOf(len(head)))), line)
	if err != nil {
		return nil, err
	}
	var members map[string]json.RawMessage
	if err := json.Unmarshal(header, &members); err != nil {
		return nil, fmt.Errorf("the document at line %d: %w", line, err)
	}
	delete(members, "items")
	converted[len(converted)-1] = ']'
	for name, value := range members {
		quoted, _ := json.Marshal(name) // a string always encodes
		converted = fmt.Appendf(converted, ",%s:%s", quoted, value)
	}
	return append(converted, '}'), nil
}

// itemStarts gives the offset of each item of the block that begins at from, and last the block's end.
func itemStarts(text []byte, from int, indentation string) (starts []int, end int) {
	end = from
	for line := range bytes.Lines(text[from:]) {
		content := bytes.TrimSpace(line)
		rest, indented := bytes.CutPrefix(line, []byte(indentation))
		if indented && (bytes.HasPrefix(rest, []byte("- ")) || (string(content) == "-" && rest[0] == '-')) {
			starts = append(starts, end)
		} else if len(content) > 0 && content[0] != '#' && line[0] != ' ' && line[0] != '\t' {
			break
		}
		end += len(line)
	}
	return append(starts, end), end
}

func hasAnchor(text []byte) bool {
	for line := range bytes.Lines(text) {
		if bytes.IndexByte(line, '&') >= 0 && anchor.Match(line) {
			return true
		}
	}
	return false
}

// toJSON converts one document, which begins at a line of its file.
func toJSON(text []byte, line int) ([]byte, error) {
	converted, err := convert(text)
	if err != nil && line > 1 {
		// The parser counts lines from the start of what it is given.
		_, err = convert(append(bytes.Repeat([]byte("\n"), line-1), text...))
	}
	switch {
	case err == nil:
		return converted, nil
	case strings.Contains(err.Error(), "already set"):
		// Outputs appended to one file read as one document, in which each would replace the one before.
		return nil, fmt.Errorf("put a line of --- between outputs that share a file: %w", err)
	}
	return nil, fmt.Errorf("the document at line %d: %w", line, err)
}

func convert(text []byte) ([]byte, error) {
	// A block at the left margin runs to the end of the text. After anything else, the converter would ignore the rest.
	block := len(text) > 0 && !bytes.ContainsAny(text[:1], " \t\n{[\"'!&|>") && !bytes.HasPrefix(text, []byte("---"))
	if !block || hasAnchor(text) {
		if err := inspect(text); err != nil {
			return nil, err
		}
	}
	return yaml.YAMLToJSONStrict(text)
}

// inspect refuses text that follows a document, and aliases that would expand it past the limit.
func inspect(text []byte) error {
	var document, rest yamlv3.Node
	decoder := yamlv3.NewDecoder(bytes.NewReader(text))
	if err := decoder.Decode(&document); err != nil {
		return ignoreEOF(err)
	}
	if err := decoder.Decode(&rest); !errors.Is(err, io.EOF) {
		return fmt.Errorf("text follows its end; put a line of --- between outputs that share a file: %w", err)
	}
	if expandedSize(&document, map[*yamlv3.Node]int{}) > maxYAMLSize {
		return fmt.Errorf("its aliases expand it past the limit of %d MiB for YAML", maxYAMLSize>>20)
	}
	return nil
}

// expandedSize stops counting just past the limit. sizes holds those of the anchors met so far.
func expandedSize(node *yamlv3.Node, sizes map[*yamlv3.Node]int) int {
	if node.Kind == yamlv3.AliasNode {
		return sizes[node.Alias]
	}
	const punctuation = 3
	size := len(node.Value) + punctuation
	for _, child := range node.Content {
		size = min(size+expandedSize(child, sizes), maxYAMLSize+1)
	}
	if node.Anchor != "" {
		sizes[node] = size
	}
	return size
}
