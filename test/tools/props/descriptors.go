package main

import (
	"context"
	"fmt"
	"os"
	"strconv"
	"syscall"
)

// holdDescriptors keeps count descriptors open for writing on a file of the root disk, as a Kafka broker does on its segments.
func holdDescriptors(ctx context.Context, count string) error {
	n, err := strconv.Atoi(count)
	if err != nil {
		return err
	}
	segment, err := os.OpenFile("/var/tmp/segment.log", os.O_RDWR|os.O_CREATE, 0o644)
	if err != nil {
		return err
	}
	defer segment.Close()
	for range n {
		if _, err := syscall.Dup(int(segment.Fd())); err != nil {
			return err
		}
	}
	fmt.Println("holding")
	<-ctx.Done()
	return nil
}
