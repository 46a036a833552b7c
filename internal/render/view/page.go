package view

import (
	"fmt"
	"strings"
	"text/tabwriter"
	"unicode/utf8"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/text"
)

// tone is an ANSI graphic rendition.
type tone string

const (
	plain  tone = ""
	bold   tone = "1"
	faint  tone = "2"
	red    tone = "1;31"
	green  tone = "32"
	yellow tone = "33"
	cyan   tone = "36"
)

func toneOf(verdict api.Verdict) tone {
	switch verdict {
	case api.Unsafe:
		return red
	case api.Safe:
		return green
	}
	return yellow
}

// page collects text. All of it passes through line, which cleans it first and
// colours it afterwards, so the only escape sequences are the page's own.
type page struct {
	Options
	content strings.Builder
}

// margin is what precedes a paragraph's first line, and its later ones.
type margin struct{ first, rest string }

func indent(depth int) margin {
	spaces := strings.Repeat("  ", depth)
	return margin{spaces, spaces}
}

// with adds a marker such as a bullet, and hangs the later lines under it.
func (m margin) with(marker string) margin {
	return margin{m.first + marker, m.rest + strings.Repeat(" ", utf8.RuneCountInString(marker))}
}

func (p *page) line(prefix string, t tone, content string) {
	content = strings.TrimRight(text.Clean(content), " ")
	if p.Color && t != plain {
		content = "\x1b[" + string(t) + "m" + content + "\x1b[0m"
	}
	p.content.WriteString(prefix + content + "\n")
}

func (p *page) blank() {
	if p.content.Len() > 0 && !strings.HasSuffix(p.content.String(), "\n\n") {
		p.content.WriteString("\n")
	}
}

// paragraph wraps text at the page's width, if it has one.
func (p *page) paragraph(m margin, t tone, content string) {
	prefix, line := m.first, ""
	for word := range strings.FieldsSeq(content) {
		if p.Width > 0 && line != "" && utf8.RuneCountInString(prefix+line+word) > p.Width {
			p.line(prefix, t, line)
			prefix, line = m.rest, ""
		}
		line += word + " "
	}
	p.line(prefix, t, line)
}

// table aligns rows under a header.
func (p *page) table(m margin, rows [][]string) {
	var aligned strings.Builder
	columns := tabwriter.NewWriter(&aligned, 0, 0, 3, ' ', 0)
	for _, row := range rows {
		for _, cell := range row {
			fmt.Fprint(columns, text.Clean(cell), "\t")
		}
		fmt.Fprintln(columns)
	}
	_ = columns.Flush() // a strings.Builder never fails
	t := faint
	for line := range strings.Lines(aligned.String()) {
		p.line(m.rest, t, line)
		t = plain
	}
}

// steps numbers the next steps. A command stays on one line, to be pasted.
func (p *page) steps(m margin, heading string, steps []api.Step) {
	if len(steps) == 0 {
		return
	}
	p.blank()
	p.paragraph(m, bold, heading)
	for i, step := range steps {
		item := m.with(fmt.Sprintf("%d. ", i+1))
		p.paragraph(item, plain, "["+string(step.Where)+"] "+sentence(step.Action))
		if step.Command != "" {
			p.line(item.rest+"  ", cyan, step.Command)
		}
	}
}

func (p *page) bullets(m margin, heading string, items []string) {
	if len(items) == 0 {
		return
	}
	p.blank()
	p.paragraph(m, bold, heading)
	for _, item := range items {
		p.paragraph(m.with("- "), plain, item)
	}
}

func sentence(content string) string {
	if strings.HasSuffix(content, "”") {
		return content
	}
	return strings.TrimSuffix(content, ".") + "."
}
