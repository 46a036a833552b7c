package survivors

import (
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/node/host"
	"github.com/pastgrace/pastgrace/internal/values"
)

// outcome is the gravest thing that a search has found.
type outcome string

const (
	nothing    outcome = "nothing"
	escaped    outcome = "an escaped process"
	writer     outcome = "a writer"
	mounted    outcome = "a mount"
	uncertain  outcome = "a possible writer"
	untraced   outcome = "a volume that cannot be looked for"
	staged     outcome = "a staging mount"
	unreleased outcome = "a live filesystem"
	inDoubt    outcome = "a live filesystem that may be the volume's"
	inKernel   outcome = "a writer in the kernel"
	incomplete outcome = "a gap"
	machine    outcome = "a machine"
)

func outcomeOf(found evidence.Survivors) (outcome, evidence.PID) {
	live := values.Filter(found.Filesystems, func(f evidence.LiveFilesystem) bool {
		return f.State != evidence.FilesystemShared && f.State != evidence.FilesystemUnused
	})
	switch {
	case len(found.Escaped) > 0:
		return escaped, found.Escaped[0].PID
	case len(found.Writers) > 0 && !found.Writers[0].Uncertain:
		return writer, found.Writers[0].PID
	case len(found.Mounts) > 0:
		return mounted, 0
	case len(found.KernelWriters) > 0:
		return inKernel, 0
	case slices.ContainsFunc(live, func(f evidence.LiveFilesystem) bool { return !f.Uncertain }):
		return unreleased, 0
	case len(live) > 0:
		return inDoubt, 0
	case found.Incomplete != "":
		return incomplete, 0
	case len(found.Writers) > 0:
		return uncertain, found.Writers[0].PID
	case found.Untraced != "":
		return untraced, 0
	case len(found.Staged) > 0:
		return staged, 0
	case len(found.Machine) > 0:
		return machine, found.Machine[0].PID
	}
	return nothing, 0
}

const own host.MountNamespace = "mnt:[50]"

var sandbox = evidence.ContainerID(strings.Repeat("5", 64))

type testCase struct {
	name string
	want outcome
	make func(*node)
}

// In each case the process in question has PID 50.
var cases = []testCase{
	{"lives in the container's mount namespace", escaped, func(n *node) {
		n.mount(own, "/etc/hosts", rootDisk, podFolder+"/etc-hosts//deleted", "ext4")
		n.spawn(50, own).Command = "runc"
	}},
	{"the same, with the pods' folder on a disk of its own", escaped, func(n *node) {
		n.mount(own, "/dev/termination-log", "8:2", "/"+string(uid)+"/containers/app/0a1b2c3d", "xfs")
		n.spawn(50, own)
	}},
	{"still in the pod's cgroup, which another source reads", nothing, func(n *node) {
		n.mount(own, "/etc/hosts", rootDisk, podFolder+"/etc-hosts", "ext4")
		n.spawn(50, own).PodUID = uid
	}},
	{"a grandchild that has left for the host's namespace", escaped, func(n *node) {
		n.spawn(40, hostNS).PodUID = uid
		n.spawn(50, hostNS).Parent = 40
	}},
	{"an orphan of the shim that calls itself runc", escaped, func(n *node) {
		n.pod.Shims = []evidence.Shim{{Thread: n.spawn(40, hostNS).Thread}}
		child := n.spawn(50, hostNS)
		child.Parent, child.Command, child.Cgroups = 40, "runc", "0::/"
	}},
	{"the shim's call to the OCI runtime", nothing, func(n *node) {
		n.pod.Shims = []evidence.Shim{{Thread: n.spawn(40, hostNS).Thread}}
		n.spawn(50, hostNS).Parent = 40
	}},
	{"has only the pod's environment left", escaped, func(n *node) { n.launches[n.spawn(50, hostNS).PID] = host.Launch{PodHostname: "db-0"} }},
	{"has the environment of an earlier pod of that name", nothing, func(n *node) {
		n.launches[50], n.spawn(50, hostNS).Started = host.Launch{PodHostname: "db-0"}, created.Add(-time.Hour)
	}},
	{"a hypervisor that names the sandbox", machine, func(n *node) {
		n.pod.Sandboxes = []evidence.Sandbox{{ID: sandbox}}
		n.launches[n.spawn(50, hostNS).PID] = host.Launch{Program: "qemu-system-x86_64", Containers: []evidence.ContainerID{sandbox}}
	}},
	{"runc's shim, which names it too", nothing, func(n *node) {
		n.pod.Sandboxes = []evidence.Sandbox{{ID: sandbox}}
		n.launches[n.spawn(50, hostNS).PID] = host.Launch{Program: "containerd-shim-runc-v2", Containers: []evidence.ContainerID{sandbox}}
	}},

	{"works in a lazily unmounted disk", writer, func(n *node) { n.localDisk(); n.spawn(50, hostNS, on(dataDisk, cwd("/", unlisted))) }},
	{"has a file of it mapped", writer, func(n *node) { n.localDisk(); n.spawn(50, hostNS, mapped("/db", dataDisk)) }},
	{"writes through its source", writer, func(n *node) { n.spawn(50, hostNS, file("/mnt/disk/db", n.localDisk())) }},
	{"only reads from it", nothing, func(n *node) {
		n.spawn(50, hostNS, host.Handle{Through: evidence.HoldOpenFile, Path: "/mnt/disk/db", Mount: n.localDisk()})
	}},
	{"begins to write while the search runs", writer, func(n *node) {
		n.latecomers = []host.Task{{Thread: evidence.Thread{PID: 50}, Namespace: hostNS, Root: "/"}}
		n.handles[50] = []host.Handle{file("/mnt/disk/db", n.localDisk())}
	}},
	{"writes to the device beneath it", writer, func(n *node) {
		n.localDisk()
		device := file("/dev/sdb", n.tables[hostNS][1].ID)
		device.File = host.File{Device: "0:5", BlockDevice: dataDisk}
		n.spawn(50, hostNS, device)
	}},
	{"has a bind mount in a namespace of its own", writer, func(n *node) {
		n.localDisk()
		n.copyHost("/")
		n.mount(own, "/srv/disk", dataDisk, "/", "ext4")
		n.spawn(50, own)
	}},
	{"a service with a copy of the host's mounts", nothing, func(n *node) { n.localDisk(); n.copyHost("/"); n.spawn(50, own) }},
	{"a container of another engine that mounts /", nothing, func(n *node) { n.localDisk(); n.copyHost("/rootfs"); n.spawn(50, own) }},
	{"an unrelated detached mount", nothing, func(n *node) { n.localDisk(); n.spawn(50, hostNS, on("7:3", cwd("/", unlisted))) }},
	{"a monitoring pod that has kept a copy of the pod's mount", mounted, func(n *node) {
		n.mount(own, "/host"+podFolder+"/volumes/kubernetes.io~local-volume/pv-1", dataDisk, "/", "ext4")
		n.spawn(50, own).PodUID = otherUID
	}},
	{"the same, of a memory volume", nothing, func(n *node) {
		n.mount(own, "/host"+podFolder+"/volumes/kubernetes.io~empty-dir/cache", "0:60", "/", "tmpfs")
		n.spawn(50, own).PodUID = otherUID
	}},
	{"another pod with the same claim", nothing, func(n *node) { n.localDisk(); n.neighbour("shop", "data") }},
	{"a pod with a claim of that name in another namespace", writer, func(n *node) { n.localDisk(); n.neighbour("bank", "data") }},
	{"a pod that has the disk as a hostPath", writer, func(n *node) { n.localDisk(); n.neighbour("shop") }},

	{"writes in a folder volume", writer, func(n *node) { n.spawn(50, hostNS, file("/opt/volumes/db/x", n.localFolder())) }},
	{"writes beside it", nothing, func(n *node) { n.spawn(50, hostNS, file("/opt/volumes/db2/x", n.localFolder())) }},
	{"writes through a bind mount of its parent", writer, func(n *node) {
		n.localFolder()
		n.spawn(50, hostNS, cwd("/backup/db", n.mount(hostNS, "/backup", rootDisk, "/opt/volumes", "ext4")))
	}},
	{"works in a detached mount of its filesystem", uncertain, func(n *node) {
		n.localFolder()
		n.spawn(50, hostNS, on(rootDisk, cwd("/", unlisted)))
	}},
	{"the same, where that mount was seen to be the pod's", writer, func(n *node) {
		n.localFolder()
		n.seenMount(unlisted, rootDisk, "/opt/volumes/db")
		n.spawn(50, hostNS, on(rootDisk, cwd("/", unlisted)))
	}},
	{"journald's map, on the same filesystem", nothing, func(n *node) {
		n.localFolder()
		journal := mapped("/var/log/journal/x", rootDisk)
		n.files[journal.Path] = journal.File
		n.spawn(50, hostNS, journal)
	}},
	{"a map whose path leads to another file", uncertain, func(n *node) { n.localFolder(); n.spawn(50, hostNS, mapped("/db", rootDisk)) }},
	{"works in a detached mount of a btrfs disk, whose files have a device number of their own", writer, func(n *node) {
		n.claim(evidence.PersistentVolume{Path: "/mnt/disk"})
		n.mount(hostNS, "/mnt/disk", "0:62", "/", "btrfs")
		n.files["/mnt/disk"] = host.File{Device: "0:63", Directory: true}
		n.spawn(50, hostNS, on("0:63", cwd("/", unlisted)))
	}},
	{"a detached disk that may have been at the volume's path", uncertain, func(n *node) {
		n.localFolder()
		n.spawn(50, hostNS, on(dataDisk, cwd("/", unlisted)))
	}},

	{"writes through a staging mount", writer, func(n *node) { n.csiVolume(); n.spawn(50, hostNS, file("/x", n.stage())) }},
	{"nothing but a staging mount", staged, func(n *node) { n.csiVolume(); n.stage() }},
	{"a staging mount that another pod needs", nothing, func(n *node) {
		n.csiVolume()
		n.stage()
		n.mount(hostNS, "/var/lib/kubelet/pods/"+string(otherUID)+"/volumes/kubernetes.io~csi/pv-1/mount", dataDisk, "/", "ext4")
		n.neighbour("shop", "data")
	}},
	{"a CSI volume that has left no trace, on a quiet node", nothing, func(n *node) { n.csiVolume() }},
	{"the same, with a detached disk in use", uncertain, func(n *node) { n.csiVolume(); n.spawn(50, hostNS, on(dataDisk, cwd("/", unlisted))) }},
	{"the same, where the volume was seen on that disk", writer, func(n *node) {
		n.csiVolume()
		n.seenMount(700, dataDisk, "/")
		n.alive("ext4", dataDisk)
		n.spawn(50, hostNS, on(dataDisk, cwd("/", unlisted)))
	}},
	{"the same, with shared memory", nothing, func(n *node) {
		n.csiVolume()
		shared := mapped("/memfd:buffer", "0:1")
		shared.Deleted = true
		n.spawn(50, hostNS, shared)
	}},
	{"the same, with a disk that somebody has mounted", uncertain, func(n *node) {
		n.csiVolume()
		n.spawn(50, hostNS, file("/mnt/x/db", n.mount(hostNS, "/mnt/x", dataDisk, "/", "ext4")))
	}},
	{"the same, with a disk of the node's fstab", nothing, func(n *node) {
		n.csiVolume()
		n.fstab = []string{"/mnt/x"}
		n.spawn(50, hostNS, file("/mnt/x/db", n.mount(hostNS, "/mnt/x", dataDisk, "/", "ext4")))
	}},
	{"a raw device that is still bound for the pod", mounted, func(n *node) {
		n.mount(hostNS, "/var/lib/kubelet/plugins/kubernetes.io/csi/volumeDevices/pv-1/dev/"+string(uid), "0:5", "/sdb", "devtmpfs")
	}},

	{"writes through another mount of the NFS export's parent", writer, func(n *node) {
		n.claim(evidence.PersistentVolume{Server: "filer", Path: "/exports/db"})
		n.spawn(50, hostNS, file("/net/db/x", n.mount(hostNS, "/net", "0:70", "/", "nfs4 filer:/exports")))
	}},
	{"writes to another folder of that server", nothing, func(n *node) {
		n.claim(evidence.PersistentVolume{Server: "filer", Path: "/exports/db"})
		n.spawn(50, hostNS, file("/net/web/x", n.mount(hostNS, "/net", "0:70", "/", "nfs4 filer:/exports")))
	}},
	{"works in a detached mount that may be NFS", uncertain, func(n *node) {
		n.claim(evidence.PersistentVolume{Server: "filer", Path: "/exports/db"})
		n.spawn(50, hostNS, on("0:70", cwd("/", unlisted)))
	}},
	{"a claim that could not be read", untraced, func(n *node) { n.pod.Volumes = []evidence.PersistentVolume{{Claim: "data", Unread: "forbidden"}} }},
	{"the same, with its mount seen", nothing, func(n *node) {
		n.pod.Volumes = []evidence.PersistentVolume{{Claim: "data", Unread: "forbidden"}}
		n.seenMount(700, dataDisk, "/")
	}},
}

func TestSearch(t *testing.T) {
	for _, c := range slices.Concat(cases, superblockCases, stackCases, gapCases) {
		t.Run(c.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				n := newNode()
				c.make(n)
				found, err := n.search(t.Context())
				if got, pid := outcomeOf(found); (err != nil) != (c.want == incomplete) || got != c.want || (pid != 0 && pid != 50) {
					t.Errorf("found %s, want %s (%v)\n%+v", got, c.want, err, found)
				}
			})
		})
	}
}

func TestAFailedReadIsNeverTakenForNothing(t *testing.T) {
	for _, method := range []string{
		"Census", "MountTable", "OpenFiles", "MappedFiles", "Launch", "Identify", "Canonical", "FileAt", "ConfiguredMountPoints",
		"Superblocks", "BlockedUnmounts", "KernelUsers",
	} {
		n := newNode()
		n.pod.HostPID = true
		n.localFolder()
		elsewhere := on(rootDisk, cwd("/srv", unlisted))
		n.files[elsewhere.Path], n.broken = elsewhere.File, method
		n.spawn(50, hostNS, elsewhere)
		if found, _ := n.search(t.Context()); !strings.Contains(found.Incomplete+found.Untraced, method+" failed") {
			t.Errorf("with %s failing: %+v", method, found)
		}
	}
}

func TestASearchThatSeesNoProcessIsIncomplete(t *testing.T) {
	n := newNode()
	n.tasks = nil
	if found, err := n.search(t.Context()); err == nil || found.Incomplete == "" {
		t.Errorf("got %+v, %v", found, err)
	}
}

func TestPossibleWritersDoNotCrowdOutACertainOne(t *testing.T) {
	n := newNode()
	root := n.localFolder()
	for pid := range evidence.PID(3 * maxListed) {
		n.spawn(10+pid, hostNS, on(rootDisk, cwd("/", unlisted)))
	}
	n.spawn(50, hostNS, on(rootDisk, cwd("/", unlisted)), file("/opt/volumes/db/x", root))
	found, _ := n.search(t.Context())
	if got, pid := outcomeOf(found); got != writer || pid != 50 || len(found.Writers) != maxListed {
		t.Errorf("got %+v", found.Writers)
	}
}
