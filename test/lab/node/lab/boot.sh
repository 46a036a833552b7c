# Runs as PID 1, before systemd, with this disk mounted at /usr/local.
set -e
export PATH=/usr/sbin:/usr/bin

cp -r /usr/local/lab/etc/. /etc/
. /etc/default/lab
echo "$NODE_NAME" >/etc/hostname
echo "127.0.0.1 localhost $NODE_NAME" >/etc/hosts
: >/etc/resolv.conf

# The wrappers in libexec stand in front of the real IPAM plugin and runc.
mkdir -p /opt/cni/bin /etc/kubernetes/manifests
ln -s /usr/lib/cni/bridge /usr/lib/cni/loopback /opt/cni/bin/
install /usr/local/libexec/host-local /opt/cni/bin/
chmod +x /usr/local/libexec/runc
if $USE_CRUN; then
	sed -i 's|/run/sealed/runc|/usr/bin/crun|' /usr/local/libexec/runc
fi

ln -s ../kubelet.service ../lab-network.service ../sealed-runc.service ../second-cpu.service /etc/systemd/system/multi-user.target.wants/

# Work that costs an emulated CPU dearly and that no test needs. containerd loads its own AppArmor profile.
for unit in apparmor.service systemd-udevd.service systemd-udevd-control.socket systemd-udevd-kernel.socket \
	systemd-udev-trigger.service systemd-logind.service getty.target timers.target ldconfig.service e2scrub_reap.service; do
	ln -s /dev/null /etc/systemd/system/$unit
done
# The initrd's udev has left its socket, on seeing which dmsetup would wait for udev for ever.
rm -f /run/udev/control
if [ -d /etc/selinux/default ]; then
	sed -i '/^sandbox_image/a enable_selinux = true' /etc/containerd/config.toml
	setfiles -mF /etc/selinux/default/contexts/files/file_contexts /etc /opt /usr/local
fi
if $IN_CONTAINER; then
	exec /bin/sh /usr/local/lab/container.sh
fi
exec /sbin/init
