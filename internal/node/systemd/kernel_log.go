package systemd

import (
	"context"
	"errors"
	"time"

	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/node/logparse"
)

// FullThinPools returns the thin pools that the kernel's log, since the boot, last reported to be out of data space. A
// pool's status is otherwise only available through an ioctl that needs CAP_SYS_ADMIN.
func (s *Systemd) FullThinPools(ctx context.Context) ([]evidence.Device, error) {
	path, err := s.findJournalctl()
	if err != nil {
		return nil, err
	}
	const timeout = 4 * time.Second
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	select {
	case s.journalctl <- struct{}{}:
	case <-ctx.Done():
		return nil, errors.New("an earlier journalctl is still blocked")
	}
	cmd := s.onHost(ctx, path, "--no-pager", "--dmesg", "--reverse", "--lines=10000", "--output=cat")
	var log []byte
	// On a stalled disk journalctl ignores even SIGKILL, so nothing waits for it but a goroutine.
	exited := make(chan error, 1)
	go func() {
		var err error
		log, err = cmd.Output()
		<-s.journalctl
		exited <- err
	}()
	select {
	case err := <-exited:
		return logparse.FullThinPools(string(log)), err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}
