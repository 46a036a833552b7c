//go:build !linux

package host

import (
	"errors"

	"k8s.io/apimachinery/pkg/types"

	"github.com/pastgrace/pastgrace/internal/diagnosis"
)

// Only replay is of use off Linux.
func (h *Host) addMounts(diagnosis.PID, map[types.UID][]diagnosis.Mount) error {
	return errors.ErrUnsupported
}
