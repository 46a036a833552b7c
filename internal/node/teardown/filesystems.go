package teardown

import (
	"cmp"
	"fmt"

	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/values"
)

// Unreleased returns the filesystems of the pod's volumes that can still write from this node, although neither the
// host nor another pod uses them.
func (p *Pod) Unreleased() []evidence.LiveFilesystem {
	return values.Filter(p.Survivors.Filesystems, func(f evidence.LiveFilesystem) bool {
		mounted := f.State == evidence.FilesystemUnused || f.State == evidence.FilesystemShared
		return !f.Uncertain && (!mounted || (f.State == evidence.FilesystemUnused && p.storageStalled(f)))
	})
}

// PossiblyUnreleased returns those that may not be the volumes', or may hold none of the pod's data.
func (p *Pod) PossiblyUnreleased() []evidence.LiveFilesystem {
	return values.Filter(p.Survivors.Filesystems, func(f evidence.LiveFilesystem) bool {
		return f.Uncertain || (f.State == evidence.FilesystemShared && p.storageStalled(f))
	})
}

// storageStalled reports whether what the pod wrote last may still wait in the page cache.
func (p *Pod) storageStalled(f evidence.LiveFilesystem) bool {
	return values.OrZero(p.Current.Blockages).Storage[f.Device].Troubled()
}

// UnreleasedFacts describes the Unreleased filesystems.
func (p *Pod) UnreleasedFacts() []string { return p.filesystemFacts(p.Unreleased()) }

// PossiblyUnreleasedFacts describes the PossiblyUnreleased filesystems.
func (p *Pod) PossiblyUnreleasedFacts() []string { return p.filesystemFacts(p.PossiblyUnreleased()) }

// UnexaminedStorageFacts describes the mounted filesystems of which it is not known whether they complete their writes.
func (p *Pod) UnexaminedStorageFacts() []string {
	var facts []string
	for _, f := range p.Survivors.Filesystems {
		_, examined := values.OrZero(p.Current.Blockages).Storage[f.Device]
		if !examined && (f.State == evidence.FilesystemUnused || f.State == evidence.FilesystemShared) {
			facts = append(facts, fmt.Sprintf("%s is still mounted from %s, and the state of that storage was not read", f.Volume, filesystemName(f)))
		}
	}
	return facts
}

func (p *Pod) filesystemFacts(filesystems []evidence.LiveFilesystem) []string {
	var facts []string
	for _, f := range filesystems {
		fact := filesystemFact(f)
		holder := values.Find(p.Survivors.KernelWriters, func(w evidence.KernelWriter) bool { return w.Volume == f.Volume })
		if f.State == evidence.FilesystemDetached && holder != nil {
			fact += "; " + kernelWriterName(*holder) + " probably keeps it in use"
		}
		facts = append(facts, fact)
	}
	return facts
}

func filesystemName(f evidence.LiveFilesystem) string {
	if f.Source == "" && f.Device != "" {
		return fmt.Sprintf("%s device %s", cmp.Or(f.Type, "NFS or FUSE"), f.Device)
	}
	if f.Source == "" || f.Type == "" {
		return cmp.Or(f.Source, f.Type)
	}
	return fmt.Sprintf("%s (%s)", f.Source, f.Type)
}

func filesystemFact(f evidence.LiveFilesystem) string {
	name := filesystemName(f)
	switch {
	case f.State == evidence.FilesystemDetached && f.Uncertain:
		return fmt.Sprintf("filesystem %s is unmounted but still active, and may belong to %s", name, f.Volume)
	case f.State == evidence.FilesystemDetached:
		return fmt.Sprintf("filesystem %s of %s is unmounted but still active, so it can still write", name, f.Volume)
	case f.State == evidence.FilesystemUnmounting && f.Uncertain:
		return fmt.Sprintf("%s is blocked in an unmount, possibly of %s", f.Process.WithOwner(), f.Volume)
	case f.State == evidence.FilesystemUnmounting && f.Process.PID != 0:
		return fmt.Sprintf("%s is blocked in the unmount of %s, which can still write", f.Process.WithOwner(), f.Volume)
	case f.State == evidence.FilesystemUnmounting:
		return fmt.Sprintf("device %s of %s still has writes in flight", name, f.Volume)
	case f.State == evidence.FilesystemWritten && f.Point != "":
		return fmt.Sprintf("device %s of %s is being written to, probably through the host's mount at %s", name, f.Volume, f.Point)
	case f.State == evidence.FilesystemWritten:
		return fmt.Sprintf("device %s of %s is being written to", name, f.Volume)
	case f.State == evidence.FilesystemServed && f.Process.PID != 0:
		return fmt.Sprintf("%s may be the FUSE daemon of %s, and may still upload cached data", f.Process.WithOwner(), f.Volume)
	case f.State == evidence.FilesystemServed:
		return fmt.Sprintf("%s is still mounted with FUSE (%s), and its daemon may still upload cached data", f.Volume, f.Type)
	}
	return fmt.Sprintf("%s is still mounted from %s, whose I/O is stalled, so the pod's last writes may arrive later", f.Volume, name)
}

// KernelWriterFacts describes the kernel's own writers to the pod's volumes: the certain ones, or the others.
func (p *Pod) KernelWriterFacts(certain bool) []string {
	var facts []string
	for _, w := range values.Filter(p.Survivors.KernelWriters, func(w evidence.KernelWriter) bool { return w.Uncertain != certain }) {
		writer := kernelWriterName(w)
		if certain {
			facts = append(facts, fmt.Sprintf("%s can write to %s through %s", writer, w.Volume, w.Path))
		} else {
			facts = append(facts, fmt.Sprintf("%s can write to %s on a detached mount, which may be %s", writer, w.Path, w.Volume))
		}
	}
	return facts
}

func kernelWriterName(w evidence.KernelWriter) string {
	switch {
	case w.Kind == evidence.LoopDevice && w.User.PID != 0:
		return fmt.Sprintf("loop device %s, which %s has open,", w.Device, w.User)
	case w.Kind == evidence.LoopDevice:
		return "loop device " + w.Device
	case w.Kind == evidence.StackedDevice:
		return "device " + w.Mapping
	case w.Kind == evidence.NFSExport:
		return "the node's NFS server"
	}
	return "the kernel (" + string(w.Kind) + ")"
}
