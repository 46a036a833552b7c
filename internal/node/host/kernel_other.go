//go:build !linux

package host

import (
	"errors"

	"github.com/pastgrace/pastgrace/evidence"
)

// Only replay is of use off Linux.

func mountBehind(string) (evidence.MountID, error) { return 0, errors.ErrUnsupported }

func leadsToDirectory(string) (bool, error) { return false, errors.ErrUnsupported }

func cachedStat(string) (File, error) { return File{}, errors.ErrUnsupported }

func locksMemory(int) bool { return false }

func isUnmount(int) bool { return false }

func cachedLookup(_, _ string) (File, error) { return File{}, errors.ErrUnsupported }

func sharesFiles(_, _ evidence.PID) bool { return false }
