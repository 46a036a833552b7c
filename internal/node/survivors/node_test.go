package survivors

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"path"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/node/host"
	"github.com/pastgrace/pastgrace/internal/values"
)

const (
	uid       types.UID = "0f4d2c1e-6a57-4b0e-9c11-3d5e7f9a1b2c"
	otherUID  types.UID = "99999999-6a57-4b0e-9c11-3d5e7f9a1b2c"
	podFolder           = "/var/lib/kubelet/pods/" + string(uid)

	rootDisk evidence.Device = "8:1"
	dataDisk evidence.Device = "8:16"
	// unlisted is a mount that no table has.
	unlisted evidence.MountID    = 9999
	hostNS   host.MountNamespace = "mnt:[1]"
)

var created = time.Date(2026, 3, 1, 10, 0, 0, 0, time.UTC)

// node is a /proc in memory. Mount namespaces and detached mounts can be made only on the lab, which has these cases too.
type node struct {
	tasks    []host.Task
	tables   map[host.MountNamespace][]host.Mount
	handles  map[evidence.PID][]host.Handle
	launches map[evidence.PID]host.Launch
	files    map[string]host.File
	fstab    []string
	// staged holds the handle in each of the kubelet's staging directories.
	staged      map[string]string
	arguments   map[evidence.PID][]string
	superblocks host.Superblocks
	unmounts    []host.BlockedUnmount
	disks       map[evidence.Device]host.BlockDevice
	diskNames   map[evidence.Device][]string
	kernelUsers []host.KernelUser
	// writing is a disk whose counter grows at each read, and earlierWrites the counters of the previous sample.
	writing       evidence.Device
	earlierWrites map[evidence.Device]uint64
	// flushed is a disk that is written to once, a moment after the search has begun.
	flushed evidence.Device
	// slow is a process whose open files take until the deadline to read.
	slow evidence.PID
	// locked is a process whose memory cannot be read.
	locked evidence.PID
	// calls counts the calls of each method.
	calls map[string]int
	// latecomers show only from the second census on.
	latecomers []host.Task
	// broken names the method that fails.
	broken string

	pod        Pod
	otherPods  []Pod
	neighbours map[types.UID]evidence.Pod
	lastMount  evidence.MountID
	began      time.Time
}

func newNode() *node {
	n := &node{
		tables: map[host.MountNamespace][]host.Mount{}, handles: map[evidence.PID][]host.Handle{},
		launches: map[evidence.PID]host.Launch{}, files: map[string]host.File{}, neighbours: map[types.UID]evidence.Pod{},
		staged: map[string]string{}, arguments: map[evidence.PID][]string{}, calls: map[string]int{},
		disks: map[evidence.Device]host.BlockDevice{}, diskNames: map[evidence.Device][]string{},
		pod: Pod{Pod: evidence.Pod{Namespace: "shop", Name: "db-0", UID: uid, Hostname: "db-0", Created: created}},
	}
	root := n.mount(hostNS, "/", rootDisk, "/", "ext4")
	n.mount(hostNS, "/dev", "0:5", "/", "devtmpfs")
	n.mount(hostNS, "/run", "0:20", "/", "tmpfs")
	n.spawn(1, hostNS, cwd("/", root), file("/var/log/syslog", root))
	return n
}

func (n *node) mount(namespace host.MountNamespace, point string, device evidence.Device, root, kind string) evidence.MountID {
	n.lastMount++
	mount := host.Mount{MountOrigin: evidence.MountOrigin{ID: n.lastMount, Device: device, Root: root}, Point: point, Type: kind, Writable: true}
	if source, remote := strings.CutPrefix(kind, "nfs4 "); remote {
		mount.Type, mount.Source = "nfs4", source
	}
	mount.Parent = values.OrZero(host.MountOver(point, n.tables[namespace])).ID
	n.tables[namespace] = append(n.tables[namespace], mount)
	return mount.ID
}

// copyHost gives a namespace the host's mounts, below a directory.
func (n *node) copyHost(below string) {
	for _, mount := range n.tables[hostNS] {
		n.mount(own, path.Join(below, mount.Point), mount.Device, mount.Root, mount.Type)
	}
}

func (n *node) spawn(pid evidence.PID, namespace host.MountNamespace, handles ...host.Handle) *host.Task {
	thread := evidence.Thread{PID: pid, TID: pid, Command: "worker", Started: created.Add(time.Minute)}
	n.tasks, n.handles[pid] = append(n.tasks, host.Task{Thread: thread, Parent: 1, Namespace: namespace, Root: "/"}), handles
	return &n.tasks[len(n.tasks)-1]
}

func cwd(path string, mount evidence.MountID) host.Handle {
	return host.Handle{Through: evidence.HoldWorkingDirectory, Path: path, Mount: mount, Writes: true}
}

func file(path string, mount evidence.MountID) host.Handle {
	return host.Handle{Through: evidence.HoldOpenFile, Path: path, Mount: mount, Writes: true}
}

func mapped(path string, device evidence.Device) host.Handle {
	return on(device, host.Handle{Through: evidence.HoldMemoryMap, Path: path, Writes: true, Shared: true})
}

// on says what Identify makes of a handle.
func on(device evidence.Device, handle host.Handle) host.Handle {
	handle.File = host.File{Device: device, Inode: 12, HoldsData: true}
	return handle
}

func (n *node) search(ctx context.Context) (evidence.Survivors, error) {
	ctx, cancel := context.WithTimeout(ctx, 15*time.Second)
	defer cancel()
	n.began = time.Now()
	found, err := Search(ctx, n, Query{
		SectorsWritten: n.earlierWrites,
		Pods:           append([]Pod{n.pod}, n.otherPods...), KubeletRoot: "/var/lib/kubelet", Neighbour: func(uid types.UID) evidence.Pod { return n.neighbours[uid] },
	})
	return found[uid], err
}

func (n *node) failure(method string) error {
	if n.calls[method]++; n.broken == method {
		return errors.New(method + " failed")
	}
	return nil
}

func (n *node) Census(_ context.Context, known map[evidence.PID]bool) ([]host.Task, error) {
	tasks := n.tasks
	if len(known) > 0 {
		tasks = n.latecomers
	}
	tasks = values.Filter(tasks, func(t host.Task) bool { return !known[t.PID] })
	for _, task := range tasks {
		known[task.PID] = true
	}
	return tasks, n.failure("Census")
}

func (n *node) MountTable(_ context.Context, task host.Task) ([]host.Mount, error) {
	return n.tables[task.Namespace], n.failure("MountTable")
}

func (n *node) OpenFiles(ctx context.Context, task host.Task) ([]host.Handle, error) {
	if task.PID == n.slow {
		<-ctx.Done()
	}
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	return values.Filter(n.handles[task.PID], func(h host.Handle) bool { return !h.Shared }), n.failure("OpenFiles")
}

func (n *node) MappedFiles(_ context.Context, task host.Task) ([]host.Handle, error) {
	if task.PID == n.locked {
		return nil, host.ErrMemoryLocked
	}
	return values.Filter(n.handles[task.PID], func(h host.Handle) bool { return h.Shared }), n.failure("MappedFiles")
}

func (n *node) Launch(_ context.Context, task host.Task) (host.Launch, error) {
	if task.PID == n.locked {
		return host.Launch{}, host.ErrMemoryLocked
	}
	return n.launches[task.PID], n.failure("Launch")
}

func (n *node) Identify(_ context.Context, _ host.Task, handle host.Handle) (host.File, error) {
	return handle.File, n.failure("Identify")
}

func (n *node) IsDirectory(_ context.Context, _ host.Task, handle host.Handle) (bool, error) {
	return handle.File.Directory, n.failure("IsDirectory")
}

func (n *node) Describe(_ context.Context, task host.Task) evidence.Thread { return task.Thread }

func (n *node) Canonical(_ context.Context, path string) (string, error) {
	return path, n.failure("Canonical")
}

// FileAt finds a file of one namespace under the namespace's name and the path.
func (n *node) FileAt(_ context.Context, task host.Task, path string) (host.File, error) {
	if task.Namespace != hostNS {
		path = string(task.Namespace) + path
	}
	return n.files[path], n.failure("FileAt")
}

func (n *node) Arguments(_ context.Context, task host.Task) ([]string, error) {
	return n.arguments[task.PID], n.failure("Arguments")
}

func (n *node) StagedHandle(_ context.Context, folder string) (string, error) {
	return n.staged[folder], n.failure("StagedHandle")
}

func (n *node) Superblocks(context.Context) (host.Superblocks, error) {
	return n.superblocks, n.failure("Superblocks")
}

func (n *node) BlockedUnmounts(context.Context) ([]host.BlockedUnmount, error) {
	return n.unmounts, n.failure("BlockedUnmounts")
}

func (n *node) BlockDevice(number evidence.Device) (host.BlockDevice, error) {
	disk := n.disks[number]
	if number == n.flushed && n.calls["flush"] == 0 && time.Since(n.began) > time.Second {
		n.calls["flush"]++
		disk.SectorsWritten += 8
		n.disks[number] = disk
	}
	if number == n.writing {
		disk.SectorsWritten++
		n.disks[number] = disk
	}
	return disk, n.failure("BlockDevice")
}

func (n *node) DeviceNames(context.Context) (map[evidence.Device][]string, error) {
	return n.diskNames, n.failure("DeviceNames")
}

func (n *node) KernelUsers() ([]host.KernelUser, error) {
	return n.kernelUsers, n.failure("KernelUsers")
}

func (n *node) ConfiguredMountPoints(context.Context) ([]string, error) {
	return n.fstab, n.failure("ConfiguredMountPoints")
}

// The kinds of volume. Each returns a mount of the volume's filesystem on the host, if it has one.

func (n *node) claim(v evidence.PersistentVolume) {
	v.Name, v.Claim = "pv-1", "data"
	n.pod.Volumes = append(n.pod.Volumes, v)
}

func (n *node) localDisk() evidence.MountID {
	n.claim(evidence.PersistentVolume{Path: "/mnt/disk"})
	return n.mount(hostNS, "/mnt/disk", dataDisk, "/", "ext4")
}

func (n *node) localFolder() evidence.MountID {
	n.claim(evidence.PersistentVolume{Path: "/opt/volumes/db"})
	return n.tables[hostNS][0].ID
}

const handle = "vol-0123456789abcdef0"

func (n *node) csiVolume() {
	n.claim(evidence.PersistentVolume{Driver: "disk.example.com", Handle: handle})
}

func (n *node) stage() evidence.MountID {
	point := fmt.Sprintf("/var/lib/kubelet/plugins/kubernetes.io/csi/disk.example.com/%x/globalmount", sha256.Sum256([]byte(handle)))
	return n.mount(hostNS, point, dataDisk, "/", "ext4")
}

func (n *node) seenMount(id evidence.MountID, device evidence.Device, root string) {
	origin := evidence.MountOrigin{ID: id, Device: device, Root: root}
	n.pod.SeenMounts = append(n.pod.SeenMounts, evidence.Mount{Volume: "pv-1", Path: podFolder + "/volumes/x/pv-1", Type: "ext4", MountOrigin: origin})
}

// neighbour starts a process of another pod, which writes to the data disk.
func (n *node) neighbour(namespace string, claims ...string) {
	n.neighbours[otherUID] = evidence.Pod{Namespace: namespace, Name: "db-1", VolumeClaims: claims}
	n.spawn(50, "mnt:[50]", file("/d/log", n.mount("mnt:[50]", "/d", dataDisk, "/", "ext4"))).PodUID = otherUID
}
