package survivors

import (
	"crypto/sha256"
	"fmt"
	"runtime"
	"testing"
	"testing/synctest"

	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/node/host"
)

const (
	filer    = "192.0.2.7"
	csiMount = podFolder + "/volumes/kubernetes.io~csi/pv-1/mount"
	plugins  = "/var/lib/kubelet/plugins/kubernetes.io"
)

var stagingFolder = fmt.Sprintf("%s/csi/disk.example.com/%x", plugins, sha256.Sum256([]byte(handle)))

func (n *node) alive(kind string, device evidence.Device) {
	n.superblocks.Live = append(n.superblocks.Live, host.Superblock{Type: kind, Device: device})
}

func (n *node) aliveNFS(server string) {
	n.superblocks.Live = append(n.superblocks.Live, host.Superblock{Type: "nfs", Device: "0:70", Address: server, Sources: []string{server}})
}

// seenCSIVolume gives the pod a CSI volume that was seen with that filesystem.
func (n *node) seenCSIVolume(kind string, device evidence.Device, source string) *evidence.Mount {
	n.csiVolume()
	origin := evidence.MountOrigin{ID: 700, Device: device, Root: "/", Source: source}
	n.pod.SeenMounts = append(n.pod.SeenMounts, evidence.Mount{Volume: "pv-1", Path: csiMount, Type: kind, MountOrigin: origin})
	return &n.pod.SeenMounts[0]
}

// last returns the mount that was added last to a namespace.
func (n *node) last(namespace host.MountNamespace) *host.Mount {
	return &n.tables[namespace][len(n.tables[namespace])-1]
}

// inOtherPod starts PID 50 in a container of another pod.
func (n *node) inOtherPod(handles ...host.Handle) {
	task := n.spawn(50, own, handles...)
	task.PodUID, task.Nested = otherUID, true
}

func (n *node) containerRoot() { n.mount(own, "/", "0:90", "/", "overlay") }

func (n *node) rawDevice() host.Handle {
	device := file("/dev/xvda", n.mount(own, "/dev", "0:91", "/", "tmpfs"))
	device.File = host.File{Device: "0:91", BlockDevice: dataDisk}
	return device
}

func (n *node) blockVolume() { n.csiVolume(); n.pod.Volumes[0].Block = true }

func (n *node) loopOn(path string) {
	n.kernelUsers = []host.KernelUser{{KernelHolder: evidence.KernelHolder{Kind: evidence.LoopDevice, Path: path}, Writes: true}}
}

func directory(device evidence.Device, path string, mount evidence.MountID) host.Handle {
	handle := on(device, host.Handle{Through: evidence.HoldOpenFile, Path: path, Mount: mount})
	handle.File.Directory = true
	return handle
}

var superblockCases = []testCase{
	{"a disk whose superblock is gone", nothing, func(n *node) { n.seenCSIVolume("ext4", dataDisk, "") }},
	{"a disk whose superblock outlives its mounts", unreleased, func(n *node) { n.seenCSIVolume("ext4", dataDisk, ""); n.alive("ext4", dataDisk) }},
	{"another disk's superblock", nothing, func(n *node) { n.seenCSIVolume("ext4", dataDisk, ""); n.alive("ext4", "8:32") }},
	{"the same, where the volume was never seen", inDoubt, func(n *node) { n.csiVolume(); n.alive("xfs", "8:32") }},
	{"the same, where it is another pod's for certain", nothing, func(n *node) {
		n.csiVolume()
		n.alive("xfs", "8:32")
		n.otherPods = []Pod{{Pod: evidence.Pod{UID: otherUID}, SeenMounts: []evidence.Mount{{
			Volume: "pv-2", Type: "xfs", MountOrigin: evidence.MountOrigin{Device: "8:32", Root: "/"},
		}}}}
	}},
	{"the same, where the disk has the volume's name", unreleased, func(n *node) {
		n.csiVolume()
		n.alive("xfs", "8:32")
		n.diskNames["8:32"] = []string{"nvme-Amazon_Elastic_Block_Store_vol0123456789abcdef0"}
	}},
	{"the same, where the disk is read-only", nothing, func(n *node) {
		n.csiVolume()
		n.alive("xfs", "8:32")
		n.disks["8:32"] = host.BlockDevice{ReadOnly: true}
	}},
	{"the same, beside a provisioner's folder", nothing, func(n *node) {
		n.pod.Volumes = []evidence.PersistentVolume{{Name: "pvc-1", Claim: "data", Path: "/opt/local-path/pvc-1_shop_data"}}
		n.files["/opt/local-path/pvc-1_shop_data"] = host.File{Directory: true}
		n.alive("xfs", "8:32")
	}},
	{"a superblock that a mount accounts for", nothing, func(n *node) { n.localDisk(); n.alive("ext4", dataDisk) }},
	{"a staged device with btrfs, detached", unreleased, func(n *node) {
		n.claim(evidence.PersistentVolume{Path: "/dev/sdb"})
		n.files["/dev/sdb"] = host.File{BlockDevice: dataDisk}
		n.superblocks = host.Superblocks{
			Live: []host.Superblock{{Type: "btrfs", Sources: []string{"/dev/sdb"}, Disks: []evidence.Device{dataDisk}}}, Count: map[string]int{"btrfs": 1},
		}
	}},
	{"the last writes of an unmount", unreleased, func(n *node) {
		n.seenCSIVolume("ext4", dataDisk, "")
		n.disks[dataDisk] = host.BlockDevice{WritesInFlight: 1}
	}},
	{"the same, queued in a suspended device", inDoubt, func(n *node) {
		n.seenCSIVolume("ext4", dataDisk, "")
		n.disks[dataDisk], n.unmounts = host.BlockDevice{Suspended: true}, []host.BlockedUnmount{{}}
	}},
	{"a blocked umount of a filesystem that the kernel does not list", unreleased, func(n *node) {
		n.csiVolume()
		n.unmounts = []host.BlockedUnmount{{Target: stagingFolder + "/globalmount"}}
	}},
	{"a blocked umount of something else", nothing, func(n *node) { n.csiVolume(); n.unmounts = []host.BlockedUnmount{{Target: "/mnt/x"}} }},
	{"a detached NFS mount", unreleased, func(n *node) { n.seenCSIVolume("nfs4", "0:70", "filer:/db").Address = filer; n.aliveNFS(filer) }},
	{"its number, given to another server's", nothing, func(n *node) {
		n.seenCSIVolume("nfs4", "0:70", "filer:/db").Address = filer
		n.aliveNFS("192.0.2.8")
	}},
	{"a detached mount of the server in the volume's spec", unreleased, func(n *node) {
		n.claim(evidence.PersistentVolume{Server: filer, Path: "/db"})
		n.aliveNFS(filer)
	}},
	{"a detached mount of another server", nothing, func(n *node) {
		n.claim(evidence.PersistentVolume{Server: "192.0.2.70", Path: "/db"})
		n.aliveNFS(filer)
	}},
	{"a detached mount of the server in a CSI volume's attributes", unreleased, func(n *node) {
		n.csiVolume()
		n.pod.Volumes[0].Attributes = "/exports " + filer
		n.aliveNFS(filer)
	}},
	{"a detached SMB share", unreleased, func(n *node) {
		n.seenCSIVolume("cifs", "0:70", "//Filer/share/db")
		n.superblocks = host.Superblocks{Live: []host.Superblock{{Type: "cifs", Sources: []string{"//filer/share"}}}, Count: map[string]int{"cifs": 1}}
	}},
	{"more CephFS superblocks than mounts", inDoubt, func(n *node) {
		n.seenCSIVolume("ceph", "0:70", "admin@fsid.fs=/db")
		n.superblocks.Count = map[string]int{"ceph": 1}
	}},
	{"as many as there are mounts", nothing, func(n *node) {
		n.seenCSIVolume("ceph", "0:70", "admin@fsid.fs=/db")
		n.mount(hostNS, "/mnt/ceph", "0:71", "/", "ceph")
		n.superblocks.Count = map[string]int{"ceph": 1}
	}},
	{"a read-only claim", nothing, func(n *node) {
		n.seenCSIVolume("ext4", dataDisk, "")
		n.pod.Volumes[0].ReadOnly = true
		n.alive("ext4", dataDisk)
		n.spawn(50, hostNS, on(dataDisk, cwd("/", unlisted)))
	}},
	{"a disk number that has passed to a neighbour's disk", nothing, func(n *node) {
		n.seenCSIVolume("ext4", dataDisk, "").DiskSequence = 7
		n.disks[dataDisk] = host.BlockDevice{Sequence: 8}
		n.neighbour("bank", "other")
	}},
	{"writes by path through the host's mount", unreleased, func(n *node) {
		n.localDisk()
		n.writing, n.earlierWrites = dataDisk, map[evidence.Device]uint64{dataDisk: 0}
	}},
	{"a single flush since the last sample", nothing, func(n *node) {
		n.localDisk()
		n.disks[dataDisk], n.earlierWrites = host.BlockDevice{SectorsWritten: 8}, map[evidence.Device]uint64{dataDisk: 0}
	}},
	{"one more flush during the scan", nothing, func(n *node) {
		n.localDisk()
		n.disks[dataDisk], n.earlierWrites = host.BlockDevice{SectorsWritten: 8}, map[evidence.Device]uint64{dataDisk: 0}
		n.flushed = dataDisk
	}},
	{"the writes of a pod with the same claim", nothing, func(n *node) {
		n.localDisk()
		n.neighbour("shop", "data")
		n.writing, n.earlierWrites = dataDisk, map[evidence.Device]uint64{dataDisk: 0}
	}},
}

var stackCases = []testCase{
	{"has a directory of the container's mount open", writer, func(n *node) { n.localDisk(); n.spawn(50, hostNS, directory(dataDisk, "/", unlisted)) }},
	{"the same, of a folder volume", writer, func(n *node) {
		n.localFolder()
		held := directory(rootDisk, "/wal", unlisted)
		n.files["/opt/volumes/db/wal"] = held.File
		n.spawn(50, hostNS, held)
	}},
	{"has a directory open through a read-only mount", nothing, func(n *node) {
		id := n.localDisk()
		n.last(hostNS).Writable = false
		n.spawn(50, hostNS, directory(dataDisk, "/mnt/disk", id))
	}},
	{"staged below globalmount, as by ceph-csi", staged, func(n *node) {
		n.csiVolume()
		n.mount(hostNS, stagingFolder+"/globalmount/"+handle, dataDisk, "/", "ext4")
	}},
	{"a migrated in-tree disk that is still staged", staged, func(n *node) {
		n.claim(evidence.PersistentVolume{Handle: "db"})
		n.staged[plugins+"/csi/pd.csi.storage.gke.io/1f"] = "projects/UNSPECIFIED/zones/b/disks/db"
		n.mount(hostNS, plugins+"/csi/pd.csi.storage.gke.io/1f/globalmount", dataDisk, "/", "ext4")
	}},
	{"an in-tree iSCSI volume that is still staged", staged, func(n *node) {
		n.claim(evidence.PersistentVolume{Handle: "iqn.2026-01.com.example:db-lun-1"})
		n.mount(hostNS, plugins+"/iscsi/iface-default/192.0.2.7:3260-iqn.2026-01.com.example:db-lun-1", dataDisk, "/", "ext4")
	}},
	{"a CSI disk that somebody has mounted on the host", staged, func(n *node) {
		n.seenCSIVolume("ext4", dataDisk, "")
		n.mount(hostNS, "/mnt/x", dataDisk, "/", "ext4")
	}},
	{"a service with a copy of a container's root, as NVIDIA's driver leaves", nothing, func(n *node) {
		n.mount(hostNS, "/run/nvidia/driver", "0:90", "/", "overlay")
		n.mount(hostNS, "/run/nvidia/driver/etc/hosts", rootDisk, podFolder+"/etc-hosts//deleted", "ext4")
		n.copyHost("/")
		n.spawn(50, own)
	}},
	{"the container of which that is a copy", escaped, func(n *node) {
		n.mount(hostNS, "/run/nvidia/driver", "0:90", "/", "overlay")
		n.mount(hostNS, "/run/nvidia/driver/etc/hosts", rootDisk, podFolder+"/etc-hosts", "ext4")
		n.containerRoot()
		n.mount(own, "/etc/hosts", rootDisk, podFolder+"/etc-hosts", "ext4")
		n.spawn(50, own)
	}},
	{"a storage system's pod that serves the volume, as Longhorn's share manager", nothing, func(n *node) {
		n.csiVolume()
		export := n.mount(own, "/export/"+handle, dataDisk, "/", "ext4")
		n.last(own).Source = "/dev/longhorn/" + handle
		n.alive("ext4", dataDisk)
		n.inOtherPod(file("/export/"+handle+"/x", export))
	}},
	{"a service that maps a file of its PrivateTmp", nothing, func(n *node) {
		n.localFolder()
		n.copyHost("/")
		n.mount(own, "/tmp", rootDisk, "/tmp/systemd-private-1/tmp", "ext4")
		n.files[string(own)+"/tmp/perf"] = mapped("", rootDisk).File
		n.spawn(50, own, mapped("/tmp/perf", rootDisk))
	}},
	{"a JVM whose maps show the disk beneath its overlay", nothing, func(n *node) {
		n.localFolder()
		n.containerRoot()
		n.mount(own, "/host", rootDisk, "/", "ext4")
		n.files[string(own)+"/tmp/hsperfdata_root/1"] = host.File{Device: "0:90", Inode: 99, HoldsData: true}
		n.inOtherPod(mapped("/tmp/hsperfdata_root/1", rootDisk))
	}},
	{"writes to a disk that holds another pod's local volume", nothing, func(n *node) {
		n.csiVolume()
		n.mount(hostNS, "/var/lib/kubelet/pods/"+string(otherUID)+"/volumes/kubernetes.io~local-volume/pv-2", dataDisk, "/web", "ext4")
		n.spawn(50, hostNS, file("/mnt/data/log", n.mount(hostNS, "/mnt/data", dataDisk, "/", "ext4")))
	}},
	{"the same, where that pod is terminating too", nothing, func(n *node) {
		n.csiVolume()
		n.otherPods = []Pod{{Pod: evidence.Pod{UID: otherUID}, Volumes: []evidence.PersistentVolume{{Name: "pv-2", Path: "/mnt/data/web"}}}}
		n.spawn(50, hostNS, file("/mnt/data/log", n.mount(hostNS, "/mnt/data", dataDisk, "/", "ext4")))
	}},
	{"works in a detached directory of the root disk, which a CSI driver may have provided", uncertain, func(n *node) {
		n.csiVolume()
		n.spawn(50, hostNS, on(rootDisk, file("/wal", unlisted)))
	}},
	{"maps a GPU's buffer", nothing, func(n *node) { n.csiVolume(); n.spawn(50, hostNS, mapped("/dmabuf:", "0:12")) }},
	{"writes to another EFS filesystem", nothing, func(n *node) {
		seen := n.seenCSIVolume("nfs4", "0:70", "127.0.0.1:/")
		seen.Address, seen.Tunnel = "127.0.0.1", true
		other := n.mount(hostNS, "/mnt/efs", "0:71", "/", "nfs4 127.0.0.1:/")
		n.last(hostNS).Address, n.last(hostNS).Tunnel = "127.0.0.1", true
		n.spawn(50, hostNS, file("/mnt/efs/x", other))
	}},
	{"another pod that writes to a CSI block volume", writer, func(n *node) {
		n.seenCSIVolume(evidence.RawBlock, dataDisk, "")
		n.pod.Volumes[0].Block = true
		n.inOtherPod(n.rawDevice())
	}},
	{"the same, where the volume was never seen", uncertain, func(n *node) { n.blockVolume(); n.inOtherPod(n.rawDevice()) }},
	{"the same, where the disk has the volume's name", writer, func(n *node) {
		n.blockVolume()
		n.diskNames[dataDisk] = []string{"vg-vol--0123456789abcdef0"}
		n.inOtherPod(n.rawDevice())
	}},
	{"another pod that writes to a block volume of its own", nothing, func(n *node) {
		n.blockVolume()
		mapping := plugins + "/csi/volumeDevices/pv-2/dev/" + string(otherUID)
		n.mount(hostNS, mapping, "0:5", "/sdb", "devtmpfs")
		n.files[mapping] = host.File{BlockDevice: dataDisk}
		n.inOtherPod(n.rawDevice())
	}},
	{"LVM on a raw block volume", inKernel, func(n *node) {
		n.seenCSIVolume(evidence.RawBlock, dataDisk, "")
		n.pod.Volumes[0].Block, n.disks[dataDisk] = true, host.BlockDevice{Holders: []string{"vg-root"}}
	}},
	{"a loop device on a claim's file", inKernel, func(n *node) {
		n.localFolder()
		n.files["/opt/volumes/db/disk.img"] = mapped("", rootDisk).File
		n.loopOn("/opt/volumes/db/disk.img")
	}},
	{"the same, set up in the container", inKernel, func(n *node) {
		n.localFolder()
		n.files["/opt/volumes/db/disk.img"] = mapped("", rootDisk).File
		n.loopOn("/disk.img")
	}},
	{"a loop device on another file", nothing, func(n *node) {
		n.localFolder()
		n.files["/srv/disk.img"] = mapped("", rootDisk).File
		n.loopOn("/srv/disk.img")
	}},
	{"another pod with a hostPath to the same data, and nothing open", mounted, func(n *node) {
		n.localFolder()
		n.containerRoot()
		n.mount(own, "/data", rootDisk, "/opt/volumes/db", "ext4")
		n.inOtherPod()
	}},
	{"a provisioner's pod with a hostPath to the parent", nothing, func(n *node) {
		n.localFolder()
		n.containerRoot()
		n.mount(own, "/data", rootDisk, "/opt/volumes", "ext4")
		n.inOtherPod()
	}},
	{"a FUSE daemon in another pod that outlives its mount", inDoubt, func(n *node) {
		n.seenCSIVolume("fuse.rclone", "0:70", "s3:bucket")
		n.arguments[50] = []string{"rclone", "mount", "s3:bucket", csiMount}
		n.inOtherPod()
	}},
	{"a FUSE filesystem that only its daemon's pod has mounted", inDoubt, func(n *node) {
		n.seenCSIVolume("fuse.juicefs", "0:70", "JuiceFS:db")
		n.mount(hostNS, "/var/lib/juicefs/volume/db", "0:70", "/", "fuse.juicefs")
	}},
	{"a FUSE volume whose daemon has exited", nothing, func(n *node) { n.seenCSIVolume("fuse.rclone", "0:70", "s3:bucket"); n.inOtherPod() }},
}

// In each of these the memory or the descriptors of PID 50 cannot be read.
var gapCases = []testCase{
	{"a host process with too many files to read in time", incomplete, func(n *node) { n.localFolder(); n.slow = n.spawn(50, hostNS).PID }},
	{"the same, beside a released disk", nothing, func(n *node) {
		n.seenCSIVolume("ext4", dataDisk, "")
		n.disks[dataDisk], n.slow = host.BlockDevice{Name: "/dev/sdb"}, n.spawn(50, hostNS).PID
	}},
	{"the same, in a pod that cannot reach the volume", nothing, func(n *node) {
		n.localFolder()
		n.containerRoot()
		n.inOtherPod()
		n.slow = 50
		n.spawn(60, hostNS)
	}},
	{"a blocked process, beside a pod without volumes", nothing, func(n *node) { n.locked = n.spawn(50, hostNS).PID }},
	{"the same, beside a hostPID pod that it may have left", incomplete, func(n *node) { n.locked, n.pod.HostPID = n.spawn(50, hostNS).PID, true }},
	{"the same, beside a released disk", nothing, func(n *node) { n.seenCSIVolume("ext4", dataDisk, ""); n.locked = n.spawn(50, hostNS).PID }},
	{"the same, beside a volume that has left no trace", nothing, func(n *node) { n.csiVolume(); n.locked = n.spawn(50, hostNS).PID }},
	{"the same, beside a folder that it may have mapped", incomplete, func(n *node) { n.localFolder(); n.locked = n.spawn(50, hostNS).PID }},
	{"a blocked process of a pod that cannot reach the folder", nothing, func(n *node) {
		n.localFolder()
		n.containerRoot()
		n.inOtherPod()
		n.locked = 50
	}},
	{"a blocked process of a pod that can", incomplete, func(n *node) {
		n.localFolder()
		n.containerRoot()
		n.mount(own, "/host", rootDisk, "/", "ext4")
		n.inOtherPod()
		n.locked = 50
	}},
}

func TestASlowSearchForOnePodsWritersLeavesOtherPodsComplete(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := newNode()
		n.otherPods = []Pod{{Pod: evidence.Pod{UID: otherUID}, Volumes: []evidence.PersistentVolume{{Name: "pv-2", Path: "/opt/volumes/web"}}}}
		n.slow = n.spawn(50, hostNS).PID
		if found, err := n.search(t.Context()); err == nil || found.Incomplete != "" {
			t.Errorf("want an error for the other pod only, got %+v (%v)", found, err)
		}
	})
}

func TestNoFileIsSearchedForOnceTheDiskHasGone(t *testing.T) {
	n := newNode()
	n.seenCSIVolume("ext4", dataDisk, "")
	if _, err := n.search(t.Context()); err != nil || n.calls["OpenFiles"]+n.calls["MappedFiles"] > 0 {
		t.Errorf("made the calls %v (%v)", n.calls, err)
	}
}

// BenchmarkMountTables gives what the search keeps of 50 namespaces, each with the host's 10,000 mounts at another path.
func BenchmarkMountTables(b *testing.B) {
	table := func(namespace int) []host.Mount {
		first, prefix := evidence.MountID(namespace*20_000), fmt.Sprint("/host-", namespace)
		mounts := []host.Mount{{MountOrigin: evidence.MountOrigin{ID: first, Device: rootDisk, Root: "/"}, Point: prefix}}
		for i := range 10_000 {
			origin := evidence.MountOrigin{ID: first + evidence.MountID(i) + 1, Device: evidence.Device(fmt.Sprint("0:", 100+i)), Root: "/"}
			point := fmt.Sprintf("%s%s-%d/volumes/kubernetes.io~secret/tls", prefix, podFolder, i)
			mounts = append(mounts, host.Mount{MountOrigin: origin, Parent: first, Point: point, Type: "tmpfs"})
		}
		return mounts
	}
	heap := func() float64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return float64(stats.HeapAlloc) / (1 << 20)
	}
	for b.Loop() {
		before, tables := heap(), newMountTables()
		for namespace := range 51 {
			tables.add(host.Task{Namespace: host.MountNamespace(fmt.Sprint(namespace))}, table(namespace), namespace == 0)
		}
		b.ReportMetric(heap()-before, "MiB")
		runtime.KeepAlive(tables)
	}
}
