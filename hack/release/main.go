// Command release builds the programs and packs them for `make dist`.
// It adds to what is already in the output directory, and checksums all of it.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"github.com/distribution/reference"
	"golang.org/x/mod/semver"
)

// release is what to build, and where.
type release struct {
	source, output  string
	version, commit string
	// date is the timestamp of every file, so that the archives are reproducible.
	date        time.Time
	platforms   []platform
	image       reference.NamedTagged
	downloadURL string
}

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "release:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	r, err := parseFlags(args)
	if err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()

	binaries, err := r.buildAll(ctx)
	if err != nil {
		return err
	}
	for _, step := range []func([]binary) error{r.writeArchives, r.writeImage, r.writeKrewManifest, r.writeSBOM} {
		if err := step(binaries); err != nil {
			return err
		}
	}
	return r.writeChecksums()
}

func parseFlags(args []string) (*release, error) {
	r := new(release)
	flags := flag.NewFlagSet("release", flag.ExitOnError)
	flags.StringVar(&r.source, "source", ".", "the checkout")
	flags.StringVar(&r.output, "output", "dist", "an existing directory to write to")
	flags.StringVar(&r.version, "version", "", "the release, such as 0.2.0")
	flags.StringVar(&r.commit, "commit", "", "the commit that is built")
	flags.StringVar(&r.downloadURL, "download-url", "", "where the archives will be served")
	date := flags.Int64("date", 0, "the commit's time, in seconds since 1970")
	platforms := flags.String("platforms", "", "os/arch pairs, separated by spaces")
	repository := flags.String("image", "pastgrace", "the image's name, without a tag")
	err := flags.Parse(args)
	if err != nil {
		return nil, err
	}

	r.date = time.Unix(*date, 0).UTC()
	if tag := "v" + r.version; semver.Canonical(tag) != tag {
		return nil, fmt.Errorf("version %q is not of the form 1.2.3 or 1.2.3-rc.1", r.version)
	}
	if r.platforms, err = parsePlatforms(*platforms); err != nil {
		return nil, err
	}
	if r.image, err = parseImage(*repository, r.version); err != nil {
		return nil, fmt.Errorf("image %q: %w", *repository, err)
	}
	return r, nil
}

func (r *release) path(name string) string { return filepath.Join(r.output, name) }

func (r *release) write(name string, content []byte) error {
	return os.WriteFile(r.path(name), content, 0o644)
}
