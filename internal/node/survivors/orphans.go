package survivors

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/node/host"
	"github.com/pastgrace/pastgrace/internal/values"
)

// findOrphans finds the live superblocks that no mount table has. A mount or unmount that runs beside the search would
// look the same, so each must be alive both before and after the tables are read.
func (s *search) findOrphans(ctx context.Context, before host.Superblocks) error {
	listed := s.mounts.byDevice
	if len(s.volumes.writable) == 0 || len(orphansOf(before, listed)) == 0 {
		return nil
	}
	again, err := s.kernel.MountTable(ctx, s.mounts.init)
	if err != nil {
		return err
	}
	for _, mount := range again {
		if listed[mount.Device] == nil {
			listed[mount.Device] = &mount
		}
	}
	after, err := s.kernel.Superblocks(ctx)
	stillAlive := orphansOf(after, listed)
	s.orphans = values.Filter(orphansOf(before, listed), func(earlier host.Superblock) bool {
		return slices.ContainsFunc(stillAlive, func(now host.Superblock) bool { return now.Device == earlier.Device && now.Type == earlier.Type })
	})
	return err
}

func orphansOf(superblocks host.Superblocks, listed map[evidence.Device]*host.Mount) []host.Superblock {
	orphans := values.Filter(superblocks.Live, func(s host.Superblock) bool { return s.Device != "" && listed[s.Device] == nil })
	for family, alive := range superblocks.Count {
		var sources []string
		for _, mount := range listed {
			if host.Family(mount.Type) == family {
				sources = append(sources, mount.Source)
			}
		}
		if alive <= len(sources) {
			continue
		}
		unmounted := values.Filter(superblocks.Live, func(s host.Superblock) bool {
			return s.Type == family && !slices.ContainsFunc(sources, func(source string) bool { return hasSource(s, source) })
		})
		if orphans = append(orphans, unmounted...); len(unmounted) < alive-len(sources) {
			orphans = append(orphans, host.Superblock{Type: family})
		}
	}
	return orphans
}

// hasSource reports whether a mount's source is the superblock's device, or is in its share.
func hasSource(superblock host.Superblock, source string) bool {
	source = strings.ToLower(strings.ReplaceAll(source, `\`, "/"))
	return slices.ContainsFunc(superblock.Sources, func(own string) bool { return host.Within(source, strings.ToLower(own)) })
}

// relation is what is known of whether a superblock is a volume's.
type relation int

const (
	unrelated relation = iota
	possible
	// sameServer is the most that can be known of a network filesystem whose mount was never seen.
	sameServer
	certain
)

// relationOf needs the names of the orphan's device, if it has one.
func (v *volume) relationOf(orphan host.Superblock, deviceNames []string) relation {
	onDisk := orphan.Type == "btrfs" || (orphan.Device != "" && !orphan.Device.Anonymous())
	if onDisk && (v.isOn(orphan.Device) || slices.ContainsFunc(orphan.Disks, v.isOn)) {
		return certain
	}
	closest := unrelated
	for _, mount := range v.mounts {
		closest = max(closest, mountRelation(mount, orphan))
	}
	switch {
	case v.mounted:
		return closest
	case onDisk && v.namesDevice(deviceNames):
		return certain
	case !onDisk && v.namesServer(serverNames(orphan)...):
		return sameServer
	case v.Server != "":
		// Without its address, an NFS superblock is one of another network namespace.
		return possibleIf(orphan.Type == "" || (orphan.Type == "nfs" && orphan.Address == ""))
	case v.Path != "":
		// The path is a plain directory now, on which a disk may have been mounted.
		return possibleIf(onDisk)
	case onDisk:
		return possibleIf(!v.remote())
	}
	return possibleIf(!v.Block)
}

func mountRelation(mount host.Mount, orphan host.Superblock) relation {
	family := host.Family(mount.Type)
	switch {
	case orphan.Type != "" && orphan.Type != family:
		return unrelated
	case orphan.Device != "":
		// The kernel gives the number of a network filesystem to the next.
		otherServer := orphan.Address != "" && mount.Address != "" && orphan.Address != mount.Address
		if mount.Device == orphan.Device && !otherServer {
			return certain
		}
		return unrelated
	case hasSource(orphan, mount.Source):
		return certain
	}
	// A disk can be mounted by a name that the kernel does not list, and a share cannot.
	folder := path.Dir(mount.Source)
	return possibleIf(len(orphan.Sources) == 0 || (family == "btrfs" && folder != "/dev" && folder != "/dev/mapper"))
}

func possibleIf(condition bool) relation {
	if condition {
		return possible
	}
	return unrelated
}

func serverNames(superblock host.Superblock) []string {
	names := []string{superblock.Address}
	for _, source := range superblock.Sources {
		server, _, _ := strings.Cut(strings.TrimPrefix(source, "//"), "/")
		names = append(names, server)
	}
	return names
}

// addOrphans gives each orphan to the volumes that it is most closely related to.
func (s *search) addOrphans(ctx context.Context) {
	if len(s.orphans) == 0 {
		return
	}
	deviceNames, _ := s.kernel.DeviceNames(ctx) // without them an orphan stays uncertain
	for _, orphan := range s.orphans {
		if device, _ := s.blockDevice(orphan.Device); device.ReadOnly {
			continue
		}
		names := deviceNames[orphan.Device]
		for _, disk := range orphan.Disks {
			names = slices.Concat(names, deviceNames[disk])
		}
		relations, closest := map[*volume]relation{}, possible
		for _, v := range s.volumes.all {
			relations[v] = v.relationOf(orphan, names)
			closest = max(closest, relations[v])
		}
		// The volumes of one export or share have one superblock, but a disk is one volume's.
		shareable := orphan.Type != "btrfs" && (orphan.Device == "" || orphan.Device.Anonymous())
		for _, v := range s.volumes.writable {
			if relations[v] == closest || (shareable && relations[v] == sameServer) {
				v.addFilesystem(v.describeOrphan(orphan, relations[v] == possible || relations[v] < closest))
			}
		}
	}
}

func (v *volume) describeOrphan(orphan host.Superblock, uncertain bool) evidence.LiveFilesystem {
	found := evidence.LiveFilesystem{State: evidence.FilesystemDetached, Type: orphan.Type, Uncertain: uncertain}
	found.Device, found.Address = orphan.Device, orphan.Address
	if len(orphan.Sources) > 0 {
		found.Source = orphan.Sources[0]
	}
	if seen := values.Find(v.mounts, func(m host.Mount) bool { return mountRelation(m, orphan) == certain }); seen != nil {
		found.Type, found.MountOrigin = seen.Type, seen.MountOrigin
	} else if orphan.Type == "nfs" {
		found.Source += ":/" // the kernel does not give the export
	}
	return found
}
