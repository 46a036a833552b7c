package survivors

import (
	"context"
	"slices"

	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/node/host"
	"github.com/pastgrace/pastgrace/internal/text"
	"github.com/pastgrace/pastgrace/internal/values"
)

// findKernelWriters finds the loop devices, swap files, NFS exports and stacked devices on the volumes.
func (s *search) findKernelWriters(ctx context.Context) {
	if len(s.volumes.writable) == 0 {
		return
	}
	users, err := s.kernel.KernelUsers()
	s.noteWhere(err, func(v *volume) bool { return !v.released })
	for _, user := range values.Filter(users, func(u host.KernelUser) bool { return u.Writes }) {
		// The kubelet holds each raw device that it maps with a loop device, and the mapping is checked by itself.
		if _, _, isMapping := (host.Mount{Point: user.Path}).BlockMapping(); isMapping {
			continue
		}
		for _, found := range s.matchKernelUser(ctx, user) {
			s.addKernelWriter(ctx, found, user.KernelHolder)
		}
	}
	for _, v := range values.Filter(s.volumes.writable, func(v *volume) bool { return v.Block }) {
		device, err := s.blockDevice(v.wholeDisk())
		s.noteFor(v.pod, err)
		for _, holder := range device.Holders {
			s.addKernelWriter(ctx, match{volume: v}, evidence.KernelHolder{Kind: evidence.StackedDevice, Path: device.Name, Mapping: holder})
		}
	}
}

func (s *search) addKernelWriter(ctx context.Context, found match, holder evidence.KernelHolder) {
	// Another pod that has the volume may have set it up.
	if found.ReadOnly || s.usedByOtherPod(found.volume) {
		return
	}
	holder.Volume, holder.Path = found.Label(), text.Excerpt(holder.Path)
	writer := evidence.KernelWriter{KernelHolder: holder, Uncertain: found.uncertain}
	if task, inUse := s.loopUsers[holder.Device]; inUse {
		writer.User = s.kernel.Describe(ctx, task)
	}
	found.pod.KernelWriters = appendBounded(found.pod.KernelWriters, writer)
}

// matchKernelUser has only a path, which begins at the root of whichever mount namespace the file was opened in, or at
// a mount that has since been detached.
func (s *search) matchKernelUser(ctx context.Context, user host.KernelUser) (found []match) {
	for _, table := range s.mounts.all {
		mounts := table.private
		if table.ofHost {
			mounts = s.mounts.ofHost
		}
		mount := host.MountOver(user.Path, mounts)
		if mount == nil {
			continue
		}
		places := placesOf(*mount, user.Path)
		if mount.OnLocalDisk() || volatileTypes.Has(mount.Type) { // a server is not asked whether the file is there
			file, err := s.kernel.FileAt(ctx, table.first, user.Path)
			s.noteHandlesOf(table.first, err)
			if file.Device == "" {
				continue
			}
			if file.BlockDevice != "" {
				places = []place{onDevice(file.BlockDevice, "/")}
			}
		}
		for _, v := range s.volumes.holding(places) {
			found = append(found, match{volume: v})
		}
		return found
	}
	for _, v := range s.volumes.writable {
		if slices.ContainsFunc(s.filesIn(ctx, v, user.Path), func(f host.File) bool { return f.HoldsData }) {
			found = append(found, match{volume: v})
		}
	}
	if len(found) > 0 {
		return found
	}
	// The file is in no mount table, so it may be on any filesystem that is detached, or in which it cannot be looked up.
	for _, v := range s.volumes.writable {
		remote := slices.ContainsFunc(s.mountedFilesystems(v), func(m host.Mount) bool { return !m.OnLocalDisk() })
		if remote || slices.ContainsFunc(s.orphans, func(orphan host.Superblock) bool { return v.relationOf(orphan, nil) != unrelated }) {
			found = append(found, match{volume: v, uncertain: true})
		}
	}
	return found
}
