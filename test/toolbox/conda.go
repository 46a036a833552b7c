package toolbox

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
)

func haveMicromamba() bool {
	_, err := exec.LookPath("micromamba")
	return err == nil
}

func fromConda(ctx context.Context, pkg, version string, tool Tool) (string, error) {
	dir, err := Cached(ctx, pkg+"-"+version, func(dir string) error {
		// micromamba insists on creating the prefix itself.
		if err := os.Remove(dir); err != nil {
			return err
		}
		return Run(Command(ctx, "micromamba", "create", "--yes", "--quiet", "--prefix", dir,
			"--override-channels", "--channel", "conda-forge", pkg+"=="+version))
	})
	return filepath.Join(dir, "bin", string(tool)), err
}
