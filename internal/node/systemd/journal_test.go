package systemd

import (
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/node/logparse"
)

func TestFeedTellsAWholeOutputFromOneThatBrokeOff(t *testing.T) {
	now := time.UnixMicro(1_800_000_000_000_000)
	entry := func(at time.Time) io.Reader {
		const format = `{"__REALTIME_TIMESTAMP":"%d","_PID":"900","MESSAGE":"I0301 10:00:00.000000 900 f.go:1] x"}` + "\n"
		return strings.NewReader(fmt.Sprintf(format, at.UnixMicro()) + `{"MESSAGE":[27,91]}` + "\n")
	}
	broken := iotest.ErrReader(io.ErrClosedPipe)
	for name, c := range map[string]struct {
		output           io.Reader
		satisfied, fails bool
	}{
		"ends":            {entry(now), false, false},
		"reaches back":    {io.MultiReader(entry(now), entry(now.Add(-time.Hour)), broken), true, false},
		"breaks off":      {io.MultiReader(entry(now), broken), false, true},
		"has a huge line": {io.MultiReader(entry(now), strings.NewReader(strings.Repeat("x", 2<<20))), false, true},
	} {
		digest := logparse.NewDigest(logparse.Query{Live: map[logparse.Daemon]evidence.PID{logparse.Kubelet: 900}, Since: now.Add(-time.Minute)})
		_, satisfied, err := feed(digest, c.output, logparse.Kubelet)
		if heard := digest.Journal(false).KubeletHeard; satisfied != c.satisfied || (err != nil) != c.fails || !heard.Equal(now) {
			t.Errorf("%s: satisfied is %t, heard at %s, with %v", name, satisfied, heard, err)
		}
	}
}

func TestAHostWithoutSystemd(t *testing.T) {
	root := t.TempDir()
	s := New(root, func(path string) (string, error) { return filepath.Join(root, path), nil })
	_, _, unitsErr := s.Units(t.Context(), evidence.Layout{})
	_, journalErr := s.Journal(t.Context(), logparse.Kubelet, "kubelet.service", logparse.Query{})
	if !errors.Is(unitsErr, ErrAbsent) || !errors.Is(journalErr, ErrAbsent) {
		t.Errorf("got %v and %v", unitsErr, journalErr)
	}
}
