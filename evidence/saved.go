package evidence

import (
	"encoding/json"
	"errors"
	"fmt"
)

const (
	savedKind = "pastgrace/Evidence"
	// savedVersion rises only when older releases would misread a file. One that knows only version 2 would pass over
	// the live filesystems, and call a pod safe whose data has yet to be written.
	savedVersion = 3
	// SavedSizeLimit is the size of the largest evidence file that is read.
	SavedSizeLimit = 32 << 20
)

type savedHeader struct {
	Kind    string `json:"kind"`
	Version int    `json:"version"`
}

type savedFile struct {
	savedHeader
	Evidence
}

// Marshal writes evidence in its stored form.
func Marshal(e Evidence) ([]byte, error) {
	data, err := json.MarshalIndent(savedFile{savedHeader{savedKind, savedVersion}, e}, "", " ")
	return append(data, '\n'), err
}

// Unmarshal reads evidence that this release or an older one stored.
func Unmarshal(data []byte) (Evidence, error) {
	var header savedHeader
	var syntax *json.SyntaxError
	switch err := json.Unmarshal(data, &header); {
	case len(data) == 0:
		return Evidence{}, errors.New("the file is empty")
	case errors.As(err, &syntax) && syntax.Error() == "unexpected end of JSON input":
		return Evidence{}, fmt.Errorf("the file is truncated after %d bytes", len(data))
	case errors.As(err, &syntax):
		return Evidence{}, fmt.Errorf("not evidence from `pastgrace check --save`: invalid JSON at byte %d: %w", syntax.Offset, err)
	case header.Kind != savedKind:
		return Evidence{}, errors.New("not evidence from `pastgrace check --save`; for API dumps use `kubectl pastgrace -f`")
	case header.Version > savedVersion:
		return Evidence{}, fmt.Errorf("evidence version %d is newer than this pastgrace, which reads up to %d; upgrade it",
			header.Version, savedVersion)
	case header.Version < 1:
		return Evidence{}, errors.New("the evidence has no valid version")
	}
	var file savedFile
	if err := json.Unmarshal(data, &file); err != nil {
		return Evidence{}, fmt.Errorf("damaged evidence: %w", err)
	}
	if file.Current.Time.IsZero() || file.StuckAfter.Duration <= 0 {
		return Evidence{}, errors.New("damaged evidence: it lacks current.time or stuckAfter")
	}
	for _, pod := range file.Current.Pods {
		if pod.Presence != Gone && pod.Presence != Unlisted && (pod.Presence != Terminating || pod.Delete.Deadline.IsZero()) {
			return Evidence{}, fmt.Errorf("damaged evidence: pod %q has no valid state or deadline", pod.Name)
		}
	}
	return file.Evidence, nil
}
