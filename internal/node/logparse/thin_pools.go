package logparse

import (
	"regexp"

	"github.com/pastgrace/pastgrace/evidence"
)

// https://github.com/torvalds/linux/blob/v6.12/drivers/md/dm-thin.c (notify_of_pool_mode_change)
var poolMode = regexp.MustCompile(`(?m)^device-mapper: thin: (\d+:\d+): switching pool to (.*) mode$`)

// FullThinPools reads the kernel's log, newest line first. It returns the pools that now queue writes for lack of space.
func FullThinPools(log string) (full []evidence.Device) {
	decided := map[string]bool{}
	for _, match := range poolMode.FindAllStringSubmatch(log, -1) {
		pool, mode := match[1], match[2]
		if !decided[pool] && mode == "out-of-data-space (queue IO)" {
			full = append(full, evidence.Device(pool))
		}
		decided[pool] = true
	}
	return full
}
