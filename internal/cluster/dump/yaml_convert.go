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

// redaction is what troubleshoot.sh writes in place of a secret or an address, regardless of the syntax.
var redaction = regexp.MustCompile(`\*\*\*HIDDEN\*\*\*`)

// yamlToJSON converts one document, which starts at the given line of its file.
func yamlToJSON(text []byte, line int) (raw json.RawMessage, hasAnchors bool, err error) {
	// Unchanged, a redacted value would parse as an alias, and two redacted keys as duplicates.
	if count := 0; redaction.Match(text) {
		text = redaction.ReplaceAllFunc(text, func([]byte) []byte { count++; return fmt.Append(nil, "HIDDEN-", count) })
	}
	if raw, hasAnchors, err = convert(dropBulk(text)); err != nil {
		// The parser counts lines from the start of its input.
		raw, hasAnchors, err = convert(append(bytes.Repeat([]byte("\n"), line-1), text...))
	}
	if err != nil && strings.Contains(err.Error(), "already set") {
		// Outputs that were appended to one file parse as one document with duplicate keys.
		err = fmt.Errorf("put a line of --- between outputs that share a file: %w", err)
	}
	return raw, hasAnchors, err
}

// convert adds two checks to sigs.k8s.io/yaml, which ignores text after a document and expands aliases without limit.
func convert(text []byte) (_ json.RawMessage, hasAnchors bool, _ error) {
	var root yamlv3.Node
	decoder := yamlv3.NewDecoder(bytes.NewReader(text))
	if err := ignoreEOF(decoder.Decode(&root)); err != nil {
		return nil, false, err
	}
	if err := decoder.Decode(new(yamlv3.Node)); !errors.Is(err, io.EOF) {
		return nil, false, fmt.Errorf("text follows its end; put a line of --- between outputs that share a file: %w", err)
	}
	var plain bytes.Buffer
	if len(root.Content) == 1 && !bareTag.Match(text) && writePlain(&plain, json.NewEncoder(&plain), root.Content[0]) {
		return plain.Bytes(), false, nil
	}
	anchors := map[*yamlv3.Node]int{}
	if expandedSize(&root, anchors) > maxObjectSize {
		return nil, true, fmt.Errorf("its aliases expand it past the limit of %d MiB for one object", maxObjectSize>>20)
	}
	raw, err := yaml.YAMLToJSONStrict(text)
	return raw, len(anchors) > 0, err
}

// expandedSize stops counting just past the limit. anchors holds the size of each anchor found so far.
func expandedSize(node *yamlv3.Node, anchors map[*yamlv3.Node]int) int {
	if node.Kind == yamlv3.AliasNode {
		return anchors[node.Alias]
	}
	const punctuation = 3
	size := len(node.Value) + punctuation
	for _, child := range node.Content {
		size = min(size+expandedSize(child, anchors), maxObjectSize+1)
	}
	if node.Anchor != "" {
		anchors[node] = size
	}
	return size
}

// bareTag matches wherever the tag "!" may stand. It makes a value a string, and the parser's tree does not show it.
var bareTag = regexp.MustCompile(`!(?:[^\w=/]|$)`)

// oldBoolean matches the words that are booleans in YAML 1.1, which kubectl reads, and strings in YAML 1.2.
var oldBoolean = regexp.MustCompile(`^(?i:y|n|yes|no|on|off)$`)

// writePlain writes the subset of YAML that kubectl prints, and reports false for anything else. It saves a second parse,
// and parsing is the largest cost of reading a must-gather.
func writePlain(out *bytes.Buffer, quote *json.Encoder, node *yamlv3.Node) bool {
	switch {
	case node.Anchor != "" || node.Kind == yamlv3.AliasNode || node.Style&yamlv3.TaggedStyle != 0:
		return false
	case node.Kind != yamlv3.ScalarNode:
		return writeCollection(out, quote, node)
	case node.Tag == "!!str" || node.Tag == "!!timestamp":
		_ = quote.Encode(&node.Value) // a string always encodes
		out.Truncate(out.Len() - len("\n"))
		return node.Style != 0 || len(node.Value) > len("yes") || !oldBoolean.MatchString(node.Value)
	case node.Tag == "!!null":
		out.WriteString("null")
		return true
	}
	out.WriteString(node.Value)
	return node.Tag != "!!float" && json.Valid([]byte(node.Value))
}

func writeCollection(out *bytes.Buffer, quote *json.Encoder, node *yamlv3.Node) bool {
	brackets, separators, keys := "[]", ",,", map[string]bool{}
	if node.Kind == yamlv3.MappingNode {
		brackets, separators = "{}", ",:"
	}
	out.WriteByte(brackets[0])
	for i, child := range node.Content {
		if i > 0 {
			out.WriteByte(separators[i%2])
		}
		if node.Kind == yamlv3.MappingNode && i%2 == 0 {
			if child.Tag != "!!str" || keys[child.Value] {
				return false
			}
			keys[child.Value] = true
		}
		if !writePlain(out, quote, child) {
			return false
		}
	}
	out.WriteByte(brackets[1])
	return true
}
