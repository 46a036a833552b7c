// Package render holds the printers that both programs share. All text is cleaned and wrapped here.
package render

import (
	"encoding/json"
	"errors"
	"io"
	"slices"

	"sigs.k8s.io/yaml"

	"github.com/pastgrace/pastgrace/internal/text"
)

// Format is a value of the -o flag. It implements pflag.Value.
type Format string

// The formats.
const (
	Table Format = "table"
	Wide  Format = "wide"
	JSON  Format = "json"
	YAML  Format = "yaml"
)

// FormatNames lists the formats, for shell completion.
func FormatNames() []string { return []string{string(Table), string(Wide), string(JSON), string(YAML)} }

func (f *Format) String() string { return string(*f) }

// Type names the flag's value in usage text.
func (f *Format) Type() string { return "format" }

// Set parses the flag.
func (f *Format) Set(name string) error {
	if !slices.Contains(FormatNames(), name) {
		return errors.New("want table, wide, json or yaml")
	}
	*f = Format(name)
	return nil
}

// Structured reports whether the format is for programs rather than people.
func (f *Format) Structured() bool { return *f == JSON || *f == YAML }

// Encode writes a document as YAML if format says so, and as JSON otherwise.
func Encode[D any](w io.Writer, format Format, document D) error {
	// JSON escapes control characters, but a program that prints a field would restore them.
	document = text.Rewrite(document, text.Clean)
	if format == YAML {
		encoded, err := yaml.Marshal(document)
		if err != nil {
			return err
		}
		_, err = w.Write(encoded)
		return err
	}
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(document)
}
