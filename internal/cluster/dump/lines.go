package dump

import (
	"bufio"
	"bytes"
	"fmt"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	maxJSONSize = 1 << 30
	// Decoding YAML takes many times its size in memory.
	maxYAMLSize = 128 << 20
	sniffSize   = 4096
)

var errTooLarge = fmt.Errorf("larger than the limit of %d GiB for JSON or %d MiB for YAML; save JSON, or one namespace to a file",
	maxJSONSize>>30, maxYAMLSize>>20)

// lines hands out text at most a line at a time. A decoder that reads from it never takes the start of the next
// document, and number is the line at which it stands.
type lines struct {
	text *bufio.Reader
	// number is the line of the last byte that was read.
	number  int
	midLine bool
	size    int
}

func newLines(input io.Reader) *lines {
	return &lines{text: bufio.NewReaderSize(transform.NewReader(input, unicode.BOMOverride(unicode.UTF8.NewDecoder())), 16*sniffSize)}
}

func (l *lines) Read(p []byte) (int, error) {
	if _, err := l.text.Peek(1); err != nil {
		return 0, err
	}
	ahead, _ := l.text.Peek(min(len(p), l.text.Buffered()))
	if end := bytes.IndexByte(ahead, '\n'); end >= 0 {
		ahead = ahead[:end+1]
	}
	return l.advance(p[:copy(p, ahead)])
}

func (l *lines) advance(taken []byte) (int, error) {
	if !l.midLine {
		l.number++
	}
	l.midLine = !bytes.HasSuffix(taken, []byte("\n"))
	if l.size += len(taken); l.size > maxJSONSize {
		return 0, errTooLarge
	}
	return l.text.Discard(len(taken))
}

// ahead shows the text to come without taking it. It fails only if there is none.
func (l *lines) ahead() ([]byte, error) {
	if l.text.Buffered() < sniffSize {
		if ahead, err := l.text.Peek(sniffSize); len(ahead) == 0 || (err != nil && err != io.EOF) { //nolint:errorlint // never wrapped
			return nil, err
		}
	}
	return l.text.Peek(min(l.text.Buffered(), sniffSize))
}

// next is the number of the line to come.
func (l *lines) next() int {
	if l.midLine {
		return l.number
	}
	return l.number + 1
}

// copyLine takes the rest of a line.
func (l *lines) copyLine(to io.Writer) error {
	for {
		ahead, err := l.ahead()
		if err != nil {
			return ignoreEOF(err)
		}
		end := bytes.IndexByte(ahead, '\n')
		if end >= 0 {
			ahead = ahead[:end+1]
		}
		if _, err := to.Write(ahead); err != nil {
			return err
		}
		if _, err := l.advance(ahead); err != nil || end >= 0 {
			return err
		}
	}
}

func ignoreEOF(err error) error {
	if err == io.EOF { //nolint:errorlint // a wrapped one is an input that was cut short
		return nil
	}
	return err
}
