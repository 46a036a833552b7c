# Builds the part of the node that is the same from run to run. Runs as root.
# Usage: guest.sh FOLDER MIRROR OWNER KERNEL_SUITE
cd "$1"

# The tree lives in memory, so that nothing owned by root is left in the cache.
mkdir rootfs
mount -t tmpfs -o mode=755 rootfs rootfs
mmdebstrap --mode=root --variant=minbase --keyring=/usr/share/keyrings/debian-archive-keyring.gpg \
	--include=systemd,systemd-sysv,dbus,udev,kmod,linux-image-cloud-amd64/"$4",apparmor,mount,e2fsprogs \
	--include=containerd,runc,containernetworking-plugins,iptables,iproute2,procps,openssh-server,busybox-static \
	--include=nfs-kernel-server,strace,dmsetup \
	trixie rootfs "deb $2 trixie main" "deb $2 $4 main"

# The one fault that needs the NFS server starts it, so that no other pays for its boot.
rm -f rootfs/etc/systemd/system/*.wants/{nfs,rpcbind}*

cat >rootfs/lab-init <<'INIT'
#!/bin/sh
mount /dev/vdb /usr/local
exec /bin/sh /usr/local/lab/boot.sh
INIT
chmod +x rootfs/lab-init

cp rootfs/boot/vmlinuz-* vmlinuz
cp rootfs/boot/initrd.img-* initrd
cp rootfs/usr/bin/busybox busybox
mke2fs -q -t ext4 -d rootfs root.img 8G
umount rootfs
chown -R "$3" .
