package cri

import (
	"net"
	"syscall"

	"github.com/pastgrace/pastgrace/internal/diagnosis"
)

// peerOf returns the process that listens on a socket, or 0.
func peerOf(conn net.Conn) diagnosis.PID {
	var peer diagnosis.PID
	if unix, ok := conn.(*net.UnixConn); ok {
		if raw, err := unix.SyscallConn(); err == nil {
			_ = raw.Control(func(fd uintptr) {
				if credentials, err := syscall.GetsockoptUcred(int(fd), syscall.SOL_SOCKET, syscall.SO_PEERCRED); err == nil {
					peer = diagnosis.PID(credentials.Pid)
				}
			})
		}
	}
	return peer
}
