//go:build !linux

package host

import (
	"errors"

	"k8s.io/apimachinery/pkg/types"

	"github.com/pastgrace/pastgrace/evidence"
)

// Only replay is of use off Linux.
func (h *Host) addMounts(evidence.PID, map[types.UID][]evidence.Mount) error {
	return errors.ErrUnsupported
}
