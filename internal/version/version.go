// Package version reports which build of pastgrace is running.
package version

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"
)

// Set by the linker in release builds.
var version, commit, image string

// Version returns the release, or the module version that Go recorded.
func Version() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		return cmp.Or(version, info.Main.Version, "(devel)")
	}
	return version
}

// Image returns the image of this release. For any other build it is the chart's default.
func Image() string { return cmp.Or(image, "pastgrace:0.2.0") }

// Commit returns the commit that was built, or "unknown".
func Commit() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, setting := range info.Settings {
			if setting.Key == "vcs.revision" {
				return cmp.Or(commit, setting.Value)
			}
		}
	}
	return cmp.Or(commit, "unknown")
}

// String describes the build in one line.
func String() string {
	return fmt.Sprintf("%s (commit %s, %s, %s/%s)", Version(), Commit(), runtime.Version(), runtime.GOOS, runtime.GOARCH)
}
