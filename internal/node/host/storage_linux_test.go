package host

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"
	"k8s.io/apimachinery/pkg/types"

	"github.com/pastgrace/pastgrace/evidence"
)

const mountTable = `1 0 8:1 / / rw - ext4 /dev/sda1 rw
2 1 8:16 / /mnt/disk rw - xfs /dev/sdb rw
3 1 0:70 / /mnt/a rw - nfs4 alive:/x rw,addr=192.0.2.1
4 1 0:71 / /mnt/b rw - nfs4 dead:/x rw,addr=192.0.2.2
5 1 0:72 / /mnt/s3 rw - fuse.s3fs s3fs rw
`

// blockedIn is thread 50 in a system call. The tree has no ns/net, so nothing connects to the servers that it names.
func blockedIn(wchan string, call int, arguments string) tree {
	return tree{
		"/proc/1/mountinfo": mountTable, "/proc/50/mountinfo": mountTable, "/proc/50/wchan": wchan,
		"/proc/50/syscall": fmt.Sprint(call, " ", arguments), "/proc/50/status": "Name:\tdd\nState:\tD (disk sleep)\nTgid:\t50\n",
	}
}

// inMemory puts a path at address 0x10 of thread 50.
func inMemory(path string) tree {
	return tree{
		"/proc/50/mem": strings.Repeat(" ", 16) + path + strings.Repeat("\x00", os.Getpagesize()), "/proc/50/pagemap": strings.Repeat("\x80", 8),
		"/proc/50/maps": "00000000-00010000 rw-p 00000000 00:00 0 [heap]\n",
	}
}

func tcpTable(sockets ...string) tree {
	table := "heading\n"
	for _, socket := range sockets { // the remote end, the state, the send queue and the retransmissions
		f := strings.Fields(socket)
		table += fmt.Sprintf("0: 0100007F:02BC %s %s %08s:00000000 00:00000000 %08s 0 0 1\n", f[0], f[1], f[2], f[3])
	}
	return tree{"/proc/1/net/tcp": table}
}

// blockDevice is a device in /sys, with its attributes as name=value and the folders of those that it is built on.
func blockDevice(number, folder, attributes string, lower ...string) tree {
	files := tree{"/sys/dev/block/" + number: "-> ../../devices/" + folder, "/sys/devices/" + folder + "/dev": number}
	for attribute := range strings.FieldsSeq(attributes) {
		name, value, _ := strings.Cut(attribute, "=")
		files["/sys/devices/"+folder+"/"+name] = value + "\n"
	}
	for _, slave := range lower {
		files["/sys/devices/"+folder+"/slaves/"+filepath.Base(slave)] = "-> " + strings.Repeat("../", strings.Count(folder, "/")+2) + slave
	}
	return files
}

func iscsiDisk(number, name, session, diskState, sessionState string) (tree, string) {
	folder, connection := "host"+session+"/session"+session+"/block/"+name, "/sys/class/iscsi_connection/connection"+session+":0/"
	return blockDevice(number, folder, "device/state="+diskState).with(tree{
		"/sys/class/iscsi_session/session" + session + "/targetname": "iqn.2026-01.com.example:db\n",
		"/sys/class/iscsi_session/session" + session + "/state":      sessionState + "\n",
		connection + "persistent_address":                            "192.0.2." + session, connection + "persistent_port": "3260",
	}), folder
}

func inFlight(number string) tree {
	return tree{"/proc/diskstats": strings.Replace(number, ":", " ", 1) + " disk 5 0 0 0 7 0 0 0 2 0 0\n"}
}

func TestWhatABlockedThreadWaitsFor(t *testing.T) {
	offline, _ := iscsiDisk("8:16", "sdb", "4", "transport-offline", "FREE")
	node := process(60, 1, "s3fs", "/system.slice/s3.service").with(offline, tcpTable("010200C0:0801 01 400 0", "020200C0:0801 02 1 5"), tree{
		"/proc/60/fd/3": "-> /dev/fuse", "/proc/60/fdinfo/3": "pos:\t0\nflags:\t02\nmnt_id:\t9\n",
		"/sys/fs/fuse/connections/72/waiting": "1\n", "/proc/50/fdinfo/3": "pos:\t0\nflags:\t01\nmnt_id:\t1\n",
	}, inMemory("/mnt/a/file"))
	onDisk := tree{"/proc/50/maps": "00000000-00010000 rw-s 00000000 08:10 12 /mnt/disk/index\n"}
	const noCall, onSDB = "0x0 0x0", "/dev/sdb transport-offline iqn.2026-01.com.example:db"
	for name, c := range map[string]struct {
		files tree
		want  string
	}{
		"a descriptor names the mount":        {blockedIn("percpu_rwsem_wait", unix.SYS_WRITE, "0x3 0x0"), "/dev/sda1"},
		"a path names it":                     {blockedIn("rpc_wait_bit_killable", unix.SYS_OPENAT, "0xffffff9c 0x10"), "alive:/x unanswered"},
		"a mapping names it":                  {blockedIn("folio_wait_bit", unix.SYS_MSYNC, "0x10 0x1000").with(onDisk), onSDB},
		"an exit code is no descriptor":       {blockedIn("jbd2_log_wait_commit", unix.SYS_EXIT_GROUP, "0x3 0x0"), onSDB},
		"of two servers, one is only busy":    {blockedIn("rpc_wait_bit_killable", -1, noCall), "dead:/x unanswered"},
		"the only FUSE mount":                 {blockedIn("request_wait_answer", -1, noCall), "s3fs s3.service"},
		"one disk is offline, the other busy": {blockedIn("jbd2_log_wait_commit", -1, noCall).with(inFlight("8:1")), onSDB},
		"nothing tells several apart":         {blockedIn("folio_wait_bit_common", -1, noCall), ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			found, err := node.with(c.files).host(t).Blockages(t.Context(), BlockageQuery{Threads: []evidence.PID{50}})
			var words []string
			for _, wait := range found.Waits {
				s := wait.Storage
				words = strings.Fields(fmt.Sprintln(s.Source, s.Link, s.Daemon.Unit, s.Disk.State, s.Disk.Target))
			}
			expect(t, c.want, strings.Join(words, " "), err)
		})
	}
}

func TestTheWayDownToTheLayerThatFailed(t *testing.T) {
	failed1, sdb := iscsiDisk("8:16", "sdb", "1", "blocked", "FAILED")
	failed2, sdc := iscsiDisk("8:32", "sdc", "2", "blocked", "FAILED")
	working2, _ := iscsiDisk("8:32", "sdc", "2", "running", "LOGGED_IN")
	offline, _ := iscsiDisk("8:16", "sdb", "1", "offline", "LOGGED_IN")
	top := func(lower ...string) tree { return blockDevice("253:9", "virtual/dm-9", "dm/name=top", lower...) }
	multipath := func(paths ...string) tree {
		return top("virtual/dm-1").with(blockDevice("253:1", "virtual/dm-1", "dm/name=mpatha dm/uuid=mpath-36", paths...))
	}
	pool := func(uuid string) tree {
		return top("virtual/dm-3").with(blockDevice("253:3", "virtual/dm-3", "dm/name=pool dm/uuid="+uuid, "virtual/dm-1", "virtual/dm-2"),
			blockDevice("253:1", "virtual/dm-1", "dm/name=meta"), blockDevice("253:2", "virtual/dm-2", "dm/name=data"))
	}
	nvme := func(states string) tree {
		return top("nvme-subsys0/nvme0n1").with(blockDevice("259:0", "nvme-subsys0/nvme0n1", "device/subsysnqn=nqn.db "+states+
			" device/nvme0/address=traddr=192.0.2.1,trsvcid=4420 device/nvme1/address=traddr=192.0.2.2,trsvcid=4420"))
	}
	for name, c := range map[string]struct {
		files tree
		full  []evidence.Device
		want  string
	}{
		"healthy":                                 {multipath(sdc).with(working2), nil, "top"},
		"a lost session beneath LUKS":             {top(sdb).with(failed1), nil, "top > /dev/sdb iscsi blocked 192.0.2.1:3260"},
		"beneath a partition":                     {top(sdb+"/sdb1").with(failed1, blockDevice("8:17", sdb+"/sdb1", "partition=1")), nil, "top > /dev/sdb1 > /dev/sdb iscsi blocked 192.0.2.1:3260"},
		"an offline disk on a session that works": {top(sdb).with(offline), nil, "top > /dev/sdb iscsi offline"},
		"one of two paths is lost":                {multipath(sdb, sdc).with(failed1, working2), nil, "top"},
		"both are lost": {
			multipath(sdb, sdc).with(failed1, failed2), nil, "top > mpatha multipath 192.0.2.1:3260,192.0.2.2:3260 > /dev/sdb iscsi blocked 192.0.2.1:3260",
		},
		"both have been removed":         {multipath(), nil, "top > mpatha multipath without a path"},
		"a suspended lower device":       {top("virtual/dm-1").with(blockDevice("253:1", "virtual/dm-1", "dm/name=lower dm/suspended=1")), nil, "top > lower suspended"},
		"a pool that the log calls full": {pool("none"), []evidence.Device{"253:3"}, "top > pool thinPool out of data space"},
		"LVM's pool, without the log":    {pool("LVM-x-tpool"), nil, "top > pool thinPool"},
		"a pool whose disk stalls":       {pool("LVM-x-tpool").with(inFlight("253:2")), nil, "top > pool thinPool > data"},
		"one NVMe path is down":          {nvme("device/nvme0/state=connecting device/nvme1/state=live"), nil, "top"},
		"both NVMe paths are down": {
			nvme("device/nvme0/state=connecting device/nvme1/state=connecting"), nil, "top > /dev/nvme0n1 nvmeof connecting 192.0.2.1:4420,192.0.2.2:4420",
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := storageReader{Host: c.files.host(t), fullPools: func() []evidence.Device { return c.full }}
			r.activity = r.readActivity().since(r.readActivity())
			var layers []string
			for disk := new(r.disk("253:9")); disk != nil; disk = disk.Beneath {
				name := disk.Mapping
				if name == "" {
					name = disk.Name
				}
				layers = append(layers, strings.Join(strings.Fields(fmt.Sprintln(name, disk.Kind, disk.State, disk.Portals)), " "))
			}
			expect(t, c.want, strings.Join(layers, " > "), r.failure)
		})
	}
}

const csiMount = podFolder + "/volumes/kubernetes.io~csi/data/mount"

func volumeOn(kind string, origin evidence.MountOrigin) map[types.UID][]evidence.Mount {
	return map[types.UID][]evidence.Mount{uid: {{Volume: "data", Plugin: evidence.CSIPlugin, Path: csiMount, Type: kind, MountOrigin: origin}}}
}

func TestAThreadOfTheCSIDriverIsExamined(t *testing.T) {
	driver := tree{"/proc/50/task/50": "", "/proc/50/status": "Name:\tdriver\nState:\tD (disk sleep)\nTgid:\t50\nPPid:\t40\nCapEff:\t000001ffffffffff\n"}
	unmounting := func(path string) tree {
		return blockedIn("folio_wait_bit", unix.SYS_UMOUNT2, "0x10 0x0").with(driver, inMemory(path), inFlight("8:1"),
			blockDevice("253:0", "virtual/dm-0", "dm/name=lv dm/suspended=1"), tree{"/sys/fs/ext4/dm-0/errors_count": "0", "/sys/class/block/dm-0/dev": "253:0"})
	}
	statting := func(path string) tree {
		return blockedIn("rpc_wait_bit_killable", unix.SYS_STATX, "0xffffff9c 0x10").with(driver, inMemory(path))
	}
	onLV, onNFS := volumeOn("ext4", evidence.MountOrigin{Device: "253:0"}), volumeOn("nfs4", evidence.MountOrigin{Device: "0:71"})
	for name, c := range map[string]struct {
		files  tree
		mounts map[types.UID][]evidence.Mount
		want   string
	}{
		"it looks at a dead mount":               {statting("/mnt/b"), onNFS, "0:71 "},
		"it waits for another volume":            {statting("/mnt/a"), onNFS, ""},
		"the last unmount hangs":                 {unmounting(csiMount), onLV, "253:0 data"},
		"the same, and the mount was never seen": {unmounting(csiMount), map[types.UID][]evidence.Mount{uid: nil}, "253:0 data"},
		"the unstage hangs":                      {unmounting("/var/lib/kubelet/plugins/x/globalmount"), onLV, "253:0 data"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			found, err := c.files.host(t).Blockages(t.Context(), BlockageQuery{Mounts: c.mounts, Drivers: true})
			got := ""
			for _, wait := range found.Waits {
				got += string(wait.Storage.Device) + " " + wait.Unmounts.Volume
			}
			expect(t, c.want, got, err)
		})
	}
}

func TestWhereAServerIs(t *testing.T) {
	for name, c := range map[string]struct{ kind, source, options, address, want string }{
		"EFS, through a proxy": {"nfs4", "127.0.0.1:/", "port=20049", "127.0.0.1", "127.0.0.1:20049 up"},
		"CephFS":               {"ceph", "192.0.2.1:6789,192.0.2.2:6789:/vol", "name=a", "", "192.0.2.1:6789,192.0.2.2:6789 up"},
		"CephFS, newer form":   {"ceph", "a@f00d.fs=/vol", "mon_addr=192.0.2.1:6789/192.0.2.2:6789", "", "192.0.2.1:6789,192.0.2.2:6789 up"},
		"SMB":                  {"cifs", "//filer/share", "vers=3.1.1", "192.0.2.1", "192.0.2.1:445 absent"},
	} {
		h := tcpTable("0100007F:4E51 01 0 0", "0100007F:4E52 02 1 6", "020200C0:1A85 01 0 0").with(tree{
			"/proc/1/mountinfo": fmt.Sprintf("3 1 0:70 / %s rw - %s %s rw,%s\n", csiMount, c.kind, c.source, c.options),
		}).host(t)
		mounts := volumeOn(c.kind, evidence.MountOrigin{Device: "0:70", Source: c.source, Address: c.address})
		found, err := h.Blockages(t.Context(), BlockageQuery{Mounts: mounts})
		if storage := found.Storage["0:70"]; err != nil || storage.Endpoints+" "+string(storage.Link) != c.want || storage.Troubled() {
			t.Errorf("%s: got %+v, %v", name, storage, err)
		}
	}
}

func TestAnIdleMountsServerIsAsked(t *testing.T) {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	namespace, _ := os.Readlink("/proc/self/ns/net")
	reach := func(hosts string) evidence.Reach {
		h := tree{
			"/proc/1/ns/net":    "-> " + hosts,
			"/proc/1/mountinfo": fmt.Sprintf("3 1 0:70 / %s rw - nfs4 filer:/ rw,port=%d\n", csiMount, listener.Addr().(*net.TCPAddr).Port),
		}.host(t)
		found, _ := h.Blockages(t.Context(), BlockageQuery{Mounts: volumeOn("nfs4", evidence.MountOrigin{Device: "0:70", Address: "127.0.0.1"})})
		return found.Storage["0:70"].Reach
	}
	expect(t, evidence.Connected, reach(namespace), nil)
	expect(t, "", reach("net:[1]"), listener.Close())
	expect(t, evidence.Refused, reach(namespace), nil)
}

func TestAServerThatWasUnreachableIsTriedAgainOnlyLater(t *testing.T) {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	server := listener.Addr().(*net.TCPAddr).AddrPort()
	for age, want := range map[time.Duration]evidence.Reach{-time.Hour: evidence.Unreachable, 2 * failureKeptFor: evidence.Connected} {
		failures := recentFailures{at: map[endpoint]time.Time{server: time.Now().Add(-age)}}
		expect(t, want, failures.connect(t.Context(), server), nil)
	}
}

func TestRepliesShowThatAServerAnswers(t *testing.T) {
	replies := func(count int) activity {
		const stats = "device alive:/x mounted on /mnt/a with fstype nfs4 statvers=1.1\n\txprt:\ttcp 0 1 1 0 0 900 %d 0 0\n" +
			"device dead:/x mounted on /mnt/b with fstype nfs4 statvers=1.1\n\txprt:\ttcp 0 1 1 0 0 %d 40 0 0\n"
		r := storageReader{Host: tree{"/proc/1/mountinfo": mountTable, "/proc/1/mountstats": fmt.Sprintf(stats, count, count)}.host(t)}
		return r.readActivity()
	}
	if got := replies(107).since(replies(100)); got["0:70"].completed != 7 || got["0:71"].completed != 0 {
		t.Errorf("got %v", got)
	}
}

func TestAFilesystemThatStaysRWAndTakesNoWrites(t *testing.T) {
	expect(t, evidence.NoSpace, problemIn(unix.Statfs_t{Type: unix.XFS_SUPER_MAGIC, Bsize: 4096, Blocks: 1 << 20, Bfree: 5, Bavail: 5}), nil)
	expect(t, "", problemIn(unix.Statfs_t{Type: unix.XFS_SUPER_MAGIC, Bsize: 4096, Blocks: 1 << 20, Bfree: 5000, Bavail: 5000}), nil)
	for name, c := range map[string]struct {
		options string
		failed  time.Duration
		want    int
	}{
		"an error since the boot": {"errors=remount-ro", time.Minute, 1},
		"an error before it":      {"errors=remount-ro", time.Hour, 0},
		"errors are ignored":      {"errors=continue", time.Minute, 0},
		"Linux 6.15 says so":      {"errors=continue\nemergency_ro", time.Minute, 1},
	} {
		h := blockDevice("8:16", "block/sdb", "").with(tree{
			"/proc/1/mountinfo": "1 0 8:16 / /var/lib/cni rw - ext4 /dev/sdb rw\n", "/proc/fs/ext4/sdb/options": "rw\n" + c.options + "\n",
			"/sys/fs/ext4/sdb/last_error_time": fmt.Sprint(time.Now().Add(-c.failed).Unix()),
		}).host(t)
		found, err := h.unwritable(t.Context(), ResourceQuery{Errors: []string{"open /var/lib/cni/lock: input/output error"}})
		if err != nil || len(found) != c.want {
			t.Errorf("%s: got %v, %v", name, found, err)
		}
	}
}
