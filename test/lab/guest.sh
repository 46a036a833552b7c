# Builds the part of the node that is the same from run to run. Runs as root.
# Usage: guest.sh FOLDER MIRROR OWNER KERNEL_SUITE SECURITY_MODULE
cd "$1"

# The tree lives in memory, so that nothing owned by root is left in the cache.
mkdir rootfs
mount -t tmpfs -o mode=755 rootfs rootfs
# The root disk is plain ext4, so the storage packages' initramfs scripts would only slow the boot.
for name in lvm thin iscsi multipath kpartx sg3 xfs btrfs; do
	echo "path-exclude=/usr/share/initramfs-tools/*$name*"
done >dpkg.cfg
security=apparmor
[ "$5" != selinux ] || security=selinux-policy-default,policycoreutils
mmdebstrap --mode=root --variant=minbase --keyring=/usr/share/keyrings/debian-archive-keyring.gpg --dpkgopt=dpkg.cfg \
	--include=systemd,systemd-sysv,dbus,udev,kmod,linux-image-cloud-amd64/"$4",$security,mount,e2fsprogs \
	--include=containerd,runc,crun,containernetworking-plugins,iptables,iproute2,procps,openssh-server,busybox-static \
	--include=nfs-kernel-server,samba,cifs-utils,tgt,open-iscsi,multipath-tools \
	--include=dmsetup,lvm2,thin-provisioning-tools,cryptsetup-bin,xfsprogs,btrfs-progs,fdisk,socat,strace \
	trixie rootfs "deb $2 trixie main" "deb $2 $4 main"

# A fault starts the storage daemons that it needs, so that they slow neither the boot nor the other faults.
for name in nfs rpcbind smb nmb samba winbind tgt iscsi multipath lvm2 dm-event blk-availability xfs; do
	rm -f rootfs/etc/systemd/system/*.wants/*$name* rootfs/usr/lib/modules-load.d/*$name*
done

cat >rootfs/lab-init <<'INIT'
#!/bin/sh
mount /dev/vdb /usr/local
exec /bin/sh /usr/local/lab/boot.sh
INIT
chmod +x rootfs/lab-init

if [ "$5" = selinux ]; then
	# The policy knows nothing of the lab's wrappers and faults, so it only logs for the node's daemons. Containers are confined.
	printf '(typepermissive %s)\n' init_t initrc_t sshd_t dockerd_t kubelet_t iptables_t ifconfig_t mount_t >rootfs/lab.cil
	chroot rootfs semodule --noreload --install /lab.cil
	chroot rootfs setfiles -mF /etc/selinux/default/contexts/files/file_contexts /
fi

cp rootfs/boot/vmlinuz-* vmlinuz
cp rootfs/boot/initrd.img-* initrd
cp rootfs/usr/bin/busybox busybox
mke2fs -q -t ext4 -d rootfs root.img 8G
umount rootfs
chown -R "$3" .
