package cri

import (
	"net"
	"syscall"

	"github.com/pastgrace/pastgrace/evidence"
)

// peerOf returns the process that listens on a socket, or 0.
func peerOf(conn net.Conn) evidence.PID {
	var peer evidence.PID
	if unix, ok := conn.(*net.UnixConn); ok {
		if raw, err := unix.SyscallConn(); err == nil {
			_ = raw.Control(func(fd uintptr) {
				if credentials, err := syscall.GetsockoptUcred(int(fd), syscall.SOL_SOCKET, syscall.SO_PEERCRED); err == nil {
					peer = evidence.PID(credentials.Pid)
				}
			})
		}
	}
	return peer
}
