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
	// maxInputSize limits the decompressed JSON and YAML of one file on disk, including all the members of an archive.
	maxInputSize = 1 << 30
	// maxObjectSize limits what a decoder holds in memory at once. etcd's default limit for an object is 1.5 MiB.
	maxObjectSize = 64 << 20
	sniffSize     = 4096
)

var (
	errInputTooLarge = fmt.Errorf("exceeds the limit of %d GiB of JSON and YAML after decompression; "+
		"save each namespace to its own file, or extract the archive and pass the directory", maxInputSize>>30)
	errObjectTooLarge = fmt.Errorf("one object exceeds the limit of %d MiB; save the objects with: %s", maxObjectSize>>20, saveCommand)
)

// lineReader enforces the size limits and counts lines. It never reads past the end of a line, so a decoder cannot
// consume the start of the next document, which may have another format.
type lineReader struct {
	text *bufio.Reader
	// line is the line number of the last byte read.
	line    int
	midLine bool
	// objectSize counts the bytes since the last complete object. inputSize is shared by the members of an archive.
	objectSize int
	inputSize  *int64
}

func newLineReader(r io.Reader, inputSize *int64) *lineReader {
	decoded := transform.NewReader(r, unicode.BOMOverride(unicode.UTF8.NewDecoder()))
	return &lineReader{text: bufio.NewReaderSize(decoded, 4*sniffSize), inputSize: inputSize}
}

// peek returns up to sniffSize bytes without consuming them. It returns io.EOF only if there are none.
func (l *lineReader) peek() ([]byte, error) {
	ahead, err := l.text.Peek(sniffSize)
	switch {
	case *l.inputSize > maxInputSize:
		return nil, errInputTooLarge
	case l.objectSize > maxObjectSize:
		return nil, errObjectTooLarge
	case len(ahead) > 0:
		return ahead, ignoreEOF(err)
	}
	return nil, err
}

// consume advances past a non-empty prefix of what peek returned.
func (l *lineReader) consume(text []byte) {
	l.line = l.nextLine() + bytes.Count(text[:len(text)-1], []byte("\n"))
	l.midLine = text[len(text)-1] != '\n'
	l.objectSize += len(text)
	*l.inputSize += int64(len(text))
	_, _ = l.text.Discard(len(text)) // it is buffered, so this cannot fail
}

func (l *lineReader) nextLine() int {
	if l.midLine {
		return l.line
	}
	return l.line + 1
}

// Read fills p up to the end of a line. It drops blank lines and indentation, because json.Decoder rescans pending
// whitespace after every read, which takes quadratic time.
func (l *lineReader) Read(p []byte) (n int, _ error) {
	for indented := !l.midLine; n < len(p) && (indented || l.midLine); {
		ahead, err := l.peek()
		if err != nil {
			return n, err
		}
		if indent := leadingSpace(ahead); indented && len(indent) > 0 {
			l.consume(indent)
			continue
		}
		copied := copy(p[n:], firstLine(ahead))
		l.consume(ahead[:copied])
		n, indented = n+copied, false
	}
	return n, nil
}

// appendLine appends the rest of the current line to text.
func (l *lineReader) appendLine(text []byte) ([]byte, error) {
	for {
		ahead, err := l.peek()
		if err != nil {
			return text, ignoreEOF(err)
		}
		ahead = firstLine(ahead)
		text = append(text, ahead...)
		if l.consume(ahead); !l.midLine {
			return text, nil
		}
	}
}

func firstLine(text []byte) []byte {
	if end := bytes.IndexByte(text, '\n'); end >= 0 {
		return text[:end+1]
	}
	return text
}

func leadingSpace(text []byte) []byte { return text[:len(text)-len(bytes.TrimLeft(text, " \t\r\n"))] }

func ignoreEOF(err error) error {
	if err == io.EOF { //nolint:errorlint // a wrapped EOF means that the input is truncated
		return nil
	}
	return err
}
