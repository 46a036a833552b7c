package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/distribution/reference"
)

// program is a directory under cmd/.
type program string

const (
	agent   program = "pastgrace"
	watcher program = "pastgrace-watcher"
	plugin  program = "kubectl-pastgrace"
)

const versionPackage = "github.com/pastgrace/pastgrace/internal/version"

type platform struct{ os, arch string }

func parsePlatforms(list string) ([]platform, error) {
	var platforms []platform
	for pair := range strings.FieldsSeq(list) {
		goos, goarch, _ := strings.Cut(pair, "/")
		if goos == "" || goarch == "" {
			return nil, fmt.Errorf("platform %q is not of the form linux/amd64", pair)
		}
		platforms = append(platforms, platform{goos, goarch})
	}
	if len(platforms) == 0 {
		return nil, errors.New("no platform to build for")
	}
	return platforms, nil
}

func (p platform) programs() []program {
	if p.os == "linux" {
		return []program{agent, watcher, plugin}
	}
	return []program{plugin}
}

// binary is one program, compiled for one platform.
type binary struct {
	program program
	platform
	content []byte
}

func (b binary) fileName() string {
	if b.os == "windows" {
		return string(b.program) + ".exe"
	}
	return string(b.program)
}

func (r *release) buildAll(ctx context.Context) ([]binary, error) {
	var binaries []binary
	for _, platform := range r.platforms {
		for _, program := range platform.programs() {
			fmt.Printf("building %s for %s/%s\n", program, platform.os, platform.arch)
			content, err := r.build(ctx, program, platform)
			if err != nil {
				return nil, fmt.Errorf("build %s for %s/%s: %w", program, platform.os, platform.arch, err)
			}
			binaries = append(binaries, binary{program, platform, content})
		}
	}
	return binaries, nil
}

func (r *release) build(ctx context.Context, program program, platform platform) ([]byte, error) {
	scratch, err := os.MkdirTemp("", "pastgrace-release-")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(scratch) }()

	output := filepath.Join(scratch, string(program))
	ldflags := fmt.Sprintf("-s -w -X %[1]s.version=%[2]s -X %[1]s.commit=%[3]s -X %[1]s.image=%[4]s",
		versionPackage, r.version, r.commit, reference.FamiliarString(r.image))
	cmd := exec.CommandContext(ctx, "go", "build", "-trimpath", "-tags", "grpcnotrace", "-ldflags", ldflags, "-o", output, "./cmd/"+string(program))
	cmd.Dir, cmd.Stderr = r.source, os.Stderr
	cmd.Env = append(cmd.Environ(), "CGO_ENABLED=0", "GOOS="+platform.os, "GOARCH="+platform.arch)
	if err := cmd.Run(); err != nil {
		return nil, err
	}
	return os.ReadFile(output)
}
