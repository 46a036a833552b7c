package toolbox

import (
	"context"
	"os"
	"path/filepath"
	"strings"
)

const officialDebianMirror = "http://deb.debian.org/debian"

// InstallPackages installs those of the Debian or Ubuntu packages that the machine lacks.
func InstallPackages(ctx context.Context, packages ...string) error {
	var missing []string
	for _, pkg := range packages {
		// An unknown package is an error to dpkg-query, and simply missing to us.
		status, _ := Output(Command(ctx, "dpkg-query", "--show", "--showformat=${db:Status-Status}", pkg))
		if status != "installed" {
			missing = append(missing, pkg)
		}
	}
	if len(missing) == 0 {
		return nil
	}
	return Step("Installing "+strings.Join(missing, ", "), func() error {
		return withPackageLists(ctx, func() error {
			return Run(AsRoot(ctx, append([]string{"env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "install",
				"--yes", "--no-install-recommends", "-o", "DPkg::Lock::Timeout=300"}, missing...)...))
		})
	})
}

// DebianMirror returns the Debian mirror that this machine uses, or the official
// one where, as on Ubuntu, its apt sources carry none.
func DebianMirror(ctx context.Context) (string, error) {
	targets, err := Output(Command(ctx, "apt-get", "indextargets", "--format", "$(LABEL) $(REPO_URI)"))
	return debianMirrorIn(targets), err
}

func debianMirrorIn(targets string) string {
	for line := range strings.Lines(targets) {
		if fields := strings.Fields(line); len(fields) == 2 && fields[0] == "Debian" && strings.HasPrefix(fields[1], "http") {
			return strings.TrimSuffix(fields[1], "/")
		}
	}
	return officialDebianMirror
}

// prometheus unpacks the distribution's package, since installing it would start a service.
func prometheus(ctx context.Context, tool Tool) (string, error) {
	dir, err := Cached(ctx, "prometheus", func(dir string) error {
		if err := unpackPackage(ctx, Prometheus, dir); err != nil {
			return err
		}
		// Newer releases ship promtool as a package of its own.
		if _, err := os.Stat(unpackedPath(dir, Promtool)); err != nil {
			return unpackPackage(ctx, Promtool, dir)
		}
		return nil
	})
	return unpackedPath(dir, tool), err
}

// unpacked is the same for a package that has its program's name.
func unpacked(ctx context.Context, tool Tool) (string, error) {
	dir, err := Cached(ctx, string(tool), func(dir string) error { return unpackPackage(ctx, tool, dir) })
	return unpackedPath(dir, tool), err
}

func unpackedPath(dir string, tool Tool) string {
	return filepath.Join(dir, "usr", "bin", string(tool))
}

func unpackPackage(ctx context.Context, pkg Tool, dir string) error {
	return withPackageLists(ctx, func() error {
		unpack := Command(ctx, "sh", "-ec", `apt-get download "$0"; dpkg-deb --extract "$0"_*.deb .; rm "$0"_*.deb`, string(pkg))
		unpack.Dir = dir
		return Run(unpack)
	})
}

// withPackageLists refreshes apt's lists only if work fails without that.
func withPackageLists(ctx context.Context, work func() error) error {
	if work() == nil {
		return nil
	}
	// One unreachable source fails the update; whether it mattered shows in the retry.
	_ = Run(AsRoot(ctx, "apt-get", "update"))
	return work()
}
