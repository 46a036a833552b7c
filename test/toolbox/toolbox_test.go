package toolbox

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

func TestReleaseDownload(t *testing.T) {
	const binary = "#!/bin/sh\n"
	for name, test := range map[string]struct{ checksum, wantErr string }{
		"intact":      {checksum: fmt.Sprintf("%x\n", sha256.Sum256([]byte(binary)))},
		"corrupt":     {checksum: strings.Repeat("0", 64), wantErr: "has checksum"},
		"unpublished": {wantErr: "404"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Setenv(CacheVariable, t.TempDir())
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				switch {
				case test.checksum == "" || !strings.HasPrefix(r.URL.Path, "/v1.2.3/bin/"):
					http.NotFound(w, r)
				case strings.HasSuffix(r.URL.Path, "/kubectl.sha256"):
					_, _ = fmt.Fprint(w, test.checksum)
				default:
					_, _ = fmt.Fprint(w, binary)
				}
			}))
			defer server.Close()

			path, err := fromReleases(t.Context(), server.URL, "1.2.3", Kubectl)
			if test.wantErr != "" {
				if err == nil || !strings.Contains(err.Error(), test.wantErr) {
					t.Fatalf("got error %v, want %q", err, test.wantErr)
				}
				return
			}
			if err != nil {
				t.Fatal(err)
			}
			if err := Run(Command(t.Context(), path)); err != nil {
				t.Errorf("the download does not run: %v", err)
			}
		})
	}
}

func TestCachedFillsOnceForConcurrentCallers(t *testing.T) {
	t.Setenv(CacheVariable, t.TempDir())
	var fills atomic.Int32
	var callers sync.WaitGroup
	for range 8 {
		callers.Go(func() {
			if _, err := Cached(t.Context(), "entry", func(string) error { fills.Add(1); return nil }); err != nil {
				t.Error(err)
			}
		})
	}
	callers.Wait()
	if got := fills.Load(); got != 1 {
		t.Errorf("filled %d times, want once", got)
	}
}

func TestCachedDiscardsAFailedAttempt(t *testing.T) {
	t.Setenv(CacheVariable, t.TempDir())
	interrupted := errors.New("interrupted")
	_, err := Cached(t.Context(), "entry", func(dir string) error {
		return errors.Join(os.WriteFile(filepath.Join(dir, "half"), nil, 0o644), interrupted)
	})
	if !errors.Is(err, interrupted) {
		t.Fatalf("got %v, want %v", err, interrupted)
	}
	dir, err := Cached(t.Context(), "entry", func(string) error { return nil })
	if err != nil {
		t.Fatal(err)
	}
	if _, err := os.Stat(filepath.Join(dir, "half")); err == nil {
		t.Error("the failed attempt's file survived")
	}
}

func TestDebianMirror(t *testing.T) {
	for targets, want := range map[string]string{
		"Debian-Security http://mirror.example/security/\nDebian http://mirror.example/debian/": "http://mirror.example/debian",
		"Ubuntu http://mirror.example/ubuntu/":                                                  officialDebianMirror,
	} {
		if got := debianMirrorIn(targets); got != want {
			t.Errorf("%q: got %s, want %s", targets, got, want)
		}
	}
}
