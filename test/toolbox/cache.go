package toolbox

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

// CacheDir returns the folder that holds everything downloaded or built for the tests.
func CacheDir() (string, error) {
	dir := os.Getenv(CacheVariable)
	if dir == "" {
		base, err := os.UserCacheDir()
		if err != nil {
			return "", fmt.Errorf("set %s: %w", CacheVariable, err)
		}
		dir = filepath.Join(base, "pastgrace")
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return "", err
	}
	return filepath.Abs(dir)
}

// Cached returns the cache entry called name. If the entry is missing, or an
// earlier attempt was cut short, fill is first called on an empty folder.
func Cached(ctx context.Context, name string, fill func(dir string) error) (string, error) {
	cache, err := CacheDir()
	if err != nil {
		return "", err
	}
	// Conda prefixes cannot be moved, so a marker stands in for an atomic rename.
	dir := filepath.Join(cache, name)
	marker := filepath.Join(dir, ".complete")
	complete := func() bool {
		_, err := os.Stat(marker)
		return err == nil
	}
	if complete() {
		return dir, nil
	}
	unlock, err := Lock(ctx, dir+".lock")
	if err != nil {
		return "", err
	}
	defer unlock()
	if complete() {
		return dir, nil
	}
	if err := EmptyDir(dir); err != nil {
		return "", err
	}
	if err := Step("Preparing "+name+" (cached afterwards)", func() error { return fill(dir) }); err != nil {
		return "", err
	}
	return dir, os.WriteFile(marker, []byte(time.Now().Format(time.RFC3339)), 0o644)
}

// EmptyDir makes dir exist with nothing in it.
func EmptyDir(dir string) error {
	if err := os.RemoveAll(dir); err != nil {
		return err
	}
	return os.MkdirAll(dir, 0o755)
}

// Fingerprint is a short hash of a tree, to name a cache entry after its inputs.
func Fingerprint(tree fs.FS) (string, error) {
	hash := sha256.New()
	err := fs.WalkDir(tree, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(tree, path)
		hash.Write([]byte(path))
		hash.Write(content)
		return err
	})
	return fmt.Sprintf("%.6x", hash.Sum(nil)), err
}
