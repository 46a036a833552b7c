// Package dump fills a cluster.Snapshot from saved API objects.
package dump

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/cluster/words"
)

// Stdin is the path that stands for standard input.
const Stdin = "-"

// Dump is where to read from.
type Dump struct {
	// Paths are files, folders and Stdin, read together as one dump.
	Paths []string
	Stdin io.Reader
	// Kinds are read whole. Of any other, only the metadata is kept.
	Kinds []cluster.Kind
	// TakenAt, unless zero, overrides what the dump tells of its time.
	TakenAt time.Time
	// Now is the time at which a dump that tells nothing is judged.
	Now      time.Time
	Progress func(status string)
}

// Read fails on the first malformed file: what it lost might be the answer.
func (d Dump) Read(scope cluster.Scope, needs cluster.Needs) (*cluster.Snapshot, error) {
	c := newCollector(scope, d.Kinds)
	var names []string
	for _, path := range d.Paths {
		names = append(names, nameOf(path))
		if err := d.readPath(c, path); err != nil {
			return nil, err
		}
	}
	snapshot := c.snapshot()
	beats := beatsOf(snapshot)
	snapshot.Clock = c.times.clock(d.TakenAt, d.Now, beats)
	coverer := newCoverer(c, snapshot, beats.leasesRead())
	snapshot.Gap = inFile(words.Some(names), coverer.gap())
	return snapshot, snapshot.Fill(needs, coverer.answer)
}

func (d Dump) readPath(c *collector, path string) error {
	if path == Stdin {
		return inFile(nameOf(path), decode(d.Stdin, 0, c.add))
	}
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	if info.IsDir() {
		return d.readFolder(c, path)
	}
	return readFile(c, path)
}

func nameOf(path string) string {
	if path == Stdin {
		return "standard input"
	}
	return path
}

func inFile(name string, err error) error {
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

func readFile(c *collector, path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	return inFile(path, decode(file, info.Size(), c.add))
}

// The folders of a must-gather that hold API objects. Its others hold logs and
// whatever its collectors saved, some of it named like JSON or YAML.
const (
	gatheredNamespaces = "namespaces"
	gatheredCluster    = "cluster-scoped-resources"
	gatheredTime       = "timestamp"
)

func (d Dump) readFolder(c *collector, folder string) error {
	entries, err := os.ReadDir(folder)
	if err != nil {
		return err
	}
	has := func(name string) bool {
		return slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return entry.Name() == name })
	}
	gathered := has(gatheredCluster) || (has(gatheredNamespaces) && has(gatheredTime))
	if filepath.Base(folder) == "nodes" && filepath.Base(filepath.Dir(filepath.Dir(folder))) == gatheredCluster {
		c.allNodes = c.allNodes || len(entries) > 0
	}
	for _, entry := range entries {
		name, path := entry.Name(), filepath.Join(folder, entry.Name())
		switch {
		case name == gatheredTime && entry.Type().IsRegular():
			err = c.times.readGatherTime(path)
		case gathered && name != gatheredNamespaces && name != gatheredCluster, strings.HasPrefix(name, "."):
		case entry.IsDir():
			err = d.readFolder(c, path)
		case entry.Type().IsRegular() && slices.Contains([]string{".json", ".yaml", ".yml"}, strings.ToLower(filepath.Ext(name))):
			d.Progress("Reading " + path)
			if err = readFile(c, path); errors.Is(err, errNoObjects) {
				err = nil
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}
