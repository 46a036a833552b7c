
# The storage stacks. Each has four functions: make_STACK SIZE links DEVICE to its top device or sets SHARE,
# kill_STACK makes every write wait, restore_STACK lets the writes through, and remove_STACK undoes make_STACK.
# The node runs no udev, so nothing else opens a new device.

make_stack() {
	mkdir -p $DISKS
	remember STACK $1
	make_$STACK $2
}

kill_storage() {
	remember STORAGE_IS_DEAD yes
	kill_$STACK
}

restore_storage() {
	[ -n "${STORAGE_IS_DEAD-}" ] || return 0
	restore_$STACK
	remember STORAGE_IS_DEAD ""
}

use_mapping() { ln -sfn /dev/mapper/$1 $DEVICE; }

# A mapping that is still open goes when it is closed.
remove_mappings() {
	for name; do [ ! -e /dev/mapper/$name ] || dmsetup remove --deferred $name; rm -f /dev/mapper/$name; done
}

make_loop() { make_device $1; }
kill_loop() { echo "a plain loop device cannot fail: choose another stack" >&2; return 1; }
restore_loop() { :; }
remove_loop() { :; }

make_linear() {
	make_device $1
	dmsetup create $FAULT --table "0 $(blockdev --getsz $BASE_LOOP) linear $BASE_LOOP 0"
	dmsetup mknodes $FAULT
	use_mapping $FAULT
}
kill_linear() { dmsetup suspend --nolockfs --noflush $FAULT; }
restore_linear() { dmsetup resume $FAULT; }
remove_linear() { remove_mappings $FAULT; }

# The null cipher, which needs an empty passphrase, keeps the heartbeat readable in the image.
make_luks() {
	make_linear $((${1%M} + 2))M
	echo | cryptsetup luksFormat --batch-mode --type luks1 --cipher cipher_null-ecb --pbkdf-force-iterations 1000 /dev/mapper/$FAULT
	echo | cryptsetup open /dev/mapper/$FAULT $FAULT-crypt
	use_mapping $FAULT-crypt
}
kill_luks() { kill_linear; }
restore_luks() { restore_linear; }
remove_luks() { remove_mappings $FAULT-crypt $FAULT; }

VG=${FAULT//-/_}

# The volume group has room to extend the pool. Without a timeout, a full pool queues writes for good instead of a minute.
make_thin() {
	local size=${1%M}
	modprobe dm-thin-pool no_space_timeout=0
	make_device $((2 * size + 8))M
	vgcreate --devices $BASE_LOOP --physicalextentsize 1M $VG $BASE_LOOP
	lvcreate --devices $BASE_LOOP --thinpool pool --size $1 --poolmetadatasize 2M --poolmetadataspare n --virtualsize $1 --name data $VG
	lvcreate --devices $BASE_LOOP --thinpool pool --virtualsize $1 --name filler $VG
	use_mapping $VG-data
}
# A snapshot shares all of the volume's blocks, so that even an overwrite needs a new one.
kill_thin() {
	local blocks
	read -r _ _ _ _ _ blocks _ < <(dmsetup status --noflush $VG-pool-tpool)
	dd if=/dev/zero of=/dev/mapper/$VG-filler bs=64K count=$((${blocks#*/} - ${blocks%/*})) oflag=direct status=none
	dmsetup suspend --nolockfs $VG-data
	dmsetup message $VG-pool-tpool 0 "create_snap 99 1"
	dmsetup resume $VG-data
}
restore_thin() { lvextend --devices $BASE_LOOP --extents +100%FREE $VG/pool || [ "$(vgs --noheadings -o vg_free_count $VG)" -eq 0 ]; }
remove_thin() {
	remove_mappings $VG-{data,filler,pool,pool-tpool,pool_tdata,pool_tmeta}
	rm -rf /dev/$VG
}

# Each fault has its own server, in a network namespace, at SERVER and SECOND_PORTAL.
# Clients merge their connections to one server, so faults could not fail a shared one separately.
on_server() { nsenter --net=/run/netns/$FAULT "$@"; }

# PORT=N start_server SCRIPT runs the script as a service in that namespace, and waits until it listens.
start_server() {
	local number
	number=$(flock /run/faults/servers sh -c 'echo >>/run/faults/servers; wc -l </run/faults/servers')
	local subnet=198.18.$((number % 256))
	remember LINK storage$number
	remember SERVER $subnet.2
	remember SECOND_PORTAL $subnet.3
	ip -batch - <<-IP
		netns add $FAULT
		link add $LINK type veth peer eth0 netns $FAULT
		address add $subnet.1/24 dev $LINK
		link set $LINK up
	IP
	on_server ip -batch - <<-IP
		address add $SERVER/24 dev eth0
		address add $SECOND_PORTAL/24 dev eth0
		link set eth0 up
		link set lo up
	IP
	systemd-run --quiet --collect --unit server-$FAULT --expand-environment=no --property NetworkNamespacePath=/run/netns/$FAULT \
		--property TemporaryFileSystem="/var/lib/nfs /var/lib/samba /var/cache/samba /run/samba" sh -ec "$1"
	listening() { on_server ss -Hltn sport $PORT | grep -q .; }
	eventually listening
}
kill_server() { on_server iptables -P INPUT DROP; }
restore_server() { on_server iptables -P INPUT ACCEPT; }
# A client that is cut off before it has unmounted would retry for ever.
remove_server() {
	for _ in {1..120}; do
		ss -Htn state established dst $SERVER | grep -q . || break
		sleep 1
	done
	[ $STACK != nfs ] || nsenter --all --target $(systemctl show --property MainPID --value server-$FAULT) rpc.nfsd 0
	systemctl kill --signal KILL server-$FAULT
	ip link delete $LINK
	ip netns delete $FAULT
	rm -r $IMAGE
}

# Without leases the server grants no delegation, which reading the heartbeat would have to recall.
make_nfs() {
	mkdir -p $IMAGE/$FAULT
	modprobe nfsd
	sysctl --quiet fs.leases-enable=0
	PORT=2049 start_server "exec unshare --uts sh -ec '
		hostname $FAULT-$RANDOM
		mount -t nfsd nfsd /proc/fs/nfsd
		touch /var/lib/nfs/etab
		exportfs -i -o rw,no_root_squash,no_subtree_check,fsid=0 198.18.0.0/16:$IMAGE
		rpc.nfsd --no-nfs-version 3 --grace-time 10 2
		exec rpc.mountd --foreground --no-nfs-version 2 --no-nfs-version 3'"
	remember SHARE $SERVER:/$FAULT
}
kill_nfs() { kill_server; }
restore_nfs() { restore_server; }
remove_nfs() { remove_server; }

make_smb() {
	mkdir -p $IMAGE/$FAULT
	cat >$IMAGE/smb.conf <<-CONF
		[global]
		map to guest = Bad User
		guest account = root
		load printers = no
		smb ports = 445
		[$FAULT]
		path = $IMAGE/$FAULT
		guest ok = yes
		read only = no
	CONF
	PORT=445 start_server "mkdir /var/lib/samba/private; exec smbd --foreground --no-process-group --configfile $IMAGE/smb.conf"
	remember SHARE //$SERVER/$FAULT
}
kill_smb() { kill_server; }
restore_smb() { restore_server; }
remove_smb() { remove_server; }

IQN=iqn.2025-01.com.example:$FAULT

start_target() {
	truncate --size $1 $IMAGE
	modprobe -a sd_mod iscsi_tcp
	PORT=3260 start_server "export TGT_IPC_SOCKET=/run/samba/tgt; exec tgtd --foreground --nr_iothreads 1"
	local admin="env TGT_IPC_SOCKET=/proc/$(systemctl show --property MainPID --value server-$FAULT)/root/run/samba/tgt tgtadm --lld iscsi --tid 1"
	eventually $admin --mode target --op new --targetname $IQN
	$admin --mode logicalunit --op new --lun 1 --backing-store $IMAGE
	$admin --mode logicalunit --op update --lun 1 --params scsi_id=$LINK,scsi_sn=$LINK
	$admin --mode target --op bind --initiator-address ALL
	systemctl start iscsid
}

# iscsiadm fails if another one changes the records or the sessions while it lists them.
iscsi_node() { flock /run/faults/iscsi.lock iscsiadm --mode node --targetname $IQN "$@"; }

# log_in PORTAL SECONDS starts a session whose requests fail after the portal has been away for that long.
log_in() {
	iscsi_node --portal $1 --op new
	iscsi_node --portal $1 --op update --name node.session.timeo.replacement_timeout --value $2
	iscsi_node --portal $1 --login
}

iscsi_disks() {
	for name in $(grep -lx $IQN /sys/class/iscsi_session/*/targetname); do ls ${name%/*}/device/target*/*/block 2>/dev/null || true; done
}
has_disks() { (($(iscsi_disks | wc -l) == $1)); }

make_iscsi() {
	start_target $1
	log_in $SERVER 3600
	eventually has_disks 1
	# The SCSI layer fails a command after six times this timeout, even while its session waits for the portal.
	echo 600 >/sys/block/$(iscsi_disks)/device/timeout
	ln -sfn /dev/$(iscsi_disks) $DEVICE
}
kill_iscsi() { kill_server; }
restore_iscsi() { restore_server; }
remove_iscsi() {
	iscsi_node --logout
	iscsi_node --op delete
	remove_server
}

# multipathd needs udev, so this loads the table that it would load, and reinstates the paths as it would.
make_multipath() {
	start_target $1
	log_in $SERVER 5
	log_in $SECOND_PORTAL 5
	eventually has_disks 2
	local disks=($(iscsi_disks))
	dmsetup create $FAULT --uuid mpath-$LINK --table \
		"0 $((${1%M} * 2048)) multipath 1 queue_if_no_path 0 1 1 service-time 0 2 2 /dev/${disks[0]} 1 1 /dev/${disks[1]} 1 1"
	dmsetup mknodes $FAULT
	use_mapping $FAULT
}
kill_multipath() { kill_server; }
restore_multipath() {
	restore_server
	for disk in $(iscsi_disks); do
		eventually dd if=/dev/$disk of=/dev/null count=1 iflag=direct status=none
		dmsetup message $FAULT 0 reinstate_path /dev/$disk
	done
}
remove_multipath() {
	remove_mappings $FAULT
	remove_iscsi
}

format_ext4() { if [ $STACK = loop ]; then format $DEVICE; else mke2fs -qF -t ext4 -E nodiscard,lazy_itable_init=0 $DEVICE; fi; }
# mkfs.xfs refuses less than 300 MB, except to its own test suite.
format_xfs() { TEST_DIR=1 TEST_DEV=1 QA_CHECK_FS=1 mkfs.xfs -qfK $DEVICE; }
format_btrfs() { mkfs.btrfs -qfK --mixed $DEVICE; }
