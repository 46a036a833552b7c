// Package dump fills a cluster.Snapshot from saved API objects: files, folders, archives and support bundles.
package dump

import (
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/text"
)

// Stdin is the path that stands for standard input.
const Stdin = "-"

// Dump is where to read from.
type Dump struct {
	// Paths are files, folders, archives and Stdin, read together as one dump.
	Paths []string
	Stdin io.Reader
	// Kinds are read whole. So are custom resources and terminating objects. Of any other, only the metadata is kept.
	Kinds []cluster.Kind
	// TakenAt, unless zero, overrides what the dump tells of its time.
	TakenAt time.Time
	// Now is the time at which a dump that tells nothing is evaluated.
	Now      time.Time
	Progress func(status string)
}

// Read fails if one of the paths is malformed. A malformed file in a folder or an archive is listed as unread.
func (d Dump) Read(stuckAfter time.Duration) (*cluster.Snapshot, error) {
	w := &walker{collector: newCollector(d.Kinds), progress: d.Progress, directories: map[string]bool{}}
	var names []string
	for _, path := range d.Paths {
		name := path
		if path == Stdin {
			name = "standard input"
		}
		if err := d.readPath(w, path, name); err != nil {
			return nil, err
		}
		names = append(names, name)
	}
	if len(w.answers) > 0 {
		snapshot, err := d.openSaved(w)
		return snapshot, inFile(text.Some(names), err)
	}
	snapshot := w.snapshot()
	if err := checkDefinitions(snapshot); err != nil {
		return nil, inFile(text.Some(names), err)
	}
	beats := beatsOf(snapshot)
	snapshot.Clock, snapshot.SkippedFiles = w.times.clock(d.TakenAt, d.Now, beats), w.unread()
	snapshot.Clock.LeasesRead, snapshot.Clock.StuckAfter = beats.leasesRead(), stuckAfter
	return snapshot, nil
}

func (d Dump) openSaved(w *walker) (*cluster.Snapshot, error) {
	switch {
	case len(w.answers) > 1 || len(w.saved) > 0:
		return nil, errors.New("a file of --save cannot be read together with other objects; pass it alone")
	case !d.TakenAt.IsZero():
		return nil, errors.New("a file of --save has its own time, so it cannot be used with --at")
	}
	return w.answers[0].snapshot(w.whole)
}

func (d Dump) readPath(w *walker, path, name string) error {
	if path == Stdin {
		return inFile(name, w.read(input{Reader: d.Stdin, path: name}))
	}
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	if info.IsDir() {
		return w.directory(path)
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	return inFile(path, w.read(input{Reader: file, path: path, size: info.Size()}))
}

func inFile(name string, err error) error {
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}
