//go:build !linux

package cri

import (
	"net"

	"github.com/pastgrace/pastgrace/evidence"
)

// Only replay is of use on other systems, and it dials nothing.
func peerOf(net.Conn) evidence.PID { return 0 }
