//go:build bench

package bench

import (
	"bytes"
	"encoding/binary"
	"syscall"
	"testing"

	"github.com/pastgrace/pastgrace/test/simnode"
)

// countOpens returns a function that says how often a file or folder was opened since its last call.
func countOpens(t *testing.T, path string) func() int {
	t.Helper()
	fd, err := syscall.InotifyInit1(syscall.IN_NONBLOCK | syscall.IN_CLOEXEC)
	simnode.Must(t, err)
	t.Cleanup(func() { _ = syscall.Close(fd) })
	// The kernel merges equal events in a row, so the closes are needed to keep the opens apart.
	_, err = syscall.InotifyAddWatch(fd, path, syscall.IN_OPEN|syscall.IN_CLOSE)
	simnode.Must(t, err)
	return func() (opens int) {
		buffer := make([]byte, 1<<20)
		size, _ := syscall.Read(fd, buffer)
		events := bytes.NewBuffer(buffer[:max(size, 0)])
		for event := new(syscall.InotifyEvent); events.Len() > 0; events.Next(int(event.Len)) {
			simnode.Must(t, binary.Read(events, binary.NativeEndian, event))
			if event.Mask&syscall.IN_OPEN != 0 && event.Len == 0 { // a name marks an entry of the folder
				opens++
			}
		}
		return opens
	}
}
