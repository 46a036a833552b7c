//go:build !linux

package host

import (
	"errors"

	"github.com/pastgrace/pastgrace/evidence"
)

func spaceProblem(string) (evidence.FilesystemProblem, error) { return "", errors.ErrUnsupported }

func networkOptions(string) (map[evidence.Device]mountOptions, error) {
	return nil, errors.ErrUnsupported
}
