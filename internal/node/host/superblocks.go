package host

import (
	"cmp"
	"context"
	"encoding/hex"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"github.com/pastgrace/pastgrace/evidence"
)

// Superblocks is the filesystems that the kernel has in memory, whether or not they are mounted. Every mount in any
// namespace, descriptor, memory map, loop device and dirty page keeps its superblock alive.
type Superblocks struct {
	Live []Superblock
	// Count has the number of superblocks of each type for which the kernel does not give the device number.
	Count map[string]int
}

// Superblock is one live filesystem.
type Superblock struct {
	// Type is empty for one that is NFS or FUSE, where the kernel does not say which.
	Type string
	// Device is empty for the types in Superblocks.Count.
	Device evidence.Device
	// Sources are the names by which it may have been mounted. For NFS they are its server's.
	Sources []string
	// Disks are the block devices of a btrfs filesystem.
	Disks []evidence.Device
	// Address is that of an NFS server.
	Address string
}

// Family is the type under which Superblocks lists a filesystem, or empty if it does not list that type.
func Family(filesystemType string) string {
	switch filesystemType {
	case "ext2", "ext3", "ext4":
		return "ext4"
	case "xfs", "f2fs", "btrfs", "ceph":
		return filesystemType
	case "nfs", "nfs4":
		return "nfs"
	case "cifs", "smb3":
		return "cifs"
	}
	if (evidence.Storage{Type: filesystemType}).FUSE() {
		return "fuse"
	}
	return ""
}

type superblockReader struct {
	*Host
	Superblocks
	failure error
}

// Superblocks reads only /sys and /proc, and sends nothing to a disk or a server.
func (h *Host) Superblocks(ctx context.Context) (Superblocks, error) {
	return guarded(ctx, h.files, "the live superblocks", func() (Superblocks, error) {
		r := superblockReader{Host: h, Superblocks: Superblocks{Count: map[string]int{}}}
		r.addBlockFilesystems()
		r.addBtrfs()
		r.addBackingDevices()
		r.addSMBShares()
		return r.Superblocks, r.failure
	})
}

func (r *superblockReader) list(elements ...string) []string {
	entries, err := names(r.direct(elements...))
	r.failure = cmp.Or(r.failure, err)
	return entries
}

func (r *superblockReader) text(elements ...string) string {
	content, err := r.attribute(elements...)
	r.failure = cmp.Or(r.failure, err)
	return content
}

// sources returns the paths of a block device, with the one that people know first.
func (r *superblockReader) sources(name string) []string {
	if mapping := r.text("sys", "class", "block", name, "dm", "name"); mapping != "" {
		return []string{"/dev/mapper/" + mapping, "/dev/" + name}
	}
	return []string{"/dev/" + name}
}

func (r *superblockReader) addBlockFilesystems() {
	add := func(filesystemType, name string) {
		// An entry such as "features" is no device, and a device that has been removed takes no writes.
		number := evidence.Device(r.text("sys", "class", "block", name, "dev"))
		if number != "" && !slices.ContainsFunc(r.Live, func(s Superblock) bool { return s.Device == number }) {
			r.Live = append(r.Live, Superblock{Type: filesystemType, Device: number, Sources: r.sources(name)})
		}
	}
	for _, filesystemType := range []string{"ext4", "xfs", "f2fs"} {
		for _, name := range r.list("sys", "fs", filesystemType) {
			add(filesystemType, name)
		}
	}
	// ext4_put_super removes the directory in /sys before it writes out the journal, which is inode 8.
	for _, journal := range r.list("proc", "fs", "jbd2") {
		if name, ofExt4 := strings.CutSuffix(journal, "-8"); ofExt4 {
			add("ext4", name)
		}
	}
}

func (r *superblockReader) addBtrfs() {
	for _, uuid := range r.list("sys", "fs", "btrfs") {
		if !strings.Contains(uuid, "-") {
			continue
		}
		superblock := Superblock{Type: "btrfs"}
		for _, name := range r.list("sys", "fs", "btrfs", uuid, "devices") {
			superblock.Sources = append(superblock.Sources, r.sources(name)...)
			superblock.Disks = append(superblock.Disks, evidence.Device(r.text("sys", "class", "block", name, "dev")))
		}
		if len(superblock.Sources) > 0 {
			r.Live = append(r.Live, superblock)
			r.Count["btrfs"]++
		}
	}
}

// addBackingDevices uses the writeback state that each network and FUSE superblock registers. Unlike the NFS
// client's own list, that covers every network namespace.
func (r *superblockReader) addBackingDevices() {
	nfs, fuse := r.nfsVolumes(), r.list("sys", "fs", "fuse", "connections")
	for _, name := range r.list("sys", "class", "bdi") {
		first, suffix, _ := strings.Cut(name, "-")
		number := evidence.Device(first)
		switch {
		case suffix == "fuseblk", number.Anonymous() && slices.Contains(fuse, strings.TrimPrefix(first, "0:")):
			r.Live = append(r.Live, Superblock{Type: "fuse", Device: number})
		case number.Anonymous():
			superblock := nfs[number]
			superblock.Device = number
			r.Live = append(r.Live, superblock)
		case Family(first) == "cifs", Family(first) == "ceph":
			r.Count[Family(first)]++
		}
	}
}

// nfsVolumes joins the columns NV SERVER PORT DEV of one table with NV SERVER PORT USE HOSTNAME of the other.
func (r *superblockReader) nfsVolumes() map[evidence.Device]Superblock {
	const server, port, number, hostname = 1, 2, 3, 4
	rows := func(table string) (rows [][]string) {
		for line := range strings.Lines(r.text("proc", "1", "net", "nfsfs", table)) {
			if fields := strings.Fields(line); len(fields) > hostname && fields[0] != "NV" {
				rows = append(rows, fields)
			}
		}
		return rows
	}
	volumes, servers := map[evidence.Device]Superblock{}, rows("servers")
	for _, volume := range rows("volumes") {
		superblock := Superblock{Type: "nfs"}
		raw, _ := hex.DecodeString(volume[server])
		if address, valid := netip.AddrFromSlice(raw); valid {
			superblock.Address = address.String()
		}
		for _, client := range servers {
			if client[server] == volume[server] && client[port] == volume[port] {
				superblock.Sources = append(superblock.Sources, client[hostname])
			}
		}
		volumes[evidence.Device(volume[number])] = superblock
	}
	return volumes
}

var smbShare = regexp.MustCompile(`(?m)^\d+\) (\\\\[^\t\n]+)`)

func (r *superblockReader) addSMBShares() {
	if r.Count["cifs"] == 0 {
		return
	}
	for _, match := range smbShare.FindAllStringSubmatch(r.text("proc", "fs", "cifs", "Stats"), -1) {
		if share := strings.ReplaceAll(strings.TrimSpace(match[1]), `\`, "/"); !strings.HasSuffix(share, "/IPC$") {
			r.Live = append(r.Live, Superblock{Type: "cifs", Sources: []string{share}})
		}
	}
}
