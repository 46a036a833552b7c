package host

import (
	"cmp"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/text"
	"github.com/pastgrace/pastgrace/internal/values"
)

// Every attribute that is read here comes from the kernel's memory. None sends a command to a device or waits for one.

// diskFolder returns a block device's folder under /sys/devices, or the empty string.
func (h *Host) diskFolder(device evidence.Device) string {
	const byNumber = "sys/dev/block"
	target, err := os.Readlink(h.direct(byNumber, string(device)))
	if err != nil {
		return ""
	}
	return filepath.Join(byNumber, target)
}

// diskName returns the kernel's name for a block device, such as dm-3.
func (h *Host) diskName(device evidence.Device) string { return filepath.Base(h.diskFolder(device)) }

// finding ranks what a layer shows. The way down follows the highest.
type finding int

const (
	sound finding = iota
	pooled
	stalled
	failed
)

// disk describes a block device, and the layers beneath it down to the one that is at fault.
func (r *storageReader) disk(device evidence.Device) evidence.Disk {
	folder := r.diskFolder(device)
	if folder == "" {
		return evidence.Disk{}
	}
	disk, _ := r.layer(folder, 0)
	return disk
}

func (r *storageReader) layer(folder string, depth int) (evidence.Disk, finding) {
	const deepest = 8
	disk, lower := r.diskAt(folder), r.lowerFolders(folder)
	device := evidence.Device(r.text(folder, "dev"))
	// A thin pool is a device-mapper device on a data and a metadata device, and is never mounted itself.
	if depth > 0 && disk.Mapping != "" && len(lower) > 1 && r.fullPools != nil && slices.Contains(r.fullPools(), device) {
		disk.Kind, disk.State = evidence.ThinPool, cmp.Or(disk.State, evidence.DiskPoolFull)
	}
	own := sound
	switch {
	case disk.State != "":
		own = failed
	case r.activity[device].outstanding > 0 && r.activity[device].completed == 0:
		own = stalled
	case disk.Kind == evidence.ThinPool:
		own = pooled
	}
	if depth == deepest {
		return disk, own
	}
	var beneath []evidence.Disk
	worst := sound
	for _, folder := range lower {
		layer, found := r.layer(folder, depth+1)
		if found > worst {
			worst, beneath = found, nil
		}
		if found == worst {
			beneath = append(beneath, layer)
		}
	}
	redundant := disk.Kind == evidence.Multipath || r.text(folder, "md", "level") == "raid1"
	switch {
	case worst == failed && redundant && len(beneath) < len(lower): // the remaining paths carry on
		return disk, own
	case worst == failed && disk.Kind == evidence.Multipath:
		disk.Paths, disk.Portals = len(lower), portalsOf(beneath)
	case worst == sound, worst != failed && own == failed:
		return disk, own
	}
	disk.Beneath = &beneath[0]
	return disk, max(own, worst)
}

// lowerFolders lists what a device is built on: a partition's disk, or the devices in the table of any other.
func (r *storageReader) lowerFolders(folder string) (folders []string) {
	if r.text(folder, "partition") != "" {
		return []string{filepath.Dir(folder)}
	}
	slaves, err := names(r.direct(folder, "slaves"))
	r.note(err)
	slices.Sort(slaves)
	for _, slave := range slaves {
		target, err := os.Readlink(r.direct(folder, "slaves", slave))
		if r.note(err); err == nil {
			folders = append(folders, filepath.Join(folder, "slaves", target))
		}
	}
	return folders
}

var iscsiSession = regexp.MustCompile(`/session(\d+)/`)

func (r *storageReader) diskAt(folder string) evidence.Disk {
	disk := evidence.Disk{
		Name: "/dev/" + filepath.Base(folder), Mapping: r.text(folder, "dm", "name"), Target: r.text(folder, "loop", "backing_file"),
	}
	if state := r.text(folder, "device", "state"); state != "running" && state != "live" {
		disk.State = state
	}
	// multipathd and LVM say in the UUID what they have made.
	switch uuid := r.text(folder, "dm", "uuid"); {
	case strings.HasPrefix(uuid, "mpath-"):
		if disk.Kind = evidence.Multipath; len(r.lowerFolders(folder)) == 0 {
			disk.State = evidence.DiskPathless
		}
	case strings.HasPrefix(uuid, "LVM-") && strings.HasSuffix(uuid, "-tpool"):
		disk.Kind = evidence.ThinPool
	case iscsiSession.MatchString(folder) && r.text(folder, "partition") == "":
		r.addSession(&disk, text.Submatch(iscsiSession, folder))
	case strings.HasPrefix(disk.Name, "/dev/nvme"):
		r.addControllers(&disk, folder)
	}
	if r.text(folder, "dm", "suspended") == "1" {
		disk.State = evidence.DiskSuspended
	}
	return disk
}

// addSession takes the portal from persistent_address. The attribute "address" asks the socket, which a failed session lacks.
func (r *storageReader) addSession(disk *evidence.Disk, number string) {
	session, connection := "sys/class/iscsi_session/session"+number, "sys/class/iscsi_connection/connection"+number+":0"
	disk.Kind, disk.Session, disk.Target = evidence.ISCSI, number, r.text(session, "targetname")
	if address := r.text(connection, "persistent_address"); address != "" {
		disk.Portals = net.JoinHostPort(address, r.text(connection, "persistent_port"))
	}
	switch state := r.text(session, "state"); state {
	case "LOGGED_IN": // the disk may still be offline, and the portal is then not at fault
		disk.Portals = ""
	case "":
	default:
		disk.State = cmp.Or(disk.State, strings.ToLower(state))
	}
}

var nvmeController = regexp.MustCompile(`^nvme\d+$`)

// addControllers covers both forms of a namespace: on one controller, or on a subsystem with a controller for each path.
func (r *storageReader) addControllers(disk *evidence.Disk, folder string) {
	entries, err := names(r.direct(folder, "device"))
	r.note(err)
	controllers := values.Filter(entries, nvmeController.MatchString)
	if slices.Sort(controllers); len(controllers) == 0 {
		controllers = []string{"."}
	}
	var portals []string
	state := ""
	for _, name := range controllers {
		controller := filepath.Join(folder, "device", name)
		if state = r.text(controller, "state"); state == "live" || state == "" {
			return
		}
		if address := parseOptions(r.text(controller, "address")); address["trsvcid"] != "" {
			portals = append(portals, net.JoinHostPort(address["traddr"], address["trsvcid"]))
		}
	}
	if disk.State = state; len(portals) > 0 {
		disk.Kind, disk.Portals, disk.Target = evidence.NVMeOF, strings.Join(portals, ","), r.text(folder, "device", "subsysnqn")
	}
}

func portalsOf(paths []evidence.Disk) string {
	var portals []string
	for _, path := range paths {
		if portal := path.Lowest().Portals; portal != "" {
			portals = append(portals, portal)
		}
	}
	slices.Sort(portals)
	return strings.Join(slices.Compact(portals), ",")
}

// unmountedDisks lists the block devices that have a live superblock, and no mount on the host.
func (r *storageReader) unmountedDisks() (disks []Mount) {
	for _, filesystem := range []string{"ext4", "xfs"} {
		entries, err := names(r.direct("sys", "fs", filesystem))
		r.note(err)
		for _, name := range entries {
			if device := evidence.Device(r.text("sys", "class", "block", name, "dev")); device != "" && r.onHostAt(device) == nil {
				disks = append(disks, Mount{Type: filesystem, MountOrigin: evidence.MountOrigin{Device: device, Source: "/dev/" + name}})
			}
		}
	}
	return disks
}
