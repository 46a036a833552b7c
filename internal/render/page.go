package render

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/text"
	"github.com/pastgrace/pastgrace/internal/values"
)

// Options says how to print.
type Options struct {
	Format Format
	Color  bool
	// Width is where text wraps. With 0 it does not, which suits grep.
	Width int
	// RawCommands adds to a guarded command its plain kubectl form, for a reader who cannot run the plugin on the cluster.
	RawCommands bool
}

// Tone is an ANSI graphic rendition.
type Tone string

// The tones.
const (
	Plain  Tone = ""
	Bold   Tone = "1"
	Faint  Tone = "2"
	Red    Tone = "1;31"
	Green  Tone = "32"
	Yellow Tone = "33"
	Cyan   Tone = "36"
)

// Page collects text. All of it passes through Line, which cleans it first and colours it afterwards, so the only escape
// sequences are the page's own.
type Page struct {
	Options
	content strings.Builder
}

// Margin is what precedes a paragraph's first line, and its later ones.
type Margin struct{ First, Rest string }

// Indent returns the margin at a depth.
func Indent(depth int) Margin {
	spaces := strings.Repeat("  ", depth)
	return Margin{spaces, spaces}
}

// With adds a marker such as a bullet, and aligns the later lines after it.
func (m Margin) With(marker string) Margin {
	return Margin{m.First + marker, m.Rest + strings.Repeat(" ", utf8.RuneCountInString(marker))}
}

// Continued is the margin for what follows under the same marker.
func (m Margin) Continued() Margin { return Margin{m.Rest, m.Rest} }

// Wide reports whether nothing is to be left out.
func (p *Page) Wide() bool { return p.Format == Wide }

func (p *Page) String() string { return p.content.String() }

// Height counts the rows that the page takes on a terminal of its width, which wraps long commands.
func (p *Page) Height() (rows int) {
	for line := range strings.Lines(p.String()) {
		rows += 1 + (utf8.RuneCountInString(strings.TrimSuffix(line, "\n"))-1)/p.Width
	}
	return rows
}

// Print writes the page out.
func (p *Page) Print(w io.Writer) error {
	_, err := io.WriteString(w, p.String())
	return err
}

// Line adds one line, and never wraps it.
func (p *Page) Line(prefix string, tone Tone, content string) {
	content = strings.TrimRight(text.Clean(content), " ")
	if p.Color && tone != Plain {
		content = "\x1b[" + string(tone) + "m" + content + "\x1b[0m"
	}
	p.content.WriteString(text.Clean(prefix) + content + "\n")
}

// Blank separates what follows from what precedes, if anything does.
func (p *Page) Blank() {
	if p.content.Len() > 0 && !strings.HasSuffix(p.String(), "\n\n") {
		p.content.WriteString("\n")
	}
}

// Paragraph wraps text at the page's width, if it has one.
func (p *Page) Paragraph(m Margin, tone Tone, content string) {
	prefix, words, width := m.First, []string(nil), utf8.RuneCountInString(m.First)
	for word := range strings.FieldsSeq(content) {
		if p.Width > 0 && len(words) > 0 && width+utf8.RuneCountInString(word) > p.Width {
			p.Line(prefix, tone, strings.Join(words, " "))
			prefix, words, width = m.Rest, nil, utf8.RuneCountInString(m.Rest)
		}
		words, width = append(words, word), width+utf8.RuneCountInString(word)+1
	}
	p.Line(prefix, tone, strings.Join(words, " "))
}

// Table aligns rows under a header. Where they would wrap, it drops the last columns.
func (p *Page) Table(m Margin, rows [][]string) {
	const gap, keptColumns = 3, 2
	var widths []int
	for column := range rows[0] {
		widths = append(widths, gap+slices.Max(values.Map(rows, func(row []string) int { return utf8.RuneCountInString(row[column]) })))
	}
	for tone, row := Faint, 0; row < len(rows); tone, row = Plain, row+1 {
		line, used := "", len(m.Rest)-gap
		for column, cell := range rows[row] {
			if used += widths[column]; p.Width == 0 || p.Wide() || used <= p.Width || column < keptColumns {
				line += fmt.Sprintf("%-*s", widths[column], cmp.Or(cell, "-"))
			}
		}
		p.Line(m.Rest, tone, line)
	}
}

// Steps numbers the next steps. A command stays on one line, to be pasted.
func (p *Page) Steps(m Margin, heading string, steps []api.Step) {
	if len(steps) > 0 {
		p.Blank()
		p.Paragraph(m, Bold, heading)
	}
	for i, step := range steps {
		p.Step(m.With(fmt.Sprintf("%d. ", i+1)), step)
	}
}

// Step prints one step.
func (p *Page) Step(m Margin, step api.Step) {
	p.Paragraph(m, Plain, "["+string(step.Where)+"] "+Sentence(step.Action))
	if step.Command != "" {
		p.Line(m.Rest+"  ", Cyan, step.Command)
	}
	if step.RawCommand != "" && (p.RawCommands || p.Wide()) {
		p.Paragraph(m.Continued(), Plain, "Or, with none of its checks:")
		p.Line(m.Rest+"  ", Cyan, step.RawCommand)
	}
}

// Bullets prints a list under a heading, or nothing if it is empty.
func (p *Page) Bullets(m Margin, heading string, items []string) {
	if len(items) > 0 {
		p.Blank()
		p.Paragraph(m, Bold, heading)
	}
	for _, item := range items {
		p.Paragraph(m.With("- "), Plain, item)
	}
}

// Sentence ends text with a full stop, unless it ends with a quotation.
func Sentence(content string) string {
	if content == "" || strings.HasSuffix(content, "”") {
		return content
	}
	return strings.TrimSuffix(content, ".") + "."
}
