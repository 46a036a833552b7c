package main

import (
	"context"
	"encoding/binary"
	"fmt"
	"os"
	"syscall"
)

// The little of <linux/fuse.h> that a mount needs in order to look alive.
const (
	fuseLookup    = 1
	fuseGetattr   = 3
	fuseInit      = 26
	fuseInterrupt = 36
)

type fuseRequest struct {
	Length, Opcode uint32
	ID             uint64
}

type fuseReply struct {
	Length uint32
	Errno  int32
	ID     uint64
}

type fuseInitReply struct {
	Major, Minor uint32
	_            [56]byte
}

type fuseAttributesReply struct {
	_           [16]byte
	Inode       uint64
	_           [52]byte
	Mode, Links uint32
	_           [20]byte
}

// serveHungFUSE mounts a filesystem that takes every lookup and never answers
// it. Once a request has been taken, not even SIGKILL frees the caller.
func serveHungFUSE(ctx context.Context, mountPoint string) error {
	device, err := syscall.Open("/dev/fuse", syscall.O_RDWR, 0)
	if err != nil {
		return err
	}
	options := fmt.Sprintf("fd=%d,rootmode=40000,user_id=0,group_id=0,allow_other", device)
	if err := syscall.Mount("hung", mountPoint, "fuse.hung", 0, options); err != nil {
		return err
	}
	failed := make(chan error, 1)
	go func() { failed <- answerAllButLookups(os.NewFile(uintptr(device), "/dev/fuse")) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
		return syscall.Unmount(mountPoint, syscall.MNT_DETACH)
	}
}

func answerAllButLookups(device *os.File) error {
	buffer := make([]byte, 1<<20)
	for {
		if _, err := device.Read(buffer); err != nil {
			return err
		}
		var request fuseRequest
		_, err := binary.Decode(buffer, binary.NativeEndian, &request)
		if err != nil {
			return err
		}
		switch request.Opcode {
		case fuseLookup, fuseInterrupt:
		case fuseInit:
			err = reply(device, request, 0, fuseInitReply{Major: 7, Minor: 31})
		case fuseGetattr:
			err = reply(device, request, 0, fuseAttributesReply{Inode: 1, Mode: syscall.S_IFDIR | 0o755, Links: 2})
		default:
			err = reply(device, request, syscall.ENOSYS, struct{}{})
		}
		if err != nil {
			return err
		}
	}
}

func reply[Body any](device *os.File, request fuseRequest, errno syscall.Errno, body Body) error {
	message := struct {
		Header fuseReply
		Body   Body
	}{Body: body}
	message.Header = fuseReply{Length: uint32(binary.Size(message)), Errno: -int32(errno), ID: request.ID}
	return binary.Write(device, binary.NativeEndian, message)
}
