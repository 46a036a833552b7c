package host

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/pastgrace/pastgrace/evidence"
)

// BlockDevice is what /sys says of a disk or a partition. The zero value says that there is none of that number.
type BlockDevice struct {
	Name string
	// Sequence is its diskseq, which is zero before Linux 5.15.
	Sequence            uint64
	ReadOnly, Suspended bool
	// SectorsWritten counts the writes that have completed, and WritesInFlight those that have not.
	SectorsWritten, WritesInFlight uint64
	// Holders names the devices that are built on it.
	Holders []string
}

// BlockDevice does not open the device.
func (h *Host) BlockDevice(number evidence.Device) (found BlockDevice, failure error) {
	folder := filepath.Join("sys", "dev", "block", string(number))
	target, err := os.Readlink(h.direct(folder))
	if err != nil {
		return found, unlessGone(err)
	}
	column := func(file string, column int) uint64 {
		content, err := h.attribute(folder, file)
		failure = cmp.Or(failure, err)
		return numberIn(content, column)
	}
	const sectorsWritten, writes = 6, 1
	found = BlockDevice{
		Name: "/dev/" + filepath.Base(target), Sequence: h.diskSequence(number),
		ReadOnly: column("ro", 0) == 1, Suspended: column("dm/suspended", 0) == 1,
		SectorsWritten: column("stat", sectorsWritten), WritesInFlight: column("inflight", writes),
	}
	holders, err := names(h.direct(folder, "holders"))
	for _, holder := range holders {
		mapping, _ := h.attribute("sys", "class", "block", holder, "dm", "name") // falls back to the kernel's name
		found.Holders = append(found.Holders, cmp.Or(mapping, holder))
	}
	return found, cmp.Or(failure, err)
}

// numberIn returns the number in a column of a line, or zero.
func numberIn(line string, column int) (number uint64) {
	if fields := strings.Fields(line); column < len(fields) {
		number, _ = strconv.ParseUint(fields[column], 10, 64)
	}
	return number
}

// diskSequence is zero if it cannot be read, and the device then counts as the same for as long as its number exists.
func (h *Host) diskSequence(number evidence.Device) uint64 {
	if number.Anonymous() {
		return 0
	}
	folder := h.direct("sys", "dev", "block", string(number))
	sequence, err := readKernelFile(folder + "/diskseq")
	if err != nil { // a partition has its disk's
		sequence, _ = readKernelFile(folder + "/../diskseq")
	}
	return numberIn(sequence, 0)
}

// SectorsWritten returns the write counter of every block device.
func (h *Host) SectorsWritten() (map[evidence.Device]uint64, error) {
	const major, minor, sectorsWritten = 0, 1, 9
	table, err := h.attribute("proc", "diskstats")
	written := map[evidence.Device]uint64{}
	for line := range strings.Lines(table) {
		written[device(numberIn(line, major), numberIn(line, minor))] = numberIn(line, sectorsWritten)
	}
	return written, err
}

// DeviceNames returns the names that a driver or udev has given to each block device: its device-mapper name, a loop
// device's file, an RBD image, and its links in /dev/disk. A device also has the names of those beneath it.
func (h *Host) DeviceNames(ctx context.Context) (map[evidence.Device][]string, error) {
	return guarded(ctx, h.files, "the names of block devices", func() (map[evidence.Device][]string, error) {
		devices, failure := names(h.direct("sys", "class", "block"))
		own := h.udevNames()
		for _, name := range devices {
			files := []string{"class/block/" + name + "/dm/name", "class/block/" + name + "/loop/backing_file"}
			if id, isRBD := strings.CutPrefix(name, "rbd"); isRBD {
				files = append(files, "bus/rbd/devices/"+id+"/name")
			}
			for _, file := range files {
				if given, _ := h.attribute("sys", file); given != "" { // a missing name only leaves the result uncertain
					own[name] = append(own[name], given)
				}
			}
		}
		all := map[evidence.Device][]string{}
		for _, name := range devices {
			number, err := h.attribute("sys", "class", "block", name, "dev")
			failure = cmp.Or(failure, err)
			for stack := []string{name}; len(stack) > 0; stack = stack[1:] {
				all[evidence.Device(number)] = append(all[evidence.Device(number)], own[stack[0]]...)
				beneath, _ := names(h.direct("sys", "class", "block", stack[0], "slaves"))
				stack = append(stack, beneath...)
			}
		}
		return all, failure
	})
}

// udevNames lists the links to each device, by the kernel's name for it.
func (h *Host) udevNames() map[string][]string {
	links := map[string][]string{}
	for _, folder := range []string{"by-id", "by-path"} {
		entries, _ := names(h.direct("dev", "disk", folder))
		for _, entry := range entries {
			if target, err := os.Readlink(h.direct("dev", "disk", folder, entry)); err == nil {
				links[filepath.Base(target)] = append(links[filepath.Base(target)], entry)
			}
		}
	}
	return links
}
