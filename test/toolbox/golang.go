package toolbox

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
)

// RepoRoot returns the top of the checkout that holds the working directory.
func RepoRoot(ctx context.Context) (string, error) {
	goMod, err := Output(Command(ctx, "go", "env", "GOMOD"))
	if err != nil {
		return "", err
	}
	if goMod == "" || goMod == os.DevNull {
		return "", errors.New("run this from inside the pastgrace checkout")
	}
	return filepath.Dir(goMod), nil
}

// Build compiles a package of the checkout, such as ./cmd/pastgrace, into a static binary.
func Build(ctx context.Context, pkg, output string) error {
	root, err := RepoRoot(ctx)
	if err != nil {
		return err
	}
	return buildIn(ctx, root, pkg, output)
}

// The two commits that were released as 0.1.0.
const (
	FirstRelease    = "497ad82"
	PreviousRelease = "d835668"
)

// BuildAt is Build for a commit of the checkout's history. It returns the binary's path.
func BuildAt(ctx context.Context, commit, pkg string) (string, error) {
	root, err := RepoRoot(ctx)
	if err != nil {
		return "", err
	}
	name := filepath.Base(pkg)
	dir, err := Cached(ctx, name+"-"+commit, func(dir string) error {
		source := filepath.Join(dir, "source")
		if err := Run(Command(ctx, "git", "clone", "--quiet", "--no-checkout", root, source)); err != nil {
			return err
		}
		if err := Run(Command(ctx, "git", "-C", source, "checkout", "--quiet", commit)); err != nil {
			return err
		}
		return errors.Join(buildIn(ctx, source, pkg, filepath.Join(dir, name)), os.RemoveAll(source))
	})
	return filepath.Join(dir, name), err
}

func buildIn(ctx context.Context, source, pkg, output string) error {
	return Run(goCommand(ctx, source, "build", "-tags=grpcnotrace", "-ldflags=-s -w", "-o", output, pkg))
}

// BuildTools compiles the tool directives of the module test/tools/<module>
// and returns the folder that holds the binaries.
func BuildTools(ctx context.Context, module string) (string, error) {
	root, err := RepoRoot(ctx)
	if err != nil {
		return "", err
	}
	source := filepath.Join(root, "test", "tools", module)
	fingerprint, err := Fingerprint(os.DirFS(source))
	if err != nil {
		return "", err
	}
	return Cached(ctx, module+"-"+fingerprint, func(dir string) error {
		return Run(goCommand(ctx, source, "build", "-ldflags=-s -w", "-o", dir, "tool"))
	})
}

func etcd(ctx context.Context, _ Tool) (string, error) {
	dir, err := BuildTools(ctx, "etcd")
	// Go names the binary after its package, go.etcd.io/etcd/server/v3.
	return filepath.Join(dir, "server"), err
}

// goRelease installs a released Go program, ready-built where conda-forge is at hand.
func goRelease(condaPackage, goPackage, version string) installer {
	return func(ctx context.Context, tool Tool) (string, error) {
		if haveMicromamba() {
			return fromConda(ctx, condaPackage, version, tool)
		}
		dir, err := Cached(ctx, string(tool)+"-v"+version, func(dir string) error {
			install := goCommand(ctx, dir, "install", goPackage+"@v"+version)
			install.Env = append(install.Env, "GOBIN="+dir)
			return Run(install)
		})
		return filepath.Join(dir, string(tool)), err
	}
}

func goCommand(ctx context.Context, dir string, args ...string) *exec.Cmd {
	cmd := Command(ctx, append([]string{"go"}, args...)...)
	cmd.Dir = dir
	cmd.Env = append(cmd.Environ(), "CGO_ENABLED=0")
	return cmd
}
