//go:build !linux

package cri

import (
	"net"

	"github.com/pastgrace/pastgrace/internal/diagnosis"
)

// Only replay is of use on other systems, and it dials nothing.
func peerOf(net.Conn) diagnosis.PID { return 0 }
