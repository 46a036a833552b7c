
# Helpers for persistent volumes and their writers. Each volume lies in an image
# file or its server's directory, so that its heartbeat can be read without touching a mount.
DISKS=/run/faults/disks
IMAGE=$DISKS/$FAULT.img
DEVICE=$DISKS/$FAULT
SHARED_DISK=/mnt/shared
SECOND_MOUNT=/mnt/$FAULT.again

# make_device [SIZE] links DEVICE to a new loop device, which is the bottom of every local stack.
make_device() {
	mkdir -p $DISKS
	truncate --size ${1-1M} $IMAGE
	remember BASE_LOOP "$(losetup --find --show $IMAGE)"
	ln -sfn $BASE_LOOP $DEVICE
}

format() { mke2fs -qF -t ext4 -O ^has_journal "$@"; }

make_filesystem() {
	make_device
	format $DEVICE
}

# make_folder gives the fault a folder of the filesystem that such faults share.
make_folder() (
	mkdir -p $DISKS $SHARED_DISK
	flock 9
	mountpoint -q $SHARED_DISK || { format -N 512 $DISKS/shared 2M; mount -o loop $DISKS/shared $SHARED_DISK; }
	mkdir -p $SHARED_DISK/$FAULT
	ln -sf shared $IMAGE
) 9>/run/faults/shared.lock

remove_folder() (
	flock 9
	rm -r $SHARED_DISK/$FAULT
	local rest=($SHARED_DISK/*)
	((${#rest[@]} > 1)) || { umount --lazy $SHARED_DISK; rm $DISKS/shared; } # only lost+found is left
) 9>/run/faults/shared.lock

# mounts_of_volume lists the host's mount points of the volume, and touches none of them.
mounts_of_volume() {
	awk -v source="${SHARE:-$(readlink $DEVICE)}" '$1 == source { print $2 }' /proc/mounts
}

# A mount leaves the table before umount has written the filesystem out.
volume_is_unmounted() { [ -z "$(mounts_of_volume)" ] && ! pgrep --exact umount; }

has_heartbeat() { grep -Raq heartbeat:$FAULT: $IMAGE; }

# detach_volume unmounts the volume lazily. The kubelet may be unmounting them too.
detach_volume() {
	for target in $(mounts_of_volume); do
		umount --lazy --no-canonicalize --internal-only --quiet $target || true
	done
}

remove_volume() {
	restore_storage
	[ ! -d $SHARED_DISK/$FAULT ] || remove_folder
	detach_volume
	[ -z "${STACK-}" ] || remove_$STACK
	[ -z "${BASE_LOOP-}" ] || losetup --detach $BASE_LOOP
	remember STACK ""
	remember BASE_LOOP ""
	rm -df $DEVICE $IMAGE $DISK $DISKS/$FAULT.stalled
}

# start_writer COMMAND... starts a host process, WRITER, and waits for its first heartbeat.
start_writer() {
	setsid "$@" </dev/null &>/run/faults/$FAULT.log &
	remember WRITER $!
	eventually test -s /run/faults/$FAULT.log
	grep -q beating /run/faults/$FAULT.log || { cat /run/faults/$FAULT.log >&2; return 1; }
}

# stop_writer forgets the PID, which another process may get.
stop_writer() {
	[ -z "${WRITER-}" ] || [ ! -d /proc/$WRITER ] || kill -KILL $WRITER
	remember WRITER ""
	rm -f /run/faults/$FAULT.log
	[ ! -d $SECOND_MOUNT ] || { umount --quiet --lazy $SECOND_MOUNT || true; rmdir $SECOND_MOUNT; }
}

# leave_cgroup PID moves a process to the root of every hierarchy.
leave_cgroup() {
	local roots=(/sys/fs/cgroup/cgroup.procs)
	! $IN_CONTAINER || roots=(/sys/fs/cgroup/init.scope/cgroup.procs)
	[ -f $roots ] || roots=(/sys/fs/cgroup/*/cgroup.procs)
	for root in "${roots[@]}"; do echo $1 >$root; done
}

# The kubelet removes a pod's cgroup last, after its volumes.
kubelet_is_done() { [ ! -d /sys/fs/cgroup/$POD_CGROUP ] && [ ! -d /sys/fs/cgroup/memory/$POD_CGROUP ]; }
